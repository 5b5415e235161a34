"""Follows one model's log, and is this worker's only way to write to it.

Every commit brings back the entries that the worker has not seen, its own among them, and they are
applied before the commit's callers go on. Nothing else ever changes a replica.
"""

import asyncio
import logging
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from regretless.errors import ModelFileError, NewerFormatError
from regretless.pipeline import Pipeline
from regretless_service.errors import DamagedError, NewerStateError
from regretless_service.loop.batching import Batcher
from regretless_service.loop.blobs import read_blob
from regretless_service.loop.checkpoints import Checkpointer
from regretless_service.loop.context import Context
from regretless_service.loop.items import Answer, LearnItem, PredictItem
from regretless_service.loop.records import Change, Record, lessons_of, record_of
from regretless_service.loop.replica import Lesson, Replica
from regretless_service.store.interface import ModelKey, Tail
from regretless_service.store.log import Entry, body_of, chain_of, digest_of
from regretless_service.store.operations import Operation, Outcome

logger = logging.getLogger(__name__)

SWEEP = 64
"""Events that a commit sweeps, beyond two for each that it adds: one to close, one to forget."""

Asked = Mapping[int, PredictItem | LearnItem]


class Write(NamedTuple):
    """An operation, or None for a commit that only sweeps and reads."""

    operation: Operation | None
    items: int
    requests: Sequence[PredictItem | LearnItem]
    """Those of a `Teach`, whose earlier predictions are wanted."""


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
        self.checkpointer = Checkpointer(context, key)
        self.committed_at = 0.0
        """When the last commit was answered, on the monotonic clock."""
        self.backlog = False
        """Whether that commit may have left events that were due."""
        self._stuck = False
        self._context = context
        self._store = context.store
        self._commits: Batcher[Write, Written] = Batcher(self._commit)

    def write(
        self, operation: Operation, items: int = 1, requests: Sequence[PredictItem | LearnItem] = ()
    ) -> asyncio.Future[Written]:
        """Commit `operation`, along with whatever else is in flight, and apply what it logs."""
        return self._commits.submit(Write(operation, items, requests), items)

    async def sync(self) -> None:
        """Sweep, and apply all that was logged before this call."""
        await self._commits.submit(Write(None, 0, ()), 0)

    async def finish(self) -> None:
        """Wait for the commits that are under way."""
        await self._commits.finish()

    async def restore(self, asked: Asked | None = None) -> dict[int, Answer]:
        """Replace the replica by the newest checkpoint and the log after it."""
        replica = await self.checkpointer.restore() or await self._first_replica()
        predictions: dict[int, Answer] = {}
        tail = await self._store.read(self.key, replica.sequence)
        await self._follow(replica, tail, asked or {}, predictions)
        self.replica = replica
        return predictions

    async def _first_replica(self) -> Replica:
        entry = (await self._store.read(self.key, 0)).entries[0]
        record = _verified(entry, 0, b"")
        assert isinstance(record, Change)
        replica = Replica(record.spec, await self._pipeline_after(record))
        replica.advance(entry, record)
        return replica

    async def _commit(self, writes: list[Write]) -> list[Written]:
        if self._stuck:  # write nothing to a log that this worker cannot follow
            await self._catch_up(await self._store.read(self.key, self.replica.sequence), {})
        sweep = SWEEP + 2 * sum(write.items for write in writes)
        commit = await self._store.commit(
            self.key,
            [write.operation for write in writes if write.operation is not None],
            await self._context.clock.now(),
            after=self.replica.sequence,
            sweep=sweep,
        )
        self.committed_at, self.backlog = time.monotonic(), commit.swept == sweep
        results = iter(commit.outcomes)
        outcomes = [next(results) if write.operation else Outcome("done", []) for write in writes]
        asked = {
            sequence: request
            for write, outcome in zip(writes, outcomes)
            if write.requests and outcome.status == "done"
            for sequence, request in zip(outcome.items, write.requests)
        }
        predictions = await self._catch_up(commit.tail, asked)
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
            await self._apply(replica, tail.entries, asked, predictions)
            if replica.sequence >= goal:
                return
            await asyncio.sleep(0)
            tail = await self._store.read(self.key, replica.sequence)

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
            replica.pipeline.change_label(change.label)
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
