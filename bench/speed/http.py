"""One worker of ours beside the baseline, each on a Redis with an append-only file."""

import contextlib
import functools
import itertools
import json
import random
import subprocess
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import redis

from bench.speed.fixed_rate import latencies
from bench.speed.turns import in_turns, ratio, spread, table
from bench.standard_request import click_rate, standard_requests
from harness.servers import RedisServer, Server

SCRIPT = Path(__file__).with_name("load.lua")
DISTINCT_REQUESTS, TRAINING_ROUNDS, BATCH = 2000, 1000, 100
CHECKPOINT_SECONDS = 5
SHIPPED = ("--appendfsync", "everysec", "--auto-aof-rewrite-min-size", "4gb")
"""Redis's settings, on both sides. The second is that of the compose file."""
FULL = {
    "holdout": {"share": 0.1},
    "outcomes": {"click": {}, "cost": {"worth": 0, "budget": {"per_decision": 2}}},
}


@dataclass
class Target:
    """A trained model on a server."""

    server: Server
    model: dict[str, str]
    """The field that names it in a request; the baseline has none."""
    has_outcomes: bool = False

    def train(self) -> "Target":
        generator = random.Random(0)
        for request in itertools.islice(standard_requests(seed=1), TRAINING_ROUNDS):
            answer = self.server.post("/predict", **self.model, **request)
            reward = int(generator.random() < click_rate(request, answer["action"]))
            self.server.post("/reward", **json.loads(self.reward() % (answer["event_id"], reward)))
        return self

    def bodies(self, batch: bool = False) -> list[str]:
        requests = list(itertools.islice(standard_requests(), DISTINCT_REQUESTS))
        if self.has_outcomes:
            requests = [each | {"subject": f"user-{at}"} for at, each in enumerate(requests)]
        if batch:
            requests = [
                {"items": requests[at : at + BATCH]} for at in range(0, len(requests), BATCH)
            ]
        return [json.dumps(self.model | each, separators=(",", ":")) for each in requests]

    def reward(self) -> str:
        """Its body, with %s for the event id and %d for the click."""
        named = "".join(f'"{key}":"{name}",' for key, name in self.model.items())
        values = '"outcomes":{"click":%d,"cost":1}' if self.has_outcomes else '"reward":%d'
        return "{" + named + '"event_id":"%s",' + values + "}"

    def wrk(
        self, seconds: int, connections: int = 32, *, batch: bool = False, loop: bool = False
    ) -> dict[str, float]:
        file = self.server.folder / "bodies"
        file.write_text("\n".join(self.bodies(batch)))
        command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=10s", "-s", SCRIPT]
        command += [self.server.url, "--", file, "/predict/batch" if batch else "/predict"]
        command += [self.reward()] if loop else []
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        result = json.loads(output.splitlines()[-1])
        if result["errors"]:
            raise RuntimeError(f"the server refused or dropped requests:\n{output}")
        return result

    def redis_microseconds(self, seconds: int) -> float:
        """The CPU time that Redis spends on one whole loop."""
        with redis.Redis.from_url(self.server.store) as client:
            before = client.info("cpu")
            loops = self.wrk(seconds, loop=True)["rate"] / 2 * seconds
            after = client.info("cpu")
        return sum(after[it] - before[it] for it in ("used_cpu_sys", "used_cpu_user")) / loops * 1e6


@contextlib.contextmanager
def targets(*flags: str) -> Iterator[dict[str, Target]]:
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        folder = Path(name)

        def new_redis(part: str) -> str:
            return stack.enter_context(RedisServer(folder / part, *SHIPPED)).new_url()

        def ours(part: str, store: str) -> Server:
            return stack.enter_context(Server(folder / part, store, *flags))

        def linear(server: Server) -> Target:
            return Target(server, {"model": server.create(learner="linear")}).train()

        peer = Server(folder / "peer", "", environment={"BASELINE_REDIS": new_redis("peer-redis")})
        peer.command = [sys.executable, "-m", "uvicorn", "bench.speed.baseline:app"]
        peer.command += ["--port", str(peer.port), "--no-access-log"]
        on_redis = ours("redis", new_redis("our-redis"))
        yield {
            "baseline": Target(stack.enter_context(peer), {}).train(),
            "linear": linear(on_redis),
            "default": Target(on_redis, {"model": "default"}).train(),
            "full": Target(on_redis, {"model": on_redis.create(**FULL)}, True).train(),
            "sqlite": linear(ours("sqlite", f"sqlite:///{folder}/store.db")),
        }


def peak_rates(arguments: Namespace) -> None:
    seconds = arguments.seconds
    with targets() as of:
        baseline, linear = of["baseline"], of["linear"]
        got = in_turns(
            {
                **{name: lambda each=each: each.wrk(seconds)["rate"] for name, each in of.items()},
                "baseline loop": lambda: baseline.wrk(seconds, loop=True)["rate"] / 2,
                "loop": lambda: linear.wrk(seconds, loop=True)["rate"] / 2,
                "default loop": lambda: of["default"].wrk(seconds, loop=True)["rate"] / 2,
                "full loop": lambda: of["full"].wrk(seconds, loop=True)["rate"] / 2,
                "redis": lambda: linear.redis_microseconds(2),
                "baseline lone": lambda: baseline.wrk(2, 1)["median_ms"],
                "lone": lambda: linear.wrk(2, 1)["median_ms"],
                "default lone": lambda: of["default"].wrk(2, 1)["median_ms"],
                "batch": lambda: linear.wrk(2, 4, batch=True)["rate"] * BATCH,
            },
            arguments.repeats,
        )

    def row(work: str, ours: str, against: str, theirs: str, form: str = ",.0f") -> list[str]:
        other = f"{against}: {spread(got[theirs], form)}"
        return [work, spread(got[ours], form), other, ratio(got[ours], got[theirs])]

    table(
        ["Work", "Ours", "Beside", "Ratio"],
        row("`/predict` a second, `linear`", "linear", "VW", "baseline"),
        row("`/predict` a second, default spec", "default", "VW", "baseline"),
        row("Whole loops a second, `linear`", "loop", "VW", "baseline loop"),
        row("The same, default spec", "default loop", "VW", "baseline loop"),
        row(
            "The same, with a holdout, two outcomes and a budget",
            "full loop",
            "VW",
            "baseline loop",
        ),
        row("A lone client's median, ms, `linear`", "lone", "VW", "baseline lone", ".2f"),
        row("The same, default spec", "default lone", "VW", "baseline lone", ".2f"),
        row("Decisions a second in batches of 100", "batch", "single calls", "linear"),
        row("`/predict` a second on SQLite", "sqlite", "Redis", "linear"),
        ["Redis's CPU time for a whole loop, µs", spread(got["redis"]), "", ""],
    )


def latency(arguments: Namespace) -> None:
    """Decisions and their rewards at half of a peak that was measured just before."""
    rows = [["Server", "At half the peak of", "Requests a second", "Median, ms", "p99, ms"]]
    flags = ("--checkpoint-seconds", str(CHECKPOINT_SECONDS))
    with targets(*flags) as of:

        def run(target: Target, paced_by: Target) -> tuple[float, ...]:
            bodies, start = [body.encode() for body in target.bodies()], target.reward()
            rate = paced_by.wrk(2, loop=True)["rate"] / 2
            got = latencies(
                target.server.port, bodies, start.encode(), rate, 2 * CHECKPOINT_SECONDS
            )
            return rate, *(1000 * np.percentile(got, [50, 99]))

        loads = [("baseline", "baseline"), ("default", "baseline")]
        loads += [(name, name) for name in ("default", "full", "sqlite")]
        runs = {load: functools.partial(run, of[load[0]], of[load[1]]) for load in loads}
        for (name, paced_by), results in in_turns(runs, arguments.repeats).items():
            rates, *figures = zip(*results)
            cells = [spread(rates), *(spread(each, ".1f") for each in figures)]
            rows.append([name, paced_by, *cells])
    table(*rows)
