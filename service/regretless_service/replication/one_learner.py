"""`--one-learner`: the worker with a model's lease follows its log, and the others take it up.

The lease is a cell, which also lists the latest publications, so one swap renews the first and adds
to the second. Whoever finds new entries and no lease takes it; a quiet model has no learner.

Learning is deterministic, so any worker may follow the log for itself at any time. It does so to
reach the start of a publication, across a change of the model, and if a publication does not fit.
"""

import asyncio
import contextlib
import logging
import os
import time
from collections.abc import Callable
from typing import TypeVar

from regretless_service.errors import DamagedError, StoreFullError, UnavailableError
from regretless_service.log.versions import Versioned, encode, load
from regretless_service.replication.checkpoints import PUBLICATION
from regretless_service.replication.follower import EAGER_LAG, Follower
from regretless_service.replication.publications import (
    Known,
    Publication,
    Publisher,
    known_of,
    take_up,
)
from regretless_service.runtime.context import Context
from regretless_service.runtime.scheduling import in_thread
from regretless_service.store.blobs import name_blob, origin_of, read_blob, write_blob
from regretless_service.store.cells import Cell
from regretless_service.store.interface import END, GoneError, ModelKey
from regretless_service.store.operations import Swap

logger = logging.getLogger(__name__)

KEY = b"learner"
LEASE = 3000
"""Milliseconds, and one more for each `BYTES_A_MILLISECOND` of a model, which has to be copied."""
BYTES_A_MILLISECOND = 50_000
PUBLISH_SECONDS, READ_SECONDS = 0.4, 0.1
KEPT = 12
"""Publications."""
REST = 4
"""A learner rests this many times as long as its last delta took to find."""
PATIENCE_SECONDS = 1
INLINE_BYTES = 16 * 2**20
"""A model of up to this size is compared and changed on the event loop."""

T = TypeVar("T")


class Notice(Versioned):
    """The cell's value. The lease ends when the cell is due."""

    learner: str
    publications: list[Publication]


class OneLearner:
    """One worker's part, for one model."""

    def __init__(self, context: Context, key: ModelKey, follower: Follower) -> None:
        self._context, self._store, self._key = context, context.store, key
        self._follower = follower
        self._name = os.urandom(8).hex()
        self._refreshing = asyncio.Lock()
        self._leading: asyncio.Task[None] | None = None
        self._led_until = 0.0
        self._known: Known | None = None
        self._posted = b""
        self._has_warned = False

    @property
    def is_learner(self) -> bool:
        return self._leading is not None and not self._leading.done()

    @property
    def is_led(self) -> bool:
        """Whether another worker is the learner, as far as this one has heard."""
        return not self.is_learner and time.monotonic() < self._led_until

    async def refresh(self) -> None:
        """After a commit has told the follower where the log ends: take up what is published."""
        async with self._refreshing:
            if not (self.is_learner or self._follower.is_at_end):
                await self._take_up_or_lead()
            self._follower.read_at = time.monotonic()

    async def catch_up(self) -> None:
        """`refresh` until the replica is at that end. Failing that, follow the log."""
        follower, deadline = self._follower, time.monotonic() + PATIENCE_SECONDS
        goal = follower.replica.sequence + follower.lag
        await self.refresh()
        while goal - follower.replica.sequence > EAGER_LAG and time.monotonic() < deadline:
            await asyncio.sleep(READ_SECONDS)
            await self.refresh()
        await follower.follow_to(goal)

    def resign(self) -> None:
        """Begin to give up the lease, if this worker has it."""
        if self._leading is not None and not self._leading.cancelling():
            self._leading.cancel()

    async def close(self) -> None:
        self.resign()
        if self._leading is not None:
            await asyncio.wait([self._leading])

    async def _take_up_or_lead(self) -> None:
        follower = self._follower
        if not follower.lag:  # The log was rewound, or a publication has passed the known end.
            await follower.follow_to(follower.replica.sequence, verify=True)
        (cell,) = await self._store.cells(self._key, [KEY])
        for publication in load(Notice, cell.value).publications if cell.value else ():
            if publication.start.sequence >= follower.replica.sequence:
                await follower.follow_to(publication.start.sequence)
                with contextlib.suppress(DamagedError):  # Its learner has deleted it.
                    await self._take_up(publication)
            await follower.follow_to(publication.end.sequence)
        left = cell.due - (await self._context.clock.now()).uptime if cell.value else 0
        self._led_until = time.monotonic() + left / 1000
        if left <= 0 and follower.lag:
            self._posted = cell.value
            try:
                if await self._post([]):
                    self._leading = asyncio.create_task(self._lead())
            except StoreFullError:
                await follower.sync()

    async def _take_up(self, publication: Publication) -> None:
        follower, start = self._follower, publication.start
        if publication.blob is None:
            return
        content = await read_blob(self._store, self._key, publication.blob)
        async with follower.following, follower.paused:
            replica, known = follower.replica, self._known
            if (replica.sequence, replica.chain.decode()) != (start.sequence, start.chain):
                return
            if known is None or known.point != start:
                known = await self._run(lambda: known_of(replica, replica.pipeline.snapshot()))
            if known.point != start:
                return self._warn()
            async with follower.running:
                self._known = await self._run(
                    lambda: take_up(replica, known, publication.end, content)
                )

    def _warn(self) -> None:
        if not self._has_warned:
            self._has_warned = True
            logger.warning(
                "The learner of %s runs another release, or rounds as another kind of processor "
                "does. This worker learns for itself.",
                self._key.name,
            )

    async def _lead(self) -> None:
        logger.debug("This worker is now the learner of %s", self._key.name)
        self._known, learning = None, None
        try:
            await self._delete_blobs()
            async with self._follower.paused:
                publisher = await self._run(lambda: Publisher(self._follower.replica))
            learning = asyncio.create_task(self._keep_learning())
            await self._keep_publishing(publisher, learning)
        except (UnavailableError, GoneError):
            pass  # Its next commit reports that.
        finally:
            if learning is not None:
                learning.cancel()
            with contextlib.suppress(UnavailableError, GoneError):
                if await self._post(None):
                    await self._delete_blobs()

    async def _keep_learning(self) -> None:
        with contextlib.suppress(UnavailableError, GoneError):
            while self._follower.is_shared:
                await self._follower.sync()
                await asyncio.sleep(READ_SECONDS)

    async def _keep_publishing(self, publisher: Publisher, learning: asyncio.Task[None]) -> None:
        """Until it has lost the lease, cannot follow the log, or has long had nothing new."""
        follower, rest, published_at = self._follower, READ_SECONDS, time.monotonic()
        listed: list[Publication] = []
        while time.monotonic() - published_at < LEASE / 1000 or follower.lag:
            if (await asyncio.wait([learning], timeout=rest))[0]:
                return learning.result()
            start, rest = publisher.known.point, READ_SECONDS
            if follower.replica.chain.decode() == start.chain:
                if follower.lag and not await self._post(listed):  # One long step.
                    return
                continue
            async with follower.paused:
                began = time.monotonic()
                content = await self._run(lambda: publisher.advance(follower.replica))
                rest = max(PUBLISH_SECONDS, REST * (time.monotonic() - began))
            name = name_blob(PUBLICATION, (await self._context.clock.now()).time)
            blob = await write_blob(self._store, self._key, name, content) if content else None
            listed.append(Publication(start, publisher.known.point, blob))
            if not await self._post(listed[-KEPT:]):
                return
            published_at = time.monotonic()
            if len(listed) > KEPT and (spent := listed.pop(0).blob):
                await self._store.delete_blob(self._key, spent.id)

    async def _post(self, publications: list[Publication] | None) -> bool:
        """Take or renew the lease, or with None give it up. False if the cell has changed."""
        now = await self._context.clock.now()
        value = b"" if publications is None else encode(Notice(self._name, publications))
        due = now.uptime + LEASE + self._follower.replica.engine.size // BYTES_A_MILLISECOND
        swap = Swap({KEY: self._posted}, [], [Cell(KEY, value, due)], {})
        commit = await self._store.commit(self._key, [swap], now, after=END, sweep=0)
        if is_done := commit.outcomes[0].status == "done":
            self._posted = value
        return is_done

    async def _delete_blobs(self) -> None:
        for blob in await self._store.blobs(self._key):
            if origin_of(blob)[0] == PUBLICATION:
                await self._store.delete_blob(self._key, blob)

    async def _run(self, step: Callable[[], T]) -> T:
        is_small = self._follower.replica.engine.size <= INLINE_BYTES
        return step() if is_small else await in_thread(step)
