"""What a model's outcomes add up to: their delays, their hints, and what is yet to be learned."""

from typing import Any

from msgspec import Struct, field

from regretless_service.log.changes import Change
from regretless_service.log.decisions import Closed, Decision
from regretless_service.log.outcomes import Report, Step
from regretless_service.log.records import Record
from regretless_service.log.specs import Spec
from regretless_service.stats.aggregator import Aggregator
from regretless_service.stats.delays import Delays
from regretless_service.stats.hints.rewards import RewardWatch
from regretless_service.store.interface import Moment
from regretless_service.store.log import Entry


class OneOutcome(Struct):
    delays: Delays
    watch: RewardWatch = field(default_factory=RewardWatch)
    reported: int = 0
    """Decisions, or slots, that have had a report of it."""


class Outcomes(Aggregator):
    named: dict[str, OneOutcome] = field(default_factory=dict)
    awaited: int = 0
    """Values with a default that decisions are yet to teach."""
    unattributed: int = 0
    plain_until: int = 0
    waiting_until: int = 0
    """With `plain_until`, the time after which no id of that kind of decision is known."""

    def add(self, entry: Entry, record: Record) -> None:
        if type(record) is Decision:
            self._decided(record)
        elif type(record) is Closed:
            self.awaited = max(self.awaited - len(record.slots), 0)
        elif type(record) is Step:
            self._stepped(entry, record)
        elif type(record) is Report:
            self.unattributed += record.event_id is None
        elif type(record) is Change:
            self._changed(entry, record)

    def pending(self, spec: Spec) -> int:
        """About how many lessons are to come of the decisions made so far."""
        return self.awaited if spec.mode != "frozen" else 0

    def _decided(self, decision: Decision) -> None:
        rewards, time = decision.rewards, decision.time
        known_until = time + round(1000 * (rewards.window_seconds + rewards.remember_seconds))
        if not decision.outcomes:
            self.awaited += len(decision.picks)
            self.plain_until = max(self.plain_until, known_until)
            return
        self.waiting_until = max(self.waiting_until, known_until)
        for terms in decision.outcomes:
            self.awaited += len(decision.picks) if terms.default is not None else 0
            if own := self.named.get(terms.name):
                own.watch.decided(decision)
                for pick in decision.picks:
                    own.delays.decided(pick.action, time)

    def _stepped(self, entry: Entry, step: Step) -> None:
        waiting = step.waiting
        self.awaited = max(self.awaited - step.ended, 0)
        for gain in step.gains:
            if own := self.named.get(gain.outcome):
                action = waiting.slots[gain.place].action
                own.watch.reported(action, gain.value, waiting.time, entry.time)
                if gain.delay is not None:
                    own.reported += 1
                    own.delays.reported(action, waiting.time, gain.delay)
        for place, terms in enumerate(waiting.terms if waiting.closed_by == "window" else ()):
            if own := self.named.get(terms.name):
                own.watch.unrewarded += waiting.slots[0].tallies[place].value is None

    def _changed(self, entry: Entry, change: Change) -> None:
        named = {}
        for name, outcome in change.spec.outcomes.items():
            window = outcome.join_settings.window
            own = named[name] = self.named.get(name) or OneOutcome(Delays(window))
            if own.delays.window != window:
                own.delays = Delays(window)
            own.watch.add(entry, change)
        self.named = named

    def report(self, spec: Spec, stats: dict[str, Any], now: Moment) -> None:
        if spec.task == "bandit":
            stats["unattributed_rewards"] = self.unattributed
        for name, own in self.named.items():
            stats["outcomes"][name]["reported"] = own.reported
            for hint in own.watch.hints(
                spec.outcomes[name], own.reported, stats["pending"], now.time, f"outcomes.{name}"
            ):
                stats["hints"].append(
                    hint | {"outcome": name, "detail": f"`{name}`: {hint['detail']}"}
                )
