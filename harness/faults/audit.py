"""Holds the log against the clients' ledger, and each replica against a replay in this process.

The replay takes only the order from the log. What it learns is what the clients sent and were told,
so it shares neither checkpoints nor the reward join with the service.
"""

import json
from collections.abc import Iterator

from harness.faults.clients import Json, Ledger
from harness.faults.deployment import SPEC, Deployment
from regretless.assembly.pipeline import Pipeline
from regretless_service.store.interface import END
from regretless_service.store.log import MADE, Entry


class Audit:
    """Each method yields the violations that it finds, while no client is playing."""

    def __init__(self, deployment: Deployment, ledger: Ledger) -> None:
        self._deployment, self._ledger = deployment, ledger
        self._replay = Pipeline({"task": SPEC["task"]})
        self._sequence, self._chain = 1, b""
        self._made: set[str] = set()
        self._learned: set[str] = set()

    def check(self) -> Iterator[str]:
        """Audit all that has happened since the last check."""
        deployment, ledger = self._deployment, self._ledger
        states = [deployment.get(replica, "/replica") for replica in deployment.replicas]
        for state in sorted(states, key=lambda state: state["sequence"]):
            yield from self._replay_until(state["sequence"])
            expected = self._chain.decode(), self._replay.snapshot().digest()
            if (state["chain"], state["digest"]) != expected:
                yield f"a replica differs from the replay at entry {state['sequence']}"
        end = deployment.ask(lambda store: store.read(deployment.key, END))
        yield from self._replay_until(end.sequence)
        for event_id in (ledger.examples.keys() | ledger.rewards.keys()) - self._learned:
            yield f"{event_id} was acknowledged and never learned"
        for replica in deployment.replicas:
            if "Traceback" in replica.output():
                yield f"a replica logged a traceback:\n{replica.output()[-3000:]}"

    def check_closed(self) -> Iterator[str]:
        """The last audit, once every window has closed."""
        yield from self.check()
        for event_id in (self._ledger.decisions.keys() | self._made) - self._learned:
            yield f"{event_id} was decided and never closed"

    def _replay_until(self, goal: int) -> Iterator[str]:
        deployment = self._deployment
        while self._sequence < goal:
            page = deployment.ask(lambda store: store.read(deployment.key, self._sequence))
            if not page.entries:
                yield f"the log has lost its entries after {self._sequence}"
                return
            for entry in page.entries[: goal - self._sequence]:
                self._sequence, self._chain = entry.sequence, entry.chain
                yield from self._learn(entry)

    def _learn(self, entry: Entry) -> Iterator[str]:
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
        lesson: Json
        if event_id in ledger.examples:
            lesson = ledger.examples[event_id]
        elif event_id in ledger.decisions:
            told = [ledger.rewards[event_id]] if event_id in ledger.rewards else []
            joined = [signal["reward"] for signal in json.loads(entry.outcome)["signals"]]
            if joined != told:
                yield f"{event_id} has the rewards {joined}, and {told} were acknowledged"
            lesson = ledger.decisions[event_id] | {"reward": sum(told)}
        else:
            yield f"{event_id} is in the log, and was never acknowledged"
            return
        self._replay.train(self._replay.parse([json.dumps(lesson).encode()]))
