"""Notices an application that reports only good outcomes while learning at each reward.

Its clicks are then learned at once and its non-clicks a window later, which flatters whatever was
shown last.
"""

from typing import Any

from regretless_service.log.decisions import Closed
from regretless_service.log.records import Record
from regretless_service.log.specs import Spec
from regretless_service.stats.aggregator import Aggregator
from regretless_service.stats.hints.wording import DAY, hint
from regretless_service.store.interface import Moment
from regretless_service.store.log import Entry

ENOUGH, ENOUGH_AGAIN = 10, 500
"""Good rewards in a row that make a pattern: from the start, and once a poor one has been seen."""


class ClicksOnly(Aggregator):
    """It counts from the last reward that was no better than the default."""

    rewarded: int = 0
    unrewarded: int = 0
    lowest: float | None = None
    highest: float | None = None
    needed: int = ENOUGH
    since: int = 0
    last: int = 0

    def add(self, entry: Entry, record: Record) -> None:
        if type(record) is not Closed or record.decision.rewards.learn_at != "reward":
            return
        default = record.decision.rewards.default
        for slot in record.slots:
            if not slot.reports or (reward := slot.reward) is None:
                # With no reward at all for long, it is an outage, which has its own hint.
                self.unrewarded += slot.seen and record.decision.time <= self.last
            elif default is not None and reward <= default:
                self.rewarded = self.unrewarded = self.since = 0
                self.lowest, self.highest, self.needed = None, None, ENOUGH_AGAIN
            else:
                self.rewarded += 1
                self.since, self.last = self.since or record.decision.time, entry.time
                if self.lowest is None or reward < self.lowest:
                    self.lowest = reward
                if self.highest is None or reward > self.highest:
                    self.highest = reward
                if self.rewarded >= 2 * ENOUGH_AGAIN:
                    self.rewarded, self.unrewarded = ENOUGH_AGAIN, self.unrewarded // 2

    def report(self, spec: Spec, stats: dict[str, Any], now: Moment) -> None:
        default = spec.rewards.default
        if (
            spec.rewards.learn_at != "reward"
            or default is None
            or self.lowest is None
            or spec.outcomes
        ):
            return
        # Until the first windows end, the only sign is one reward value and many decisions waiting.
        waiting = stats["pending"] if self.lowest == self.highest else 0
        silent = self.unrewarded + waiting >= max(ENOUGH, self.rewarded / 20)
        is_recent = now.time - self.last <= DAY
        if self.rewarded >= self.needed and self.lowest > default and silent and is_recent:
            cause = "Only rewards above the default are reported"
            remedy = (
                "They are learned a whole window before the decisions that earn nothing. Set "
                "`rewards.learn_at` to `window_end`."
            )
            stats["hints"].append(hint("clicks_only", cause, remedy, self.since))
