"""A simulation of 50 workers on a Redis Cluster, with the costs that `learner.py` has measured.

Each worker and each shard is one core, with a queue. A model lives on one shard. A worker commits
all the calls that it has for a model at once, and has one such commit in flight. Clients never
rest, so the simulation finds the peak. Following and publishing are charged with the decisions
that cause them, and a learner has a worker to itself. The network only delays.
"""

import heapq
from dataclasses import asdict, dataclass

from bench.speed.turns import table

WORKERS, SHARDS, CLIENTS = 50, 10, 64
"""Clients are counted for each worker."""
ROUND_TRIP, SECONDS = 0.0003, 20.0
CALLS_A_LOOP = 2


@dataclass(frozen=True)
class Costs:
    """Seconds of processor time for a loop, or for a commit."""

    worker: float
    worker_commit: float
    store: float
    store_commit: float
    ordinary: float
    learner: float
    taker: float
    reading: float
    """Redis's, for each worker that follows the log."""
    publishing: float
    """Redis's, for the learner and for each worker that takes up."""


def carried(costs: Costs, models: int, one_learner: bool) -> tuple[float, str]:
    """Loops a second, and what is busiest. The workers are divided among the models."""
    team = WORKERS // models
    servers = team - one_learner
    if one_learner:
        following, reading = costs.taker, costs.reading + team * costs.publishing
    else:
        following, reading = costs.ordinary, team * costs.reading
    names = [f"worker {each}" for each in range(models * servers)]
    free = dict.fromkeys([*names, *range(SHARDS), *(f"learner {m}" for m in range(models))], 0.0)
    busy = dict(free)

    def use(core: int | str, start: float, seconds: float) -> float:
        busy[core] += seconds
        free[core] = max(free[core], start) + seconds
        return free[core]

    loops, done = CLIENTS / 2 / CALLS_A_LOOP, 0.0  # Half of the clients fill one commit.
    events = [(0.0, worker, False) for worker in range(len(names)) for _ in range(2)]
    while (event := heapq.heappop(events))[0] < SECONDS:
        now, worker, is_committing = event
        model = worker // servers
        if not is_committing:
            ready = use(names[worker], now, costs.worker_commit + loops * costs.worker)
            heapq.heappush(events, (ready + ROUND_TRIP, worker, True))
            continue
        ready = use(model % SHARDS, now, costs.store_commit + loops * (costs.store + reading))
        for each in names[model * servers : (model + 1) * servers]:
            use(each, now, loops * following)
        if one_learner:  # The peak is one that the learner keeps up with.
            ready = max(ready, use(f"learner {model}", now, loops * costs.learner))
        done += loops * (ready < SECONDS)
        heapq.heappush(events, (ready, worker, False))
    limit = max(busy, key=busy.__getitem__)
    return done / SECONDS, "its shard" if isinstance(limit, int) else f"the {limit.split()[0]}"


def report(costs: Costs) -> None:
    rows = [["Models", "Every worker learns", "Limited by", "`--one-learner`", "Limited by"]]
    for models in (1, 5, 10):
        runs = (carried(costs, models, one_learner) for one_learner in (False, True))
        rows.append([str(models), *(cell for rate, by in runs for cell in (f"{rate:,.0f}", by))])
    table(*rows)
    print("µs:", ", ".join(f"{name} {1e6 * each:.1f}" for name, each in asdict(costs).items()))
