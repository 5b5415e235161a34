"""python -m bench.quality.bandit.speed: what a decision and an update cost on the standard request.

"In the engine" is from the request's bytes to the ranked distribution, or to the updated model,
with no Python for each example. "One call" adds the answer's dictionary and the call itself, for a
batch of one. VW is given lines of text that are ready made.
"""

import random
import statistics
import time
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

import click
import msgspec
from vowpalwabbit import Workspace

from bench.quality.bandit.episode import Json
from bench.quality.bandit.vowpal import as_text
from bench.standard_request import click_rate, standard_requests
from regretless.assembly.pipeline import Pipeline
from regretless.inputs.requests import PredictRequest

TIMED, BATCH = 2000, 100
SPECS: dict[str, Json] = {"default": {}, '`"learner": "linear"`': {"learner": "linear"}}


@click.command()
@click.option("--examples", default=20_000, help="How many to learn before the timing.")
@click.option("--catalogue", default=10, help="How many articles the ten on offer come from.")
def main(examples: int, catalogue: int) -> None:
    """Time the default bandit, the linear one and Vowpal Wabbit."""
    logged = _logged(examples + TIMED, catalogue)
    print("| model | decision, in the engine | decision, one call | update | young | trained |")
    print("|---|---|---|---|---|---|")
    for name, spec in SPECS.items():
        print(f"| {name} |", " | ".join(_measure(Pipeline({"task": "bandit"} | spec), logged)), "|")
    decision, update = _measure_vw(logged[-TIMED:])
    print(f"| VW `--cb_explore_adf -q` | | {decision} | {update} | | |")
    print(f"\nMedians of batches of {BATCH}. Young is after 100 examples, trained after all.")


def _logged(count: int, catalogue: int) -> list[Json]:
    generator, logged = random.Random(0), []
    for request in islice(standard_requests(catalogue=catalogue), count):
        action = generator.choice(request["actions"])["id"]
        reward = float(generator.random() < click_rate(request, action))
        logged.append(request | {"action": action, "probability": 0.1, "reward": reward})
    return logged


def _microseconds(run: Callable[[Any], object], items: Sequence[Any]) -> str:
    times = []
    for start in range(0, len(items), BATCH):
        batch, began = items[start : start + BATCH], time.process_time()
        run(batch)
        times.append((time.process_time() - began) / len(batch))
    return f"{1e6 * statistics.median(times):.0f} µs"


def _measure(pipeline: Pipeline, logged: Sequence[Json]) -> list[str]:
    def train(batch: Sequence[bytes]) -> None:
        pipeline.train(pipeline.parse(batch))

    def decide(batch: Sequence[bytes]) -> None:
        pipeline._task.run(pipeline.parse(batch), False, True)

    def decide_singly(batch: Sequence[tuple[bytes, PredictRequest]]) -> None:
        for body, request in batch:
            pipeline.predict(pipeline.parse([body], [request]))

    bodies = [msgspec.json.encode(each) for each in logged]
    train(bodies[:100])
    young = pipeline.nbytes
    for start in range(100, len(bodies) - TIMED, BATCH):
        train(bodies[start : min(start + BATCH, len(bodies) - TIMED)])
    asked = [
        msgspec.json.encode({key: each[key] for key in ("features", "actions")})
        for each in logged[-TIMED:]
    ]
    decoded = [(body, msgspec.json.decode(body, type=PredictRequest)) for body in asked]
    return [
        _microseconds(decide, asked),
        _microseconds(decide_singly, decoded),
        _microseconds(train, bodies[-TIMED:]),
        *(f"{size / 1e6:.1f} MB" for size in (young, pipeline.nbytes)),
    ]


def _measure_vw(logged: Sequence[Json]) -> tuple[str, str]:
    def lines(event: Json, label: str) -> list[str]:
        return [f"shared |x {as_text(event['features'])}"] + [
            f"{label * (each['id'] == event['action'])}|a {each['id']} {as_text(each['features'])}"
            for each in event["actions"]
        ]

    workspace = Workspace("--cb_explore_adf -q xa --quiet")
    taught = [lines(event, f"0:{-event['reward']}:0.1 ") for event in logged]
    update = _microseconds(lambda batch: [workspace.learn(each) for each in batch], taught)
    asked = [lines(event, "") for event in logged]
    return _microseconds(lambda batch: [workspace.predict(each) for each in batch], asked), update


if __name__ == "__main__":
    main()
