"""python -m bench.quality.multiclass --data DIR [SUITE ...]: test errors with default settings."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from bench.quality.multiclass import vowpal
from bench.quality.multiclass.data import CREDIT, TABULAR, DataSet, find
from bench.tables import header, row
from regretless.assembly.pipeline import Pipeline
from regretless.files.scoring import evaluate
from regretless.files.training import train
from regretless.registry import REGISTRY

PASSES = (1, 10)
TEXT = {"features": {"text": ["text"]}}
VW_OAA = "--oaa {k} -b 22"


def error(data: DataSet, spec: Mapping[str, Any], passes: int) -> float:
    """What `regretless train --passes` and `regretless test` would give. One pass is in order."""
    training = train(
        Pipeline({"task": "multiclass", **spec}),
        [str(data.train)],
        passes=passes,
        shuffle=passes > 1,
    )
    return evaluate(training.pipeline, [str(data.test)]).values()["error"]


def banking77(folder: Path) -> None:
    data = find(folder, "banking77")
    header("banking77", "one pass", "up to 10 passes")
    for name, spec in (("default, with `features.text`", TEXT), ("default, without", {})):
        row(name, *(error(data, spec, passes) for passes in PASSES))
    _vowpal_rows(data, "`--oaa`", VW_OAA)
    _vowpal_rows(data, "`--oaa --ngram 2`", "--oaa {k} -b 24 --ngram 2")


def aloi(folder: Path) -> None:
    data = find(folder, "aloi")
    header("ALOI", "one pass", "up to 10 passes")
    for name, spec in (("default", {}), ("`recall_tree`", {"reduction": "recall_tree"})):
        row(name, *(error(data, spec, passes) for passes in PASSES))
    _vowpal_rows(data, "`--oaa`", VW_OAA)
    _vowpal_rows(data, "`--recall_tree`", "--recall_tree {k} -b 24")


def tabular(folder: Path) -> None:
    sets = [find(folder, name) for name in TABULAR]
    header("one pass", *TABULAR)
    row("default", *(error(data, {}, 1) for data in sets))
    bayesian = {"reduction": "oaa", "learner": "bayesian"}
    row("`oaa` over `bayesian`", *(error(data, bayesian, 1) for data in sets))
    row("VW `--oaa`, default", *(vowpal.error(data, VW_OAA, 1) for data in sets))
    row("VW `--oaa`, tuned", *(vowpal.best_error(data, VW_OAA, 1) for data in sets))


def reductions(folder: Path) -> None:
    sets = {"letter": {}, "banking77": TEXT, "aloi": {}}
    header("one pass", *sets)
    for reduction in REGISTRY["multiclass"]:
        errors = [
            error(find(folder, name), {"reduction": reduction, **spec}, 1)
            if (reduction, name) != ("all_pairs", "aloi")  # Half a million classifiers.
            else None
            for name, spec in sets.items()
        ]
        row(f"`{reduction}`", *errors)


SUITES = {suite.__name__: suite for suite in (banking77, aloi, tabular, reductions)}


@click.command()
@click.argument("suites", nargs=-1, type=click.Choice(list(SUITES)))
@click.option("--data", required=True, type=click.Path(exists=True, path_type=Path))
def main(suites: Sequence[str], data: Path) -> None:
    """Print test errors, in per cent: of all suites, unless some are named."""
    for suite in suites or SUITES:
        SUITES[suite](data)
    print(f"\n{CREDIT}")


def _vowpal_rows(data: DataSet, name: str, flags: str) -> None:
    row(f"VW {name}, default", vowpal.error(data, flags, 1), None)
    row(f"VW {name}, tuned", *(vowpal.best_error(data, flags, passes) for passes in PASSES))


if __name__ == "__main__":
    main()
