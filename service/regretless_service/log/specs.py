"""A served model's spec: the engine's, with the fields that the service adds."""

import contextlib
from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from regretless.errors import ExampleError, SpecError, pointer_to
from regretless.host import complete, keep_former_values, upgraded
from regretless.inputs.requests import PLAIN, decode
from regretless_service.log.spec_fields import Holdout, Mode, OutcomeSpec, Rewards, Seconds

LONG_WINDOW = 7 * 86_400.0
"""The default where people label or buy, which takes them longer than to click."""

T = TypeVar("T")


class ServiceFields(Struct):
    """The fields of a spec that the engine does not know."""

    rewards: Rewards | None = None
    mode: Mode | None = None
    holdout: Holdout | None = None
    sticky_seconds: Seconds | None = None


class Spec(Struct, frozen=True, omit_defaults=True):
    """A spec with every default filled in. What is off is left out."""

    engine: dict[str, Any]
    rewards: Rewards
    mode: Mode
    outcomes: dict[str, OutcomeSpec] = msgspec.field(default_factory=dict)
    holdout: Holdout | None = None
    sticky_seconds: float | None = None

    def __post_init__(self) -> None:
        self.engine.update(upgraded(self.engine))

    @property
    def task(self) -> str:
        """The name of the model's task."""
        return str(self.engine["task"])

    @property
    def joins(self) -> Mapping[str, Rewards]:
        """How each outcome is joined, the plain reward being the only one of a plain model."""
        return self.outcomes or {PLAIN: self.rewards}

    @property
    def patience(self) -> int:
        """Milliseconds for which a decision's id is known."""
        settings = [each.join_settings for each in self.joins.values()]
        return max(each.window for each in settings) + max(each.remember for each in settings)

    @property
    def catalogue(self) -> dict[str, Any] | None:
        """The settings of the model's catalogue, if it has one."""
        return self.engine.get("catalogue")

    def with_file(self, own: "Spec") -> "Spec":
        """The spec once a model file has brought its `own` stack. The other settings stay.

        So do the outcomes, if there are any and the file has learned one of them.
        """
        kept = {"rewards", "max_share"} | ({"catalogue"} & self.engine.keys())
        if "accuracy" in self.engine and own.engine["reduction"]["name"] != "active":
            kept.add("accuracy")
        outcomes, holdout = own.outcomes, self.holdout
        if self.outcomes.keys() & own.joins.keys():
            kept, outcomes = kept | {"outcomes"}, self.outcomes
        if holdout:
            watched = [name for name in holdout.stop_if_worse if name in (outcomes or (PLAIN,))]
            holdout = replace(holdout, stop_if_worse=tuple(watched))
        engine = {field: value for field, value in own.engine.items() if field not in kept}
        engine |= {field: self.engine[field] for field in kept & self.engine.keys()}
        return replace(self, engine=engine, outcomes=outcomes, holdout=holdout)

    def flat(self) -> dict[str, Any]:
        """The spec as clients see it."""
        own: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return {**own.pop("engine"), **own}


_CHOICES = {
    "mode": "; choose `online`, `apprentice` or `frozen`",
    "aggregate": "; choose `first`, `sum` or `max`",
    "learn_at": "; choose `reward` or `window_end`",
}


def for_engine(sent: Mapping[str, Any]) -> dict[str, Any]:
    """The engine's part of a spec, with its defaults filled in, or a `SpecError`."""
    return fill(sent).engine


def fill(sent: Mapping[str, Any]) -> Spec:
    """Check a spec and fill in its defaults, or raise `SpecError`."""
    own = _read(sent, ServiceFields, "")
    rewards, outcomes = _plain_rewards(own.rewards or Rewards()), _outcomes(sent)
    own_part: dict[str, Any] = {}
    if is_bandit := sent.get("task") == "bandit":
        own_part["rewards"] = rewards.for_engine()
    if outcomes:
        own_part["outcomes"] = {name: each.for_engine() for name, each in outcomes.items()}
    engine = complete({**sent, **own_part}, {*ServiceFields.__struct_fields__} - {*own_part})
    if not is_bandit:
        _refuse_a_bandits_fields(own)
    as_stored = msgspec.json.decode(msgspec.json.encode(engine))
    has_window = "window_seconds" in (sent.get("rewards") or {})
    if (as_stored["reduction"]["name"] == "active" or "accuracy" in as_stored) and not has_window:
        rewards = replace(rewards, window_seconds=LONG_WINDOW)
    mode, sticky_seconds = own.mode or "online", own.sticky_seconds or None
    spec = Spec(as_stored, rewards, mode, outcomes, own.holdout, sticky_seconds)
    for place, name in enumerate(own.holdout.stop_if_worse if own.holdout else ()):
        if name not in spec.joins:
            known = ", ".join(f"`{each}`" for each in spec.joins)
            detail = f"the spec names no outcome `{name[:80]}`; choose from {known}"
            raise SpecError(detail, pointer_to("holdout", "stop_if_worse", place))
    return spec


def _read(value: Any, kind: type[T], pointer: str) -> T:
    try:
        return decode(msgspec.json.Decoder(kind), msgspec.json.encode(value))
    except ExampleError as error:
        choices = _CHOICES.get(error.pointer.rpartition("/")[2], "")
        raise SpecError(error.detail + choices, pointer + error.pointer) from None


def _plain_rewards(rewards: Rewards) -> Rewards:
    if rewards.aggregate != "first" and rewards.learn_at == "reward":
        raise SpecError(
            f"`{rewards.aggregate}` is known only when the window ends; "
            "leave `learn_at` out or set it to `window_end`",
            "/rewards/learn_at",
        )
    _check_range(rewards, "/rewards")
    usual = "reward" if rewards.aggregate == "first" else "window_end"
    return replace(rewards, learn_at=rewards.learn_at or usual)


def _outcomes(sent: Mapping[str, Any]) -> dict[str, OutcomeSpec]:
    """The engine checks their names. The one named `reward` starts from `rewards`."""
    outcomes = {}
    named = _read(sent.get("outcomes"), dict[str, Any] | None, "/outcomes")  # type: ignore[arg-type]
    for name, given in sorted((named or {}).items()):
        if name == PLAIN and isinstance(given, dict):
            given = (sent.get("rewards") or {}) | given
        if isinstance(given, dict) and given.get("late") is True:  # A model file's spec says so.
            given = {"window_seconds": LONG_WINDOW} | given
            del given["late"]
        if given is not None:
            outcome = _read(given, OutcomeSpec, pointer := pointer_to("outcomes", name[:80]))
            _check_range(outcome, pointer)
            outcomes[name] = replace(outcome, learn_at=outcome.learn_at or "reward")
    return outcomes


def _check_range(rewards: Rewards, pointer: str) -> None:
    if rewards.range and not rewards.range[0] < rewards.range[1]:
        raise SpecError("the low end must be below the high end", f"{pointer}/range")


def _refuse_a_bandits_fields(own: ServiceFields) -> None:
    if own.rewards and own.rewards.range:
        raise SpecError("only a bandit has rewards whose range can be declared", "/rewards/range")
    if own.mode == "apprentice":
        raise SpecError("only a bandit has a baseline to answer: use `online` or `frozen`", "/mode")
    if own.holdout:
        raise SpecError("only a bandit has a baseline to give a holdout", "/holdout")
    if own.sticky_seconds:
        raise SpecError("only a bandit makes decisions that can stick", "/sticky_seconds")


class SubmittedSpec(Struct, frozen=True):
    """A spec as a client sent it, and what it meant at the time."""

    sent: dict[str, Any]
    meant: Spec


def reread(sent: Mapping[str, Any], earlier: list[SubmittedSpec]) -> Spec:
    """Like `fill`, but a field that was sent before means what it meant then.

    A deployment that sends its spec at every start is thus unaffected by new defaults.
    """
    spec = fill(sent)
    pinned = dict(sent)
    for reading in earlier:
        for field, value in reading.meant.flat().items():
            if sent.get(field) == reading.sent.get(field):
                pinned[field] = value
    with contextlib.suppress(SpecError):  # what was meant then may not fit the fields that are new
        spec = fill(pinned)
    keep_former_values(spec.engine, sent, earlier[0].meant.engine)
    return spec
