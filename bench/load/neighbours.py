"""How long the costliest legal calls to one model hold up the decisions of another."""

import json
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx

from bench.standard_request import standard_requests
from harness.servers import RedisServer, Server

LABEL = {"action": "a", "probability": 0.5, "reward": 1}
BANDIT = {"task": "bandit"}


def numbers(count):
    return {"v": [number % 97 for number in range(count)]}


def crossed(items):
    item = {"features": numbers(2000), "actions": [{"id": "a", "features": numbers(2000)}]}
    return {"items": [item | LABEL] * items}


def standard(count, taught=False):
    items = [each for each, _ in zip(standard_requests(), range(count))]
    if taught:
        items = [each | LABEL | {"action": each["actions"][0]["id"]} for each in items]
    return {"items": [each | {"event_id": str(number)} for number, each in enumerate(items)]}


CALLS = {
    "4 examples of 2,000 × 2,000 numbers": (BANDIT, "learn/batch", lambda: crossed(4)),
    "8 of them, which is refused": (BANDIT, "learn/batch", lambda: crossed(8)),
    "a cross of 2,000 × 2,000 in the spec": (
        {"task": "binary", "features": {"crosses": [["v", "v"]]}},
        "learn",
        lambda: {"features": numbers(2000), "label": True},
    ),
    "10,000 standard decisions": (BANDIT, "predict/batch", lambda: standard(10_000)),
    "10,000 standard examples": (BANDIT, "learn/batch", lambda: standard(10_000, taught=True)),
    "10,000 actions in 10 slots": (
        BANDIT,
        "predict",
        lambda: {"actions": list(range(10_000)), "slots": 10},
    ),
    "10,000 labels with 2,000 features": (
        {"task": "multilabel"},
        "learn",
        lambda: {"features": numbers(2000), "labels": list(range(10_000)), "k": 10_000},
    ),
    "10,000 tokens": (
        {"task": "sequence"},
        "learn",
        lambda: {"tokens": list(map(str, range(10_000))), "labels": list(range(50)) * 200},
    ),
    "one feature of 4 MB": (
        BANDIT,
        "learn",
        lambda: {"features": {"x": "x" * 4_000_000}, "actions": ["a"], **LABEL},
    ),
    "an explanation of 2,000 fields": (
        BANDIT,
        "explain",
        lambda: {"features": dict.fromkeys(map(str, range(2000)), 1), "actions": list(range(2000))},
    ),
}


def longest_wait(server, spec, route, body):
    """Milliseconds, during the call and the second after it."""
    path, content = f"/models/{server.create(**spec)}/{route}", json.dumps(body).encode()
    longest, quiet_from = 0.0, float("inf")
    with ThreadPoolExecutor(1) as sender, httpx.Client(trust_env=False, timeout=60) as other:
        sending = sender.submit(server.http.post, path, content=content)
        while (asked := time.perf_counter()) < quiet_from:
            other.post(f"{server.url}/predict", json={"actions": ["a", "b"]}).raise_for_status()
            longest = max(longest, time.perf_counter() - asked)
            if sending.done():
                quiet_from = min(quiet_from, asked + 1)
            time.sleep(0.002)
    assert sending.result().status_code in (200, 422), sending.result().text
    return 1000 * longest


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        RedisServer(Path(folder, "redis")) as redis,
        Server(folder, redis.new_url()) as on_redis,
        Server(folder, f"sqlite:///{folder}/store.db") as on_sqlite,
    ):
        print("| Longest `/predict` on another model, ms, beside | Redis | SQLite |\n|---|--:|--:|")
        for name, (spec, route, body) in CALLS.items():
            waits = [longest_wait(each, spec, route, body()) for each in (on_redis, on_sqlite)]
            print(f"| {name} | {waits[0]:.0f} | {waits[1]:.0f} |", flush=True)


if __name__ == "__main__":
    main()
