"""Group commit: calls that are in flight together are handled together, with no timer."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

BATCH_ITEMS = 256
"""A batch takes no further call once it has this many items, so that no turn is long."""

Call = TypeVar("Call")
Result = TypeVar("Result")


class Batcher(Generic[Call, Result]):
    """Hands calls to `handle` in order, one batch at a time.

    A batch starts on the event loop's next turn, or when the one before it ends, and takes all that
    has arrived by then. `handle` gives each call a result or an exception of its own; an exception
    that it raises goes to them all.
    """

    def __init__(
        self, handle: Callable[[list[Call]], Awaitable[Sequence[Result | Exception]]]
    ) -> None:
        self._handle = handle
        self._waiting: deque[tuple[Call, int, asyncio.Future[Result]]] = deque()
        self._task: asyncio.Task[None] | None = None

    def submit(self, call: Call, items: int = 1) -> asyncio.Future[Result]:
        """Queue a call. It is handled even if the caller stops waiting."""
        loop = asyncio.get_running_loop()
        future: asyncio.Future[Result] = loop.create_future()
        self._waiting.append((call, items, future))
        if self._task is None:
            self._task = loop.create_task(self._drain())
        return future

    async def finish(self) -> None:
        """Wait for the calls that are queued."""
        if self._task is not None:
            await asyncio.wait([self._task])

    async def _drain(self) -> None:
        try:
            await self._run_batch()
            while self._waiting:
                await asyncio.sleep(0)
                await self._run_batch()
        finally:
            self._task = None

    async def _run_batch(self) -> None:
        calls, futures, total = [], [], 0
        while self._waiting and total < BATCH_ITEMS:
            call, items, future = self._waiting.popleft()
            calls.append(call)
            futures.append(future)
            total += items
        try:
            results = await self._handle(calls)
        except Exception as error:
            results = [error] * len(calls)
        for future, result in zip(futures, results, strict=True):
            if future.done():
                continue
            if isinstance(result, Exception):
                future.set_exception(result)
            else:
                future.set_result(result)
