"""How the cost of parsing, answering and learning one example grows with its size."""

import json
import random
import time
from argparse import Namespace

import msgspec

from bench.speed.turns import table
from regretless.assembly.pipeline import Pipeline
from regretless.inputs.requests import LearnRequest

EXAMPLES = 200


def example(generator: random.Random, features: int, actions: int = 0, labels: int = 0) -> dict:
    """Half of the features are numbers, and half are categories."""
    values = [
        generator.random() if at % 2 else str(generator.randrange(5)) for at in range(features)
    ]
    body: dict = {"features": {f"f{at}": value for at, value in enumerate(values)}}
    if labels:
        return body | {"label": generator.randrange(labels)}
    choice = {"action": generator.randrange(actions), "probability": 1 / actions}
    return body | choice | {"actions": list(range(actions)), "reward": generator.randrange(2)}


def microseconds(spec: dict, repeats: int, **sizes: int) -> float:
    generator, pipeline = random.Random(0), Pipeline(spec)
    first = [json.dumps({"label": label}).encode() for label in range(sizes.get("labels", 0))]
    pipeline.train(pipeline.parse(first))
    bodies = [json.dumps(example(generator, **sizes)).encode() for _ in range(EXAMPLES)]
    requests = [msgspec.json.decode(body, type=LearnRequest) for body in bodies]
    runs = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        pipeline.learn(pipeline.parse(bodies, requests))
        runs.append(time.perf_counter() - start)
    return sorted(runs[1:])[repeats // 2] / EXAMPLES * 1e6


def report(arguments: Namespace) -> None:
    rows = [["Model", "What grows", "1×, µs", "10×", "100×"]]
    for name, spec, other in [
        ("`linear` bandit", {"task": "bandit", "learner": "linear"}, "actions"),
        ("Default bandit", {"task": "bandit"}, "actions"),
        ("Default multiclass", {"task": "multiclass"}, "labels"),
    ]:
        sizes = {"features": 20, other: 10}
        for growing, size in sizes.items():
            costs = [
                microseconds(spec, arguments.repeats, **sizes | {growing: size * factor})
                for factor in (1, 10, 100)
            ]
            rows.append([name, f"{growing}, from {size}", *(f"{cost:,.0f}" for cost in costs)])
    table(*rows)
