"""A served model's spec: the engine's, with the `rewards` and `mode` that the service adds."""

import contextlib
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from regretless.errors import ExampleError, SpecError, pointer_to
from regretless.host import complete, keep_former_values, upgraded
from regretless.inputs.requests import Number, decode
from regretless_service.store.operations import JoinSettings

YEAR = 365 * 86_400
LABELLING_SECONDS = 7 * 86_400.0
"""An active learner's default window: people take longer to label than to click."""

Mode = Literal["online", "apprentice", "frozen"]
"""An apprentice answers the baseline while it learns. A frozen model logs, and learns nothing."""


class Rewards(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """How rewards are joined with decisions."""

    window_seconds: Annotated[float, Meta(gt=0, le=YEAR)] = 600.0
    default: Number | None = 0.0
    aggregate: Literal["first", "sum", "max"] = "first"
    remember_seconds: Annotated[float, Meta(ge=0, le=YEAR)] = 3600.0
    learn_at: Literal["reward", "window_end"] | None = None
    range: tuple[Number, Number] | None = None

    @property
    def join_settings(self) -> JoinSettings:
        """What the store's join needs of these."""
        return JoinSettings(
            window=max(1, round(self.window_seconds * 1000)),
            remember=round(self.remember_seconds * 1000),
            once=self.aggregate == "first",
            eager=self.learn_at == "reward",
        )

    def for_engine(self) -> dict[str, Any]:
        """What the engine needs of these: the range of all that it will be taught."""
        if self.range is None:
            return {}
        taught = self.range if self.default is None else (*self.range, self.default)
        return {"range": [min(taught), max(taught)]}

    def check(self, reward: float | None) -> None:
        """Refuse a reward that lies outside the `range`."""
        if self.range and reward is not None and not self.range[0] <= reward <= self.range[1]:
            detail = "{:g} is outside the spec's `rewards.range`, {:g} to {:g}"
            raise ExampleError(detail.format(reward, *self.range), "/reward")


class ServiceFields(Struct):
    """The fields of a spec that the engine does not know."""

    rewards: Rewards | None = None
    mode: Mode | None = None


class Spec(Struct, frozen=True):
    """A spec with every default filled in."""

    engine: dict[str, Any]
    rewards: Rewards
    mode: Mode

    def __post_init__(self) -> None:
        self.engine.update(upgraded(self.engine))

    @property
    def task(self) -> str:
        """The name of the model's task."""
        return str(self.engine["task"])

    @property
    def catalogue(self) -> dict[str, Any] | None:
        """The settings of the model's catalogue, if it has one."""
        return self.engine.get("catalogue")

    def with_engine(self, engine: dict[str, Any]) -> "Spec":
        """The spec once a model file has brought its own stack. The other settings stay."""
        own = {field: self.engine[field] for field in self.engine.keys() & {"rewards", "catalogue"}}
        stack = {field: value for field, value in engine.items() if field != "rewards"}
        return Spec(stack | own, self.rewards, self.mode)

    def flat(self) -> dict[str, Any]:
        """The spec as clients see it."""
        return {
            **self.engine,
            "rewards": msgspec.json.decode(msgspec.json.encode(self.rewards)),
            "mode": self.mode,
        }


_service_fields = msgspec.json.Decoder(ServiceFields)
_CHOICES = {
    "/mode": "; choose `online`, `apprentice` or `frozen`",
    "/rewards/aggregate": "; choose `first`, `sum` or `max`",
    "/rewards/learn_at": "; choose `reward` or `window_end`",
}


def for_engine(sent: Mapping[str, Any]) -> dict[str, Any]:
    """The engine's part of a spec, with its defaults filled in, or a `SpecError`."""
    return fill(sent).engine


def fill(sent: Mapping[str, Any]) -> Spec:
    """Check a spec and fill in its defaults, or raise `SpecError`."""
    try:
        own = decode(_service_fields, msgspec.json.encode(sent))
    except ExampleError as error:
        raise SpecError(error.detail + _CHOICES.get(error.pointer, ""), error.pointer) from None
    rewards = own.rewards or Rewards()
    if rewards.aggregate != "first" and rewards.learn_at == "reward":
        raise SpecError(
            f"`{rewards.aggregate}` is known only when the window ends; "
            "leave `learn_at` out or set it to `window_end`",
            "/rewards/learn_at",
        )
    if rewards.learn_at is None:
        learn_at = "reward" if rewards.aggregate == "first" else "window_end"
        rewards = msgspec.structs.replace(rewards, learn_at=learn_at)
    if rewards.range and not rewards.range[0] < rewards.range[1]:
        raise SpecError("the low end must be below the high end", "/rewards/range")
    own_part = {"rewards": rewards.for_engine()} if sent.get("task") == "bandit" else {}
    engine = complete({**sent, **own_part}, {*ServiceFields.__struct_fields__} - {*own_part})
    if rewards.range and not own_part:
        raise SpecError("only a bandit has rewards whose range can be declared", "/rewards/range")
    as_stored = msgspec.json.decode(msgspec.json.encode(engine))
    if own.mode == "apprentice" and as_stored["task"] != "bandit":
        raise SpecError("only a bandit has a baseline to answer: use `online` or `frozen`", "/mode")
    has_window = "window_seconds" in (sent.get("rewards") or {})
    if as_stored["reduction"]["name"] == "active" and not has_window:
        rewards = msgspec.structs.replace(rewards, window_seconds=LABELLING_SECONDS)
    return Spec(as_stored, rewards, own.mode or "online")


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


def patched(spec: Spec, patch: Mapping[str, Any]) -> Spec:
    """`spec` with a part changed: objects merge, and any other value replaces."""
    merged = _merged(spec.flat(), patch)
    rewards = patch.get("rewards")
    if isinstance(rewards, dict) and rewards.get("aggregate") in ("sum", "max"):
        merged["rewards"]["learn_at"] = rewards.get("learn_at")  # Left out, it follows from them.
    return fill(merged)


def _merged(old: Any, patch: Any) -> Any:
    """A layer that gets another name does not keep the parameters of the one that it replaces."""
    if not (isinstance(old, dict) and isinstance(patch, dict)):
        return patch
    if patch.get("name", old.get("name")) != old.get("name"):
        return patch
    return old | {key: _merged(old.get(key), value) for key, value in patch.items()}


def differences(old: Any, new: Any, pointer: str = "") -> list[dict[str, Any]]:
    """Each value that differs between two specs as clients see them, by its JSON Pointer."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return [] if old == new else [{"pointer": pointer, "from": old, "to": new}]
    return [
        difference
        for key in old | new
        for difference in differences(old.get(key), new.get(key), pointer + pointer_to(key))
    ]
