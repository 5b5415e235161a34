"""From `regretless serve` to its first decision, with an empty compile cache and a full one."""

import contextlib
import functools
import itertools
import shutil
import tempfile
import time
from argparse import Namespace
from pathlib import Path

import psutil

from bench.speed.turns import in_turns, ratio, spread, table
from bench.standard_request import standard_requests
from harness.servers import Server

REPLAYED = 20_000
NEVER = ("--checkpoint-entries", 10 * REPLAYED, "--checkpoint-seconds", 3600)


def server_in(folder: Path, program: str | None) -> Server:
    environment = {"REGRETLESS_CACHE_DIR": f"{folder}/cache"}
    server = Server(folder, f"sqlite:///{folder}/store.db", *NEVER, environment=environment)
    server.command[0] = program or server.command[0]
    return server


def seconds(server: Server, *, is_first: bool) -> float:
    if is_first:
        shutil.rmtree(server.folder / "cache", ignore_errors=True)
    start = time.perf_counter()
    server.start().post("/predict", actions=["a", "b"])
    took = time.perf_counter() - start
    server.kill()
    return took


def teach(server: Server) -> None:
    requests = standard_requests()
    for _ in range(REPLAYED // 1000):
        items = [
            each | {"action": each["actions"][0]["id"], "probability": 0.1, "reward": at % 2}
            for at, each in enumerate(itertools.islice(requests, 1000))
        ]
        server.post("/learn/batch", items=items)


def report(arguments: Namespace) -> None:
    rows = [["Start", "Seconds", "The earlier release", "Ratio"]]
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        programs = [None, arguments.earlier] if arguments.earlier else [None]
        servers = [server_in(Path(folder, str(at)), each) for at, each in enumerate(programs)]
        for server in servers:
            stack.callback(server.kill)
        for name, is_first in (("The first after installing", True), ("Later ones", False)):
            runs = {each: functools.partial(seconds, each, is_first=is_first) for each in servers}
            ours, *earlier = in_turns(runs, arguments.repeats).values()
            beside = [spread(earlier[0], ".1f"), ratio(ours, earlier[0])] if earlier else ["", ""]
            rows.append([name, spread(ours, ".1f"), *beside])
        server = servers[0].start()
        megabytes = psutil.Process(server.process.pid).memory_info().rss / 1e6
        teach(server)
        server.kill()
        replay = f"{seconds(server, is_first=False):.1f}"
    table(*rows, [f"After `kill -9`, replaying {REPLAYED:,} standard examples", replay, "", ""])
    print(f"Idle memory: {megabytes:.0f} MB")
