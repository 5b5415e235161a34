"""One worker process: its store, its heartbeat and its models. This is what an API calls."""

import asyncio
import contextlib
import logging
import re
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from regretless.errors import ExampleError
from regretless_service.errors import UnavailableError, UnknownModelError
from regretless_service.log.changes import Change, ModelRecord
from regretless_service.log.specs import SubmittedSpec, fill
from regretless_service.log.versions import encode, load
from regretless_service.replication.expiry import keep_windows_closing
from regretless_service.runtime.clock import Clock
from regretless_service.runtime.compiler import Compiler
from regretless_service.runtime.context import Context
from regretless_service.serving.model import ServedModel
from regretless_service.serving.model_cache import ModelCache
from regretless_service.serving.requests import Answer, Sent, SignalCall, mint_id
from regretless_service.settings import Settings
from regretless_service.store.interface import GoneError, ModelKey, Store, StoredModel

logger = logging.getLogger(__name__)

DEFAULT = "default"
DEFAULT_SPEC = {"task": "bandit"}
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")

BEAT_SECONDS = 0.4

FRESH_SECONDS = 0.9
"""A call to a replica that has not read its log for this long lets it catch up first."""


T = TypeVar("T")


class Worker:
    """Serves the models in a store. Use it from one event loop, between `start` and `close`."""

    def __init__(self, store: Store, settings: Settings) -> None:
        limits = settings.limits()
        self.context = Context(settings, limits, store, Clock(store), Compiler(limits))
        self.started = asyncio.Event()
        """Set once `default` has been loaded."""
        self._trouble: str | None = None
        self.cache = ModelCache(self.context, self.find, kept=DEFAULT)
        self._tasks: set[asyncio.Task[None]] = set()

    def start(self) -> None:
        """Begin to load `default`, to keep the store's clock running, and to close windows."""
        self.spawn(self._keep_beating())
        self.spawn(self._keep_windows_closing())

    async def close(self) -> None:
        """Finish the commits under way, checkpoint what has changed, and close the store."""
        tasks = list(self._tasks)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self.cache.close(with_checkpoints=self._trouble is None)
        await self.context.clock.close()
        await self.context.store.close()

    def why_not_ready(self) -> str | None:
        """None if `default` can serve."""
        if not self.started.is_set():
            doing = "being compiled" if self.context.compiler.is_busy else "loading"
            return self._trouble or f"the default model is {doing}"
        return None if self.context.settings.keep_deciding else self._trouble

    async def predict(
        self, name: str, items: Sequence[Sent], min_version: int | None = None
    ) -> list[Answer]:
        """Answer each item, from a model that has learned at least `min_version` examples."""

        async def work(model: ServedModel) -> list[Answer]:
            if min_version:
                await model.reach(min_version)
            return await model.calls.predict(items)

        return await self.using(name, work)

    async def learn(self, name: str, items: Sequence[Sent]) -> list[Answer]:
        """See `Supervised.learn`."""
        return await self.using(name, lambda model: model.calls.learn(items))

    async def signal(self, name: str, calls: Sequence[SignalCall]) -> list[Answer]:
        """See `Bandit.signal`."""
        return await self.using(name, lambda model: model.calls.signal(calls))

    async def version(self, name: str) -> int:
        """The number of examples that this worker's copy of a model has learned."""

        async def read(model: ServedModel) -> int:
            return model.version

        return await self.using(name, read)

    async def using(self, name: str, work: Callable[[ServedModel], Awaitable[T]]) -> T:
        """Do `work` on a model, and again on its namesake if it turns out to have been deleted."""
        while True:
            model = self.cache.loaded.get(name) or await self.cache.load(name)
            model.called_at = now = time.monotonic()
            try:
                if now - model.follower.read_at > FRESH_SECONDS and self._trouble is None:
                    with contextlib.suppress(UnavailableError, TimeoutError):
                        await asyncio.wait_for(model.sync(wholly=False), FRESH_SECONDS)
                try:
                    return await work(model)
                except ExampleError:
                    # The request may suit a namesake that another worker has just created.
                    with contextlib.suppress(UnavailableError):
                        await model.sync(wholly=False)
                    raise
            except GoneError:
                self.cache.forget(model.key)

    async def find(self, name: str) -> StoredModel:
        """What the store has under `name`, or `UnknownModelError`. `default` is always there."""
        while NAME.fullmatch(name):
            if stored := await self.context.store.find(name):
                return stored
            if name != DEFAULT:
                break
            await self.create(DEFAULT, SubmittedSpec(DEFAULT_SPEC, fill(DEFAULT_SPEC)))
        detail = f"there is no model named {name[:80]!r}; create it with PUT /models/{{name}}"
        raise UnknownModelError(detail, "/model")

    async def record(self, name: str) -> ModelRecord:
        """What is known of a model without loading it."""
        return load(ModelRecord, (await self.find(name)).record)

    async def create(self, name: str, submitted: SubmittedSpec) -> bool:
        """Store a new model. False if the name is taken."""
        record, head = ModelRecord(submitted.meant, [submitted]), Change(submitted.meant)
        now = await self.context.clock.now()
        key = ModelKey(name, mint_id())
        return await self.context.store.create(key, encode(record), encode(head), now)

    async def _keep_windows_closing(self) -> None:
        await self.started.wait()
        await keep_windows_closing(self.context, self.cache.loaded)

    async def _warn_of_risks(self) -> None:
        with contextlib.suppress(UnavailableError):
            for risk in await self.context.store.risks():
                logger.warning("%s", risk)

    async def _keep_beating(self) -> None:
        """Uptime starts once `default` can serve: a window does not run while it compiles."""
        while True:
            try:
                if not self.started.is_set():
                    await self.cache.load(DEFAULT)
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
