"""The parts of a spec that the service adds to the engine's."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, to_builtins

from regretless.host import Budget
from regretless.inputs.requests import Number
from regretless_service.store.operations import JoinSettings

YEAR = 365 * 86_400
LATE = 3600.0
"""Seconds. An outcome with so long a window may come in batches."""
MOST_SEGMENT_FIELDS = 4

Mode = Literal["online", "apprentice", "frozen"]
"""An apprentice answers the baseline while it learns. A frozen model logs, and learns nothing."""
Seconds = Annotated[float, Meta(ge=0, le=YEAR)]
Aggregate = Literal["first", "sum", "max"]


class Rewards(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """How rewards are joined with decisions."""

    window_seconds: Annotated[float, Meta(gt=0, le=YEAR)] = 600.0
    default: Number | None = 0.0
    aggregate: Aggregate = "first"
    remember_seconds: Seconds = 3600.0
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


class OutcomeSpec(Rewards, frozen=True, kw_only=True):
    """One of a bandit's `outcomes`."""

    worth: Number = 1.0
    budget: Budget | None = None

    def for_engine(self) -> dict[str, Any]:
        is_split = self.learn_at == "reward" and self.default is not None
        own = {"worth": self.worth, "budget": to_builtins(self.budget)}
        return super().for_engine() | own | {"late": is_split and self.window_seconds >= LATE}


class Holdout(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """The subjects who get the baseline, and how the rest are compared with them."""

    share: Annotated[float, Meta(gt=0, lt=1)] = 0.1
    segments: Annotated[
        tuple[Annotated[str, Meta(min_length=1, max_length=200)], ...],
        Meta(max_length=MOST_SEGMENT_FIELDS),
    ] = ()
    stop_if_worse: tuple[str, ...] = ()
