"""The store's clocks as one worker sees them."""

import asyncio
import math
import time

from regretless_service.errors import StoreUnavailableError
from regretless_service.store.interface import LONGEST_BEAT, Moment, Store

GLANCE_SECONDS = 0.05
"""How long a call waits for a store whose last heartbeat failed."""


class Clock:
    """The last heartbeat's reading, carried forward by this process's monotonic clock.

    No worker's own time of day enters a window, so replicas agree however their clocks are set.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._reading = Moment(0, 0)
        self._read_at = -math.inf
        self._uptime = 0
        self._beating: asyncio.Task[None] | None = None
        self._failure: str | None = None

    async def beat(self) -> Moment:
        """Tell the store that a worker is up, and read its clocks."""
        await asyncio.shield(self._shared_beat())
        return self._checked_reading()

    async def now(self) -> Moment:
        """The present. It takes a round trip only if heartbeats have been failing or late.

        Every write asks for it first, which is what makes refusals quick while the store is down.
        """
        if (time.monotonic() - self._read_at) * 1000 < LONGEST_BEAT:
            return self._carried_forward()
        if self._failure is None:
            return await self.beat()
        await asyncio.wait([self._shared_beat()], timeout=GLANCE_SECONDS)
        return self._checked_reading()

    async def close(self) -> None:
        """Give up the heartbeat that is under way."""
        if self._beating is not None:
            self._beating.cancel()
            await asyncio.wait([self._beating])

    def _shared_beat(self) -> asyncio.Task[None]:
        if self._beating is None or self._beating.done():
            self._beating = asyncio.create_task(self._read())
        return self._beating

    async def _read(self) -> None:
        # Dated from its start, a reading that lay unread in a paused process is seen to be old.
        started = time.monotonic()
        try:
            self._reading = await self._store.beat()
            self._read_at, self._failure = started, None
        except StoreUnavailableError as error:
            self._failure = error.detail

    def _checked_reading(self) -> Moment:
        if self._failure is not None:
            raise StoreUnavailableError(self._failure)
        return self._carried_forward()

    def _carried_forward(self) -> Moment:
        elapsed = min(int((time.monotonic() - self._read_at) * 1000), LONGEST_BEAT)
        uptime = self._reading.uptime + elapsed
        # A reading runs ahead by as long as its heartbeat took, and the next must not take that
        # back. A longer step back is a store that was rewound.
        if not 0 < self._uptime - uptime <= LONGEST_BEAT:
            self._uptime = uptime
        return Moment(self._reading.time + elapsed, self._uptime)
