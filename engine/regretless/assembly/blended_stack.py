"""The stack of a bandit with outcomes: an explorer over a blend, over a stack for each outcome."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from regretless.assembly.stack import Stack
from regretless.inputs.requests import PLAIN
from regretless.layer import Layer
from regretless.native.interface import calls_to_base
from regretless.reductions.bandit.blend import Blend
from regretless.tasks.bandit.blended import Blended
from regretless.tasks.bandit.outcome import Outcome
from regretless.tasks.bandit.outcome_spec import is_blended, outcomes_of

_CALLED_BY_THE_TASK = frozenset(["close", "teach"])
_OF_THE_TOP = ("learned", "exploration.", "base.actions.", "base.due", "base.taken", "base.learned")
"""What the new explorer starts from, when a plain bandit becomes one outcome under it."""


def stack_of(spec: Mapping[str, Any]) -> Stack:
    return BlendedStack(spec) if is_blended(spec) else Stack(spec)


def state_for(spec: Mapping[str, Any], state: Mapping[str, Any]) -> dict[str, Any]:
    """What a bandit of this spec keeps of the `state` of one that has other outcomes."""
    parts: dict[str, dict[str, Any]] = {}
    own = {}
    for field, value in state.items():
        if field.startswith("outcomes."):
            _, name, rest = field.split(".", 2)
            parts.setdefault(name, {})[rest] = value
        else:
            own[field] = value
    if not parts:
        parts[PLAIN] = {field: value for field, value in own.items() if field != "seed"}
        own = {field: copy.copy(own[field]) for field in own if field.startswith(_OF_THE_TOP)}
    if not is_blended(spec):
        plain = {
            field: value
            for field, value in parts[PLAIN].items()
            if not field.startswith(("actions.", "seen"))
        }
        return plain | {
            field: own[field] for field in own if field.startswith(("learned", "exploration."))
        }
    return own | {
        f"outcomes.{name}.{field}": value
        for name in parts.keys() & outcomes_of(spec).keys()
        for field, value in parts[name].items()
    }


class BlendedStack(Stack):
    """Its `levels` end at the blend."""

    task: Blended

    def __init__(self, spec: Mapping[str, Any]) -> None:
        self.outcomes: dict[str, Stack] = {}
        super().__init__(spec, Blended())

    def _build(self, spec: Mapping[str, Any]) -> None:
        super()._build(spec)
        self.levels.append(blend := self._fit("outcomes", self.task.blend, "/explore"))
        methods = calls_to_base(Blend, blend.methods | _CALLED_BY_THE_TASK)
        outcomes = {name: Outcome() for name in outcomes_of(spec)}
        for name, outcome in outcomes.items():
            self.outcomes[name] = Stack(_plain(spec, name), outcome, methods)
        self.task._outcomes = outcomes
        self.task._attached = {f"outcomes.{name}": each for name, each in outcomes.items()}
        self.task.base._target = self.levels[1].layer

    def _chain(self, spec: Mapping[str, Any]) -> Iterator[tuple[str, Mapping[str, Any], str]]:
        yield next(super()._chain(spec))

    @property
    def names(self) -> list[str]:
        return next(iter(self.outcomes.values())).names

    @property
    def learners(self) -> list[Layer]:
        return [learner for stack in self.outcomes.values() for learner in stack.learners]

    def tune(self, spec: Mapping[str, Any]) -> None:
        for name, stack in self.outcomes.items():
            stack.tune(_plain(spec, name))
        super().tune(spec)

    def link(self) -> None:
        super().link()
        blend = self.task.blend
        for stack in self.outcomes.values():
            stack.link()
            blend.base.bind(stack.task, sorted(stack.levels[0].methods))
        blend.pointer = blend.base.pointer()
        blend.addresses = np.array([stack.task._address for stack in self.outcomes.values()])

    def code(self) -> list[tuple[str, str, list[str]]]:
        return super().code() + next(iter(self.outcomes.values())).code()


def _plain(spec: Mapping[str, Any], name: str) -> dict[str, Any]:
    """The spec of a bandit whose reward is that outcome."""
    own = outcomes_of(spec)[name]
    return {**spec, "rewards": {field: own[field] for field in ("range", "late") if own.get(field)}}
