"""A million decisions with unique ids and ever-new feature values: does memory level off?

    python -m bench.load.soak [--events 1000000] [--store redis|sqlite]

A third of the decisions are rewarded, and the rest expire. The caps are set low, so that all are
reached early. It fails if the last third of the run needs over 15% more than the middle third.
"""

import argparse
import contextlib
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import psutil
import redis

from harness.servers import RedisServer, Server

MEBIBYTE = 2**20
BATCH = 500
ROWS = 12
MODEL_MB, LOG_MB, WINDOW_SECONDS = 16, 16, 1
GROWTH = 1.15


def send(server: Server, model: str, numbers: range) -> None:
    items = [
        {
            "event_id": f"event-{number}",
            "features": {"user": f"u{number}", "session": f"s{number}", "hour": number % 24},
            "actions": ["stay", f"offer-{number // 50}"],
        }
        for number in numbers
    ]
    server.post("/predict/batch", model=model, items=items)
    rewards = [{"event_id": item["event_id"], "reward": 1} for item in items[::3]]
    server.post("/reward/batch", model=model, items=rewards)


def open_store(
    kind: str, folder: Path, stack: contextlib.ExitStack
) -> tuple[str, Callable[[], int]]:
    """A new store's URL, and a function that gives its size."""
    if kind == "sqlite":
        return f"sqlite:///{folder}/store.db", lambda: (folder / "store.db").stat().st_size
    url = stack.enter_context(RedisServer(folder, "--appendonly", "no")).new_url()
    client = stack.enter_context(redis.Redis.from_url(url))
    return url, lambda: client.info("memory")["used_memory"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--store", choices=["redis", "sqlite"], default="redis")
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url, store_size = open_store(options.store, folder, stack)
        server = stack.enter_context(Server(folder, url, "--retention-bytes", LOG_MB * MEBIBYTE))
        model = server.create(
            learner={"name": "bayesian", "memory_mb": MODEL_MB},
            rewards={"window_seconds": WINDOW_SECONDS, "remember_seconds": WINDOW_SECONDS},
        )
        process = psutil.Process(server.process.pid)
        print(f"| Decisions | Learned | Process, peak MB | Store ({options.store}), peak MB |")
        print("|--:|--:|--:|--:|")
        peaks = []
        for row in range(ROWS):
            first, last = (options.events * each // ROWS for each in (row, row + 1))
            samples = []
            for start in range(first, last, BATCH):
                send(server, model, range(start, min(start + BATCH, last)))
                samples.append((process.memory_info().rss, store_size()))
            peaks.append([max(column) / MEBIBYTE for column in zip(*samples)])
            sizes = " | ".join(f"{peak:.0f}" for peak in peaks[-1])
            print(f"| {last:,} | {server.stats(model)['learned']:,} | {sizes} |", flush=True)
    third = ROWS // 3
    growths = [max(column[-third:]) / max(column[third:-third]) for column in zip(*peaks)]
    print(f"\nLast third over middle third: process {growths[0]:.2f}, store {growths[1]:.2f}.")
    sys.exit(max(growths) > GROWTH)


if __name__ == "__main__":
    main()
