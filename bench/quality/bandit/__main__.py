"""python -m bench.quality.bandit --data DIR [SUITE ...]"""

import json
from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np

from bench.quality.bandit.labelled import CREATORS
from bench.quality.bandit.problems import SUITES
from bench.quality.bandit.results import Result, measure


@click.command()
@click.argument("suites", nargs=-1, type=click.Choice(list(SUITES)))
@click.option("--data", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--spec", default="{}", help='JSON to add to {"task": "bandit"}.')
@click.option("--seeds", type=click.IntRange(min=1), help="Use at most this many seeds.")
@click.option("--vw/--no-vw", default=True, help="Whether to run Vowpal Wabbit too.")
def main(suites: Sequence[str], data: Path, spec: str, seeds: int | None, vw: bool) -> None:
    """Play bandit problems beside Vowpal Wabbit: all suites, unless some are named."""
    for suite in suites or SUITES:
        problems = SUITES[suite]
        print(f"\n## {suite}: {problems[0].measure}\n")
        print("| problem | Regretless | VW default | VW best | VW's best setting |")
        print("|---|---|---|---|---|")
        results = []
        for problem in problems:
            results.append(measure(problem, data, json.loads(spec), seeds, vw))
            _print_row(problem.name.split("/")[-1], results[-1:], str(results[-1].best or ""))
        if len(results) > 1:
            _print_row("**mean**", results, "")
    print("\nData:", "; ".join(f"{name} ({who})" for name, who in CREATORS.items()))


def _print_row(name: str, results: Sequence[Result], note: str) -> None:
    figures = [f"{mean:.4f}" for mean in np.mean([each.figures() for each in results], axis=0)]
    print("|", " | ".join([name, *figures, *[""] * (3 - len(figures)), note]), "|", flush=True)


if __name__ == "__main__":
    main()
