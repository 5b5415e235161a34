"""Ending open decisions before their windows do."""

from regretless_service.joining.waking import end
from regretless_service.log.records import load_decision
from regretless_service.runtime.scheduling import each_in_slices
from regretless_service.serving.model import ServedModel
from regretless_service.serving.worker import Worker
from regretless_service.store.bulk import cell_pages, open_pages
from regretless_service.store.operations import Signal


async def end_pending(worker: Worker, name: str, before: int | None, *, learn: bool) -> int:
    """Close those made before a time, by default now, and count them.

    With `learn` they teach what they have had so far, or the default. Otherwise they are cancelled.
    """

    async def work(model: ServedModel) -> int:
        now, ended = (await worker.context.clock.now()).time, 0
        limit = now + 1 if before is None else before
        async for events in open_pages(worker.context.store, model.key):
            times = await each_in_slices(lambda event: load_decision(event.head).time, events)
            ids = [event.field[1:] for event, time in zip(events, times) if time < limit]
            if ids and learn:
                ended += await model.writer.close_early(ids)
            elif ids:
                ended += await cancel(model, ids, now)
        async for cells in cell_pages(worker.context.store, model.key):
            keys = [cell.key for cell in cells if cell.wakes]
            ended += await end(
                model.cells, keys, lambda each: each.waiting.time < limit, learn=learn
            )
        return ended

    return await worker.using(name, work)


async def cancel(model: ServedModel, event_ids: list[bytes], now: int) -> int:
    """Withdraw decisions, and say how many of them were open."""
    signal = Signal(now, kind="cancel")
    return (await model.writer.join([(each, signal) for each in event_ids])).count("accepted")
