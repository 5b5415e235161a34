"""What was done to a model, and what its decisions earned meanwhile. Both outlast a rollback."""

from typing import Any

import msgspec
from msgspec import Struct, field

from regretless_service.log.changes import Change
from regretless_service.log.decisions import Closed, Decision
from regretless_service.log.outcomes import Step
from regretless_service.log.records import Record
from regretless_service.log.spec_changes import differences
from regretless_service.log.specs import Spec
from regretless_service.stats.aggregator import Aggregator
from regretless_service.store.interface import Moment
from regretless_service.store.log import Entry

MOST_CHANGES, MOST_DIFFERENCES, MOST_PERIODS = 50, 10, 120
_SHORTEST, _LONGEST = 1000, 1000 * 2**15
"""A period doubles as the model ages, from a second to nine hours. Then the oldest are dropped."""
_KINDS = {b"create": "creation", b"load": "upload", b"label": "labels", b"resume": "resumption"}


class Period(Struct, array_like=True, gc=False):
    """The decisions of the model's group and of the holdout, and what they have earned so far."""

    decisions: list[int] = field(default_factory=lambda: [0, 0])
    rewards: list[float] = field(default_factory=lambda: [0.0, 0.0])


class History(Aggregator):
    changes: list[dict[str, Any]] = field(default_factory=list)
    spec: dict[str, Any] | None = None
    length: int = _SHORTEST
    periods: dict[int, Period] = field(default_factory=dict)
    """By their start over their `length`."""

    def add(self, entry: Entry, record: Record) -> None:
        if type(record) is Decision:
            if record.choice is not None:
                period = self.periods.get(record.time // self.length) or self._begin(record.time)
                period.decisions[record.group == "holdout"] += 1
        elif type(record) is Closed:
            earned = sum([slot.reward for slot in record.slots if slot.reward])
            self._earn(record.decision.time, record.decision.group, earned)
        elif type(record) is Step:
            worths = {terms.name: terms.worth for terms in record.waiting.terms}
            earned = sum([worths[gain.outcome] * gain.change for gain in record.gains])
            self._earn(record.waiting.time, record.waiting.group, earned)
        elif type(record) is Change:
            self._changed(entry, record)

    def _earn(self, time: int, group: str | None, amount: float) -> None:
        if amount and (period := self.periods.get(time // self.length)):
            period.rewards[group == "holdout"] += amount

    def _begin(self, time: int) -> Period:
        while time // self.length - min(self.periods, default=time) >= MOST_PERIODS:
            if self.length == _LONGEST:
                del self.periods[min(self.periods)]
                continue
            halves, self.periods, self.length = self.periods, {}, 2 * self.length
            for number, half in sorted(halves.items()):
                whole = self.periods.setdefault(number // 2, Period())
                for group in (0, 1):
                    whole.decisions[group] += half.decisions[group]
                    whole.rewards[group] += half.rewards[group]
        return self.periods.setdefault(time // self.length, Period())

    def _changed(self, entry: Entry, change: Change) -> None:
        before, self.spec = self.spec, change.spec.flat()
        changed = differences(before or self.spec, self.spec)[:MOST_DIFFERENCES]
        kind = _KINDS.get(entry.kind) or entry.kind.decode()
        if change.origin:
            kind = "rollback" if change.origin.kind == "snapshot" else change.origin.kind
        if changed or kind != "spec":  # The entry may only have noted a snapshot.
            own = {"time": entry.time, "kind": kind, "changed": msgspec.to_builtins(changed)}
            self.changes = [*self.changes[1 - MOST_CHANGES :], own]

    def report(self, spec: Spec, stats: dict[str, Any], now: Moment) -> None:
        stats["changes"] = self.changes
        if spec.task == "bandit":
            stats["reward_by_time"] = [
                {"time": number * self.length}
                | {
                    group: {"decisions": count, "reward": total / count if count else None}
                    for group, count, total in zip(("model", "holdout"), own.decisions, own.rewards)
                }
                for number, own in sorted(self.periods.items())
            ]
