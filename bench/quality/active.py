"""python -m bench.quality.active --data DIR [SET ...]: the labels that active learning needs.

The training rows stream by once, in each of several orders. The figure is the first number of
labels at which the mean test error is within one point of what all the labels give.
"""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

import click
import msgspec
import numpy as np
from vowpalwabbit import Workspace

from bench.quality.multiclass.data import find, read
from bench.quality.multiclass.vowpal import line
from regretless import Model
from regretless.inputs.requests import PredictRequest

SETS = ("adult", "magic", "mushroom", "banking77")
CREDIT = (
    "Data: adult (Becker and Kohavi); magic (Bock and others); mushroom (Schlimmer); "
    "banking77 (Casanueva and others, PolyAI)."
)
ORDERS = 10
MOST_TAUGHT, MOST_TESTED = 10_000, 2000
BUDGETS = [round(10 * 1.3**power) for power in range(28)]
"""The numbers of labels at which the test error is taken."""
VW_MELLOWNESS = (1, 0.01)

Features = Mapping[str, float | str]
Row = tuple[Features, Any]


@dataclass(frozen=True)
class Problem:
    spec: Mapping[str, Any]
    train: Sequence[Row]
    test: Sequence[Row]
    noise: float

    def stream(self, seed: int) -> list[Row]:
        """The training rows, shuffled, with a share `noise` of them given another label."""
        rng, labels = random.Random(seed), sorted({label for _, label in self.train})
        return [
            (x, rng.choice([it for it in labels if it != y]) if rng.random() < self.noise else y)
            for x, y in rng.sample(self.train, len(self.train))
        ]


class Student(Protocol):
    def offer(self, features: Features, label: Any) -> bool:
        """Show an example, and say whether its label was used."""

    def error(self) -> float: ...


class Ours:
    def __init__(self, problem: Problem, seed: int, reduction: Any = None) -> None:
        self.model = Model({**problem.spec, "reduction": reduction, "seed": seed})
        self.is_active, self.truths = reduction is not None, [y for _, y in problem.test]
        asked = {"k": 1} if problem.spec["task"] == "multiclass" else {}
        bodies = [msgspec.json.encode({"features": x, **asked}) for x, _ in problem.test]
        self.batch = self.model._pipeline.parse(bodies, [PredictRequest()] * len(bodies))

    def offer(self, features: Features, label: Any) -> bool:
        answer = self.model.predict(features) if self.is_active else {}
        if answer.get("query", True):
            self.model.learn(features, label=label, weight=answer.get("query_weight", 1))
        return answer.get("query", True)

    def error(self) -> float:
        answers = self.model._pipeline.predict(self.batch)
        return float(np.mean([it["label"] != y for it, y in zip(answers, self.truths)]))


class Vowpal:
    def __init__(self, problem: Problem, seed: int, flags: str = "") -> None:
        self.workspace = Workspace(f"{flags} --loss_function logistic --random_seed {seed} --quiet")
        self.tests = [(self.workspace.example(line(x)), y) for x, y in problem.test]

    def offer(self, features: Features, label: Any) -> bool:
        example = self.workspace.example(f"{1 if label else -1} {line(features)}")
        self.workspace.learn(example)
        is_used = abs(example.get_simplelabel_label()) == 1  # Its simulation erases the others.
        self.workspace.finish_example(example)
        return is_used

    def error(self) -> float:
        return float(np.mean([(self.workspace.predict(x) > 0) != y for x, y in self.tests]))


def curve(problem: Problem, make: Callable[[Problem, int], Student]) -> np.ndarray:
    """The mean test error at each of the budgets. Past the stream's end it stays as it was."""
    errors = np.empty((ORDERS, len(BUDGETS)))
    for seed, row in enumerate(errors):
        student, used = make(problem, seed), 0
        for features, label in problem.stream(seed):
            if student.offer(features, label) and (used := used + 1) in BUDGETS:
                row[BUDGETS.index(used)] = student.error()
        row[np.array(BUDGETS) > used] = student.error()
    return errors.mean(axis=0)


def needed(errors: np.ndarray, passive: np.ndarray) -> float:
    """The labels at which `errors` first reach the goal, between two budgets; inf if never."""
    goal = passive[-1] + 0.01
    if not (errors <= goal).any():
        return np.inf
    at = max(int(np.argmax(errors <= goal)), 1)
    return float(np.interp(goal, errors[[at, at - 1]], [BUDGETS[at], BUDGETS[at - 1]]))


def load(folder: Path, name: str, noise: float) -> Problem:
    data = find(folder, name)
    train, test = (
        list(islice(read(data.train), MOST_TAUGHT)),
        list(islice(read(data.test), MOST_TESTED)),
    )
    if name == "banking77":
        return Problem({"task": "multiclass", "features": {"text": ["text"]}}, train, test, noise)
    train, test = ([(x, y == train[0][1]) for x, y in rows] for rows in (train, test))
    return Problem({"task": "binary"}, train, test, noise)


def cells(problem: Problem, passive: Any, actives: Sequence[Any]) -> list[str]:
    """The error with all labels, and the labels needed at random and by the best of `actives`."""
    errors = curve(problem, passive)
    counts = needed(errors, errors), min(needed(curve(problem, it), errors) for it in actives)
    return [f"{100 * errors[-1]:.1f}", *(f"{it:,.0f}".replace("inf", "never") for it in counts)]


@click.command()
@click.argument("sets", nargs=-1, type=click.Choice(SETS))
@click.option("--data", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--peer", is_flag=True, help="Measure VW instead, on the sets with two classes.")
def main(sets: Sequence[str], data: Path, peer: bool) -> None:
    """Print a table, for all sets unless some are named."""
    passive, actives = Ours, [partial(Ours, reduction="active")]
    if peer:
        flags = [f"--active --simulation --mellowness {each}" for each in VW_MELLOWNESS]
        passive, actives = Vowpal, [partial(Vowpal, flags=each) for each in flags]
    print("| set | noise | error with all labels | random | active |\n|---|---|---|---|---|")
    for name in sets or SETS:
        for noise in (0, 0.1):
            problem = load(data, name, noise)
            if not peer or problem.spec["task"] == "binary":
                row = [name, f"{noise:.0%}", *cells(problem, passive, actives)]
                print(f"| {' | '.join(row)} |", flush=True)
    print(f"\n{CREDIT}")


if __name__ == "__main__":
    main()
