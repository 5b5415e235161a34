"""What `--one-learner` saves and costs, in processor time, and what a fleet would then carry.

One worker answers standard requests and their rewards while the others are stopped. Then they go
on, and catch up with that backlog as fast as they can: one as the learner, one that takes up its
publications, and one without the flag. So the figures are those of a learner at its peak.
"""

import contextlib
import itertools
import signal
import tempfile
import time
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import psutil
import redis

from bench.speed import fleet
from bench.speed.http import SHIPPED, Target
from bench.speed.turns import ratio, spread, table
from bench.standard_request import standard_requests
from harness.servers import RedisServer, Server, eventually

BACKLOG, BATCH = 30_000, 500
FLAGS = ("--checkpoint-entries", 10**9, "--checkpoint-seconds", 3600, "--idle-seconds", 3600)


def cpu_of(server: Server) -> float:
    return sum(psutil.Process(server.process.pid).cpu_times()[:2])


def version_of(server: Server) -> int:
    return server.post("/predict/batch", items=[])["model_version"]


class Bench:
    def __init__(self, folder: Path, stack: contextlib.ExitStack) -> None:
        url = stack.enter_context(RedisServer(folder / "redis", *SHIPPED)).new_url()
        self.redis = stack.enter_context(redis.Redis.from_url(url))
        self.front, self.ordinary, self.learner, self.taker = (
            stack.enter_context(Server(folder / str(number), url, *FLAGS, *flag))
            for number, flag in enumerate([(), (), ["--one-learner"], ["--one-learner"]])
        )
        self.requests = standard_requests()

    def redis_cpu(self) -> float:
        used = self.redis.info("cpu")
        return used["used_cpu_sys"] + used["used_cpu_user"]

    def play(self, count: int) -> int:
        items = list(itertools.islice(self.requests, count))
        answers = self.front.post("/predict/batch", items=items)["items"]
        rewards = [
            {"event_id": each["event_id"], "reward": int(at % 8 == 0)}
            for at, each in enumerate(answers)
        ]
        return self.front.post("/reward/batch", items=rewards)["model_version"]

    @contextlib.contextmanager
    def stopped(self, *servers: Server) -> Iterator[None]:
        for server in servers:
            server.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            for server in servers:
                server.process.send_signal(signal.SIGCONT)

    def catch_up(self) -> dict[str, float]:
        """Seconds of processor time for each decision of a backlog, and Redis's for reading it."""
        servers = {"ordinary": self.ordinary, "learner": self.learner, "taker": self.taker}
        before = {name: cpu_of(each) for name, each in servers.items()}
        with self.stopped(self.ordinary):
            with self.stopped(self.taker):
                with self.stopped(self.learner):
                    goal = [self.play(BATCH) for _ in range(BACKLOG // BATCH)][-1]
                    shared = self.redis_cpu()
                self.cell = eventually(
                    lambda: self.redis.hget("regretless:{default}:cells", "learner")
                )
            self.wait_for(self.taker, goal)
            spent = {name: cpu_of(servers[name]) - before[name] for name in ("learner", "taker")}
            reading = self.redis_cpu()
        self.wait_for(self.ordinary, goal)
        spent["ordinary"] = cpu_of(self.ordinary) - before["ordinary"]
        spent["reading"] = self.redis_cpu() - reading
        spent["publishing"] = max(reading - shared - spent["reading"], 0) / 2  # once in, once out
        return {name: each / BACKLOG for name, each in spent.items()}

    def wait_for(self, server: Server, version: int) -> None:
        while version_of(server) < version:
            time.sleep(0.25)

    def staleness(self) -> list[float]:
        """Seconds from a reward's answer until both workers with the flag have its lesson."""
        waits = []
        for _ in range(20):
            goal, start = self.play(100), time.perf_counter()
            eventually(lambda: min(map(version_of, (self.learner, self.taker))) >= goal)  # noqa: B023
            waits.append(time.perf_counter() - start)
        return waits

    def serving(self) -> dict[str, float]:
        """Seconds for a whole loop on a worker that does not learn, and on Redis."""
        target, costs = Target(self.taker, {"model": "default"}), {}
        self.redis.hset("regretless:{default}:cells", "learner", self.cell)
        with self.stopped(self.ordinary, self.front):
            for name, connections in (("crowd", 32), ("lone", 1)):
                with self.stopped(self.learner):  # The lease is held, and nothing is published.
                    self.redis.zadd("regretless:{default}:expires", {"learner": 2**50})
                    before = cpu_of(self.taker), self.redis_cpu()
                    calls = self.redis.info("commandstats")["cmdstat_evalsha"]["calls"]
                    loops = target.wrk(3, connections, loop=True)["rate"] * 3 / 2
                    calls = self.redis.info("commandstats")["cmdstat_evalsha"]["calls"] - calls
                    costs[name] = [cpu_of(self.taker) - before[0], self.redis_cpu() - before[1]]
                    costs[name] = [each / loops for each in (*costs[name], calls)]
        (worker, store, commits), (lone_worker, lone_store, lone_commits) = costs.values()
        worker_commit = (lone_worker - worker) / (lone_commits - commits)
        store_commit = (lone_store - store) / (lone_commits - commits)
        return {
            "worker": worker - commits * worker_commit,
            "worker_commit": worker_commit,
            "store": store - commits * store_commit,
            "store_commit": store_commit,
        }


def report(arguments: Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        bench = Bench(Path(folder), stack)
        runs = []
        for _ in range(arguments.repeats):
            runs.append(bench.catch_up())
            eventually(lambda: not bench.redis.hexists("regretless:{default}:cells", "learner"))
        waits = bench.staleness()
        serving = bench.serving()
    got = {name: [run[name] for run in runs] for name in runs[0]}
    micro = {name: spread([1e6 * each for each in got[name]], ".1f") for name in got}
    table(
        ["For a decision and its reward that another worker answered", "Measured"],
        ["An ordinary worker, µs", micro["ordinary"]],
        ["One that takes up, µs", f"{micro['taker']}: {ratio(got['ordinary'], got['taker'])} less"],
        ["The learner, decisions a second", spread([1 / each for each in got["learner"]])],
        ["Seconds until every worker has it", spread(waits, ".2f")],
    )
    print()
    fleet.report(fleet.Costs(**serving, **{name: median(each) for name, each in got.items()}))
