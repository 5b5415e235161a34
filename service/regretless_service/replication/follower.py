"""Keeps a worker's replica of one model at the end of the log, by applying its entries."""

import asyncio
import contextlib
import itertools
import logging
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

from regretless.host import Pipeline, is_blended, room_for
from regretless.inputs.requests import Request
from regretless_service.errors import DamagedError
from regretless_service.log.changes import Change, Origin
from regretless_service.log.decisions import Decision
from regretless_service.log.records import Record, record_of
from regretless_service.replication.catalogue import (
    adopt_catalogue,
    catalogue_after,
    follow_catalogue,
    note_showing,
)
from regretless_service.replication.checkpoints import Checkpointer
from regretless_service.replication.replay import pipeline_after, replay
from regretless_service.replication.replica import Replica, ReplicaCopy
from regretless_service.runtime.context import Context
from regretless_service.runtime.engine import SLICE_BYTES, Engine
from regretless_service.runtime.scheduling import Batcher, Slices, in_thread
from regretless_service.store.bulk import log_pages
from regretless_service.store.interface import END, ModelKey, Tail
from regretless_service.store.log import Entry, chain_of, digest_of

logger = logging.getLogger(__name__)

EAGER_LAG = 128
"""With this many entries to apply, it does not wait for a call or a tick to start."""
SMALL_BYTES = 4 * 2**20
"""A model of up to this size is copied on the event loop."""


@dataclass
class Awaited:
    """An example whose sender wants the prediction from just before it is learned."""

    request: Request
    prediction: dict[str, Any] | None = None


class Follower:
    """Call `restore` first."""

    replica: Replica

    def __init__(self, context: Context, key: ModelKey) -> None:
        self.checkpointer = Checkpointer(context, key, lambda: self.copy(with_catalogue=True))
        self.read_at = 0.0
        """When the log was last read, on the monotonic clock."""
        self.moving = False
        """Whether the log had grown when it was last heard of."""
        self.awaited: dict[bytes, Awaited] = {}
        """By the digest of the payload, which is known before the commit is."""
        self.running = asyncio.Lock()
        """Held by whoever runs the pipeline, to predict or to learn."""
        self.paused = asyncio.Lock()
        """While this is held nothing is applied, so the replica can be read. Predictions go on."""
        self.following = asyncio.Lock()
        """Held while the replica is on its way to a later entry."""
        self._context, self._store, self._key = context, context.store, key
        self._end, self._handed = Tail(0, b"", []), 0
        self._is_stuck = False
        self._tails: Batcher[Tail | None, None] = Batcher(self._follow_all)

    @property
    def lag(self) -> int:
        """The entries that are known to be in the log, and are not applied yet."""
        return max(0, self._end.sequence - self.replica.sequence)

    @property
    def is_at_end(self) -> bool:
        """Whether the replica is where the log ended when it was last heard of."""
        return self._end.chain == self.replica.chain

    @property
    def is_shared(self) -> bool:
        """Whether the work is left to `OneLearner`. A catalogue is too large to be published."""
        return self._context.settings.one_learner and self.replica.catalogue is None

    async def position(self) -> int:
        """The last entry that it has been handed. If it could not follow, it tries again first."""
        if self._is_stuck:
            await self.sync()
        return max(self._handed, self.replica.sequence)

    def notice(self, end: Tail, made: list[tuple[Entry, Decision]]) -> None:
        """If these decisions are all that is new, as the chain will show, they need no reading."""
        replica = self.replica
        if self.is_shared:
            return self._hear(end)
        is_retrieving = replica.catalogue is not None and self.running.locked()
        if self._tails.is_idle and not self.paused.locked() and not is_retrieving:
            sequence, chain = replica.sequence, replica.chain
            for entry, _ in made if sequence + len(made) == end.sequence else ():
                entry.sequence = sequence = sequence + 1
                entry.chain = chain = chain_of(chain, entry)
            if (sequence, chain) == (end.sequence, end.chain):
                for entry, decision in made if sequence > replica.sequence else ():
                    note_showing(replica, entry, decision)
                    replica.advance(entry, decision)
                self.read_at = time.monotonic()
        self._hear(end)
        if self.lag >= EAGER_LAG and self._tails.is_idle:
            self.sync().add_done_callback(asyncio.Future.exception)  # `position` raises it again

    def _hear(self, tail: Tail) -> None:
        self._end = Tail(tail.sequence, tail.chain, []) if tail.entries else tail
        self.moving = tail.sequence != self.replica.sequence

    def follow(self, tail: Tail) -> asyncio.Future[None]:
        """Apply a page that a commit brought, and go on to where the log then ended."""
        self._hear(tail)
        if tail.entries:
            self._handed = tail.entries[-1].sequence
        return self._tails.submit(tail)

    def sync(self) -> asyncio.Future[None]:
        """Apply all that was logged before this call."""
        return self._tails.submit(None)

    async def follow_to(self, goal: int, *, verify: bool = False) -> None:
        """Apply entries up to `goal`. With `verify`, read the log even if it is there."""
        if verify or self.replica.sequence < goal:
            async with self._following():
                await self._catch_up(self.replica, await self._read(self.replica), goal)

    async def finish(self) -> None:
        """Wait for what is being applied."""
        await self._tails.finish()

    async def copy(self, *, with_catalogue: bool = False) -> ReplicaCopy:
        """A copy with all that was logged before this call. Meanwhile only learning waits."""
        await self.sync()
        async with self.running:
            size = self.replica.pipeline.nbytes
        room = await in_thread(room_for, size) if size > SMALL_BYTES else None
        async with self.paused:
            if room is None and not (with_catalogue and self.replica.catalogue):
                return self.replica.copy()
            return await in_thread(self.replica.copy, room, with_catalogue)

    async def restore(self) -> None:
        """Replace the replica by the newest checkpoint and the log after it."""
        replica = await self.checkpointer.restore() or await self._first_replica()
        await self._catch_up(replica, await self._read(replica))
        self.replica = replica

    async def _first_replica(self) -> Replica:
        entry = (await self._store.read(self._key, 0)).entries[0]
        record = _verified(entry, 0, b"")
        assert isinstance(record, Change)
        replica = Replica(record.spec, await pipeline_after(self._context, self._key, record))
        replica.catalogue = await catalogue_after(self._context, self._key, None, record)
        replica.advance(entry, record)
        return replica

    async def _follow_all(self, tails: list[Tail | None]) -> list[None]:
        async with self._following():
            replica = self.replica
            fitted = [tail and await self._apply_if_next(replica, tail) for tail in tails]
            if not all(fitted):
                self._handed = 0
                await self._catch_up(replica, await self._read(replica))
        return [None] * len(tails)

    @contextlib.asynccontextmanager
    async def _following(self) -> AsyncIterator[None]:
        async with self.following:
            try:
                try:
                    yield
                except DamagedError as error:
                    logger.warning("Reloading %s from its checkpoint: %s", self._key.name, error)
                    await self.restore()
            except Exception:
                self._is_stuck = True
                raise
            self._is_stuck = False

    async def _apply_if_next(self, replica: Replica, tail: Tail) -> bool:
        """False if a read has overtaken the page, or the log was rewound: reading tells which."""
        is_applied = (tail.sequence, tail.chain) == (replica.sequence, replica.chain)
        is_next = bool(tail.entries) and tail.entries[0].sequence == replica.sequence + 1
        if is_applied or is_next:
            self.read_at = time.monotonic()
        if is_next:
            await self._catch_up(replica, tail)
        return is_applied or is_next

    async def _read(self, replica: Replica) -> Tail:
        tail = await self._store.read(self._key, replica.sequence)
        self.read_at, self._end = time.monotonic(), Tail(tail.sequence, tail.chain, [])
        self.moving = bool(tail.entries)
        return tail

    async def _catch_up(self, replica: Replica, tail: Tail, last: int = END) -> None:
        """Apply `tail`, and further pages up to where the log ended when it was read, or `last`."""
        goal = min(tail.sequence, last)
        while True:
            at_end = (tail.sequence, tail.chain) == (replica.sequence, replica.chain)
            if not tail.entries and not at_end:
                raise DamagedError(f"the log was rewound to entry {tail.sequence}")
            await self._apply(replica, tail.entries[: max(0, last - replica.sequence)])
            if replica.sequence >= goal:
                return
            await asyncio.sleep(0)
            tail = await self._read(replica)

    async def _apply(self, replica: Replica, entries: list[Entry]) -> None:
        """Whenever the locks are free, `replica` is exactly the log up to its `sequence`."""
        slices, size = Slices(), 0
        run: list[tuple[Entry, Record]] = []
        for entry in entries:
            before = run[-1][0] if run else replica
            record = _verified(entry, before.sequence, before.chain)
            if isinstance(record, Change):
                await self._learn(replica, run)
                await self._change(replica, entry, record)
            else:
                run.append((entry, record))
                size += len(entry.head) + len(entry.payload)
                if size < SLICE_BYTES and entry is not entries[-1]:
                    continue
                await self._learn(replica, run)
            run, size = [], 0
            if entry is not entries[-1]:
                await slices.pause()

    async def _learn(self, replica: Replica, run: list[tuple[Entry, Record]]) -> None:
        taught = [
            (example, self.awaited.get(entry.digest))
            for entry, record in run
            for example in replica.examples_in(entry, record)
        ]
        async with self.paused:
            for _, group in itertools.groupby(taught, lambda each: each[1] is None):
                examples, senders = zip(*group)
                awaited = [each for each in senders if each]
                async with self.running:
                    predictions = await replica.learn(examples, [each.request for each in awaited])
                for each, prediction in zip(awaited, predictions):
                    each.prediction = prediction
            await follow_catalogue(replica, run, self.running)
            for entry, record in run:
                replica.advance(entry, record)

    async def _change(self, replica: Replica, entry: Entry, change: Change) -> None:
        engine = replica.engine
        if entry.kind in (b"reset", b"load"):
            engine = Engine(await pipeline_after(self._context, self._key, change))
        if change.origin and change.origin.kind == "forgetting":
            engine = await self._with_the_rest(engine.pipeline, change, change.origin, entry)
        if is_blended(change.spec.engine) != is_blended(engine.pipeline.spec):
            await self._context.compiler.compile(change.spec.engine)
        catalogue = await catalogue_after(self._context, self._key, replica.catalogue, change)
        async with self.paused, self.running:
            adopt_catalogue(replica, catalogue, entry, change)
            replica.engine, replica.forgotten = engine, change.forgotten
            replica.adopt(change)
            replica.changed_at = entry.sequence
            if change.file is not None:
                replica.files[change.file.id] = entry.sequence
            replica.advance(entry, change)

    async def _with_the_rest(
        self, pipeline: Pipeline, change: Change, origin: Origin, entry: Entry
    ) -> Engine:
        """Teach a file what was logged while it was being stored, so that nothing is lost."""
        rebuilt = Replica(change.spec, pipeline)
        rebuilt.forgotten, sequence = change.forgotten, origin.sequence
        async for page in log_pages(self._store, self._key, sequence, entry.sequence - 1):
            for each in page:
                if each.sequence != (sequence := sequence + 1) or (
                    each.digest and not each.payload
                ):
                    raise DamagedError(f"entry {sequence} is no longer whole")
            await replay(rebuilt, page)
        if sequence != entry.sequence - 1:
            raise DamagedError(f"the log has a gap after entry {sequence}")
        return rebuilt.engine


def _verified(entry: Entry, sequence: int, chain: bytes) -> Record:
    """What `entry` says, if it is whole, and the one that follows `sequence` and `chain`."""
    if entry.sequence != sequence + 1:
        raise DamagedError(f"the log has a gap after entry {sequence}")
    if entry.chain != chain_of(chain, entry):
        raise DamagedError(f"entry {entry.sequence} does not continue the entries before it")
    if entry.digest and digest_of(entry.payload) != entry.digest:
        raise DamagedError(f"entry {entry.sequence} has lost its payload")
    return record_of(entry)
