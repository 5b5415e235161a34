"""A served model's spec: the engine's, with the `rewards` and `mode` that the service adds."""

import contextlib
import functools
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from regretless.assembly.spec import complete
from regretless.errors import ExampleError, SpecError
from regretless.inputs.requests import Number, decode
from regretless_service.store.operations import Terms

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


class ServiceFields(Struct):
    """The fields of a spec that the engine does not know."""

    rewards: Rewards | None = None
    mode: Mode | None = None


class Spec(Struct, frozen=True):
    """A spec with every default filled in."""

    engine: dict[str, Any]
    rewards: Rewards
    mode: Mode

    @property
    def task(self) -> str:
        """The name of the model's task."""
        return str(self.engine["task"])

    def flat(self) -> dict[str, Any]:
        """The spec as clients see it."""
        return {**self.engine, "rewards": msgspec.to_builtins(self.rewards), "mode": self.mode}


_service_fields = msgspec.json.Decoder(ServiceFields)
_CHOICES = {
    "/mode": "; choose `online`, `apprentice` or `frozen`",
    "/rewards/aggregate": "; choose `first`, `sum` or `max`",
    "/rewards/learn_at": "; choose `reward` or `window_end`",
}


def for_engine(sent: Mapping[str, Any]) -> dict[str, Any]:
    """The engine's part of a spec, with its defaults filled in, or a `SpecError`."""
    return complete(sent, ignored=ServiceFields.__struct_fields__)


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
    engine = for_engine(sent)
    as_stored = msgspec.json.decode(msgspec.json.encode(engine))
    if own.mode == "apprentice" and as_stored["task"] != "bandit":
        raise SpecError("only a bandit has a baseline to answer: use `online` or `frozen`", "/mode")
    has_window = "window_seconds" in (sent.get("rewards") or {})
    if as_stored["reduction"]["name"] == "active" and not has_window:
        rewards = msgspec.structs.replace(rewards, window_seconds=LABELLING_SECONDS)
    return Spec(as_stored, rewards, own.mode or "online")


class Reading(Struct, frozen=True):
    """A spec as a client sent it, and what it meant at the time."""

    sent: dict[str, Any]
    meant: Spec


def reread(sent: Mapping[str, Any], earlier: list[Reading]) -> Spec:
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
    return spec


@functools.lru_cache(maxsize=1024)
def terms_of(rewards: Rewards) -> Terms:
    """What the store's join needs of the reward settings."""
    return Terms(
        window=max(1, round(rewards.window_seconds * 1000)),
        remember=round(rewards.remember_seconds * 1000),
        once=rewards.aggregate == "first",
        eager=rewards.learn_at == "reward",
    )
