"""The audit of the model with outcomes, whose orders are reported by subject."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from harness.faults.audit import Audit
from harness.faults.clients import SHOP, Ledger
from harness.faults.deployment import SPECS, Deployment
from regretless_service.log.outcomes import Report, Step
from regretless_service.log.records import record_of
from regretless_service.store.log import Entry


class OutcomeAudit(Audit):
    model = SHOP

    def __init__(self, deployment: Deployment, ledger: Ledger) -> None:
        super().__init__(deployment, ledger)
        self._opened: set[str] = set()
        self._orders: Counter[tuple[float, str | None]] = Counter()
        self._taught: defaultdict[str, dict[str, float]] = defaultdict(dict)

    def _follow(self, entry: Entry) -> Iterator[str]:
        record = record_of(entry)
        if isinstance(record, Report):
            self._orders[record.outcomes["revenue"], record.event_id] += 1
        elif isinstance(record, Step):
            yield from self._learn(record)
        elif record.event_id in self._opened:
            yield f"{record.event_id} was decided twice"
        else:
            self._opened.add(record.event_id)

    def _learn(self, step: Step) -> Iterator[str]:
        if (visit := self._ledger.visits.get(step.event_id)) is None:
            yield f"{step.event_id} is in the log, and was never acknowledged"
            return
        taught = self._taught[step.event_id]
        for lesson in step.lessons:
            if taught.keys() & lesson.outcomes or lesson.increments.keys() - taught:
                yield f"an outcome of {step.event_id} was learned twice"
            for name, value in (lesson.outcomes | lesson.increments).items():
                taught[name] = taught.get(name, 0.0) + value
            values = {"outcomes": lesson.outcomes, "increments": lesson.increments}
            values = {name: each for name, each in values.items() if each}
            self._teach(visit | values | {"actions": [visit["action"]]})

    def _missing(self) -> Iterator[str]:
        told = Counter(self._ledger.orders)
        for amount, event_id in (told - self._orders) + (self._orders - told):
            yield f"the order of {amount} for {event_id} is not logged just once"
        for event_id in self._ledger.visits.keys() - self._opened:
            yield f"{event_id} was acknowledged and never logged"

    def _unclosed(self) -> Iterator[str]:
        told = {each: dict.fromkeys(SPECS[SHOP]["outcomes"], 0.0) for each in self._ledger.visits}
        for event_id in self._ledger.clicks:
            told[event_id]["click"] = 1.0
        for amount, event_id in self._ledger.orders:
            if event_id:
                told[event_id]["revenue"] += amount
        for event_id, values in told.items():
            if self._taught[event_id] != values:
                yield f"{event_id} taught {self._taught[event_id]}, and {values} was acknowledged"
