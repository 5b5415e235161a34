"""What a loaded model needs when nobody calls it: sweeps, others' entries, and checkpoints."""

import asyncio
import contextlib
import logging
import time

from regretless_service.errors import StoreUnavailableError, UnavailableError
from regretless_service.loop.follower import Follower
from regretless_service.store.interface import GoneError

logger = logging.getLogger(__name__)

TICK_SECONDS = 0.25


async def keep_up(follower: Follower) -> None:
    """Look after a model until it is deleted."""
    with contextlib.suppress(GoneError):
        checkpoints = asyncio.create_task(_keep_checkpointing(follower))
        try:
            await _keep_following(follower)
        finally:
            checkpoints.cancel()
            await asyncio.wait([checkpoints])


async def _keep_following(follower: Follower) -> None:
    complaint = ""
    while True:
        idle = time.monotonic() - follower.committed_at
        await asyncio.sleep(0 if follower.backlog and idle < TICK_SECONDS else TICK_SECONDS)
        if follower.backlog or time.monotonic() - follower.committed_at >= TICK_SECONDS:
            try:
                await follower.sync()
            except GoneError:
                raise
            except StoreUnavailableError:
                pass  # the heartbeat reports it, once for all models
            except Exception as error:
                if complaint != str(error):
                    _report("follow the log of", follower, error)
                complaint, follower.backlog = str(error), False


async def _keep_checkpointing(follower: Follower) -> None:
    while True:
        await asyncio.sleep(TICK_SECONDS)
        if follower.checkpointer.is_due(follower.replica):
            await checkpoint(follower)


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
