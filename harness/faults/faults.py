"""The faults. Each strikes a deployment that is under traffic, and mends it before it returns."""

import contextlib
import os
import queue
import resource
import signal
import time
from collections.abc import Callable
from functools import partial
from random import Random
from typing import Literal

from harness.faults.clients import MODEL
from harness.faults.deployment import ONE_LEARNER, Deployment
from harness.servers import PATIENCE, Process, Server, eventually
from regretless_service.log.versions import load
from regretless_service.replication.manifest import Manifest
from regretless_service.replication.one_learner import LEASE

Fault = Callable[[Deployment, Random], None]

SPELLS = (0.3, 0.3, 0.6, 0.6, 1.2, 3.3)
"""Seconds. The longer ones outlast a reading of the clock, and a call to Redis."""


def _restart(process: Process) -> None:
    process.kill()
    process.start()


def _pause(process: Process, random: Random) -> None:
    process.process.send_signal(signal.SIGSTOP)
    time.sleep(random.choice(SPELLS))
    process.process.send_signal(signal.SIGCONT)


def kill(deployment: Deployment, random: Random) -> None:
    _restart(random.choice(deployment.replicas))


def kill_mid_checkpoint(deployment: Deployment, random: Random) -> None:
    """Kills the first replica that is seen to send Redis a certain step of a checkpoint."""
    step = b"\r\n%b\r\n" % random.choice([b"put_chunk", b"put_chunk", b"publish", b"delete_blob"])
    victims: queue.Queue[Server] = queue.Queue()

    def watch(replica: Server, request: bytes) -> None:
        if step in request:
            for back in deployment.backs:
                back.watch = None
            replica.process.kill()
            victims.put(replica)

    for back, replica in zip(deployment.backs, deployment.replicas):
        back.watch = partial(watch, replica)
    _restart(victims.get(timeout=PATIENCE))
    while not victims.empty():
        _restart(victims.get())


def _strike_learner(strike: signal.Signals, deployment: Deployment, random: Random) -> None:
    """Strikes the next replica to publish, until the other can have taken its place."""
    publishers: queue.Queue[Server] = queue.Queue()

    def watch(replica: Server, request: bytes) -> None:
        if b"publication-" in request and b"put_chunk" in request and tag in request:
            publishers.put(replica)

    tag = b"{%b}" % MODEL.encode()
    for back, replica in zip(deployment.backs, deployment.replicas):
        back.watch = partial(watch, replica)
    learner = publishers.get(timeout=PATIENCE)
    learner.process.send_signal(strike)
    if strike == signal.SIGKILL:
        while publishers.get(timeout=PATIENCE) is learner:
            pass
        _restart(learner)
    else:
        time.sleep(1.5 * LEASE / 1000)
        learner.process.send_signal(signal.SIGCONT)
    for back in deployment.backs:
        back.watch = None


def pause_replica(deployment: Deployment, random: Random) -> None:
    _pause(random.choice(deployment.replicas), random)


def pause_redis(deployment: Deployment, random: Random) -> None:
    _pause(deployment.redis, random)


def restart_redis(deployment: Deployment, random: Random) -> None:
    deployment.redis.kill()
    time.sleep(random.choice(SPELLS[:-1]))
    deployment.redis.start()


def _damage(damage: Literal["drop", "halve"], deployment: Deployment, random: Random) -> None:
    proxies = deployment.fronts + deployment.backs
    for proxy in proxies:
        proxy.damage, proxy.cuts = damage, 0
    eventually(lambda: all(proxy.cuts >= 20 for proxy in proxies), PATIENCE)
    for proxy in proxies:
        proxy.damage = None


def fail_over(deployment: Deployment, random: Random) -> None:
    deployment.group.fail_over()


def exhaust_memory(deployment: Deployment, random: Random) -> None:
    """Sets `maxmemory` about where Redis is, so that some writes fit and others do not."""
    redis = deployment.redis

    def refusals() -> int:
        return int(redis.ask("INFO").get("errorstat_OOM", {"count": 0})["count"])

    before = refusals()
    redis.ask("CONFIG", "SET", "maxmemory", redis.ask("INFO")["used_memory"])
    with contextlib.suppress(AssertionError):
        eventually(lambda: refusals() > before, 1)
    redis.ask("CONFIG", "SET", "maxmemory", 1)
    eventually(lambda: refusals() > before + 4, PATIENCE)
    time.sleep(random.choice(SPELLS[:-1]))
    redis.ask("CONFIG", "SET", "maxmemory", 0)


def fill_disk(deployment: Deployment, random: Random) -> None:
    """A limit on file size fails SQLite's writes as a full disk does, in mid-transaction too."""
    _, usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    for size in (random.randrange(2**16, 2**18), 0, usual):
        for replica in deployment.replicas:
            resource.prlimit(replica.process.pid, resource.RLIMIT_FSIZE, (size, usual))
        if size == 0:
            eventually(lambda: all(map(_refuses_writes, deployment.replicas)), PATIENCE)
            for replica in deployment.replicas:
                deployment.get(replica)  # What only reads goes on.
        time.sleep(0.2)


def _refuses_writes(replica: Server) -> bool:
    """The cancellation of an unknown id is stored, and never logged."""
    body = {"model": MODEL, "event_id": os.urandom(8).hex()}
    return replica.http.post("/cancel", json=body).status_code == 503


def corrupt_checkpoint(deployment: Deployment, random: Random) -> None:
    """Holds the lease, so that the damaged checkpoint is still the newest when it is needed."""
    ask, key, replica = deployment.ask, deployment.key, random.choice(deployment.replicas)
    eventually(lambda: ask(lambda store: store.find(MODEL)).manifest, PATIENCE)
    eventually(lambda: ask(lambda store: store.lease(key, "harness", PATIENCE * 1000)), PATIENCE)
    newest = load(Manifest, ask(lambda store: store.find(MODEL)).manifest).checkpoints[0]
    blob = random.choice([newest.model, newest.state]).id
    chunk = bytearray(ask(lambda store: store.get_chunk(key, blob, 0)))
    chunk[random.randrange(len(chunk))] ^= 1 << random.randrange(8)
    ask(lambda store: store.put_chunk(key, blob, 0, bytes(chunk)))
    _restart(replica)
    deployment.get(replica)
    assert f"{blob} does not match its checksum" in replica.output()
    ask(lambda store: store.lease(key, "harness", 0))


_ANYWHERE: dict[str, Fault] = {
    "kill -9": kill,
    "paused replica": pause_replica,
    "dropped connections": partial(_damage, "drop"),
    "half-answered connections": partial(_damage, "halve"),
    "corrupt newest checkpoint": corrupt_checkpoint,
}

FAULTS: dict[str, dict[str, Fault]] = {
    "redis": {
        **_ANYWHERE,
        "kill -9 in a checkpoint": kill_mid_checkpoint,
        "Redis restart": restart_redis,
        "paused Redis": pause_redis,
        "Redis out of memory": exhaust_memory,
    },
    ONE_LEARNER: {
        "killed learner": partial(_strike_learner, signal.SIGKILL),
        "paused learner": partial(_strike_learner, signal.SIGSTOP),
        "kill -9": kill,
        "dropped connections": _ANYWHERE["dropped connections"],
        "Redis restart": restart_redis,
        "Redis out of memory": exhaust_memory,
    },
    "sentinel": {"Sentinel failover": fail_over, "paused replica": pause_replica},
    "sqlite": {**_ANYWHERE, "full disk": fill_disk},
}
"""By kind of deployment."""
