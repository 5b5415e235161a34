"""How models share the event loop: short calls are grouped, and long ones sliced or threaded."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Generic, TypeVar

from regretless.errors import ExampleError

SLICE_SECONDS = 0.002
"""About how long one model may work before the others have their turn."""
TURNS_OF_A_CALL = 4
BATCH_ITEMS, BATCH_BYTES = 128, 2**19
"""A batch takes no further call once it has this much."""

Call = TypeVar("Call")
Result = TypeVar("Result")

_threads = ThreadPoolExecutor(64, "engine")
"""Many, so that one model's short step never queues behind others' long ones."""


class Batcher(Generic[Call, Result]):
    """Hands calls to `handle` in order, one batch at a time.

    A batch starts on the event loop's next turn, or when the one before it ends, and takes all that
    has arrived by then. `handle` gives each call a result; an exception goes to them all.
    """

    def __init__(self, handle: Callable[[list[Call]], Awaitable[Sequence[Result]]]) -> None:
        self._handle = handle
        self._waiting: deque[tuple[Call, int, int, asyncio.Future[Result]]] = deque()
        self._task: asyncio.Task[None] | None = None

    @property
    def is_idle(self) -> bool:
        return self._task is None

    def submit(self, call: Call, items: int = 1, size: int = 0) -> asyncio.Future[Result]:
        """Queue a call. It is handled even if the caller stops waiting."""
        loop = asyncio.get_running_loop()
        future: asyncio.Future[Result] = loop.create_future()
        self._waiting.append((call, items, size, future))
        if self._task is None:
            self._task = loop.create_task(self._run())
        return future

    async def finish(self) -> None:
        """Wait for the calls that are queued."""
        while self._task is not None:
            await asyncio.wait([self._task])

    async def _run(self) -> None:
        try:
            await self._run_batch()
        finally:
            self._task = None
        if self._waiting:
            self._task = asyncio.create_task(self._run())

    async def _run_batch(self) -> None:
        calls, futures, total, total_size = [], [], 0, 0
        while self._waiting and total < BATCH_ITEMS and total_size < BATCH_BYTES:
            call, items, size, future = self._waiting.popleft()
            calls.append(call)
            futures.append(future)
            total, total_size = total + items, total_size + size
        try:
            results = await self._handle(calls)
        except Exception as error:
            for future in futures:
                if not future.done():
                    future.set_exception(error)
        else:
            for future, result in zip(futures, results, strict=True):
                if not future.done():
                    future.set_result(result)


async def _give_way() -> None:
    """A short call takes several turns of the event loop, and must not wait for a slice at each."""
    ends = time.perf_counter() + SLICE_SECONDS
    for _ in range(TURNS_OF_A_CALL):
        await asyncio.sleep(0)
        if time.perf_counter() > ends:
            break


class Slices:
    """The time of one long piece of work."""

    def __init__(self) -> None:
        self._ends = time.perf_counter() + SLICE_SECONDS

    async def pause(self) -> None:
        """Let others run, if this slice is used up."""
        if time.perf_counter() > self._ends:
            await _give_way()
            self._ends = time.perf_counter() + SLICE_SECONDS


async def each_in_slices(step: Callable[[Call], Result], items: Iterable[Call]) -> list[Result]:
    """The result of `step` on each item. An error names its item."""
    results: list[Result] = []
    ends = time.perf_counter() + SLICE_SECONDS
    for item in items:
        if results and time.perf_counter() > ends:
            await _give_way()
            ends = time.perf_counter() + SLICE_SECONDS
        try:
            results.append(step(item))
        except ExampleError as error:
            error.item = len(results)
            raise
    return results


async def in_thread(step: Callable[..., Result], *arguments: Any) -> Result:
    """Even when cancelled it waits for the step to end, so the caller's locks cover all of it."""
    running = asyncio.get_running_loop().run_in_executor(_threads, step, *arguments)
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        await asyncio.wait([running])
        raise


class Pace:
    """Runs the steps of one kind on one model, and learns how long a unit of their work takes.

    A step that promises to be short runs on the event loop. Any other runs in a thread, where the
    engine needs no GIL. The estimate rises at once and falls slowly.
    """

    _FASTEST, _FIRST_GUESS = 1e-8, 1e-6
    _OVERHEAD = 2000
    """The work of a step that has nothing to do."""

    def __init__(self) -> None:
        self._seconds = self._FIRST_GUESS

    async def run(
        self, work: int, step: Callable[[], Result], *, may_stall: bool = False
    ) -> Result:
        """`may_stall` says that the step can take long whatever its `work`."""
        work += self._OVERHEAD
        if may_stall or work * self._seconds > 3 * SLICE_SECONDS:
            return await in_thread(self._timed, work, step)
        return self._timed(work, step)

    def _timed(self, work: int, step: Callable[[], Result]) -> Result:
        started = time.thread_time()
        result = step()
        took = (time.thread_time() - started) / work
        self._seconds = max(took, 0.8 * self._seconds, self._FASTEST)
        return result
