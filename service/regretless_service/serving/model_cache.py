"""The models that a worker has in memory. One is loaded at its first call, and leaves when idle."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

from regretless_service.errors import UnknownModelError
from regretless_service.runtime.context import Context
from regretless_service.serving.maintenance import Maintenance, checkpoint
from regretless_service.serving.model import ServedModel
from regretless_service.store.interface import GoneError, ModelKey, StoredModel

PARTING_SECONDS = 15
"""For the checkpoints at shutdown. Those that do not fit only make the next start slower."""


class ModelCache:
    """`find` gives what the store has under a name. The model named `kept` is never idle."""

    def __init__(
        self, context: Context, find: Callable[[str], Awaitable[StoredModel]], kept: str
    ) -> None:
        self.loaded: dict[str, ServedModel] = {}
        self._context, self._find = context, find
        self._loading: dict[str, asyncio.Task[ServedModel]] = {}
        self._maintenance = Maintenance(context.settings.idle_seconds, kept, self.forget)

    def forget(self, key: ModelKey) -> None:
        """Let go of a model that was deleted, or is idle."""
        if (model := self.loaded.get(key.name)) and model.key == key:
            del self.loaded[key.name]
            self._maintenance.remove(model)

    async def load(self, name: str) -> ServedModel:
        """Calls share one load, but not its verdict that there is no such model: it may be old."""
        if (loading := self._loading.get(name)) is not None:
            with contextlib.suppress(UnknownModelError):
                return await asyncio.shield(loading)
        if name in self.loaded:
            return self.loaded[name]
        if name not in self._loading:
            self._loading[name] = asyncio.create_task(self._restore(name))
        return await asyncio.shield(self._loading[name])

    async def _restore(self, name: str) -> ServedModel:
        try:
            while True:
                model = ServedModel(self._context, (await self._find(name)).key)
                with contextlib.suppress(GoneError):
                    await model.follower.restore()
                    break
        finally:
            del self._loading[name]
        self.loaded[name] = model
        self._maintenance.add(model)
        return model

    async def close(self, *, with_checkpoints: bool) -> None:
        """Finish the commits that are under way, and checkpoint what has changed."""
        models, loading = list(self.loaded.values()), list(self._loading.values())
        for task in loading:
            task.cancel()
        await asyncio.gather(*loading, return_exceptions=True)
        await self._maintenance.close()
        for model in models:
            await model.finish()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(PARTING_SECONDS):
                for model in models if with_checkpoints else ():
                    await checkpoint(model, only_if_due=False)
