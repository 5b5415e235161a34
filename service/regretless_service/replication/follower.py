"""Follows one model's log, and is this worker's only way to write to it.

Every commit brings back the entries that the worker has not seen, its own among them, and they are
applied before the commit's callers go on. Nothing else ever changes a replica.
"""

import asyncio
import logging
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from regretless.assembly.label_edits import change_label
from regretless.assembly.pipeline import Pipeline
from regretless.errors import ModelFileError, NewerFormatError
from regretless.native import Bytes
from regretless.native.state import room_for
from regretless_service.errors import DamagedError, NewerStateError, StoreUnavailableError
from regretless_service.log.records import Change, Record, lessons_of, record_of
from regretless_service.replication.checkpoints import Checkpointer
from regretless_service.replication.replica import Capture, Lesson, Replica
from regretless_service.runtime.batching import Batcher
from regretless_service.runtime.context import Context
from regretless_service.runtime.time_slices import TURN_SECONDS
from regretless_service.serving.requests import Answer, LearnItem, PredictItem
from regretless_service.store.blobs import read_blob
from regretless_service.store.interface import END, PAGE_ENTRIES, ModelKey, Tail
from regretless_service.store.log import Entry, body_of, chain_of, digest_of
from regretless_service.store.operations import Decide, Operation, Outcome

logger = logging.getLogger(__name__)

SWEEP = 64
"""Events that a commit sweeps, beyond two for each that it adds: one to close, one to forget."""

SMALL_BYTES = 4 * 2**20
"""A model of up to this size is copied on the event loop."""

Asked = Mapping[int, PredictItem | LearnItem]


class Write(NamedTuple):
    """An operation, or None for a commit that only sweeps and reads."""

    operation: Operation | None
    items: int
    requests: Sequence[PredictItem | LearnItem]
    """Those of a `Teach`, whose earlier predictions are wanted."""
    queued_at: float


class Written(NamedTuple):
    """What came of a `Write`."""

    outcome: Outcome
    predictions: Mapping[int, Answer]
    """By sequence number."""


class Follower:
    """Keeps `replica` at the end of the log. Call `restore` first."""

    replica: Replica

    def __init__(self, context: Context, key: ModelKey) -> None:
        self.key = key
        self.checkpointer = Checkpointer(context, key, self.capture)
        self.committed_at = 0.0
        """When the log was last read, on the monotonic clock."""
        self.called_at = time.monotonic()
        """When the model was last called."""
        self.backlog = False
        """Whether the last commit may have left events that were due."""
        self.moving = False
        """Whether it brought any entries."""
        self.steady = asyncio.Lock()
        """Nothing is learned while this is held, so predictions in turns come from one model."""
        self._end = 0
        self._stuck = False
        self._failed_at, self._failure = 0.0, ""
        self._entries_a_turn = 16
        self._capturing = asyncio.Lock()
        self._copying: asyncio.Task[Capture] | None = None
        self._context = context
        self._store = context.store
        self._commits: Batcher[Write, Written] = Batcher(self._commit)

    @property
    def lag(self) -> int:
        """The entries that were in the log when it was last read, and are not applied yet."""
        return max(0, self._end - self.replica.sequence)

    def write(
        self,
        operation: Operation | None,
        items: int = 1,
        requests: Sequence[PredictItem | LearnItem] = (),
    ) -> asyncio.Future[Written]:
        """Commit `operation`, along with whatever else is in flight, and apply what it logs."""
        write = Write(operation, items, requests, time.monotonic())
        if self._copying is not None and not isinstance(operation, Decide):
            return asyncio.create_task(self._write_after_copying(write))
        return self._commits.submit(write, items)

    async def sync(self) -> None:
        """Sweep, and apply all that was logged before this call."""
        await self.write(None, 0)

    async def capture(self) -> Capture:
        """A copy of the replica. While a thread copies a large one, only learning waits."""
        async with self._capturing:
            await self._copied()  # by a caller that was cancelled
            if (size := self.replica.pipeline.nbytes) <= SMALL_BYTES:
                return self.replica.capture()
            room = await asyncio.to_thread(room_for, size)
            self._copying = asyncio.create_task(self._copy(self.write(None, 0), room))
            return await asyncio.shield(self._copying)

    async def _copy(self, last_to_learn: asyncio.Future[Written], room: Bytes) -> Capture:
        try:
            await last_to_learn
            return await asyncio.to_thread(self.replica.capture, room)
        finally:
            self._copying = None

    async def _copied(self) -> None:
        if self._copying is not None:
            await asyncio.wait([self._copying])

    async def _write_after_copying(self, write: Write) -> Written:
        await self._copied()
        return await self.write(write.operation, write.items, write.requests)

    async def finish(self) -> None:
        """Wait for the commits that are under way."""
        await self._copied()
        await self._commits.finish()

    async def restore(self, asked: Asked | None = None) -> dict[int, Answer]:
        """Replace the replica by the newest checkpoint and the log after it."""
        replica = await self.checkpointer.restore() or await self._first_replica()
        predictions: dict[int, Answer] = {}
        tail = await self._store.read(self.key, replica.sequence)
        await self._follow(replica, tail, asked or {}, predictions)
        self.replica, self.committed_at = replica, time.monotonic()
        return predictions

    async def _first_replica(self) -> Replica:
        entry = (await self._store.read(self.key, 0)).entries[0]
        record = _verified(entry, 0, b"")
        assert isinstance(record, Change)
        replica = Replica(record.spec, await self._pipeline_after(record))
        replica.advance(entry, record)
        return replica

    async def _commit(self, writes: list[Write]) -> list[Written]:
        """Writes that queued behind a failed commit share its fate, and wait for no time-out."""
        if writes[-1].queued_at < self._failed_at:
            raise StoreUnavailableError(self._failure)
        try:
            return await self._exchange(writes)
        except StoreUnavailableError as error:
            self._failed_at, self._failure = time.monotonic(), error.detail
            raise

    async def _exchange(self, writes: list[Write]) -> list[Written]:
        reads = self._copying is None or not all(isinstance(w.operation, Decide) for w in writes)
        if self._stuck:  # write nothing to a log that this worker cannot follow
            await self._catch_up(await self._store.read(self.key, self.replica.sequence), {})
        sweep = SWEEP + 2 * sum(write.items for write in writes)
        commit = await self._store.commit(
            self.key,
            [write.operation for write in writes if write.operation is not None],
            await self._context.clock.now(),
            after=self.replica.sequence if reads else END,
            sweep=sweep,
        )
        self.committed_at, self.backlog = time.monotonic(), commit.swept == sweep
        self._end = commit.tail.sequence
        self.moving = self._end != self.replica.sequence
        results = iter(commit.outcomes)
        outcomes = [next(results) if write.operation else Outcome("done", []) for write in writes]
        asked = {
            sequence: request
            for write, outcome in zip(writes, outcomes)
            if write.requests and outcome.status == "done"
            for sequence, request in zip(outcome.items, write.requests)
        }
        predictions = await self._catch_up(commit.tail, asked) if reads else {}
        return [Written(outcome, predictions) for outcome in outcomes]

    async def _catch_up(self, tail: Tail, asked: Asked) -> dict[int, Answer]:
        predictions: dict[int, Answer] = {}
        self._stuck = True
        try:
            await self._follow(self.replica, tail, asked, predictions)
        except DamagedError as error:
            logger.warning("Reloading %s from its checkpoint: %s", self.key.name, error)
            predictions |= await self.restore(asked)
        self._stuck = False
        return predictions

    async def _follow(
        self, replica: Replica, tail: Tail, asked: Asked, predictions: dict[int, Answer]
    ) -> None:
        """Apply `tail`, and further pages up to where the log ended when it was read."""
        goal = tail.sequence
        while True:
            at_end = (tail.sequence, tail.chain) == (replica.sequence, replica.chain)
            if not tail.entries and not at_end:
                raise DamagedError(f"the log was rewound to entry {tail.sequence}")
            await self._apply_in_turns(replica, tail.entries, asked, predictions)
            if replica.sequence >= goal:
                return
            await asyncio.sleep(0)
            tail = await self._store.read(self.key, replica.sequence)

    async def _apply_in_turns(
        self, replica: Replica, entries: list[Entry], asked: Asked, predictions: dict[int, Answer]
    ) -> None:
        while entries:
            async with self.steady:
                pass  # a turn that waits does so only to replace the pipeline, not to change it
            turn, entries = entries[: self._entries_a_turn], entries[self._entries_a_turn :]
            started = time.perf_counter()
            await self._apply(replica, turn, asked, predictions)
            fitting = len(turn) * TURN_SECONDS / max(time.perf_counter() - started, 1e-6)
            self._entries_a_turn = max(1, int(min(fitting, 2 * self._entries_a_turn, PAGE_ENTRIES)))
            if entries:
                await asyncio.sleep(0)

    async def _apply(
        self, replica: Replica, entries: list[Entry], asked: Asked, predictions: dict[int, Answer]
    ) -> None:
        """Whenever this waits or raises, `replica` is exactly the log up to its `sequence`."""
        lessons: list[Lesson] = []
        try:
            for entry in entries:
                record = _verified(entry, replica.sequence, replica.chain)
                if isinstance(record, Change):
                    predictions |= replica.learn(lessons, asked)
                    lessons = []
                    await self._change(replica, entry, record)
                elif replica.spec.mode != "frozen" and (
                    bodies := lessons_of(record, body_of(entry.payload))
                ):
                    if digest_of(entry.payload) != entry.digest:
                        raise DamagedError(f"entry {entry.sequence} has lost its payload")
                    lessons += [Lesson(entry.sequence, body) for body in bodies]
                replica.advance(entry, record)
        finally:
            predictions |= replica.learn(lessons, asked)

    async def _change(self, replica: Replica, entry: Entry, change: Change) -> None:
        if change.label is not None:
            change_label(replica.pipeline, change.label)
        elif entry.kind != b"spec":
            replica.pipeline = await self._pipeline_after(change)
        elif change.spec.engine != replica.spec.engine:
            replica.pipeline.retune(change.spec.engine)
        replica.spec = change.spec
        if change.file is not None:
            replica.files[change.file.id] = entry.sequence

    async def _pipeline_after(self, change: Change) -> Pipeline:
        compiler = self._context.compiler
        if change.file is None:
            return await compiler.build(change.spec.engine)
        try:
            return await compiler.open(await read_blob(self._store, self.key, change.file))
        except NewerFormatError:
            raise NewerStateError("a model file in this model's log") from None
        except ModelFileError as error:
            raise DamagedError(f"a model file in the log cannot be opened: {error}") from None


def _verified(entry: Entry, sequence: int, chain: bytes) -> Record:
    """What `entry` says, if it is the one that follows `sequence` and `chain`."""
    if entry.sequence != sequence + 1:
        raise DamagedError(f"the log has a gap after entry {sequence}")
    if entry.chain != chain_of(chain, entry):
        raise DamagedError(f"entry {entry.sequence} does not continue the entries before it")
    return record_of(entry)
