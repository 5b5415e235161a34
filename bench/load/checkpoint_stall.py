"""Times calls to a large bandit with and without a checkpoint of it under way, on both stores."""

import argparse
import asyncio
import itertools
import json
import random
import tempfile
import time
from pathlib import Path

from bench.speed.paced import HEADINGS, paced, summary
from bench.standard_request import standard_requests
from harness.servers import RedisServer, Server
from regretless.assembly.pipeline import Pipeline
from regretless_service.store import open_store

MODEL = "large"
PREDICTIONS, EXAMPLES = 200, 20
"""A second."""


def large_model(megabytes: int) -> Pipeline:
    """A bandit that has met so many features that its weights fill `megabytes`."""
    pipeline = Pipeline(
        {"task": "bandit", "learner": {"name": "linear", "memory_mb": 4 * megabytes}}
    )
    generator, words = random.Random(0), itertools.count()
    actions = [f"article-{number}" for number in range(10)]
    while pipeline.nbytes < megabytes * 1e6:
        example = {
            "features": {"words": [f"w{next(words)}" for _ in range(2000)]},
            "actions": actions,
            "action": generator.choice(actions),
            "probability": 0.1,
            "reward": generator.random(),
        }
        pipeline.train(pipeline.parse([json.dumps(example).encode()]))
    return pipeline


async def checkpoints(url: str, count: int) -> list[tuple[float, float]]:
    """When each of the next checkpoints began and ended, which is when its lease was held."""
    store = open_store(url)
    stored, spans = await store.find(MODEL), []
    assert stored is not None

    async def until(held: bool) -> float:
        while await store.lease(stored.key, "bench", 0) == held:
            await asyncio.sleep(0.02)
        return time.monotonic()

    async with asyncio.timeout(600):
        for _ in range(count):
            spans.append((await until(held=True) - 0.05, await until(held=False)))
    await store.close()
    return spans


def measure(name: str, url: str, folder: Path, file: bytes, count: int) -> None:
    questions = [{"model": MODEL, **one} for one in itertools.islice(standard_requests(), 200)]
    label = {"action": "article-0", "probability": 0.1, "reward": 1}
    with Server(folder, url, "--checkpoint-seconds", 12) as server:
        response = server.http.put(f"/models/{MODEL}/file", content=file)
        assert response.is_success, response.text
        with (
            paced(server.port, "/predict", questions, PREDICTIONS) as predictions,
            paced(server.port, "/learn", [one | label for one in questions], EXAMPLES) as examples,
        ):
            spans = asyncio.run(checkpoints(url, count))
            time.sleep(3)
    seconds = sum(end - start for start, end in spans) / count
    for call, timings in (("/predict", predictions), ("/learn", examples)):
        for under_way in (False, True):
            chosen = [t for t in timings if any(a <= t.due <= b for a, b in spans) == under_way]
            state = f"under way, for {seconds:.1f} s" if under_way else "none"
            print(f"| {name} | `{call}` | {state} | {summary(chosen)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m bench.load.checkpoint_stall", description=__doc__
    )
    parser.add_argument("--megabytes", type=int, default=200)
    parser.add_argument("--checkpoints", type=int, default=1, help="on each store")
    options = parser.parse_args()
    pipeline = large_model(options.megabytes)
    file = pipeline.snapshot().to_bytes()
    print(f"A model of {pipeline.nbytes / 1e6:.0f} MB, {len(file) / 1e6:.0f} MB packed.\n")
    del pipeline
    print(f"| Store | Call | Checkpoint | {HEADINGS} |\n|---|---|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        measure("SQLite", f"sqlite:///{folder}/regretless.db", folder, file, options.checkpoints)
        with RedisServer(folder / "redis", "--appendfsync", "everysec") as redis:
            measure("Redis", redis.new_url(), folder, file, options.checkpoints)


if __name__ == "__main__":
    main()
