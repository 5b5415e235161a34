"""A thousand small models in one worker: what they cost, and whether one can stall another."""

import argparse
import itertools
import os
import shutil
import statistics
import tempfile
import time
from pathlib import Path

import psutil

from bench.speed.paced import HEADINGS, paced, summary
from bench.standard_request import standard_requests
from harness.servers import RedisServer, Server
from regretless.native import cache

RATE = 200
SECONDS = 4
BATCH = 1000

QUESTIONS = list(itertools.islice(standard_requests(), BATCH))
LABEL = {"action": "article-0", "probability": 0.1, "reward": 1}


def cost(server: Server, state: str) -> None:
    """Print what the server takes while nobody calls it."""
    process = psutil.Process(server.process.pid)
    busy = process.cpu_percent(SECONDS)
    print(f"| {state} | {process.memory_info().rss / 1e6:.0f} | {busy:.1f} |", flush=True)


def first_calls(server: Server, names: list[str]) -> float:
    """The median milliseconds of a call to each model."""
    seconds = []
    for name in names:
        started = time.perf_counter()
        server.post("/learn", model=name, **QUESTIONS[0], **LABEL)
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds) * 1000


def neighbours(server: Server, busy: str, compiled: Path) -> None:
    print(f"\n| `/predict` on one model, while another | {HEADINGS} |\n|---|--:|--:|--:|--:|")
    with paced(server.port, "/predict", QUESTIONS, RATE) as timings:
        time.sleep(SECONDS)
    print(f"| is quiet | {summary(timings)} |")
    for path, items in (
        ("/predict/batch", QUESTIONS),
        ("/learn/batch", [question | LABEL for question in QUESTIONS]),
    ):
        with (
            paced(server.port, path, [{"model": busy, "items": items}], 1000, connections=1),
            paced(server.port, "/predict", QUESTIONS, RATE) as timings,
        ):
            time.sleep(SECONDS)
        print(f"| takes `{path}` of {BATCH:,} without a break | {summary(timings)} |")
    for link in compiled.iterdir():
        link.unlink()
    with paced(server.port, "/predict", QUESTIONS, RATE) as timings:
        server.create("regression")
    print(f"| is being compiled | {summary(timings)} |")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.load.many_models", description=__doc__)
    parser.add_argument("--models", type=int, default=1000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, RedisServer(Path(name) / "redis") as redis:
        compiled = Path(name) / "cache"  # of links, so that it can be emptied
        shutil.copytree(cache.folder(), compiled, copy_function=os.symlink)
        environment = {"REGRETLESS_CACHE_DIR": str(compiled)}
        with Server(name, redis.new_url(), environment=environment) as server:
            names = [server.create() for _ in range(options.models)]
            first_calls(server, names)
            server.stop()
            server.start()
            print("| Models in memory | Memory MB | CPU % with no calls |\n|---|--:|--:|")
            cost(server, f"1 of {len(names) + 1:,}")
            cold, warm = first_calls(server, names), first_calls(server, names)
            cost(server, "all")
            print(f"\nA call takes {cold:.1f} ms if it loads its model, and {warm:.1f} ms if not.")
            neighbours(server, names[0], compiled)


if __name__ == "__main__":
    main()
