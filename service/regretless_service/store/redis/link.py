"""The way to Redis: commands go to a key's primary, and fail within a bounded time.

It drives redis-py's connections itself, because `WAIT` and `WAITAOF` speak only of the connection
that they are sent on, and a client may reconnect between two commands.
"""

import asyncio
import contextlib
import hashlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import hiredis
from redis import exceptions
from redis.asyncio.connection import Connection, SSLConnection
from redis.exceptions import NoScriptError, ResponseError

from regretless_service.errors import StoreSetupError, StoreUnavailableError
from regretless_service.store.redis.confirmation import require_copies, waits_for
from regretless_service.store.redis.failures import FAILURES, meaning_of
from regretless_service.store.redis.topology import topology_of
from regretless_service.store.redis.url import Address, RedisUrl

CONNECTIONS = 32
"""To each server."""

TIMEOUT_SECONDS = 3
"""For a whole call: the wait for a connection and the one retry too."""


GLANCE_SECONDS = 0.05
"""How long a call waits for a server that has been silent."""

Argument = bytes | str | int
Command = Sequence[Argument]

_WRONG_SERVER = (
    exceptions.ConnectionError,
    exceptions.ReadOnlyError,
    exceptions.MovedError,
    exceptions.ClusterDownError,
    exceptions.SlotNotCoveredError,
)


class Script:
    """Lua, sent by its hash. A server that has restarted or been promoted gets the source again."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.hash = hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest()


class Server:
    """The connections to one primary."""

    def __init__(self, url: RedisUrl, address: Address) -> None:
        self.address = address
        self.silent = False
        """Whether a call has timed out since the last answer."""
        self._url = url
        self._syncs = False
        self._idle: list[Connection] = []
        self._turns = asyncio.Semaphore(CONNECTIONS)
        self._probe: asyncio.Task[None] | None = None

    async def exchange(self, commands: Sequence[Command]) -> list[Any]:
        """Send `commands` on one connection. An error that Redis answers takes a reply's place."""
        async with self._turns:
            connection = self._idle.pop() if self._idle else await self._connect()
            try:
                replies = await _exchange(connection, commands)
            except BaseException:
                await connection.disconnect(nowait=True)  # a late answer must reach nobody
                await self.hang_up()
                raise
            self._idle.append(connection)
            self.silent = False
            return replies

    async def _connect(self) -> Connection:
        url = self._url
        connection = (Connection if url.tls is None else SSLConnection)(
            host=self.address.host,
            port=self.address.port,
            db=url.database,
            socket_timeout=None,  # a call has one timer, where this would start a task a write
            socket_connect_timeout=None,
            protocol=2,
            **url.login,
            **(url.tls or {}),
        )
        try:
            await connection.connect()  # type: ignore[no-untyped-call]
            await self._check(connection)
        except BaseException:
            await connection.disconnect(nowait=True)
            raise
        return connection

    async def _check(self, connection: Connection) -> None:
        """Refuse a server that cannot keep the URL's promises, before anything is written to it."""
        if self._url.topology == "sentinel":
            (role,) = await _exchange(connection, [("ROLE",)])
            if _answer(role)[0] != b"master":
                raise exceptions.ReadOnlyError(f"{self.address} is no longer the primary")
        if self._url.wait_disk and not self._syncs:
            await self._check_disk(connection)

    async def _check_disk(self, connection: Connection) -> None:
        """An ACL may deny `CONFIG`, so this asks by waiting for a write of its own."""
        (reply,) = await _exchange(connection, [("WAITAOF", 1, 0, 1)])
        if isinstance(reply, ResponseError):
            raise StoreSetupError(f"wait_disk needs Redis 7.2 and `appendonly yes` ({reply})")
        waits = waits_for(replace(self._url, wait_replicas=0), b"regretless:clock")
        fence, reply = await _exchange(connection, waits)
        if isinstance(fence, exceptions.MovedError):
            return  # The clock's shard answers for a cluster.
        if _answer(fence) and not _answer(reply)[0]:
            raise StoreSetupError(
                "wait_disk needs `appendfsync everysec` or `always`: "
                f"Redis at {self.address} did not sync a write to its disk"
            )
        self._syncs = True

    async def answers_again(self) -> bool:
        """One ping at a time waits for a silent server, so that calls need not."""
        if self._probe is None or self._probe.done():
            self._probe = asyncio.create_task(self._ping())
        await asyncio.wait([self._probe], timeout=GLANCE_SECONDS)
        return not self.silent

    async def _ping(self) -> None:
        with contextlib.suppress(*FAILURES):
            async with asyncio.timeout(TIMEOUT_SECONDS):
                await self.exchange([("PING",)])

    async def hang_up(self) -> None:
        """Close the idle connections: what broke one has most likely broken them all."""
        while self._idle:
            await self._idle.pop().disconnect(nowait=True)

    async def close(self) -> None:
        """Let go of every connection."""
        if self._probe is not None:
            self._probe.cancel()
            await asyncio.wait([self._probe])
        await self.hang_up()


class Link:
    """Raises `StoreUnavailableError`, or what a script's own error stands for.

    A command is sent again after a broken connection, so it must be harmless when it runs twice.
    """

    def __init__(self, url: RedisUrl) -> None:
        self._url = url
        self._topology = topology_of(url)
        self._servers: dict[Address, Server] = {}

    async def send(self, name: str, key: bytes, *arguments: Argument, confirm: bool = False) -> Any:
        """A command on one key. With `confirm`, wait for the copies that the URL asks for."""
        return await self._call(key, (name, key, *arguments), None, confirm)

    async def run(
        self,
        script: Script,
        keys: Sequence[bytes],
        arguments: Sequence[Argument] = (),
        *,
        confirm: bool = False,
    ) -> Any:
        """Like `send`, for a script whose keys share a hash tag."""
        command = ("EVALSHA", script.hash, len(keys), *keys, *arguments)
        return await self._call(keys[0], command, script, confirm)

    async def ask_primaries(self, *commands: Command) -> dict[Address, list[Any]]:
        """The replies of each primary that answers, with None for a command that it refuses."""
        answers = {}
        for address in await self._topology.primaries():
            with contextlib.suppress(*FAILURES):
                async with asyncio.timeout(TIMEOUT_SECONDS):
                    replies = await self._server(address).exchange(commands)
                answers[address] = [None if isinstance(r, ResponseError) else r for r in replies]
        return answers

    async def close(self) -> None:
        """Let go of every connection."""
        await self._topology.close()
        for server in self._servers.values():
            await server.close()

    def _server(self, address: Address) -> Server:
        if address not in self._servers:
            self._servers[address] = Server(self._url, address)
        return self._servers[address]

    async def _call(
        self, key: bytes, command: Command, script: Script | None, confirm: bool
    ) -> Any:
        server, retried = None, False
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                while True:
                    try:
                        server = self._server(await self._topology.primary(key))
                        if server.silent and not await server.answers_again():
                            break
                        return await self._attempt(server, key, command, script, confirm)
                    except _WRONG_SERVER:
                        asking = self._topology.doubt()
                        if retried:
                            raise
                    server, retried = None, True
                    if asking is not None:
                        await asyncio.wait([asking], timeout=TIMEOUT_SECONDS / 10)
        except TimeoutError:
            if server is not None:
                server.silent = True
        except FAILURES as error:
            raise meaning_of(error, self._url) from error
        self._topology.doubt()
        raise StoreUnavailableError(f"Redis gave no answer in {TIMEOUT_SECONDS} s")

    async def _attempt(
        self, server: Server, key: bytes, command: Command, script: Script | None, confirm: bool
    ) -> Any:
        waits = waits_for(self._url, key) if confirm else []
        replies = await server.exchange([command, *waits])
        if script is not None and isinstance(replies[0], NoScriptError):
            replies = await server.exchange([("EVAL", script.source, *command[2:]), *waits])
        if isinstance(replies[0], exceptions.ReadOnlyError):
            await server.hang_up()  # its name may lead to the new primary by now
        answer, *waited = map(_answer, replies)
        if waited:
            try:
                require_copies(self._url, waited[-1])
            except StoreUnavailableError:
                self._topology.doubt()
                raise
        return answer


async def _exchange(connection: Connection, commands: Sequence[Command]) -> list[Any]:
    packed = [hiredis.pack_command(tuple(command)) for command in commands]  # type: ignore[arg-type]
    await connection.send_packed_command(packed, check_health=False)
    replies = []
    for _ in commands:
        try:
            replies.append(await connection.read_response())
        except ResponseError as error:
            replies.append(error)
    return replies


def _answer(reply: Any) -> Any:
    if isinstance(reply, ResponseError):
        raise reply
    return reply
