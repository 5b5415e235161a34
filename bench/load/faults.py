"""Runs the fault harness, and fails on a violation. It needs Linux and `redis-server`."""

import argparse
import itertools
import sys
import tempfile
from pathlib import Path

from harness.faults.deployment import Deployment
from harness.faults.rounds import Round, play, schedule


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.load.faults", description=__doc__)
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    rounds: list[Round] = []
    for kind, faults in schedule(options.rounds, options.seed).items():
        if not faults:
            continue
        with (
            tempfile.TemporaryDirectory() as folder,
            Deployment(kind, Path(folder), options.seed) as deployment,
        ):
            for played in play(deployment, faults, options.seed):
                rounds.append(played)
                verdict = "\n  ".join(played.violations) or "ok"
                print(f"{len(rounds)}. {kind}, {played.fault}: {verdict}", file=sys.stderr)

    print("| Store | Fault | Rounds | Acknowledged | Retries | Violations |")
    print("|---|---|--:|--:|--:|--:|")
    for (store, fault), alike in itertools.groupby(sorted(rounds), lambda played: played[:2]):
        print(_row(store, fault, list(alike)))
    print(_row("all", "all", rounds))
    return int(any(played.violations for played in rounds))


def _row(store: str, fault: str, rounds: list[Round]) -> str:
    counts = [(1, one.acknowledged, one.retries, len(one.violations)) for one in rounds]
    return f"| {store} | {fault} | " + " | ".join(f"{sum(sums):,}" for sums in zip(*counts)) + " |"


if __name__ == "__main__":
    sys.exit(main())
