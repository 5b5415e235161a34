"""What loaded models need when nobody calls them: sweeps, others' entries, checkpoints, unloading.

One timer serves them all, and reads only so many quiet logs at a tick, so a thousand quiet models
cost what a few dozen do. A call to one that has waited long for its turn lets it catch up first.
"""

import asyncio
import gc
import heapq
import logging
import math
import time
from collections.abc import Awaitable, Callable

from regretless_service.errors import StoreUnavailableError, UnavailableError
from regretless_service.serving.model import ServedModel
from regretless_service.store.interface import GoneError, ModelKey

logger = logging.getLogger(__name__)

TICK_SECONDS = 0.25
QUIET_LOGS_A_TICK = 25
COLLECT_SECONDS = 10
"""After a model has left, until its memory is collected: its parts refer to each other."""

CHECKPOINTS_AT_ONCE = 2
"""Each holds a copy of its model."""

Jobs = dict[ServedModel, asyncio.Task[None]]


class Maintenance:
    """Looks after models, and calls `forget` for one that is deleted, or idle but not `kept`."""

    def __init__(self, idle_seconds: float, kept: str, forget: Callable[[ModelKey], None]) -> None:
        self._idle_seconds = idle_seconds
        self._kept = kept
        self._forget = forget
        self._tried_at: dict[ServedModel, float] = {}
        self._complaints: dict[ServedModel, str] = {}
        self._following: Jobs = {}
        self._saving: Jobs = {}
        self._saves = asyncio.Semaphore(CHECKPOINTS_AT_ONCE)
        self._timer: asyncio.Task[None] | None = None
        self._collects_at = math.inf

    def add(self, model: ServedModel) -> None:
        """Look after `model` from now on."""
        self._tried_at[model] = 0.0
        if self._timer is None:
            self._timer = asyncio.create_task(self._keep_ticking())

    def remove(self, model: ServedModel) -> None:
        """Start nothing more for `model`."""
        del self._tried_at[model]
        model.one_learner.resign()
        self._complaints.pop(model, None)
        self._collects_at = min(self._collects_at, time.monotonic() + COLLECT_SECONDS)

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
        if now >= self._collects_at:
            self._collects_at = math.inf
            gc.collect()
        quiet = []
        for model in self._tried_at:
            if model not in self._saving and (
                self._is_idle(model, now)
                or model.follower.checkpointer.is_due(model.follower.replica)
            ):
                _start(self._saving, model, self._save)
            if model in self._following:
                continue
            is_due = model.writer.backlog or model.writer.is_waking
            if is_due or now - model.follower.read_at >= TICK_SECONDS / 2:
                if is_due or model.follower.moving:
                    _start(self._following, model, self._follow)
                else:
                    quiet.append(model)
        for model in heapq.nsmallest(QUIET_LOGS_A_TICK, quiet, self._tried_at.__getitem__):
            self._tried_at[model] = now
            _start(self._following, model, self._follow)

    def _is_idle(self, model: ServedModel, now: float) -> bool:
        return now - model.called_at >= self._idle_seconds and model.key.name != self._kept

    async def _follow(self, model: ServedModel) -> None:
        try:
            await model.settle(wholly=False)
        except GoneError:
            self._forget(model.key)
        except Exception as error:
            model.writer.backlog = model.writer.is_waking = model.follower.moving = False
            # The heartbeat reports a store that is down, once for all models.
            news = model in self._tried_at and self._complaints.get(model) != str(error)
            if news and not isinstance(error, StoreUnavailableError):
                self._complaints[model] = str(error)
                _report("follow the log of", model, error)

    async def _save(self, model: ServedModel) -> None:
        async with self._saves:
            idle = self._is_idle(model, time.monotonic())
            await checkpoint(model, only_if_due=not idle)
        if idle and self._is_idle(model, time.monotonic()):
            self._forget(model.key)


def _start(jobs: Jobs, model: ServedModel, work: Callable[[ServedModel], Awaitable[None]]) -> None:
    jobs[model] = asyncio.ensure_future(work(model))
    jobs[model].add_done_callback(lambda _: jobs.pop(model))


async def checkpoint(model: ServedModel, *, only_if_due: bool = True) -> None:
    """Try to write a checkpoint. Failing costs only time at the next start."""
    try:
        await model.checkpoint(only_if_due=only_if_due)
    except GoneError:
        pass
    except Exception as error:
        _report("checkpoint", model, error)


def _report(work: str, model: ServedModel, error: Exception) -> None:
    trace = None if isinstance(error, UnavailableError) else error
    logger.warning("Cannot %s %s: %s", work, model.key.name, error, exc_info=trace)
