"""Statistics folded from the log, so that every replica has the same, and checkpoints keep them.

To add some, subclass `Fold` and add a line to `FOLDS`. A fold's fields are its stored state: they
need defaults, and one that an older checkpoint lacks starts from them.
"""

from typing import Any

from msgspec import Struct

from regretless_service.loop.records import Closed, Record
from regretless_service.loop.specs import Spec
from regretless_service.store.log import Entry

ENOUGH = 10
"""Events that make a pattern."""


class Fold(Struct):
    """A summary of a model's log. It must depend on nothing but the entries, and never raise."""

    def add(self, entry: Entry, record: Record) -> None:
        """Take in the next entry, of whatever kind."""
        raise NotImplementedError

    def report(self, spec: Spec, stats: dict[str, Any]) -> None:
        """Add to a model's `stats`, which has the engine's figures and the store's counters."""
        raise NotImplementedError


class ClicksOnly(Fold):
    """Notices an application that reports only good outcomes while learning at each reward.

    Its clicks are then learned at once and its non-clicks a window later, which flatters whatever
    was shown last.
    """

    rewarded: int = 0
    unrewarded: int = 0
    lowest: float | None = None
    highest: float | None = None

    def add(self, entry: Entry, record: Record) -> None:
        if not isinstance(record, Closed):
            return
        if not record.closing.signals:
            self.unrewarded += 1
            return
        reward = record.closing.signals[0].reward
        self.rewarded += 1
        self.lowest = reward if self.lowest is None else min(self.lowest, reward)
        self.highest = reward if self.highest is None else max(self.highest, reward)

    def report(self, spec: Spec, stats: dict[str, Any]) -> None:
        default = spec.rewards.default
        if spec.rewards.learn_at != "reward" or default is None or self.lowest is None:
            return
        # Until the first windows end, the only sign is one reward value and many decisions waiting.
        waiting = stats["pending"] if self.lowest == self.highest else 0
        silent = self.unrewarded + waiting >= max(ENOUGH, self.rewarded / 20)
        if self.rewarded >= ENOUGH and self.lowest > default and silent:
            detail = (
                "Only rewards above the default are reported, so they are learned a whole window "
                "before the decisions that earn nothing. Set `rewards.learn_at` to `window_end`."
            )
            stats["hints"].append({"code": "clicks_only", "detail": detail})


FOLDS: dict[str, type[Fold]] = {
    "clicks_only": ClicksOnly,
}
