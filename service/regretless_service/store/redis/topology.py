"""Which Redis server is the primary for a key: the only one, the Sentinels' choice, or a shard."""

import asyncio
import math
import time
from typing import Any

from redis.asyncio.cluster import ClusterNode, RedisCluster
from redis.asyncio.sentinel import Sentinel

from regretless_service.store.redis.failures import FAILURES, meaning_of
from regretless_service.store.redis.url import Address, RedisUrl

ASK_SECONDS = 1
"""How long one Sentinel or cluster node has to answer, before the next is asked."""

REST_SECONDS = 0.1
"""The least time between two rounds of asking."""


class Topology:
    """One server, which never moves."""

    def __init__(self, url: RedisUrl) -> None:
        self._url = url

    async def primary(self, key: bytes) -> Address:
        """The server that takes writes to `key`, as far as is known."""
        return self._url.addresses[0]

    async def primaries(self) -> list[Address]:
        """Every server that takes writes."""
        return [await self.primary(b"")]

    def doubt(self) -> asyncio.Task[None] | None:
        """Begin to find out whether a primary has moved."""
        return None

    async def close(self) -> None:
        """Let go of connections."""


class _Discovered(Topology):
    """Primaries that must be asked for. While nobody answers, the last answer stands."""

    trusted_seconds: float

    def __init__(self, url: RedisUrl) -> None:
        super().__init__(url)
        self._asking: asyncio.Task[None] | None = None
        self._asked_at = -math.inf
        self._known = False
        self._failure = Exception()
        self._options: dict[str, Any] = {
            "socket_timeout": ASK_SECONDS,
            "socket_connect_timeout": ASK_SECONDS,
            "protocol": 2,
            **({} if url.tls is None else {"ssl": True, **url.tls}),
        }

    async def _ask(self) -> None:
        raise NotImplementedError

    def doubt(self) -> asyncio.Task[None]:
        if self._asking is None or self._asking.done():
            self._asking = asyncio.create_task(self._discover())
        return self._asking

    async def _discover(self) -> None:
        await asyncio.sleep(max(0, self._asked_at + REST_SECONDS - time.monotonic()))
        try:
            await self._ask()
            self._known = True
        except FAILURES as error:
            self._failure = error
        self._asked_at = time.monotonic()

    async def _know(self) -> None:
        if not self._known:
            await asyncio.wait([self.doubt()])
            if not self._known:
                raise meaning_of(self._failure, self._url)
        elif time.monotonic() - self._asked_at > self.trusted_seconds:
            self.doubt()

    async def close(self) -> None:
        if self._asking is not None:
            self._asking.cancel()
            await asyncio.wait([self._asking])


class Sentinels(_Discovered):
    """A deposed primary takes writes until a Sentinel reaches it, so they are asked often."""

    trusted_seconds = 1

    def __init__(self, url: RedisUrl) -> None:
        super().__init__(url)
        options = self._options | url.sentinel_login
        self._sentinels = Sentinel(url.addresses, sentinel_kwargs=options)

    async def _ask(self) -> None:
        self._primary = Address(*await self._sentinels.discover_master(self._url.service))

    async def primary(self, key: bytes) -> Address:
        await self._know()
        return self._primary

    async def close(self) -> None:
        await super().close()
        await self._sentinels.aclose()


class Cluster(_Discovered):
    """Keys are spread over shards by their hash tags."""

    trusted_seconds = 30

    def __init__(self, url: RedisUrl) -> None:
        super().__init__(url)
        self._cluster = RedisCluster(
            startup_nodes=[ClusterNode(*address) for address in url.addresses],
            require_full_coverage=False,
            **self._options,
            **url.login,
        )

    async def _ask(self) -> None:
        if self._known:
            await self._cluster.nodes_manager.initialize()
        else:
            await self._cluster.initialize()

    async def primary(self, key: bytes) -> Address:
        await self._know()
        node = self._cluster.nodes_manager.get_node_from_slot(self._cluster.keyslot(key))
        return Address(node.host, int(node.port))

    async def primaries(self) -> list[Address]:
        await self._know()
        return [Address(node.host, int(node.port)) for node in self._cluster.get_primaries()]

    async def close(self) -> None:
        await super().close()
        await self._cluster.aclose()


def topology_of(url: RedisUrl) -> Topology:
    """Connects to nothing until it is asked."""
    return {"": Topology, "sentinel": Sentinels, "cluster": Cluster}[url.topology](url)
