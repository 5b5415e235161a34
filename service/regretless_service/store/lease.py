"""A model's lease: while one holds it, nobody else checkpoints the model or trims its log."""

import asyncio
import contextlib
import os
import time
from collections.abc import AsyncIterator

from regretless_service.errors import UnavailableError
from regretless_service.store.interface import GoneError, ModelKey, Store

LENGTH = 6000
"""Milliseconds after which a dead holder has lost it."""


class Lease:
    """One holder's claim."""

    def __init__(self, store: Store, key: ModelKey) -> None:
        self._store, self._key = store, key
        self._owner = os.urandom(8).hex()

    async def renew(self) -> bool:
        """Take or keep it. False if another has it."""
        return await self._store.lease(self._key, self._owner, LENGTH)

    @contextlib.asynccontextmanager
    async def held(self, patience: float = 0) -> AsyncIterator[bool]:
        """Hold it for the block, if it is free within so many seconds."""
        deadline = time.monotonic() + patience
        while not await self.renew():
            if time.monotonic() >= deadline:
                yield False
                return
            await asyncio.sleep(0.05)
        renewing = asyncio.create_task(self._keep_renewing())
        try:
            yield True
        finally:
            renewing.cancel()
            with contextlib.suppress(UnavailableError, GoneError):
                await self._store.lease(self._key, self._owner, 0)

    async def _keep_renewing(self) -> None:
        while True:
            await asyncio.sleep(LENGTH / 5000)
            with contextlib.suppress(UnavailableError, GoneError):
                await self.renew()
