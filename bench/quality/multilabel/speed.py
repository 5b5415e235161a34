"""What a prediction of `plt` costs among 1,000 and 100,000 labels, beside napkinXC's PLT. Timed.

    python -m bench.quality.multilabel.speed [--labels 1000 10000 100000]

Labels are simulated in topics of 100. An example has one label: 4 of its topic's 8 words, 4 of its
own 5, and 2 of 1,000 words that mean nothing. There are three examples for each label, in
random order. Each system runs in a process of its own, on one thread, and gives the best
five labels. "In a batch" leaves out reading the input; "alone" is one call from Python for each
example, which for ours includes JSON. Memory is the process's peak, training and data included.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np

TOPIC, NOISE, QUESTIONS, ALONE, CHUNK = 100, 1000, 3000, 300, 10_000


class Result(NamedTuple):
    precision: float
    batched: float
    alone: float
    training: float
    megabytes: float


def simulate(label_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Labels, and the word numbers of each. The last `QUESTIONS` are for the test."""
    generator = np.random.default_rng(0)
    taught = generator.permutation(3 * label_count) % label_count
    labels = np.concatenate([taught, generator.integers(label_count, size=QUESTIONS)])

    def some(of: int) -> np.ndarray:
        return generator.random((len(labels), of)).argsort(axis=1)[:, :4]

    noise = generator.integers(NOISE // 2, size=(len(labels), 2)) + np.array([0, NOISE // 2])
    own = NOISE + 5 * labels[:, None] + some(5)
    topical = NOISE + 5 * label_count + 8 * (labels[:, None] // TOPIC) + some(8)
    return labels, np.sort(np.hstack([noise, own, topical]), axis=1)


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The least processor time of some runs."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def result(best: list[int], labels: np.ndarray, batch: float, each: float, fit: float) -> Result:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    precision = float(np.mean(best == labels[-QUESTIONS:]))
    return Result(precision, 1e6 * batch / QUESTIONS, 1e6 * each / ALONE, fit, megabytes)


def ours(label_count: int) -> Result:
    from regretless import Model
    from regretless.inputs.requests import PredictRequest
    from regretless.inputs.to_json import encode

    labels, words = simulate(label_count)
    model = Model({"task": "multilabel", "reduction": "plt"})
    pipeline, taught = model._pipeline, len(labels) - QUESTIONS

    def features(row: int) -> dict:
        return {"words": list(map(str, words[row].tolist()))}

    def fit() -> None:
        for first in range(0, taught, CHUNK):
            rows = range(first, min(first + CHUNK, taught))
            examples = ({"features": features(row), "labels": [labels[row]]} for row in rows)
            pipeline.train(pipeline.parse(list(map(encode, examples))))

    training = seconds(fit, 1)
    questions = [features(row) for row in range(taught, len(labels))]
    bodies = [encode({"features": each}) for each in questions]
    batch = pipeline.parse(bodies, [PredictRequest()] * QUESTIONS)
    best = [int(answer["labels"][0]["id"]) for answer in pipeline.predict(batch)]
    batched = seconds(lambda: pipeline.predict(batch))
    alone = seconds(lambda: [model.predict(each) for each in questions[:ALONE]])
    return result(best, labels, batched, alone, training)


def napkin(label_count: int) -> Result:
    from napkinxc.models import PLT
    from scipy.sparse import csr_matrix

    labels, words = simulate(label_count)
    starts = np.arange(0, words.size + 1, words.shape[1])
    matrix = csr_matrix((np.ones(words.size, np.float32), words.ravel(), starts))
    with tempfile.TemporaryDirectory() as folder:
        model = PLT(folder, threads=1, seed=0)
        truths = labels[:-QUESTIONS, None].tolist()
        training = seconds(lambda: model.fit(matrix[:-QUESTIONS], truths), 1)
        questions = matrix[-QUESTIONS:]
        best, rows = [top[0] for top in model.predict(questions, top_k=5)], list(questions[:ALONE])
        batched = seconds(lambda: model.predict_proba(questions, top_k=5))
        alone = seconds(lambda: [model.predict_proba(row, top_k=5) for row in rows])
    return result(best, labels, batched, alone, training)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--labels", type=int, nargs="+", default=[1000, 10_000, 100_000])
    parser.add_argument("--peer-labels", type=int, default=10_000, help="it trains slowly on more")
    arguments = parser.parse_args()
    print("| | labels | P@1, % | µs in a batch | µs alone | training, s | peak MB |")
    print("|---" * 7 + "|")
    context = multiprocessing.get_context("spawn")
    for count in arguments.labels:
        for name, system in [("`plt`, 1 pass", ours), ("napkinXC PLT, batch", napkin)]:
            if system is ours or count <= arguments.peer_labels:
                with ProcessPoolExecutor(1, context) as process:
                    got = process.submit(system, count).result()
                figures = " | ".join(f"{figure:.0f}" for figure in got[1:])
                print(f"| {name} | {count:,} | {100 * got.precision:.1f} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
