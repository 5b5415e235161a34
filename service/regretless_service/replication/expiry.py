"""Closes the windows of models that are not in memory.

The join lives in the store, so a sweep needs no model: it logs the decisions that have closed, and
whoever loads the model next learns them. A reward is judged by the clock, never by whether a sweep
has come by, so a slow round changes only when the default reward is learned.
"""

import asyncio
import contextlib
import logging
from collections.abc import Container

from regretless_service.errors import UnavailableError
from regretless_service.joining.transaction import Cells
from regretless_service.joining.waking import wake
from regretless_service.runtime.context import Context
from regretless_service.store.interface import END, GoneError

logger = logging.getLogger(__name__)

ROUND_SECONDS = 2
"""The rest between two rounds of all the models."""

STEP_SECONDS = 0.02
"""The rest between two models, loaded or not: listing many is work too."""

SWEEP = 256


async def keep_windows_closing(context: Context, loaded: Container[str]) -> None:
    """Go round the store's models for ever, passing over those that are `loaded`."""
    while True:
        await asyncio.sleep(ROUND_SECONDS)
        try:
            for name in await context.store.names():
                if name not in loaded:
                    with contextlib.suppress(GoneError, UnavailableError):
                        await _sweep(context, name)
                await asyncio.sleep(STEP_SECONDS)
        except UnavailableError:
            pass  # the heartbeat reports it
        except Exception:
            logger.exception("Cannot close the windows of idle models")


async def _sweep(context: Context, name: str) -> None:
    store, swept = context.store, SWEEP
    stored = await store.find(name)
    while stored is not None and swept == SWEEP:
        now = await context.clock.now()
        _, _, swept, is_waking = await store.commit(stored.key, [], now, after=END, sweep=SWEEP)
        if is_waking:
            await wake(Cells(context, stored.key), now.uptime)
        await asyncio.sleep(0)
