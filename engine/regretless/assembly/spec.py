"""Specs: what a user writes to describe a model, checked and with every default filled in."""

import copy
import difflib
from collections.abc import Collection, Iterator, Mapping
from typing import Annotated, Any

import msgspec

from regretless import registry
from regretless.assembly.blended_stack import stack_of
from regretless.assembly.stack import family_of
from regretless.embedding.encoder import load_encoder
from regretless.embedding.model_files import DEFAULT_MODEL
from regretless.errors import SpecError, pointer_to
from regretless.features.feature_spec import FeatureSpec
from regretless.inputs.requests import convert
from regretless.layer import Layer, Parameter
from regretless.tasks.bandit.outcome_spec import outcomes_of
from regretless.tasks.task import Task

Spec = dict[str, Any]

_Seed = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
_DEEPEST_NESTING = 4


def complete(given: Mapping[str, Any], ignored: Collection[str] = ()) -> Spec:
    """The spec with its defaults filled in, or a `SpecError`. It compiles no layer.

    The `ignored` fields are the caller's own: they are allowed, and left out of the result. A spec
    that has `features.embed` and no digest loads its embedding model, and may download it.
    """
    if not isinstance(given, Mapping):
        raise SpecError('a spec is an object, such as {"task": "bandit"}')
    given = {key: value for key, value in given.items() if value is not None}
    task: type[Task] = _load("task", given.get("task"), "/task")
    _refuse_unknown(given, ["task", *task.layers, *task.options, "features", "seed", *ignored], "")
    given = {key: value for key, value in given.items() if key not in ignored}

    spec: Spec = {"task": task.name}
    wishes = _Wishes(task)
    wishes.add(task.prefer(given))
    for field in task.layers:
        family = family_of(task, field)
        spec[field] = _layer(
            family, given.get(field, wishes.names.get(family)), wishes, f"/{field}"
        )
    spec.update(task.settle(given, spec))
    features = convert(given.get("features", {}), FeatureSpec, "/features")
    spec["features"] = features.canonical().as_stored()
    spec["seed"] = convert(given.get("seed", 0), _Seed, "/seed")
    stack_of(spec)
    if features.embed:
        named = spec["features"].setdefault("embedding_model", DEFAULT_MODEL)
        spec["features"]["embedding_digest"] = (
            features.embedding_digest or load_encoder(named).digest
        )
    return spec


def upgraded(stored: Mapping[str, Any]) -> Spec:
    """A completed spec of any release, with the parameters added since at their former values.

    What this release does not know is left for `complete` to refuse.
    """
    spec = copy.deepcopy(dict(stored))
    for path, former in _former_values(spec):
        _at(spec, path[:-1]).setdefault(path[-1], former)
    return spec


def keep_former_values(completed: Spec, given: Mapping[str, Any], stored: Spec) -> None:
    """Where `given` leaves out a parameter that `stored` has at its former value, let it stay so.

    A program that was written before the parameter existed then changes only what it names.
    """
    for path, former in _former_values(completed):
        if _at(stored, path) == former and _at(given, path) is None:
            _at(completed, path[:-1])[path[-1]] = former


def _former_values(spec: Spec) -> Iterator[tuple[tuple[str, ...], Any]]:
    """The place of each parameter that was added to one of its layers, and what it formerly was."""
    if isinstance(spec.get("features"), dict):
        yield ("features", "hashing"), 1
    for field in ("explore", "reduction", "learner"):
        family = str(spec.get("task")) if field == "reduction" else field
        path: tuple[str, ...] = (field,)
        while isinstance(name := _at(spec, (*path, "name")), str):
            if name not in registry.REGISTRY.get(family, ()):
                break
            layer: type[Layer] = registry.load(family, name)
            for key, parameter in layer.parameters().items():
                if parameter.formerly is not None:
                    yield (*path, key), parameter.formerly
            if not layer.nested:
                break
            family, path = layer.nested.family, (*path, layer.nested.key)


def _at(value: Any, path: tuple[str, ...]) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def keeps_learning(old: Spec, new: Spec) -> bool:
    """Whether a model can go from one completed spec to another and keep what it has learned."""

    def essence(spec: Spec) -> Spec:
        spec = spec | {"features": None, "rewards": None, "catalogue": None}
        spec |= {"outcomes": None, "max_share": None, "accuracy": None}
        if "explore" not in spec:
            return spec
        parameters = registry.load("explore", spec["explore"]["name"]).parameters()
        free = {name for name, each in parameters.items() if not each.shapes_state}
        return spec | {"explore": {k: v for k, v in spec["explore"].items() if k not in free}}

    named, now_named = (FeatureSpec(**spec["features"]) for spec in (old, new))
    keeps_an_outcome = not outcomes_of(old).keys().isdisjoint(outcomes_of(new))
    return keeps_an_outcome and now_named.extends(named) and essence(old) == essence(new)


class _Wishes:
    """What the layers so far prefer below them. The nearest has the last word."""

    def __init__(self, task: type[Task]) -> None:
        self.task = task
        self.names: dict[str, str] = {}
        self.parameters: dict[tuple[str, str], Spec] = {}

    def add(self, defaults: Mapping[str, Any]) -> None:
        """Take a layer's `defaults`. Of a list for one field, the first is the one preferred."""
        for field, wish in defaults.items():
            for each in reversed(wish if isinstance(wish, list) else [wish]):
                self.note(family_of(self.task, field), each)

    def note(self, family: str, wish: str | Mapping[str, Any]) -> None:
        wish = {"name": wish} if isinstance(wish, str) else wish
        self.names[family] = wish["name"]
        self.parameters.setdefault((family, wish["name"]), {}).update(wish)


def _layer(family: str, given: Any, wishes: _Wishes, pointer: str) -> Spec:
    if pointer.count("/") > _DEEPEST_NESTING:
        raise SpecError(f"layers may be nested at most {_DEEPEST_NESTING} deep", pointer)
    given = given if isinstance(given, Mapping) else {"name": given}
    name = given.get("name", wishes.names.get(family))
    layer: type[Layer] = _load(family, name, pointer)
    parameters, nested = layer.parameters(), layer.nested
    _refuse_unknown(given, ["name", *parameters, *([nested.key] if nested else [])], pointer)
    values = {**wishes.parameters.get((family, name), {}), **given}

    spec: Spec = {"name": name}
    for key, parameter in parameters.items():
        value = values.get(key, parameter.default)
        spec[key] = _value(value, layer._fields[key].annotation, parameter, f"{pointer}/{key}")
    wishes.add(layer.defaults)
    if nested:
        wishes.note(nested.family, nested.default or wishes.names[nested.family])
        below = values.get(nested.key, wishes.names[nested.family])
        spec[nested.key] = _layer(nested.family, below, wishes, f"{pointer}/{nested.key}")
    return spec


def _value(value: Any, kind: type, parameter: Parameter, pointer: str) -> Any:
    if parameter.options:
        if value not in parameter.options:
            raise SpecError(_choose_from(value, parameter.options), pointer)
        return value
    if kind is bool:
        return convert(value, bool, pointer)
    largest = 1e300 if kind is float else 2**62
    bounds: dict[str, Any] = dict(parameter.bounds)
    bounds |= {} if {"lt", "le"} & bounds.keys() else {"le": largest}
    bounds |= {} if {"gt", "ge"} & bounds.keys() else {"ge": -largest}
    return convert(value, Annotated[kind, msgspec.Meta(**bounds)], pointer)


def _load(family: str, name: Any, pointer: str) -> Any:
    if not isinstance(name, str) or name not in registry.REGISTRY[family]:
        raise SpecError(_choose_from(name, registry.REGISTRY[family]), pointer)
    return registry.load(family, name)


def _refuse_unknown(given: Mapping[str, Any], known: list[str], pointer: str) -> None:
    for key in given:
        if key not in known:
            raise SpecError(_choose_from(key, known), pointer + pointer_to(key))


def _choose_from(given: Any, known: Collection[str]) -> str:
    listed = ", ".join(f"`{name}`" for name in sorted(known))
    if given is None:
        return f"choose one of {listed}"
    close = difflib.get_close_matches(str(given)[:80], known, n=1)
    hint = f" (did you mean `{close[0]}`?)" if close else ""
    return f"`{str(given)[:80]}` is not known here{hint}; choose from {listed}"
