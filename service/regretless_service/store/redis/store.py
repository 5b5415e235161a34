"""The store for production: Redis 7 or later. The scripts and the key layout are in `lua/`.

A model's keys share a hash tag, and no script touches a key outside it, as Redis Cluster requires.
Every call is harmless when sent twice, so the link may retry on a broken connection.
"""

import asyncio
import contextlib
import functools
import os
from collections.abc import Sequence
from importlib import resources
from typing import Any

import msgspec

from regretless_service.errors import NewerStateError
from regretless_service.store import interface
from regretless_service.store.cells import Cell
from regretless_service.store.interface import (
    COUNTERS,
    Commit,
    GoneError,
    ModelKey,
    Moment,
    Retention,
    StoredModel,
    Tail,
)
from regretless_service.store.log import Entry
from regretless_service.store.operations import (
    CLOSED_BYTES,
    MOST_EARLY_CANCELS,
    MOST_REWARDS,
    Amend,
    CloseEarly,
    Decide,
    Event,
    JoinSignals,
    LogExamples,
    Operation,
    Outcome,
    Probe,
    Swap,
    only_decides,
)
from regretless_service.store.redis.bulk import RedisBulk
from regretless_service.store.redis.cells import cell_of, flatten_cells
from regretless_service.store.redis.confirmation import WHEN_FULL
from regretless_service.store.redis.link import Argument, Link, Script
from regretless_service.store.redis.risks import risks_of
from regretless_service.store.redis.url import parse

CLOCK = b"regretless:clock"
CATALOG = b"regretless:models"
"""A set of "name generation". It lies outside the models' slots, so a member may be stale."""

NAMES_AT_ONCE = 8

_PARTS = (
    *("model", "log", "payloads", "joins", "heads", "due", "blobs", "chunks", "lease"),
    *("cells", "wakes", "expires", "listed"),
)
_MAKES_ROOM = ("lease", "trim", "publish")
"""Calls that write a few bytes, and without which nothing could be backed up, trimmed or let go."""
_CONSTANTS = {
    "FORMAT": interface.FORMAT,
    "LONGEST_BEAT": interface.LONGEST_BEAT,
    "PAGE_ENTRIES": interface.PAGE_ENTRIES,
    "PAGE_BYTES": interface.PAGE_BYTES,
    "MOST_EARLY_CANCELS": MOST_EARLY_CANCELS,
    "CLOSED_BYTES": CLOSED_BYTES,
    "MOST_REWARDS": MOST_REWARDS,
}


@functools.lru_cache(maxsize=4096)
def keys_of(name: str) -> tuple[bytes, ...]:
    """A model's keys, in the order of `lua/prelude.lua`."""
    return tuple(f"regretless:{{{name}}}:{part}".encode() for part in _PARTS)


def _source(*names: str) -> str:
    folder = resources.files("regretless_service.store.redis") / "lua"
    constants = [f"local {name} = {value}" for name, value in _CONSTANTS.items()]
    return "\n".join(constants + [(folder / f"{name}.lua").read_text("utf-8") for name in names])


class RedisStore:
    """A `Store` on one Redis server, on Sentinel's primary, or on a cluster."""

    def __init__(self, url: str) -> None:
        """Connects at the first call."""
        self._link = Link(parse(url))
        self._beat = Script(_source("beat"))
        self._commit = Script(_source("prelude", "cells", "commit"))
        self._model = Script(_source("prelude", "cells", "model"))
        self._commit_when_full = Script(WHEN_FULL + self._commit.source)
        self._model_when_full = Script(WHEN_FULL + self._model.source)
        bulk = Script(_source("prelude", "cells", "bulk"))
        self.bulk = RedisBulk(self._link, bulk, self._model, keys_of, CATALOG)

    async def _call(self, key: ModelKey, *arguments: Argument, confirm: bool = False) -> Any:
        keys, arguments = keys_of(key.name), (key.generation, *arguments)
        script = self._model_when_full if arguments[1] in _MAKES_ROOM else self._model
        return await self._link.run(script, keys, arguments, confirm=confirm)

    async def beat(self) -> Moment:
        return Moment(*await self._link.run(self._beat, [CLOCK]))

    async def risks(self) -> list[str]:
        return await risks_of(self._link)

    async def names(self) -> list[str]:
        members = await self._link.send("SMEMBERS", CATALOG)
        listed = sorted({member.decode().split()[0] for member in members})
        found: list[int] = []
        for start in range(0, len(listed), NAMES_AT_ONCE):
            keys = [keys_of(name)[0] for name in listed[start : start + NAMES_AT_ONCE]]
            found += await asyncio.gather(*(self._link.send("EXISTS", key) for key in keys))
        return [name for name, exists in zip(listed, found) if exists]

    async def count(self) -> int:
        return int(await self._link.send("SCARD", CATALOG))

    async def find(self, name: str) -> StoredModel | None:
        fields = ["format", "generation", "record", "manifest", *COUNTERS]
        version, generation, record, manifest, *counts = await self._link.send(
            "HMGET", keys_of(name)[0], *fields
        )
        if version is None:
            return None
        if int(version) > interface.FORMAT:
            raise NewerStateError("this model")
        counters = {counter: int(count or 0) for counter, count in zip(COUNTERS, counts)}
        return StoredModel(ModelKey(name, generation.decode()), record, manifest or b"", counters)

    async def create(self, key: ModelKey, record: bytes, head: bytes, now: Moment) -> bool:
        await self._link.send("SADD", CATALOG, " ".join(key), confirm=True)
        created = bool(await self._call(key, "create", record, now.time, head, confirm=True))
        if not created:
            await self._link.send("SREM", CATALOG, " ".join(key))
        return created

    async def delete(self, key: ModelKey) -> None:
        with contextlib.suppress(GoneError):
            await self._call(key, "delete", confirm=True)
        await self._link.send("SREM", CATALOG, " ".join(key))

    async def commit(
        self, key: ModelKey, operations: Sequence[Operation], now: Moment, *, after: int, sweep: int
    ) -> Commit:
        arguments: list[Argument] = [key.generation, now.time, now.uptime, after, sweep]
        for operation in operations:
            arguments += _flatten(operation)
        keys = keys_of(key.name)
        frees = operations and all(isinstance(one, Amend) and one.frees for one in operations)
        script = self._commit_when_full if frees else self._commit
        if not all(map(only_decides, operations)):
            keys += (f"regretless:{{{key.name}}}:receipt:{os.urandom(12).hex()}".encode(),)
        outcomes, tail, swept, waking = await self._link.run(
            script, keys, arguments, confirm=bool(operations)
        )
        return Commit(
            [Outcome(status.decode(), items) for status, items in outcomes],
            _tail(*tail),
            swept,
            bool(waking),
        )

    async def read(self, key: ModelKey, after: int) -> Tail:
        return _tail(*await self._call(key, "read", after))

    async def heads(self, key: ModelKey, ids: Sequence[bytes]) -> list[bytes]:
        return list(await self._call(key, "heads", *ids))

    async def cells(self, key: ModelKey, keys: Sequence[bytes]) -> list[Cell]:
        return list(map(cell_of, await self._call(key, "cells", *keys)))

    async def waking(self, key: ModelKey, uptime: int, most: int) -> list[Cell]:
        return list(map(cell_of, await self._call(key, "waking", uptime, most)))

    async def listed(
        self, key: ModelKey, owner: str, before: int, most: int
    ) -> list[tuple[int, bytes]]:
        return list(map(tuple, await self._call(key, "listed", owner, before, most)))

    async def trim(self, key: ModelKey, retention: Retention) -> int:
        return int(await self._call(key, "trim", *retention))

    async def lease(self, key: ModelKey, owner: str, milliseconds: int) -> bool:
        return bool(await self._call(key, "lease", owner, milliseconds))

    async def publish(
        self, key: ModelKey, expected: bytes, manifest: bytes, sequence: int, chain: bytes
    ) -> bool:
        return bool(await self._call(key, "publish", expected, manifest, sequence, chain))

    async def put_chunk(self, key: ModelKey, blob: str, index: int, chunk: bytes) -> None:
        await self._call(key, "put_chunk", blob, index, chunk)

    async def get_chunk(self, key: ModelKey, blob: str, index: int) -> bytes:
        return bytes(await self._call(key, "get_chunk", blob, index))

    async def blobs(self, key: ModelKey) -> list[str]:
        return [blob.decode() for blob in await self._call(key, "blobs")]

    async def delete_blob(self, key: ModelKey, blob: str) -> None:
        await self._call(key, "delete_blob", blob)

    async def close(self) -> None:
        await self._link.close()


def _tail(sequence: int, chain: bytes, entries: list[list[Any]]) -> Tail:
    return Tail(sequence, chain, [Entry(*fields) for fields in entries])


def _flatten(operation: Operation) -> list[Argument]:
    """An operation as the arguments that `lua/commit.lua` takes, in its order."""
    match operation:
        case Decide(events, settings, cap, uptime):
            rules = (
                uptime + settings.window,
                settings.remember,
                int(settings.once),
                int(settings.eager),
                cap,
            )
            return [b"decide", *rules, *_flatten_events(events)]
        case LogExamples(events, remember, kind):
            return [b"log_examples", kind, remember, *_flatten_events(events)]
        case Probe(prefix, events):
            return [b"probe", prefix, *_flatten_events(events)]
        case JoinSignals(signals, patience):
            arguments: list[Argument] = [b"join_signals", patience, len(signals)]
            for event_id, signal in signals:
                arguments += (event_id, signal.repeat_key, msgspec.json.encode(signal))
                arguments += (signal.kind, signal.slot or "")
            return arguments
        case CloseEarly(event_ids):
            return [b"close_early", len(event_ids), *event_ids]
        case Amend(kind, head, expected, record):
            return [b"amend", kind, head, expected, record]
        case Swap():
            return _flatten_swap(operation)


def _flatten_swap(swap: Swap) -> list[Argument]:
    arguments: list[Argument] = [b"swap", len(swap.expected)]
    for pair in swap.expected.items():
        arguments += pair
    arguments.append(len(swap.entries))
    for entry in swap.entries:
        arguments += (entry.kind, entry.head, entry.digest, entry.payload)
    arguments += (len(swap.cells), *flatten_cells(swap.cells), len(swap.counts))
    for count in swap.counts.items():
        arguments += count
    return [*arguments, swap.late_rewards, b"" if swap.cap is None else swap.cap]


def _flatten_events(events: list[Event]) -> list[Argument]:
    arguments: list[Argument] = [len(events)]
    for event in events:
        arguments += (event.id, event.fingerprint, event.head, event.payload, event.digest)
        arguments += (msgspec.json.encode(event.slots) if event.slots else b"", event.owner)
    return arguments
