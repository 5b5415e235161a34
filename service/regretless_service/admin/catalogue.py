"""Reading and editing a model's catalogue. Each edit is logged, and applied before it returns."""

from collections.abc import Collection, Sequence
from typing import Any

from regretless.errors import ExampleError
from regretless.host import Catalogue, check_changes, check_interactions, sizes_of
from regretless.inputs.catalogue import Interaction, Item, ItemChanges, Like
from regretless_service.errors import UnknownItemError
from regretless_service.log.catalogue import CATALOGUE, Edit, operations_for
from regretless_service.log.changes import Period
from regretless_service.log.records import record_of, time_of
from regretless_service.log.showings import asked_in, results_in
from regretless_service.replication.replica import Replica
from regretless_service.runtime.scheduling import each_in_slices, in_thread
from regretless_service.serving.model import ServedModel
from regretless_service.serving.worker import Worker
from regretless_service.store.bulk import log_pages
from regretless_service.store.interface import LONGEST_BEAT, ModelKey
from regretless_service.store.log import MADE, Entry


async def update(worker: Worker, name: str, changes: ItemChanges) -> int:
    """Remove, add and replace items, and give their number."""

    async def work(model: ServedModel) -> int:
        await _require_catalogue(model)
        await in_thread(check_changes, changes, model.follower.replica.pipeline)
        sizes = await in_thread(sizes_of, changes)
        async with model.editing:
            await model.sync()
            await model.inspect(lambda replica: _of(replica).check_room(sizes))
            await _log(model, "items", "remove", changes.remove)
            await _log(model, "items", "items", changes.items)
            return await model.inspect(lambda replica: _of(replica).count)

    return await worker.using(name, work)


async def add_interactions(worker: Worker, name: str, items: Sequence[Interaction]) -> int:
    """Gives how many of them name an item that is not listed."""

    async def work(model: ServedModel) -> int:
        await _require_catalogue(model)
        await in_thread(check_interactions, items, model.follower.replica.pipeline)
        await _log(model, "likes", "items", items)
        actions = [each.action for each in items]
        return await model.inspect(lambda replica: _of(replica).count_unlisted(actions))

    return await worker.using(name, work)


async def page(worker: Worker, name: str, start: int, most: int) -> tuple[list[Item], int | None]:
    """See `Catalogue.page`."""

    async def work(model: ServedModel) -> tuple[list[Item], int | None]:
        await model.sync()
        await _require_catalogue(model)
        return await model.inspect(lambda replica: _of(replica).page(start, most))

    return await worker.using(name, work)


async def item(worker: Worker, name: str, identity: str) -> Item:
    """One item, or `UnknownItemError`."""

    async def work(model: ServedModel) -> Item | None:
        await model.sync()
        await _require_catalogue(model)
        return await model.inspect(lambda replica: _of(replica).item(identity))

    if (found := await worker.using(name, work)) is None:
        raise UnknownItemError(f"the catalogue has no item with the id {identity[:80]!r}")
    return found


async def erase_histories(worker: Worker, key: ModelKey, subjects: Collection[str]) -> None:
    """Log that their histories go. That entry names them, so it is the caller's to erase."""

    def known(replica: Replica) -> list[str]:
        return sorted(filter(replica.catalogue.knows, subjects)) if replica.catalogue else []

    async def work(model: ServedModel) -> None:
        if model.key == key:
            await model.sync()
            await _log(model, "erasure", "subjects", await model.inspect(known))

    record = await worker.record(key.name)
    if record.had_catalogue or record.spec.catalogue:
        await worker.using(key.name, work)


async def retract_likes(worker: Worker, model: ServedModel, period: Period, is_new: bool) -> None:
    """Take back the likes that a forgotten period's rewards made.

    One with no subject left only a count, so it goes only if the period `is_new`.
    """

    def likes_in(entry: Entry) -> list[Like]:
        is_early = entry.time < period.start - LONGEST_BEAT
        if is_early or entry.kind in (MADE, CATALOGUE) or not entry.payload:
            return []
        record, asked = record_of(entry), asked_in(entry.payload)
        if not period.start <= time_of(entry, record) <= period.end:
            return []
        is_wanted = is_new or asked.subject is not None
        results = results_in(entry, record, asked, model.spec) if is_wanted else []
        return [Like(asked.subject, action, at) for action, at, _ in results if at is not None]

    if model.follower.replica.catalogue:
        async for entries in log_pages(worker.context.store, model.key):
            found = await each_in_slices(likes_in, entries)
            await _log(model, "retraction", "items", [like for own in found for like in own])


async def _log(model: ServedModel, edit: Edit, field: str, values: Sequence[Any]) -> None:
    for operation in await in_thread(operations_for, edit, field, values) if values else ():
        await model.writer.write(operation, size=len(operation.events[0].payload))


async def _require_catalogue(model: ServedModel) -> None:
    if model.spec.catalogue is None:
        await model.sync()
    if model.spec.catalogue is None:
        raise ExampleError('this model has no catalogue: give a bandit\'s spec "catalogue": {}')


def _of(replica: Replica) -> Catalogue:
    assert replica.catalogue is not None
    return replica.catalogue
