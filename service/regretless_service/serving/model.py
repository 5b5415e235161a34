"""One loaded model: its log's writer, its follower, and the class that serves its kind."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from typing import TypeVar

from regretless.host import Pipeline
from regretless_service.errors import ModelBehindError, StoreFullError
from regretless_service.joining.transaction import Cells
from regretless_service.joining.waking import wake
from regretless_service.log.specs import Spec
from regretless_service.log.writer import Writer
from regretless_service.replication.follower import Follower
from regretless_service.replication.one_learner import OneLearner
from regretless_service.replication.replica import Replica
from regretless_service.runtime.context import Context
from regretless_service.runtime.scheduling import in_thread
from regretless_service.serving.active_learning import ActiveLearner
from regretless_service.serving.bandit import Bandit
from regretless_service.serving.supervised import Supervised
from regretless_service.store.interface import ModelKey

VERSION_WAIT_SECONDS = 2
VERSION_POLL_SECONDS = 0.02

T = TypeVar("T")


class ServedModel:
    """Restore its `follower` first."""

    def __init__(self, context: Context, key: ModelKey) -> None:
        self.key = key
        self.called_at = time.monotonic()
        self.follower = Follower(context, key)
        self.writer = Writer(context, key, self.follower)
        self.one_learner = OneLearner(context, key, self.follower)
        self.editing = asyncio.Lock()
        """Held from finding room in the catalogue until the items are logged."""
        self.cells = Cells(context, key, self.writer.write)
        self._waking = asyncio.Lock()
        self._context = context
        self._calls: Supervised | None = None

    @property
    def calls(self) -> Supervised:
        """What answers `/predict`, `/learn` and `/reward`. An upload may change the kind."""
        pipeline = self.follower.replica.pipeline
        kind = Bandit if pipeline.task_name == "bandit" else Supervised
        kind = ActiveLearner if pipeline.is_active else kind
        if self._calls is None or type(self._calls) is not kind:
            self._calls = kind(self._context, self.key, self.writer, self.follower)
        return self._calls

    @property
    def spec(self) -> Spec:
        return self.follower.replica.spec

    @property
    def version(self) -> int:
        """The number of examples that this worker's copy has learned."""
        return self.follower.replica.pipeline.version

    async def sync(self, *, wholly: bool = True) -> None:
        """Close some of the windows that have ended, and apply all that was logged before this.

        Unless `wholly`, what a learner has published is enough.
        """
        was_shared = self.follower.is_shared
        try:
            await self.writer.write(None, 0)
        except StoreFullError:
            self.writer.backlog = False
            return await self.follower.sync()
        if was_shared:
            await (self.one_learner.catch_up() if wholly else self.one_learner.refresh())

    async def settle(self, *, wholly: bool = True) -> None:
        """`sync`, until every window that has ended is closed."""
        await self.sync(wholly=wholly)
        while self.writer.backlog:
            await self.sync(wholly=wholly)
        if self.writer.is_waking:
            async with self._waking:
                with contextlib.suppress(StoreFullError):
                    await wake(self.cells, (await self._context.clock.now()).uptime)

    async def reach(self, version: int) -> None:
        """Wait a little for this worker's copy to have learned so many examples."""
        deadline = time.monotonic() + VERSION_WAIT_SECONDS
        if self.version < version:
            await self.sync()
        while self.version < version:
            if time.monotonic() > deadline:
                detail = f"the model has learned {self.version} examples, not yet {version}"
                raise ModelBehindError(detail, "/min_model_version")
            await asyncio.sleep(VERSION_POLL_SECONDS)
            await self.sync()

    async def inspect(self, read: Callable[[Replica], T]) -> T:
        """Read the replica in a thread. Learning waits, and predictions do not."""
        async with self.follower.paused:
            return await in_thread(read, self.follower.replica)

    async def run(self, use: Callable[[Pipeline], T]) -> T:
        """Have the pipeline to oneself, in a thread. `use` must learn nothing."""
        async with self.follower.running:
            return await in_thread(use, self.follower.replica.pipeline)

    async def to_file(self) -> bytes:
        """The model as a model file, with all that was acknowledged before this call."""
        copy = await self.follower.copy(with_catalogue=True)
        return await asyncio.to_thread(copy.whole.to_bytes)

    async def checkpoint(self, *, only_if_due: bool = True) -> bool:
        """Write a checkpoint, if there is anything new to keep. See `Checkpointer.save`."""
        checkpointer, replica = self.follower.checkpointer, self.follower.replica
        is_behind = checkpointer.is_behind(replica) and not self.one_learner.is_led
        return is_behind and await checkpointer.save(replica, only_if_due=only_if_due)

    async def finish(self) -> None:
        """Wait for the commits that are under way, and for their learning."""
        await self.writer.finish()
        await self.one_learner.close()
        await self.follower.finish()
