"""The models of one worker, loaded on demand. This is what an API calls."""

import asyncio
import contextlib
import logging
import re
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from regretless.errors import ExampleError
from regretless_service.errors import UnavailableError, UnknownModelError
from regretless_service.log.records import Change, ModelRecord, encode
from regretless_service.log.specs import Reading, Rewards, fill
from regretless_service.replication.expiry import keep_windows_closing
from regretless_service.replication.follower import Follower
from regretless_service.replication.maintenance import Upkeep, checkpoint
from regretless_service.runtime.clock import Clock
from regretless_service.runtime.compiler import Compiler
from regretless_service.runtime.context import Context
from regretless_service.serving.model import ServedModel
from regretless_service.serving.requests import Answer, RewardItem, Sent, mint_id
from regretless_service.settings import Settings
from regretless_service.store.interface import GoneError, ModelKey, Store, StoredModel

logger = logging.getLogger(__name__)

DEFAULT = "default"
DEFAULT_SPEC = {"task": "bandit"}
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")

BEAT_SECONDS = 0.4

FRESH_SECONDS = 0.9
"""A call to a replica that has not read its log for this long lets it catch up first."""

PARTING_SECONDS = 15
"""For the checkpoints at shutdown. Those that do not fit only make the next start slower."""

T = TypeVar("T")


class Worker:
    """Serves the models in a store. Use it from one event loop, between `start` and `close`."""

    def __init__(self, store: Store, settings: Settings) -> None:
        limits = settings.limits()
        self.context = Context(settings, limits, store, Clock(store), Compiler(limits))
        self.started = asyncio.Event()
        """Set once `default` has been loaded."""
        self._trouble: str | None = None
        self._loaded: dict[str, ServedModel] = {}
        self._loading: dict[str, asyncio.Task[ServedModel]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._upkeep = Upkeep(settings.idle_seconds, DEFAULT, self.forget)

    def start(self) -> None:
        """Begin to load `default`, to keep the store's clock running, and to close windows."""
        self.spawn(self._keep_beating())
        self.spawn(self._keep_windows_closing())

    def followers(self) -> list[Follower]:
        """Those of the models that are in memory."""
        return [model.follower for model in self._loaded.values()]

    async def close(self) -> None:
        """Finish the commits under way, checkpoint what has changed, and close the store."""
        followers = self.followers()
        tasks = [*self._tasks, *self._loading.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._upkeep.close()
        for follower in followers:
            await follower.finish()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(PARTING_SECONDS):
                for follower in followers:
                    if self._trouble is None and follower.checkpointer.is_behind(follower.replica):
                        await checkpoint(follower, only_if_due=False)
        await self.context.clock.close()
        await self.context.store.close()

    def why_not_ready(self) -> str | None:
        """None if `default` can serve."""
        if not self.started.is_set():
            return self._trouble or "the default model is loading"
        return None if self.context.settings.keep_deciding else self._trouble

    async def predict(
        self,
        name: str,
        items: Sequence[Sent],
        min_version: int | None = None,
        rewards: Rewards | None = None,
    ) -> list[Answer]:
        """See `ServedModel.predict`."""
        return await self.using(name, lambda model: model.predict(items, min_version, rewards))

    async def learn(self, name: str, items: Sequence[Sent]) -> list[Answer]:
        """See `ServedModel.learn`."""
        return await self.using(name, lambda model: model.learn(items))

    async def reward(self, name: str, items: Sequence[RewardItem]) -> list[Answer]:
        """See `ServedModel.signal`."""
        return await self.using(name, lambda model: model.signal(items))

    async def version(self, name: str) -> int:
        """The number of examples that this worker's copy of a model has learned."""

        async def read(model: ServedModel) -> int:
            return model.version

        return await self.using(name, read)

    async def using(self, name: str, work: Callable[[ServedModel], Awaitable[T]]) -> T:
        """Do `work` on a model, and again on its namesake if it turns out to have been deleted."""
        while True:
            model = self._loaded.get(name) or await self._load(name)
            follower = model.follower
            follower.called_at = now = time.monotonic()
            try:
                if now - follower.committed_at > FRESH_SECONDS and self._trouble is None:
                    with contextlib.suppress(UnavailableError, TimeoutError):
                        await asyncio.wait_for(follower.sync(), FRESH_SECONDS)
                try:
                    return await work(model)
                except ExampleError:
                    # The request may suit a namesake that another worker has just created.
                    with contextlib.suppress(UnavailableError):
                        await model.follower.sync()
                    raise
            except GoneError:
                self.forget(model.follower.key)

    async def find(self, name: str) -> StoredModel:
        """What the store has under `name`, or `UnknownModelError`. `default` is always there."""
        while NAME.fullmatch(name):
            if stored := await self.context.store.find(name):
                return stored
            if name != DEFAULT:
                break
            await self.create(DEFAULT, Reading(DEFAULT_SPEC, fill(DEFAULT_SPEC)))
        detail = f"there is no model named {name[:80]!r}; create it with PUT /models/{{name}}"
        raise UnknownModelError(detail, "/model")

    async def create(self, name: str, reading: Reading) -> bool:
        """Store a new model. False if the name is taken."""
        record, head = ModelRecord(reading.meant, [reading]), Change(reading.meant)
        now = await self.context.clock.now()
        key = ModelKey(name, mint_id())
        return await self.context.store.create(key, encode(record), encode(head), now)

    def forget(self, key: ModelKey) -> None:
        """Let go of a model that was deleted, or is idle."""
        if (model := self._loaded.get(key.name)) and model.follower.key == key:
            del self._loaded[key.name]
            self._upkeep.remove(model.follower)

    async def _load(self, name: str) -> ServedModel:
        """Calls share one load, but not its verdict that there is no such model: it may be old."""
        if (loading := self._loading.get(name)) is not None:
            with contextlib.suppress(UnknownModelError):
                return await asyncio.shield(loading)
        if name in self._loaded:
            return self._loaded[name]
        if name not in self._loading:
            self._loading[name] = asyncio.create_task(self._restore(name))
        return await asyncio.shield(self._loading[name])

    async def _restore(self, name: str) -> ServedModel:
        try:
            while True:
                follower = Follower(self.context, (await self.find(name)).key)
                with contextlib.suppress(GoneError):
                    await follower.restore()
                    break
        finally:
            del self._loading[name]
        self._loaded[name] = model = ServedModel(self.context, follower)
        self._upkeep.add(follower)
        return model

    async def _keep_windows_closing(self) -> None:
        await self.started.wait()
        await keep_windows_closing(self.context, self._loaded)

    async def _warn_of_risks(self) -> None:
        with contextlib.suppress(UnavailableError):
            for risk in await self.context.store.risks():
                logger.warning("%s", risk)

    async def _keep_beating(self) -> None:
        """Uptime starts once `default` can serve: a window does not run while it compiles."""
        while True:
            try:
                if not self.started.is_set():
                    await self._load(DEFAULT)
                await self.context.clock.beat()
            except Exception as error:
                if self._trouble is None:
                    trace = None if isinstance(error, UnavailableError) else error
                    logger.error("Not ready, and will keep trying: %s", error, exc_info=trace)
                self._trouble = str(error)
            else:
                if self._trouble is not None or not self.started.is_set():
                    await self._warn_of_risks()
                    logger.info("Ready")
                self._trouble = None
                self.started.set()
            await asyncio.sleep(BEAT_SECONDS)

    def spawn(self, work: Awaitable[None]) -> None:
        """Run `work` in the background. `close` cancels it."""
        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
