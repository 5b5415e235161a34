"""A completed spec as a chain of layers, each bound to the one below."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from regretless import registry
from regretless.errors import SpecError
from regretless.layer import Demand, Layer
from regretless.native.cache import source_stamp
from regretless.native.interface import calls_to_base
from regretless.structures.hashing import key_of
from regretless.tasks.task import Task


def family_of(task: type[Task], field: str) -> str:
    """The part of the registry that a field of a spec chooses from."""
    return task.name if field == "reduction" else field


def set_parameters(layer: Layer, spec: Mapping[str, Any]) -> None:
    for key, parameter in layer.parameters().items():
        setattr(layer, key, parameter.options.index(spec[key]) if parameter.options else spec[key])


@dataclass(frozen=True)
class Level:
    """One layer of a stack, and the methods that the layer above calls on it."""

    name: str
    layer: Layer
    methods: frozenset[str]


class Stack:
    """Making one checks that it can work; `link` compiles it."""

    def __init__(
        self, spec: Mapping[str, Any], task: Task | None = None, methods: Iterable[str] = ("run",)
    ) -> None:
        """A `task` stands in for the one that the spec names."""
        self.task: Task = task or registry.load("task", spec["task"])()
        self.levels = [Level(spec["task"], self.task, frozenset(methods))]
        self._build(spec)
        self.tune(spec)

    @property
    def names(self) -> list[str]:
        """Those of the layers, from the top."""
        return [level.name for level in self.levels[1:]]

    @property
    def learners(self) -> list[Layer]:
        return [self.levels[-1].layer]

    def _build(self, spec: Mapping[str, Any]) -> None:
        set_parameters(self.task, spec)
        demand = self.task.setup(Demand(seed=spec["seed"]))
        for family, own, pointer in self._chain(spec):
            layer = registry.load(family, own["name"])()
            self.levels.append(self._fit(own["name"], layer, pointer))
            set_parameters(layer, own)
            # Each layer has random numbers of its own.
            seed = key_of(f"{spec['seed']} {len(self.levels)}")
            try:
                demand = layer.setup(replace(demand, seed=seed))
            except SpecError as error:
                raise SpecError(
                    f"`{own['name']}`: {error.detail}", pointer + error.pointer
                ) from None

    def tune(self, spec: Mapping[str, Any]) -> None:
        """Take the part of a spec that may change while the stack keeps what it has learned."""
        if "explore" in spec:
            set_parameters(self.levels[1].layer, spec["explore"])
        self.task.tune(spec, self.levels[-1].layer)

    def _chain(self, spec: Mapping[str, Any]) -> Iterator[tuple[str, Mapping[str, Any], str]]:
        for field in self.task.layers:
            family, own, pointer = family_of(type(self.task), field), spec[field], f"/{field}"
            yield family, own, pointer
            while nested := registry.load(family, own["name"]).nested:
                family, own, pointer = nested.family, own[nested.key], f"{pointer}/{nested.key}"
                yield family, own, pointer

    def _fit(self, name: str, layer: Layer, pointer: str) -> Level:
        above = self.levels[-1]
        interface = above.layer._fields["base"].annotation
        caller: type = type(above.layer)
        methods = calls_to_base(caller, above.methods)
        if lacking := sorted(
            each for each in methods if not interface.is_offered(type(layer), each)
        ):
            names = " over ".join(f"`{level.name}`" for level in self.levels)
            needs = ", ".join(f"`{each}`" for each in lacking)
            raise SpecError(f"{names} needs {needs}, which `{name}` does not offer", pointer)
        return Level(name, layer, methods)

    def link(self) -> None:
        for above, below in zip(self.levels, self.levels[1:]):
            above.layer.base.bind(below.layer, sorted(below.methods))  # type: ignore[attr-defined]

    def code(self) -> list[tuple[str, str, list[str]]]:
        """What `link` compiles, in a form that changes when its source does."""
        kinds = [(type(level.layer), sorted(level.methods)) for level in self.levels]
        return [(kind.__name__, source_stamp(kind.__module__), methods) for kind, methods in kinds]
