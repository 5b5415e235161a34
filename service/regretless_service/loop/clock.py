"""The store's clocks as one worker sees them."""

import math
import time

from regretless_service.store.interface import LONGEST_BEAT, Moment, Store


class Clock:
    """The last heartbeat's reading, carried forward by this process's monotonic clock.

    No worker's own time of day enters a window, so replicas agree however their clocks are set.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._reading = Moment(0, 0)
        self._read_at = -math.inf

    async def beat(self) -> Moment:
        """Tell the store that a worker is up, and read its clocks."""
        self._reading = await self._store.beat()
        self._read_at = time.monotonic()
        return self._reading

    async def now(self) -> Moment:
        """The present. It takes a round trip only if heartbeats have been failing or late."""
        elapsed = (time.monotonic() - self._read_at) * 1000
        if elapsed >= LONGEST_BEAT:
            return await self.beat()
        return Moment(self._reading.time + int(elapsed), self._reading.uptime + int(elapsed))
