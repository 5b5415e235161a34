"""python -m bench.quality.multiclass.speed: what a tree's prediction costs as the classes multiply.

A class is a cloud around a random point in 16 dimensions. Both sides make one pass, and are then
timed in processor time from the text of a batch of examples to the best class of each. `call` is
one `Model.predict` for the best five.
"""

import json
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import click
import msgspec
import numpy as np
from vowpalwabbit import Workspace

from bench.speed.turns import in_turns, ratio, spread
from regretless import Model
from regretless.inputs.requests import PredictRequest

PEERS = {
    "filter_tree": "--ect {k}",
    "ect": "--ect {k} --error 1",
    "lomtree": "--log_multi {k}",
    "recall_tree": "--recall_tree {k}",
}
DIMENSIONS, FEW, TESTS, CHUNK = 16, 1000, 10_000, 1000
VW_COPIES = 10
"""Of the test rows, so that they outweigh the loading of VW's model."""
VW_RECALL_EXAMPLES = 30_000
"""VW's recall tree learns in time linear in the classes seen, so it gets only this many examples.
That leaves it a smaller model to predict from."""


@dataclass(frozen=True)
class Problem:
    classes: int
    train: list[tuple[list[float], int]]
    test: list[tuple[list[float], int]]


def clouds(classes: int) -> Problem:
    """Two examples of each class, or 50,000 if that is more."""
    generator = np.random.default_rng(0)
    centres = generator.normal(size=(classes, DIMENSIONS))
    taught = generator.permutation(max(2 * classes, 50_000)) % classes
    labels = np.concatenate([taught, generator.integers(classes, size=TESTS)])
    rows = list(
        zip(generator.normal(centres[labels], 0.1).round(3).tolist(), (labels + 1).tolist())
    )
    return Problem(classes, rows[:-TESTS], rows[-TESTS:])


def microseconds(work: Callable[[], object], count: int) -> float:
    """The processor time for each of the `count` things that `work` does."""
    start = time.process_time()
    work()
    return 1e6 * (time.process_time() - start) / count


class Ours:
    def __init__(self, reduction: str, problem: Problem) -> None:
        self.model, self.test = Model({"task": "multiclass", "reduction": reduction}), problem.test
        self.pipeline = self.model._pipeline
        taught = [json.dumps({"features": {"x": x}, "label": y}).encode() for x, y in problem.train]
        self.pipeline.train(self.pipeline.parse(taught))
        self.bodies = [json.dumps({"features": {"x": x}, "k": 1}).encode() for x, _ in self.test]

    def in_a_batch(self) -> float:
        def predict_all() -> None:
            for start in range(0, TESTS, CHUNK):
                chunk = self.bodies[start : start + CHUNK]
                self.pipeline.predict(self.pipeline.parse(chunk, list(map(decode, chunk))))

        decode = msgspec.json.Decoder(PredictRequest).decode
        return microseconds(predict_all, TESTS)

    def error(self) -> float:
        return float(
            np.mean([self.model.predict({"x": x})["label"] != str(y) for x, y in self.test])
        )

    def alone(self) -> float:
        rows = self.test[:CHUNK]
        return microseconds(lambda: [self.model.predict({"x": x}) for x, _ in rows], CHUNK)


class Vowpal:
    """It predicts from a file, by its own reader: no Python is involved."""

    def __init__(self, flags: str, problem: Problem, folder: Path) -> None:
        def lines(rows: Sequence[tuple[list[float], int]]) -> str:
            return "".join(
                f"{y} | {' '.join(f'{i}:{v}' for i, v in enumerate(x))}\n" for x, y in rows
            )

        train, self.test, self.model = (folder / each for each in ("train", "test", "model"))
        train.write_text(lines(problem.train[: VW_RECALL_EXAMPLES if "recall" in flags else None]))
        self.test.write_text(lines(problem.test) * VW_COPIES)
        given = [*flags.format(k=problem.classes).split(), "-b", "24", "-f", str(self.model)]
        Workspace(arg_list=[*given, "-d", str(train)], quiet=True).finish()

    def in_a_batch(self) -> float:
        def run(*flags: str) -> float:
            given = ["-t", "-i", str(self.model), *flags]
            count = VW_COPIES * TESTS
            return microseconds(lambda: Workspace(arg_list=given, quiet=True).finish(), count)

        return run("-d", str(self.test)) - run()

    def error(self) -> float:
        answers = self.test.with_name("answers")
        given = ["-t", "-i", str(self.model), "-d", str(self.test), "-p", str(answers)]
        Workspace(arg_list=given, quiet=True).finish()
        return float(np.mean(np.loadtxt(answers) != np.loadtxt(self.test, usecols=0)))


@click.command()
@click.argument("reductions", nargs=-1, type=click.Choice(list(PEERS)))
@click.option("--classes", default=100_000, type=click.IntRange(min=FEW), show_default=True)
@click.option("--repeats", default=5, show_default=True)
def main(reductions: Sequence[str], classes: int, repeats: int) -> None:
    """Time each tree, or those named, among 1,000 classes and among many."""
    few, many = clouds(FEW), clouds(classes)
    ours = f"µs, {FEW:,} | µs, {classes:,} | growth | µs, call | MB"
    print(f"| reduction | {ours} | VW µs | ÷ VW | error: ours, VW |\n{'|---' * 9}|")
    for reduction in reductions or PEERS:
        small, large = Ours(reduction, few), Ours(reduction, many)
        with tempfile.TemporaryDirectory() as folder:
            peer = Vowpal(PEERS[reduction], many, Path(folder))
            runs = [small.in_a_batch, large.in_a_batch, peer.in_a_batch, large.alone]
            at_few, at_many, theirs, alone = in_turns(dict(enumerate(runs)), repeats).values()
            errors = f"{large.error():.1%}, {peer.error():.1%}"
        cells = [f"`{reduction}`", spread(at_few), spread(at_many), ratio(at_many, at_few)]
        cells += [spread(alone), f"{large.pipeline.nbytes / 2**20:.0f}"]
        cells += [spread(theirs), ratio(at_many, theirs), errors]
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
