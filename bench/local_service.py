"""The service's workers in this process, on a clock that can skip days."""

import contextlib
import tempfile
from collections.abc import AsyncIterator, Iterable
from typing import Any

from harness.clocks import SetClock
from harness.workers import LocalWorker, worker
from regretless_service.admin import models

Json = dict[str, Any]

NAME = "bench"


class LocalModel:
    """One model. Calls go to its workers in turn."""

    def __init__(self, workers: list[LocalWorker]) -> None:
        self.workers, self.clock, self._turn = workers, SetClock(*workers), 0

    async def post(self, path: str, items: Iterable[Json]) -> list[Json]:
        """The answers of `path`'s batch route."""
        if not (items := list(items)):
            return []
        self._turn = (self._turn + (path == "/predict")) % len(self.workers)
        answer = await self.workers[self._turn].post(f"{path}/batch", model=NAME, items=items)
        return list(answer["items"])

    async def skip(self, seconds: float) -> None:
        """Let time pass, and learn of the windows that end in it."""
        self.clock.skip(seconds)
        for each in self.workers:
            await each.settle(NAME)

    async def patch(self, changes: Json) -> None:
        await models.patch(self.workers[0], NAME, changes)

    async def stats(self) -> list[Json]:
        """As each worker has them."""
        return [await each.stats(NAME) for each in self.workers]


@contextlib.asynccontextmanager
async def local_model(spec: Json, url: str = "", workers: int = 1) -> AsyncIterator[LocalModel]:
    """Without `url`, its store is a new SQLite file."""
    async with contextlib.AsyncExitStack() as stack:
        url = url or f"sqlite:///{stack.enter_context(tempfile.TemporaryDirectory())}/bench.db"
        model = LocalModel([await stack.enter_async_context(worker(url)) for _ in range(workers)])
        await models.put(model.workers[0], NAME, {"task": "bandit"} | spec)
        yield model
