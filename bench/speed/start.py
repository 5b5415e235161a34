"""From `regretless serve` to `/readyz`, with an empty compile cache and with a full one."""

import itertools
import shutil
import tempfile
import time
from argparse import Namespace

import psutil

from bench.speed.turns import spread, table
from bench.standard_request import standard_requests
from harness.servers import Server

REPLAYED = 20_000


def report(arguments: Namespace) -> None:
    def seconds() -> float:
        server.kill()
        start = time.perf_counter()
        server.start()
        return time.perf_counter() - start

    def megabytes() -> float:
        time.sleep(1)
        return psutil.Process(server.process.pid).memory_info().rss / 1e6

    with tempfile.TemporaryDirectory() as folder:
        environment = {"REGRETLESS_CACHE_DIR": f"{folder}/cache"}
        never = ["--checkpoint-entries", 10 * REPLAYED, "--checkpoint-seconds", 3600]
        server = Server(folder, f"sqlite:///{folder}/store.db", *never, environment=environment)
        try:
            first = []
            for _ in range(arguments.repeats):
                shutil.rmtree(f"{folder}/cache", ignore_errors=True)
                first.append(seconds())
            first_memory = megabytes()
            later, memory = [seconds() for _ in range(arguments.repeats)], megabytes()
            requests = standard_requests()
            for _ in range(REPLAYED // 1000):
                items = [
                    each
                    | {"action": each["actions"][0]["id"], "probability": 0.1, "reward": at % 2}
                    for at, each in enumerate(itertools.islice(requests, 1000))
                ]
                server.post("/learn/batch", items=items)
            replay = seconds()
        finally:
            server.kill()
    table(
        ["Start", "Seconds", "Idle memory, MB"],
        ["First, compiling the default stack", spread(first, ".1f"), f"{first_memory:.0f}"],
        ["Later", spread(later, ".1f"), f"{memory:.0f}"],
        [f"After `kill -9`, replaying {REPLAYED:,} standard examples", f"{replay:.1f}", ""],
    )
