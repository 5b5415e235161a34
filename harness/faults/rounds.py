"""A round is traffic, one fault, more traffic, and an audit. The servers live on between rounds."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

from harness.faults.clients import Ledger, traffic
from harness.faults.deployment import Deployment
from harness.faults.faults import FAULTS
from harness.faults.outcome_audit import OutcomeAudit
from harness.faults.plain_audit import PlainAudit
from harness.servers import PATIENCE, eventually

CALLS = 50
"""Acknowledgements before a fault, and again after it."""


class Round(NamedTuple):
    """What came of one fault."""

    store: str
    fault: str
    acknowledged: int
    retries: int
    violations: list[str]


def schedule(rounds: int, seed: int) -> dict[str, list[str]]:
    """The faults for each kind of deployment. None comes again before all have come."""
    random = Random(seed)
    every = [(kind, fault) for kind, faults in FAULTS.items() for fault in faults]
    drawn: list[tuple[str, str]] = []
    while len(drawn) < rounds:
        drawn += random.sample(every, len(every))
    return {kind: [fault for its, fault in drawn[:rounds] if its == kind] for kind in FAULTS}


def play(deployment: Deployment, faults: Sequence[str], seed: int) -> Iterator[Round]:
    """Strike a running deployment with each of `faults` in turn."""
    random, ledger = Random(seed), Ledger()
    audits = [kind(deployment, ledger) for kind in (PlainAudit, OutcomeAudit)]
    ports = [front.port for front in deployment.fronts]
    known: set[str] = set()

    def let_calls_through() -> None:
        goal = ledger.acknowledged + CALLS
        eventually(lambda: ledger.acknowledged >= goal, PATIENCE)

    def all_closed() -> bool:
        described = (deployment.get(deployment.replicas[0], model=each.model) for each in audits)
        return not any(each["stats"]["pending"] for each in described)

    for number, fault in enumerate(faults, 1):
        before = ledger.acknowledged
        with traffic(f"{seed}-{number}", ports, ledger):
            let_calls_through()
            FAULTS[deployment.kind][fault](deployment, random)
            let_calls_through()
        if number < len(faults):
            found = {each for audit in audits for each in audit.check()}
        else:
            eventually(all_closed)
            found = {each for audit in audits for each in audit.check_closed()}
        news = (found | set(ledger.violations)) - known
        known |= news
        acknowledged = ledger.acknowledged - before
        yield Round(deployment.kind, fault, acknowledged, len(ledger.retries), sorted(news))
        ledger.retries.clear()
