"""Moves waiting decisions on with no report: when they are due, or when an operator ends them."""

import asyncio
from collections.abc import Callable, Sequence

from regretless_service.joining.rules import Joining
from regretless_service.joining.transaction import Cells, Transaction

AT_ONCE = 16
"""Few enough that a call which arrives meanwhile hardly waits."""


async def wake(cells: Cells, until: int) -> None:
    """Settle every decision that is due by an uptime."""

    async def plan(transaction: Transaction) -> int:
        due = await cells.store.waking(cells.key, min(until, transaction.now.uptime), AT_ONCE)
        transaction.assume(due)
        for cell in due:
            if joining := await transaction.joining(cell.key):
                joining.has_news = True
        return len(due)

    while await cells.transact(plan) == AT_ONCE:
        await asyncio.sleep(0)


async def end(
    cells: Cells, keys: Sequence[bytes], is_meant: Callable[[Joining], bool], *, learn: bool
) -> int:
    """Close or cancel those of these cells' decisions that are open, and count them."""

    async def plan(transaction: Transaction) -> int:
        await transaction.read(part)
        found = filter(None, [await transaction.joining(key) for key in part])
        meant = [each for each in found if not each.waiting.closed_by and is_meant(each)]
        for joining in meant:
            if not learn:
                joining.cancel(None)
            joining.close("operator")
        return len(meant)

    ended = 0
    for start in range(0, len(keys), AT_ONCE):
        part = keys[start : start + AT_ONCE]
        ended += await cells.transact(plan)
        await asyncio.sleep(0)
    return ended
