"""Long work on the event loop is done in short turns, so that one busy model stalls no other."""

import asyncio
import time
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from regretless.errors import ExampleError

TURN_SECONDS = 0.002
"""About how long one model may work before the others have their turn."""

SLICE = 32
"""Items that cross into the engine together."""

Item = TypeVar("Item")
Result = TypeVar("Result")


async def in_turns(
    step: Callable[[Sequence[Item]], Sequence[Result]], items: Sequence[Item]
) -> list[Result]:
    """The results of `step` on each slice of `items`. An error names its place among them all."""
    results: list[Result] = []
    ends = time.perf_counter() + TURN_SECONDS
    for start in range(0, len(items), SLICE):
        if start and time.perf_counter() > ends:
            await asyncio.sleep(0)
            ends = time.perf_counter() + TURN_SECONDS
        try:
            results += step(items[start : start + SLICE])
        except ExampleError as error:
            error.item = None if error.item is None else start + error.item
            raise
    return results


async def each_in_turns(step: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """The result of `step` on each item. An error names its item."""
    results: list[Result] = []
    ends = time.perf_counter() + TURN_SECONDS
    for item in items:
        if results and time.perf_counter() > ends:
            await asyncio.sleep(0)
            ends = time.perf_counter() + TURN_SECONDS
        try:
            results.append(step(item))
        except ExampleError as error:
            error.item = len(results)
            raise
    return results
