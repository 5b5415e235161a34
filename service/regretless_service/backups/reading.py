"""Reads whole models from a store, while servers go on writing to it.

Holding a model's checkpoint lease stops its log from being trimmed and its checkpoints from being
replaced. The log is read, then the held events, then the rest of the log. A decision that is made
in that rest is kept as pending, and an event that closes in it is read once more. So every decision
is either pending or closed in the log, never both. Likewise a cell that changes in that rest is
kept as its entry left it.
"""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, AsyncIterator, Sequence

import xxhash

from regretless_service.backups.parts import Begin, Cells, Chunk, End, Entries, Events, Part
from regretless_service.errors import (
    DamagedError,
    StoreFullError,
    UnavailableError,
    UnknownModelError,
)
from regretless_service.joining.recovery import cell_after
from regretless_service.log.changes import Change, ModelRecord
from regretless_service.log.decisions import Closed
from regretless_service.log.records import Example, load_decision, record_of
from regretless_service.log.versions import encode, load
from regretless_service.replication.manifest import manifest_of
from regretless_service.store.blobs import Blob
from regretless_service.store.bulk import Held, cell_pages, held_pages, log_pages
from regretless_service.store.interface import GoneError, ModelKey, Store, StoredModel
from regretless_service.store.join import Join
from regretless_service.store.lease import Lease
from regretless_service.store.log import MADE, Entry, body_of, chain_of, fingerprint_of
from regretless_service.store.operations import DECISION, EXAMPLE, Event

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
        async for cells in cell_pages(store, key):
            yield Cells(cells)
        record, stored = b"", await self._find()
        while record != stored.record:  # until the record is that of the log's end
            record = stored.record
            async for entries in log_pages(store, key, self._sequence):
                yield self._checked(entries)
                yield Events(
                    [_as_made(each) for each in entries if each.kind == MADE and each.payload]
                )
                yield Events(await store.bulk.look_up(key, _fields_of(entries)))
                yield Cells(list(filter(None, map(cell_after, entries))))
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
        """One checkpoint may be damaged, as in a live model, and so may automatic snapshots."""
        manifest = manifest_of(stored)
        checkpoints = manifest.checkpoints
        kept = [each.file for each in load(ModelRecord, stored.record).snapshots.values()]
        kept += self._files
        damaged = set()
        for blob in (*kept, *sorted(manifest.blobs(), key=lambda blob: blob.id)):
            checksum = xxhash.xxh3_128()
            for index in range(blob.chunks):
                checksum.update(content := await self._store.get_chunk(self._key, blob.id, index))
                yield Chunk(blob.id, index, content)
            if checksum.hexdigest() != blob.checksum:
                damaged.add(blob)
        is_whole = [damaged.isdisjoint(one.blobs()) for one in checkpoints]
        if damaged.intersection(kept) or (checkpoints and not any(is_whole)):
            listed = ", ".join(sorted(blob.id for blob in damaged))
            raise DamagedError(f"{self._key.name!r} has lost {listed}, or just deleted it")


def _fields_of(entries: list[Entry]) -> list[bytes]:
    fields = []
    for record in map(record_of, entries):
        if isinstance(record, Closed):
            fields.append(DECISION + record.decision.event_id.encode())
        elif isinstance(record, Example) and record.event_id:
            fields.append(EXAMPLE + record.event_id.encode())
    return fields


def _as_made(entry: Entry) -> Held:
    """A decision as it was when it was made. Its closing may lie past the backup's end."""
    decision = load_decision(entry.head)
    slots = [pick.slot for pick in decision.picks if pick.slot is not None]
    fingerprint = fingerprint_of(body_of(entry.payload))
    event = Event(b"", fingerprint, entry.head, entry.payload, entry.digest, slots)
    join = Join.opened(event, decision.rewards.join_settings, decision.uptime, entry.sequence)
    return Held(DECISION + decision.event_id.encode(), encode(join), entry.head, entry.payload)


@contextlib.asynccontextmanager
async def _lease(store: Store, key: ModelKey) -> AsyncIterator[None]:
    async with contextlib.AsyncExitStack() as stack:
        # On a full disk nobody can take it, and so nobody can trim or checkpoint.
        with contextlib.suppress(StoreFullError):
            if not await stack.enter_async_context(Lease(store, key).held(LEASE_WAIT_SECONDS)):
                raise UnavailableError(f"another backup or a checkpoint holds {key.name!r}")
        yield
