"""Two replicas of the service on one store, with proxies wherever a connection can break."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any, Self

from harness.faults.clients import MODEL, SHOP
from harness.faults.proxy import LOOPBACK, Proxy
from harness.redis_groups import SERVICE, Node, SentinelGroup
from harness.servers import PATIENCE, Server, eventually, until_it_works
from regretless_service.store import open_store
from regretless_service.store.interface import Store

REPLICAS = 2
ONE_LEARNER = "redis, one learner"
SPECS: dict[str, Any] = {
    MODEL: {"task": "bandit", "rewards": {"window_seconds": 2, "default": 0}},
    SHOP: {
        "task": "bandit",
        "outcomes": {
            "click": {"window_seconds": 1},
            "revenue": {"window_seconds": 2, "aggregate": "sum"},
        },
    },
}


class Deployment(contextlib.ExitStack):
    """`kind` is a key of `FAULTS`. `program` stands in for `regretless`."""

    redis: Node
    group: SentinelGroup

    def __init__(self, kind: str, folder: Path, seed: int, program: Sequence[str] = ()) -> None:
        super().__init__()
        self.kind = kind
        self.replicas: list[Server] = []
        self.fronts: list[Proxy] = []
        """Between the clients and each replica."""
        self.backs: list[Proxy] = []
        """Between each replica and Redis, if that is one server."""
        self._folder, self._seed, self._program = folder, seed, program

    def __enter__(self) -> Self:
        try:
            self._start(self._start_store())
        except BaseException:
            self.close()
            raise
        return self

    def _start_store(self) -> str:
        if self.kind in ("redis", ONE_LEARNER):
            self.redis = self.enter_context(Node(self._folder / "redis"))
            self.backs = [self._proxy(self.redis.port) for _ in range(REPLICAS)]
            return f"redis://{LOOPBACK}:{self.redis.port}"
        if self.kind == "sentinel":
            self.group = self.enter_context(SentinelGroup(self._folder))
            sentinel = f"{LOOPBACK}:{self.group.sentinel.port}"
            return f"redis+sentinel://{sentinel}/{SERVICE}?wait_replicas=1"
        return f"sqlite:///{self._folder}/regretless.db"

    def _start(self, url: str) -> None:
        self._runner = self.enter_context(asyncio.Runner())
        self._store = open_store(url)
        self.callback(lambda: self._runner.run(self._store.close()))
        urls = [f"redis://{LOOPBACK}:{back.port}" for back in self.backs] or [url] * REPLICAS
        flags = ["--one-learner"] if self.kind == ONE_LEARNER else []
        for its_url in urls:
            replica = Server(self._folder, its_url, "--checkpoint-entries", 20, *flags)
            replica.command[:1] = self._program or replica.command[:1]
            self.push(replica)
            self.replicas.append(replica.start(wait=False))
            self.fronts.append(self._proxy(replica.port))
        for replica in self.replicas:
            replica.wait_until_ready()
        http = self.replicas[0].http
        eventually(
            lambda: all(http.put(f"/models/{n}", json=SPECS[n]).is_success for n in SPECS), PATIENCE
        )
        self.key = self.ask(lambda store: store.find(MODEL)).key

    def _proxy(self, port: int) -> Proxy:
        proxy = Proxy(port, self._seed + len(self.fronts) + len(self.backs))
        self.callback(proxy.close)
        return proxy

    def ask(self, call: Callable[[Store], Awaitable[Any]]) -> Any:
        """Call the store directly, past the replicas and the proxies."""
        return self._runner.run(until_it_works(lambda: call(self._store)))

    def get(self, replica: Server, path: str = "", model: str = MODEL) -> Any:
        """What a replica says of a model, once it can."""

        def answer() -> Any:
            response = replica.http.get(f"/models/{model}{path}")
            assert response.status_code in (200, 503), response.text
            return response.is_success and response.json()

        return eventually(answer, PATIENCE)
