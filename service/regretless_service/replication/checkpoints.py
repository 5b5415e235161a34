"""Checkpoints: shortcuts through the log, written by whichever worker holds the lease.

The blobs go first, and a compare-and-set on the manifest publishes them, so a writer that dies or
outlives its lease leaves only unused blobs. The two newest are kept, and the log is kept from the
older one on, so that either can restore the model.
"""

import asyncio
import contextlib
import logging
import os
import time
from collections.abc import AsyncIterator, Awaitable, Callable

from msgspec import Struct

from regretless.errors import ModelFileError, NewerFormatError
from regretless.saving.model_file import Snapshot
from regretless_service.errors import DamagedError, NewerStateError, UnavailableError
from regretless_service.log.records import Blob, Versioned, encode, load
from regretless_service.replication.replica import Capture, Replica, State
from regretless_service.runtime.context import Context
from regretless_service.store.blobs import name_blob, origin_of, read_blob, write_blob
from regretless_service.store.interface import GoneError, ModelKey, Retention

logger = logging.getLogger(__name__)

LEASE = 6000
"""Milliseconds. The lease only saves duplicate work; the compare-and-set gives safety."""

UPLOAD_GRACE = 3_600_000
"""Milliseconds that an uploaded file may wait for its log entry."""

REST = 10
"""A worker rests this many times as long as its last checkpoint took."""

RETRY_SECONDS = 1


class Checkpoint(Struct):
    """A model as of one log entry."""

    sequence: int
    chain: str
    time: int
    model: Blob
    """A model file."""
    state: Blob
    """A `State`."""


class Manifest(Versioned):
    """A model's checkpoints, newest first."""

    checkpoints: list[Checkpoint]


class Checkpointer:
    """Reads and writes one model's checkpoints."""

    def __init__(
        self, context: Context, key: ModelKey, capture: Callable[[], Awaitable[Capture]]
    ) -> None:
        self._capture = capture
        self._context = context
        self._store = context.store
        self._key = key
        self._owner = os.urandom(8).hex()
        self._damaged: set[str] = set()
        self._saved = 1  # the entry that creates a model needs no shortcut
        self._saved_at = time.monotonic()
        self._rests_until = 0.0

    async def _manifest(self) -> tuple[bytes, list[Checkpoint]]:
        """The manifest as stored, and those of its checkpoints not known to be damaged."""
        stored = await self._store.find(self._key.name)
        if stored is None or stored.key != self._key:
            raise GoneError
        listed = load(Manifest, stored.manifest).checkpoints if stored.manifest else []
        return stored.manifest, [one for one in listed if one.model.id not in self._damaged]

    async def restore(self) -> Replica | None:
        """The replica in the newest checkpoint that is whole, if there is one."""
        while checkpoints := (await self._manifest())[1]:
            newest = checkpoints[0]
            try:
                state = load(State, await read_blob(self._store, self._key, newest.state))
                file = await read_blob(self._store, self._key, newest.model)
                pipeline = await self._context.compiler.open(file)
                replica = Replica.restored(state, pipeline, newest.sequence, newest.chain.encode())
            except NewerFormatError:
                raise NewerStateError("this model's checkpoint") from None
            except (DamagedError, ModelFileError) as error:
                logger.warning("Passing over a checkpoint of %s: %s", self._key.name, error)
                self._damaged.add(newest.model.id)
            else:
                self._saved = newest.sequence
                return replica
        self._saved = 1
        return None

    def is_behind(self, replica: Replica) -> bool:
        """Whether `replica` has entries that no checkpoint known here covers."""
        return replica.sequence > self._saved

    def is_due(self, replica: Replica) -> bool:
        """Whether it is time for a checkpoint."""
        settings, now = self._context.settings, time.monotonic()
        if not self.is_behind(replica) or now < self._rests_until:
            return False
        return (
            replica.sequence - self._saved >= settings.checkpoint_entries
            or now - self._saved_at >= settings.checkpoint_seconds
        )

    async def save(self, replica: Replica, *, only_if_due: bool = True) -> bool:
        """Checkpoint `replica`, unless another worker is doing so or has just done so."""
        started = time.monotonic()
        self._rests_until = 0.0
        try:
            async with self._lease() as held:
                if not held:
                    return False
                expected, checkpoints = await self._manifest()
                if checkpoints and checkpoints[0].sequence > self._saved:
                    self._saved, self._saved_at = checkpoints[0].sequence, started
                if not (self.is_due(replica) if only_if_due else self.is_behind(replica)):
                    return False
                return await self._write(expected, checkpoints[:1])
        finally:
            # Trimming earns no rest: a longer one would leave more to trim, and so on.
            took = self._saved_at - started
            self._rests_until = time.monotonic() + (RETRY_SECONDS if took < 0 else REST * took)

    @contextlib.asynccontextmanager
    async def _lease(self) -> AsyncIterator[bool]:
        async def renew() -> None:
            while True:
                await asyncio.sleep(LEASE / 3000)
                with contextlib.suppress(UnavailableError, GoneError):
                    await self._store.lease(self._key, self._owner, LEASE)

        if not await self._store.lease(self._key, self._owner, LEASE):
            yield False
            return
        renewing = asyncio.create_task(renew())
        try:
            yield True
        finally:
            renewing.cancel()
            await self._store.lease(self._key, self._owner, 0)

    async def _write(self, expected: bytes, older: list[Checkpoint]) -> bool:
        store, key = self._store, self._key
        now = (await self._context.clock.now()).time
        sequence, chain, _, state, snapshot = await self._capture()
        if older and sequence <= older[0].sequence:  # the replica was reloaded meanwhile
            return False
        file = await asyncio.to_thread(_pack, snapshot)
        # Listed before publishing: whoever began one of these has read a manifest that ours
        # replaces, and so can no longer publish it.
        earlier_blobs = await store.blobs(key)
        blobs = [
            await write_blob(store, key, name_blob("checkpoint", now), data)
            for data in (file, encode(state))
        ]
        kept = [Checkpoint(sequence, chain.decode(), now, *blobs), *older]
        if not await store.publish(key, expected, encode(Manifest(kept)), sequence, chain):
            for blob in blobs:
                await store.delete_blob(key, blob.id)
            return False
        self._saved, self._saved_at = sequence, time.monotonic()
        if older:
            await self._trim(older[0].sequence, now)
        await self._collect(earlier_blobs, kept, state, now)
        return True

    async def _trim(self, before: int, now: int) -> None:
        settings = self._context.settings
        oldest = now - round(settings.retention_seconds * 1000)
        while await self._store.trim(
            self._key, Retention(before, oldest, settings.retention_bytes)
        ):
            await asyncio.sleep(0)

    async def _collect(
        self, blobs: list[str], kept: list[Checkpoint], state: State, now: int
    ) -> None:
        """Delete those of `blobs` that neither a checkpoint nor an entry still in the log needs."""
        needed = {blob.id for one in kept for blob in (one.model, one.state)}
        if state.files:
            first = (await self._store.read(self._key, 0)).entries[0].sequence
            needed |= {blob for blob, sequence in state.files.items() if sequence >= first}
        for blob in set(blobs) - needed:
            purpose, begun = origin_of(blob)
            spent = purpose == "file" and (blob in state.files or begun < now - UPLOAD_GRACE)
            if purpose == "checkpoint" or spent:
                await self._store.delete_blob(self._key, blob)


def _pack(snapshot: Snapshot) -> bytes:
    """Uses up `snapshot`, so that its memory is free before the file is stored."""
    file = snapshot.to_bytes()
    snapshot.state.clear()
    return file
