"""What loaded models need when nobody calls them: sweeps, others' entries, checkpoints, unloading.

One timer serves them all, and reads only so many quiet logs at a tick, so a thousand quiet models
cost what a few dozen do. A call to one that has waited long for its turn lets it catch up first.
"""

import asyncio
import heapq
import logging
import time
from collections.abc import Awaitable, Callable

from regretless_service.errors import StoreUnavailableError, UnavailableError
from regretless_service.replication.follower import Follower
from regretless_service.store.interface import GoneError, ModelKey

logger = logging.getLogger(__name__)

TICK_SECONDS = 0.25
QUIET_LOGS_A_TICK = 25

CHECKPOINTS_AT_ONCE = 2
"""Each holds a copy of its model."""

Jobs = dict[Follower, asyncio.Task[None]]


class Upkeep:
    """Looks after followers, and calls `forget` for one that is deleted, or idle but not `kept`."""

    def __init__(self, idle_seconds: float, kept: str, forget: Callable[[ModelKey], None]) -> None:
        self._idle_seconds = idle_seconds
        self._kept = kept
        self._forget = forget
        self._tried_at: dict[Follower, float] = {}
        self._complaints: dict[Follower, str] = {}
        self._following: Jobs = {}
        self._saving: Jobs = {}
        self._turns = asyncio.Semaphore(CHECKPOINTS_AT_ONCE)
        self._timer: asyncio.Task[None] | None = None

    def add(self, follower: Follower) -> None:
        """Look after `follower` from now on."""
        self._tried_at[follower] = 0.0
        if self._timer is None:
            self._timer = asyncio.create_task(self._keep_ticking())

    def remove(self, follower: Follower) -> None:
        """Start nothing more for `follower`."""
        del self._tried_at[follower]
        self._complaints.pop(follower, None)

    async def close(self) -> None:
        """Give up all that is under way."""
        tasks = [*self._following.values(), *self._saving.values()]
        tasks += [self._timer] if self._timer else []
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _keep_ticking(self) -> None:
        while True:
            await asyncio.sleep(TICK_SECONDS)
            self._tick(time.monotonic())

    def _tick(self, now: float) -> None:
        quiet = []
        for follower in self._tried_at:
            if follower not in self._saving and (
                self._is_idle(follower, now) or follower.checkpointer.is_due(follower.replica)
            ):
                _start(self._saving, follower, self._save)
            if follower in self._following:
                continue
            if follower.backlog or now - follower.committed_at >= TICK_SECONDS / 2:
                if follower.backlog or follower.moving:
                    _start(self._following, follower, self._follow)
                else:
                    quiet.append(follower)
        for follower in heapq.nsmallest(QUIET_LOGS_A_TICK, quiet, self._tried_at.__getitem__):
            self._tried_at[follower] = now
            _start(self._following, follower, self._follow)

    def _is_idle(self, follower: Follower, now: float) -> bool:
        return now - follower.called_at >= self._idle_seconds and follower.key.name != self._kept

    async def _follow(self, follower: Follower) -> None:
        try:
            await follower.sync()
            while follower.backlog:
                await follower.sync()
        except GoneError:
            self._forget(follower.key)
        except Exception as error:
            follower.backlog = follower.moving = False
            # The heartbeat reports a store that is down, once for all models.
            news = follower in self._tried_at and self._complaints.get(follower) != str(error)
            if news and not isinstance(error, StoreUnavailableError):
                self._complaints[follower] = str(error)
                _report("follow the log of", follower, error)

    async def _save(self, follower: Follower) -> None:
        async with self._turns:
            idle = self._is_idle(follower, time.monotonic())
            if follower.checkpointer.is_behind(follower.replica):
                await checkpoint(follower, only_if_due=not idle)
        if idle and self._is_idle(follower, time.monotonic()):
            self._forget(follower.key)


def _start(jobs: Jobs, follower: Follower, work: Callable[[Follower], Awaitable[None]]) -> None:
    jobs[follower] = asyncio.ensure_future(work(follower))
    jobs[follower].add_done_callback(lambda _: jobs.pop(follower))


async def checkpoint(follower: Follower, *, only_if_due: bool = True) -> None:
    """Try to write a checkpoint. Failing costs only time at the next start."""
    try:
        await follower.checkpointer.save(follower.replica, only_if_due=only_if_due)
    except GoneError:
        pass
    except Exception as error:
        _report("checkpoint", follower, error)


def _report(work: str, follower: Follower, error: Exception) -> None:
    trace = None if isinstance(error, UnavailableError) else error
    logger.warning("Cannot %s %s: %s", work, follower.key.name, error, exc_info=trace)
