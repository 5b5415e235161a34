"""Do time and memory grow in proportion to a request's size?

    python -m bench.speed.proportion [--seconds 1.5]

Each dimension of the standard request is taken to 10 and to 100 times its usual size, against one
worker on SQLite. Time is the server's CPU time for a call, with the learning that follows from it.
Memory is how far the worker's peak rose above its resting size, on Linux; it includes the new
model and the store's cache. It fails if a tenfold step takes over 15 times as long.
"""

import argparse
import itertools
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import msgspec
import psutil

from bench.standard_request import Json, standard_requests
from harness.servers import Server

SCALES = (1, 10, 100)
WORST_STEP = 15
VISIT = next(standard_requests())
OUTCOME = {"action": VISIT["actions"][0]["id"], "probability": 0.1, "reward": 1}


def features(scale: int) -> Json:
    pairs = itertools.product(VISIT["features"].items(), range(scale))
    return VISIT | OUTCOME | {"features": {f"{name}{copy}": value for (name, value), copy in pairs}}


def actions(scale: int) -> Json:
    pairs = itertools.product(VISIT["actions"], range(1, scale))
    more = [action | {"id": f"{action['id']}-{copy}"} for action, copy in pairs]
    return VISIT | OUTCOME | {"actions": VISIT["actions"] + more}


def text(scale: int) -> Json:
    return {"features": {"body": " ".join(f"word{n}" for n in range(100 * scale))}, "label": True}


def labels(scale: int) -> Json:
    return {"features": VISIT["features"], "labels": [f"tag{n}" for n in range(5 * scale)]}


def batch(scale: int) -> Json:
    return {"items": [VISIT | OUTCOME] * 10 * scale}


DIMENSIONS: dict[str, tuple[str, str, Callable[[int], Json]]] = {
    "20 features": ("bandit", "/learn", features),
    "10 actions": ("bandit", "/learn", actions),
    "100 words": ("binary", "/learn", text),
    "5 labels": ("multilabel", "/learn", labels),
    "10 items": ("bandit", "/learn/batch", batch),
}


def peak_bytes(pid: int) -> int:
    """The peak since this was last called."""
    status = Path(f"/proc/{pid}/status").read_text()
    Path(f"/proc/{pid}/clear_refs").write_text("5")
    return 1024 * int(status.partition("VmHWM:")[2].split()[0])


def measure(server: Server, task: str, path: str, body: Json, seconds: float) -> tuple[float, int]:
    """CPU seconds for a call, and the rise in memory."""
    model, process = server.create(task), psutil.Process(server.process.pid)
    content = msgspec.json.encode(body | {"model": model})
    peak_bytes(process.pid)
    resting, spent = process.memory_info().rss, sum(process.cpu_times()[:2])
    calls, deadline = 0, time.monotonic() + seconds
    while calls < 3 or time.monotonic() < deadline:
        response = server.http.post(path, content=content)
        assert response.status_code == 200, response.text
        calls += 1
    spent, rise = sum(process.cpu_times()[:2]) - spent, peak_bytes(process.pid) - resting
    server.http.delete(f"/models/{model}")
    return spent / calls, max(0, rise)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=1.5, help="for each figure")
    seconds = parser.parse_args().seconds
    print("| Usual size | ms at 1, 10, 100 times | Steps | MB at 1, 10, 100 times |")
    print("|---|--:|--:|--:|")
    worst = 0.0
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(folder, f"sqlite:///{folder}/store.db") as server,
    ):
        for name, (task, path, make) in DIMENSIONS.items():
            measure(server, task, path, make(1), seconds / 3)
            times, rises = zip(*(measure(server, task, path, make(n), seconds) for n in SCALES))
            steps = [later / earlier for earlier, later in itertools.pairwise(times)]
            worst = max(worst, *steps)
            cells = (
                ", ".join(f"{1000 * each:.2f}" for each in times),
                ", ".join(f"×{step:.1f}" for step in steps),
                ", ".join(f"{rise / 2**20:.1f}" for rise in rises),
            )
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
    sys.exit(worst > WORST_STEP)


if __name__ == "__main__":
    main()
