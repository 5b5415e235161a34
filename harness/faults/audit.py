"""Holds a log against the clients' ledger, and each replica against a replay in this process.

The replay takes only the order from the log. What it learns is what the clients sent and were told,
so it shares neither checkpoints nor the reward join with the service.
"""

import json
from collections.abc import Iterator

from harness.faults.clients import Json, Ledger
from harness.faults.deployment import SPECS, Deployment
from regretless.assembly.pipeline import Pipeline
from regretless_service.log.specs import fill
from regretless_service.store.interface import END
from regretless_service.store.log import Entry


class Audit:
    """Of one model. Each method yields the violations that it finds, while no client is playing."""

    model: str

    def __init__(self, deployment: Deployment, ledger: Ledger) -> None:
        self._deployment, self._ledger = deployment, ledger
        self._key = deployment.ask(lambda store: store.find(self.model)).key
        self._replay = Pipeline(fill(SPECS[self.model]).engine)
        self._replay.keeps_prices = False
        self._sequence, self._chain = 1, b""

    def check(self) -> Iterator[str]:
        """Audit all that has happened since the last check."""
        deployment = self._deployment
        states = [deployment.get(each, "/replica", self.model) for each in deployment.replicas]
        for state in sorted(states, key=lambda state: state["sequence"]):
            yield from self._replay_until(state["sequence"])
            expected = self._chain.decode(), self._replay.snapshot().digest()
            if (state["chain"], state["digest"]) != expected:
                yield f"a replica differs from the replay at {self.model}'s {state['sequence']}"
        end = deployment.ask(lambda store: store.read(self._key, END))
        yield from self._replay_until(end.sequence)
        yield from self._missing()
        for replica in deployment.replicas:
            if "Traceback" in replica.output():
                yield f"a replica logged a traceback:\n{replica.output()[-3000:]}"

    def check_closed(self) -> Iterator[str]:
        """The last audit, once every window has closed."""
        yield from self.check()
        yield from self._unclosed()

    def _replay_until(self, goal: int) -> Iterator[str]:
        while self._sequence < goal:
            page = self._deployment.ask(lambda store: store.read(self._key, self._sequence))
            if not page.entries:
                yield f"the log has lost its entries after {self._sequence}"
                return
            for entry in page.entries[: goal - self._sequence]:
                self._sequence, self._chain = entry.sequence, entry.chain
                yield from self._follow(entry)

    def _teach(self, lesson: Json) -> None:
        self._replay.train(self._replay.parse([json.dumps(lesson).encode()]))

    def _follow(self, entry: Entry) -> Iterator[str]:
        raise NotImplementedError

    def _missing(self) -> Iterator[str]:
        raise NotImplementedError

    def _unclosed(self) -> Iterator[str]:
        raise NotImplementedError
