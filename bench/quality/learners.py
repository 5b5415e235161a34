"""python -m bench.quality.learners --data DIR [SUITE ...]: test errors of the base learners."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from bench.quality.bandit.labelled import read
from bench.quality.multiclass.data import find
from bench.tables import header, row
from regretless import Model
from regretless.assembly.pipeline import Pipeline
from regretless.files.scoring import evaluate
from regretless.files.training import train

CREDIT = (
    "Data: magic (Bock and others); letter (Slate); pendigits (Alpaydin and Alimoglu); MNIST "
    "(LeCun, Cortes and Burges); bibtex (Katakis, Tsoumakas and Vlahavas); yeast (Elisseeff and "
    "Weston)."
)
LEARNERS: dict[str, Any] = {
    "`linear`": "linear",
    "`lbfgs`": "lbfgs",
    "`network`": "network",
    "`tree`": "tree",
    "`boosting`": "boosting",
    "`boosting` over stumps": {"name": "boosting", "base": {"name": "tree", "depth": 1}},
}


def measures(spec: Mapping[str, Any], taught: Path, tested: Path, passes: int) -> dict[str, float]:
    """What `regretless train --passes` and `regretless test` would give. One pass is in order."""
    training = train(Pipeline(spec), [str(taught)], passes=passes, shuffle=passes > 1)
    return evaluate(training.pipeline, [str(tested)]).values()


def error(folder: Path, name: str, learner: Any, passes: int = 1) -> float:
    data, spec = find(folder, name), {"task": "multiclass", "learner": learner}
    return measures(spec, data.train, data.test, passes)["error"]


def tabular(folder: Path) -> None:
    sets = ("magic", "letter", "pendigits")
    header("error, one pass", *sets)
    for title, learner in LEARNERS.items():
        row(title, *(error(folder, name, learner) for name in sets))


def mnist(folder: Path) -> None:
    header("error, MNIST", "one pass", "up to 10 passes")
    for learner in ("network", "linear"):
        row(f"`{learner}`", *(error(folder, "mnist", learner, passes) for passes in (1, 10)))


def multilabel(folder: Path) -> None:
    sets = ("bibtex", "yeast")
    header("P@1, `ova`, up to 10 passes", *sets)
    for learner in ("newton", "network"):
        spec = {"task": "multilabel", "reduction": "ova", "learner": learner}
        parts = [[folder / f"multilabel/{n}.{p}.txt.gz" for p in ("train", "test")] for n in sets]
        row(f"`{learner}`", *(measures(spec, a, b, 10)["precision@1"] for a, b in parts))


def bandit(folder: Path) -> None:
    sets = ("magic", "pendigits")
    header("wrong choices in 10,000 rounds", *sets)
    for learner in ("bayesian", "linear", "network"):
        row(f"`{learner}`", *(_wrong_choices(folder, name, learner) for name in sets))


def _wrong_choices(folder: Path, name: str, learner: str) -> float:
    model, rounds = Model({"task": "bandit", "learner": learner}), read(folder, name).rounds
    wrong = 0.0
    for turn in rounds:
        answer = model.predict(turn.features, actions=turn.actions)
        reward = float(turn.expected[turn.actions.index(answer["action"])])
        chosen = {key: answer[key] for key in ("action", "probability")}
        model.learn(turn.features, actions=turn.actions, reward=reward, **chosen)
        wrong += 1 - reward
    return wrong / len(rounds)


SUITES = {suite.__name__: suite for suite in (tabular, mnist, multilabel, bandit)}


@click.command()
@click.argument("suites", nargs=-1, type=click.Choice(list(SUITES)))
@click.option("--data", required=True, type=click.Path(exists=True, path_type=Path))
def main(suites: Sequence[str], data: Path) -> None:
    """Print figures in per cent: of all suites, unless some are named."""
    for suite in suites or SUITES:
        SUITES[suite](data)
    print(f"\n{CREDIT}")


if __name__ == "__main__":
    main()
