"""Reads whole models from a store, while servers go on writing to it.

Holding a model's checkpoint lease stops its log from being trimmed and its checkpoints from being
replaced. The log is read, then the held events, then the rest of the log. Each event that has an
entry in that rest is read once more, so every decision is either pending or logged, never both.
"""

import asyncio
import contextlib
import os
from collections.abc import AsyncGenerator, AsyncIterator, Sequence

import xxhash

from regretless_service.backups.parts import Begin, Chunk, End, Entries, Events, Part
from regretless_service.errors import DamagedError, UnavailableError, UnknownModelError
from regretless_service.log.records import (
    Blob,
    Change,
    Closed,
    Example,
    ModelRecord,
    load,
    record_of,
)
from regretless_service.replication.checkpoints import Manifest
from regretless_service.store.bulk import held_pages, log_pages
from regretless_service.store.interface import GoneError, ModelKey, Store, StoredModel
from regretless_service.store.log import Entry, chain_of

LEASE = 15_000
LEASE_WAIT_SECONDS = 300


async def parts_of(store: Store, names: Sequence[str] = ()) -> AsyncGenerator[Part]:
    """The models named, or all. Each has everything that was acknowledged before its turn."""
    for name in dict.fromkeys(names or await store.names()):
        if (stored := await store.find(name)) is None:
            if names:
                raise UnknownModelError(f"there is no model named {name!r}")
            continue
        try:
            async with _lease(store, stored.key):
                async for part in _Reader(store, stored.key).parts():
                    yield part
                    await asyncio.sleep(0)  # SQLite never waits, and the lease must be renewed
        except GoneError:
            raise UnavailableError(f"{name!r} was deleted while it was read; try again") from None


class _Reader:
    def __init__(self, store: Store, key: ModelKey) -> None:
        self._store = store
        self._key = key
        self._sequence, self._chain = 0, b""
        self._files: list[Blob] = []

    async def parts(self) -> AsyncIterator[Part]:
        store, key = self._store, self._key
        yield Begin(*key, (await store.beat()).uptime)
        async for entries in log_pages(store, key):
            yield self._checked(entries)
        async for events in held_pages(store, key):
            yield Events(events)
        record, stored = b"", await self._find()
        while record != stored.record:  # until the record is that of the log's end
            record = stored.record
            async for entries in log_pages(store, key, self._sequence):
                yield self._checked(entries)
                yield Events(await store.bulk.look_up(key, _fields_of(entries)))
            stored = await self._find()
        async for chunk in self._blobs(stored):
            yield chunk
        yield End(stored.record, stored.manifest, stored.counters)

    async def _find(self) -> StoredModel:
        stored = await self._store.find(self._key.name)
        if stored is None or stored.key != self._key:
            raise GoneError
        return stored

    def _checked(self, entries: list[Entry]) -> Entries:
        for entry in entries:
            if self._sequence and entry.chain != chain_of(self._chain, entry):
                raise DamagedError(f"the log of {self._key.name!r} breaks at {entry.sequence}")
            self._sequence, self._chain = entry.sequence, entry.chain
            if not entry.digest and isinstance(change := record_of(entry), Change) and change.file:
                self._files.append(change.file)
        return Entries(entries)

    async def _blobs(self, stored: StoredModel) -> AsyncIterator[Chunk]:
        """One checkpoint may be damaged, as in a live model; nothing else may."""
        checkpoints = load(Manifest, stored.manifest).checkpoints if stored.manifest else []
        kept = [each.file for each in load(ModelRecord, stored.record).snapshots.values()]
        kept += self._files
        damaged = set()
        for blob in (*kept, *(blob for one in checkpoints for blob in (one.model, one.state))):
            checksum = xxhash.xxh3_128()
            for index in range(blob.chunks):
                checksum.update(content := await self._store.get_chunk(self._key, blob.id, index))
                yield Chunk(blob.id, index, content)
            if checksum.hexdigest() != blob.checksum:
                damaged.add(blob)
        is_whole = [damaged.isdisjoint((one.model, one.state)) for one in checkpoints]
        if damaged.intersection(kept) or (checkpoints and not any(is_whole)):
            listed = ", ".join(sorted(blob.id for blob in damaged))
            raise DamagedError(f"{self._key.name!r} has lost {listed}, or just deleted it")


def _fields_of(entries: list[Entry]) -> list[bytes]:
    fields = []
    for record in map(record_of, entries):
        if isinstance(record, Closed):
            fields.append(b"d" + record.decision.event_id.encode())
        elif isinstance(record, Example) and record.event_id:
            fields.append(b"e" + record.event_id.encode())
    return fields


@contextlib.asynccontextmanager
async def _lease(store: Store, key: ModelKey) -> AsyncIterator[None]:
    owner = os.urandom(8).hex()
    try:
        async with asyncio.timeout(LEASE_WAIT_SECONDS):
            while not await store.lease(key, owner, LEASE):
                await asyncio.sleep(0.05)
    except TimeoutError:
        raise UnavailableError(f"another backup or a checkpoint holds {key.name!r}") from None

    async def renew() -> None:
        while True:
            await asyncio.sleep(LEASE / 5000)
            with contextlib.suppress(UnavailableError, GoneError):
                await store.lease(key, owner, LEASE)

    renewing = asyncio.create_task(renew())
    try:
        yield
    finally:
        renewing.cancel()
        with contextlib.suppress(UnavailableError, GoneError):
            await store.lease(key, owner, 0)
