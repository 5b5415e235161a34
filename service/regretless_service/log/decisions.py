"""A decision as it is stored, and what comes of it."""

import math
from typing import Literal

from msgspec import Raw, Struct, field

from regretless.host import Choice, Pick, Quote
from regretless.inputs.limits import LARGEST_NUMBER
from regretless_service.log.spec_fields import Aggregate, Rewards
from regretless_service.log.versions import Versioned
from regretless_service.store.operations import Signal, SignalKind


class LabelQuery(Struct, gc=False):
    """An active learner's wish for a label."""

    weight: float
    prediction: Raw
    """The answer that went with it, for retries."""


Group = Literal["model", "holdout"]


class Terms(Struct, frozen=True, array_like=True, gc=False):
    """What a decision keeps of one outcome's settings."""

    name: str
    window: int
    """Milliseconds of uptime."""
    default: float | None
    aggregate: Aggregate
    is_early: bool
    """Whether a report is learned at once, and not when the window ends."""
    worth: float
    is_budgeted: bool


class Decision(Versioned, kw_only=True, omit_defaults=True):
    """All that was settled when it was made. Its request lies beside it, in the erasable payload.

    Retries, learning, evaluation and export read this, and work nothing out again.
    """

    event_id: str
    time: int
    """Milliseconds since 1970."""
    uptime: int
    """`time`, on the clock that windows run on."""
    mode: str
    """The spec's, or `stopped` if `stop_if_worse` had everyone get the baseline."""
    model_version: int
    rewards: Rewards
    """The join's settings. With `outcomes`, only their longest window and memory."""
    choice: Choice | None
    """What was shown, with the chances that it was drawn from. None for a `query`."""
    shown_by: tuple[SignalKind, ...] = ()
    """If it was deferred, the signals that make a slot count."""
    query: LabelQuery | None = None
    outcomes: list[Terms] = field(default_factory=list)
    waits: list[list[int]] = field(default_factory=list)
    """For each slot and outcome, the age at which it learns the default, if nothing has come."""
    quote: Quote | None = None
    group: Group | None = None

    @property
    def is_chosen(self) -> bool:
        """Whether the model had its way, and the baseline was not given in its place."""
        return is_chosen(self.mode, self.group)

    @property
    def picks(self) -> list[Pick]:
        return self.choice.picks if self.choice else []


def is_chosen(mode: str | None, group: str | None) -> bool:
    return mode not in ("apprentice", "stopped") and group != "holdout"


class Closing(Struct, gc=False):
    """How a decision ended. The store writes it."""

    closed_by: str
    """`reward`, `window`, `cancel`, `operator`, or `limit` for a decision with too many rewards."""
    signals: list[Signal]


class ClosedSlot(Struct, gc=False):
    """What came of one slot of a slate, or of a plain decision."""

    pick: Pick
    seen: bool
    """False if it was cancelled, or deferred and never activated."""
    reward: float | None
    """What it teaches, the default included; None if it was not seen, or was dropped."""
    reports: list[Signal]
    """The rewards that were reported, in order."""


class Closed(Struct, gc=False):
    """A decision with all that was reported about it."""

    decision: Decision
    closing: Closing
    slots: list[ClosedSlot]
    """Each slot of a slate, in order, or the only one of a plain decision."""


def close(decision: Decision, closing: Closing) -> Closed:
    """Work out what each slot teaches."""
    slots = []
    for pick in decision.picks:
        signals = [signal for signal in closing.signals if signal.slot in (None, pick.slot)]
        kinds = {signal.kind for signal in signals}
        shown = not decision.shown_by or not kinds.isdisjoint(decision.shown_by)
        seen = shown and "cancel" not in kinds
        reports = [signal for signal in signals if signal.kind == "reward"]
        reward = aggregate(reports, decision.rewards) if seen else None
        slots.append(ClosedSlot(pick, seen, reward, reports))
    return Closed(decision, closing, slots)


def aggregate(reports: list[Signal], settings: Rewards) -> float | None:
    """What these rewards add up to, or the default."""
    rewards = [report.reward for report in reports if report.reward is not None]
    if not rewards:
        return settings.default
    if settings.aggregate == "sum":
        return max(-LARGEST_NUMBER, min(math.fsum(rewards), LARGEST_NUMBER))
    return max(rewards) if settings.aggregate == "max" else rewards[0]
