"""The audit of the model with one plain reward, which also takes examples."""

import json
from collections.abc import Iterator

from harness.faults.audit import Audit
from harness.faults.clients import MODEL, Ledger
from harness.faults.deployment import Deployment
from regretless_service.store.log import MADE, Entry


class PlainAudit(Audit):
    model = MODEL

    def __init__(self, deployment: Deployment, ledger: Ledger) -> None:
        super().__init__(deployment, ledger)
        self._made: set[str] = set()
        self._learned: set[str] = set()

    def _follow(self, entry: Entry) -> Iterator[str]:
        event_id, ledger = json.loads(entry.head)["event_id"], self._ledger
        if entry.kind == MADE:
            if event_id in self._made:
                yield f"{event_id} was decided twice"
            self._made.add(event_id)
            return
        if entry.kind == b"decision" and event_id not in self._made:
            yield f"{event_id} closed, and was never logged as made"
        if event_id in self._learned:
            yield f"{event_id} was learned twice"
        self._learned.add(event_id)
        if event_id in ledger.examples:
            self._teach(ledger.examples[event_id])
        elif event_id in ledger.decisions:
            told = [ledger.rewards[event_id]] if event_id in ledger.rewards else []
            joined = [signal["reward"] for signal in json.loads(entry.outcome)["signals"]]
            if joined != told:
                yield f"{event_id} has the rewards {joined}, and {told} were acknowledged"
            self._teach(ledger.decisions[event_id] | {"reward": sum(told)})
        else:
            yield f"{event_id} is in the log, and was never acknowledged"

    def _missing(self) -> Iterator[str]:
        for event_id in (self._ledger.examples.keys() | self._ledger.rewards) - self._learned:
            yield f"{event_id} was acknowledged and never learned"

    def _unclosed(self) -> Iterator[str]:
        for event_id in (self._ledger.decisions.keys() | self._made) - self._learned:
            yield f"{event_id} was decided and never closed"
