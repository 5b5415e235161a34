"""Checkpoints: shortcuts through the log, written by whichever worker holds the lease.

The blobs go first, and a compare-and-set on the manifest publishes them, so a writer that dies or
outlives its lease leaves only unused blobs. The two newest are kept, and the log is kept from the
older one on, so that either can restore the model.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

from regretless import host
from regretless.errors import ModelFileError, NewerFormatError
from regretless_service.errors import (
    DamagedError,
    NewerStateError,
    StoreFullError,
)
from regretless_service.log.versions import encode, load
from regretless_service.replication.manifest import (
    Checkpoint,
    Manifest,
    manifest_of,
    name_of,
    thinned,
)
from regretless_service.replication.replica import Replica, ReplicaCopy, State
from regretless_service.runtime.context import Context
from regretless_service.store.blobs import name_blob, origin_of, read_blob, write_blob
from regretless_service.store.interface import GoneError, ModelKey, Retention
from regretless_service.store.lease import Lease

logger = logging.getLogger(__name__)


PUBLICATION = "publication"
"""The purpose of the blobs of `--one-learner`. One that is old was left by a learner that died."""

UPLOAD_GRACE = 3_600_000
"""Milliseconds that an uploaded file may wait for its log entry."""

REST = 10
"""A worker rests this many times as long as its last checkpoint took."""

RETRY_SECONDS = 1

EDITED_BYTES_AN_ENTRY = 4096
"""So much of a catalogue's entries takes about as long to replay as any other entry."""
CATALOGUE_CHUNKS = 64
"""The time between checkpoints grows in proportion to a stored catalogue that has more."""


class Checkpointer:
    """Reads and writes one model's checkpoints."""

    def __init__(
        self, context: Context, key: ModelKey, copy: Callable[[], Awaitable[ReplicaCopy]]
    ) -> None:
        self._copy = copy
        self._context = context
        self._store = context.store
        self._key = key
        self._lease = Lease(self._store, key)
        self._damaged: set[str] = set()
        self._saved = 1  # the entry that creates a model needs no shortcut
        self._saved_at = time.monotonic()
        self._rests_until = 0.0
        self._edited_bytes, self._stretch = 0, 1.0

    async def _manifest(self) -> tuple[bytes, Manifest]:
        """The manifest as stored, and what it has that is not known to be damaged."""
        stored = await self._store.find(self._key.name)
        if stored is None or stored.key != self._key:
            raise GoneError
        listed, damaged = manifest_of(stored), self._damaged
        return stored.manifest, Manifest(
            [one for one in listed.checkpoints if one.model.id not in damaged],
            {name: one for name, one in listed.snapshots.items() if one.file.id not in damaged},
        )

    async def restore(self) -> Replica | None:
        """The replica in the newest checkpoint that is whole, if there is one."""
        while checkpoints := (await self._manifest())[1].checkpoints:
            newest = checkpoints[0]
            try:
                state = load(State, await read_blob(self._store, self._key, newest.state))
                file = await read_blob(self._store, self._key, newest.model)
                pipeline = await self._context.compiler.open(file)
                replica = Replica.restored(state, pipeline, newest.sequence, newest.chain.encode())
                if newest.catalogue:
                    file = await read_blob(self._store, self._key, newest.catalogue)
                    replica.catalogue = await self._context.compiler.open_catalogue(file)
            except NewerFormatError:
                raise NewerStateError("this model's checkpoint") from None
            except (DamagedError, ModelFileError) as error:
                logger.warning("Passing over a checkpoint of %s: %s", self._key.name, error)
                self._damaged.add(newest.model.id)
            else:
                self._note(newest, 0)
                return replica
        self._saved, self._edited_bytes = 1, 0
        return None

    def _note(self, newest: Checkpoint, edited_bytes: int) -> None:
        self._saved, self._edited_bytes = newest.sequence, edited_bytes
        self._stretch = max(
            newest.catalogue.chunks / CATALOGUE_CHUNKS if newest.catalogue else 1, 1
        )

    def is_behind(self, replica: Replica) -> bool:
        """Whether `replica` has entries that no checkpoint known here covers."""
        return replica.sequence > self._saved

    def is_due(self, replica: Replica) -> bool:
        """Whether it is time for a checkpoint."""
        settings, now = self._context.settings, time.monotonic()
        if not self.is_behind(replica) or now < self._rests_until:
            return False
        edits = (replica.edited_bytes - self._edited_bytes) // EDITED_BYTES_AN_ENTRY
        return (
            replica.sequence - self._saved + edits >= settings.checkpoint_entries
            or now - self._saved_at >= settings.checkpoint_seconds * self._stretch
        )

    async def save(self, replica: Replica, *, only_if_due: bool = True) -> bool:
        """Checkpoint `replica`, unless another worker is doing so or has just done so."""
        started = time.monotonic()
        self._rests_until = 0.0
        try:
            async with self._lease.held() as held:
                if not held:
                    return False
                expected, manifest = await self._manifest()
                checkpoints = manifest.checkpoints
                if checkpoints and checkpoints[0].sequence > self._saved:
                    self._note(checkpoints[0], replica.edited_bytes)
                    self._saved_at = started
                if not (self.is_due(replica) if only_if_due else self.is_behind(replica)):
                    return False
                try:
                    return await self._write(expected, manifest, replica.edited_bytes)
                except StoreFullError:
                    await self._trim(manifest)  # which may make room for the next attempt
                    raise
        finally:
            # Trimming earns no rest: a longer one would leave more to trim, and so on.
            took = self._saved_at - started
            self._rests_until = time.monotonic() + (RETRY_SECONDS if took < 0 else REST * took)

    async def _write(self, expected: bytes, manifest: Manifest, edited_bytes: int) -> bool:
        store, key, settings = self._store, self._key, self._context.settings
        older = manifest.checkpoints[:1]
        copy = await self._copy()
        now = (await self._context.clock.now()).time
        if older and copy.sequence <= older[0].sequence:  # the replica was reloaded meanwhile
            return False
        file = await asyncio.to_thread(_pack, copy.model)
        # Listed before publishing: whoever began one of these has read a manifest that ours
        # replaces, and so can no longer publish it.
        earlier_blobs = await store.blobs(key)
        blobs = [
            await write_blob(store, key, name_blob("checkpoint", now), data)
            for data in (file, encode(copy.state))
        ]
        if copy.catalogue:
            packed = await asyncio.to_thread(_pack, copy.catalogue)
            blobs.append(await write_blob(store, key, name_blob("checkpoint", now), packed))
        snapshots = [*manifest.snapshots.values(), copy.as_snapshot(blobs[0], len(file), now)]
        snapshots = thinned(snapshots, now, self._oldest(now), settings.auto_snapshot_bytes)
        manifest = Manifest(
            [Checkpoint(copy.sequence, copy.chain.decode(), now, *blobs), *older],
            {name_of(snapshot): snapshot for snapshot in snapshots},
        )
        if not await store.publish(key, expected, encode(manifest), copy.sequence, copy.chain):
            for blob in blobs:
                await store.delete_blob(key, blob.id)
            return False
        self._note(manifest.checkpoints[0], edited_bytes)
        self._saved_at = time.monotonic()
        await self._trim(manifest)
        await self._collect(earlier_blobs, manifest, copy.state, now)
        return True

    def _oldest(self, now: int) -> int:
        return now - round(self._context.settings.retention_seconds * 1000)

    async def _trim(self, manifest: Manifest) -> None:
        if len(manifest.checkpoints) < 2:
            return
        oldest = self._oldest((await self._context.clock.now()).time)
        before, size = manifest.checkpoints[1].sequence, self._context.settings.retention_bytes
        for keep in self._context.before_trimming:
            before = await keep(self._key, before, self._lease)
        while await self._store.trim(self._key, Retention(before, oldest, size)):
            await asyncio.sleep(0)

    async def _collect(self, blobs: list[str], manifest: Manifest, state: State, now: int) -> None:
        """Delete those of `blobs` that neither the manifest nor an entry still in the log needs."""
        needed = {blob.id for blob in manifest.blobs()}
        if state.files:
            first = (await self._store.read(self._key, 0)).entries[0].sequence
            needed |= {blob for blob, sequence in state.files.items() if sequence >= first}
        for blob in set(blobs) - needed:
            purpose, begun = origin_of(blob)
            is_old = begun < now - UPLOAD_GRACE
            spent = purpose in ("file", PUBLICATION) and (blob in state.files or is_old)
            if purpose == "checkpoint" or spent:
                await self._store.delete_blob(self._key, blob)


def _pack(snapshot: host.Snapshot) -> bytes:
    """Uses up `snapshot`, so that its memory is free before the file is stored."""
    file = snapshot.to_bytes()
    snapshot.state.clear()
    return file
