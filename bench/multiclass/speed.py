"""python -m bench.multiclass.speed: what a tree's prediction costs as the classes multiply.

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

from regretless import Model
from regretless.requests import PredictRequest

PEERS = {
    "filter_tree": "--ect {k}",
    "ect": "--ect {k} --error 1",
    "lomtree": "--log_multi {k}",
    "recall_tree": "--recall_tree {k}",
}
DIMENSIONS, FEW, TESTS, CHUNK = 16, 1000, 10_000, 1000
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


def seconds(work: Callable[[], object]) -> float:
    """The least processor time of two runs."""
    times = []
    for _ in range(2):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def ours(reduction: str, problem: Problem) -> tuple[float, float, float]:
    """Microseconds for a prediction in a batch and for one alone, and the model's megabytes."""
    model = Model({"task": "multiclass", "reduction": reduction})
    pipeline = model._pipeline
    taught = [json.dumps({"features": {"x": x}, "label": y}).encode() for x, y in problem.train]
    pipeline.train(pipeline.parse(taught))
    bodies = [json.dumps({"features": {"x": x}, "k": 1}).encode() for x, _ in problem.test]

    decoder = msgspec.json.Decoder(PredictRequest)

    def predict_all() -> None:
        for start in range(0, TESTS, CHUNK):
            chunk = bodies[start : start + CHUNK]
            pipeline.predict(pipeline.parse(chunk, list(map(decoder.decode, chunk))))

    alone = seconds(lambda: [model.predict({"x": x}) for x, _ in problem.test[:CHUNK]])
    return 1e6 * seconds(predict_all) / TESTS, 1e6 * alone / CHUNK, pipeline.nbytes / 2**20


def vowpal(flags: str, problem: Problem) -> float:
    """Microseconds for a prediction from a file, by VW's own reader: no Python is involved."""

    def lines(rows: Sequence[tuple[list[float], int]]) -> str:
        return "".join(f"{y} | {' '.join(f'{i}:{v}' for i, v in enumerate(x))}\n" for x, y in rows)

    with tempfile.TemporaryDirectory() as name:
        train, test, model = (Path(name, each) for each in ("train", "test", "model"))
        train.write_text(lines(problem.train[: VW_RECALL_EXAMPLES if "recall" in flags else None]))
        test.write_text(lines(problem.test) * 5)
        given = [*flags.format(k=problem.classes).split(), "-b", "24", "-f", str(model)]
        Workspace(arg_list=[*given, "-d", str(train)], quiet=True).finish()
        loading = ["-t", "-i", str(model)]
        idle = seconds(lambda: Workspace(arg_list=loading, quiet=True).finish())
        busy = seconds(lambda: Workspace(arg_list=[*loading, "-d", str(test)], quiet=True).finish())
    return 1e6 * (busy - idle) / (5 * TESTS)


@click.command()
@click.argument("reductions", nargs=-1, type=click.Choice(list(PEERS)))
@click.option("--classes", default=100_000, type=click.IntRange(min=FEW), show_default=True)
def main(reductions: Sequence[str], classes: int) -> None:
    """Time each tree, or those named, among 1,000 classes and among many."""
    few, many = clouds(FEW), clouds(classes)
    print(f"| reduction | µs, {FEW:,} | µs, {classes:,} | growth | µs, call | MB | VW µs | ÷ VW |")
    print("|---" * 8 + "|")
    for reduction in reductions or PEERS:
        (small, _, _), (large, alone, size) = ours(reduction, few), ours(reduction, many)
        peer = vowpal(PEERS[reduction], many)
        print(
            f"| `{reduction}` | {small:.1f} | {large:.1f} | {large / small:.1f}× | {alone:.0f} "
            f"| {size:.0f} | {peer:.1f} | {large / peer:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
