"""Replaces a model with one that never learned from a period.

The new model is built aside, from an earlier state and the log after it, while the old one serves.
One entry then puts it in place, lists the snapshot that undoes it, and marks the period, so a
worker that dies on the way has changed nothing. The model's lease is held throughout: the log is
not trimmed, and no checkpoint falls between the new model's last entry and the one that brings it.
"""

import asyncio

from msgspec.structs import replace

from regretless.errors import ExampleError
from regretless_service.admin import snapshots
from regretless_service.admin.amendments import Amendment, amend, store_file, stored_model
from regretless_service.admin.catalogue import retract_likes
from regretless_service.admin.lineage import Stretch, lineage_of
from regretless_service.admin.span import span_of
from regretless_service.errors import LogTrimmedError, UnavailableError
from regretless_service.log.changes import ModelRecord, Origin, Period, Periods, Snapshot
from regretless_service.log.outcomes import Step
from regretless_service.log.records import examples_in, record_of, time_of
from regretless_service.log.versions import load
from regretless_service.replication.replay import pipeline_after, replay
from regretless_service.replication.replica import Replica
from regretless_service.runtime.scheduling import each_in_slices
from regretless_service.serving.model import ServedModel
from regretless_service.serving.worker import Worker
from regretless_service.store.blobs import name_blob
from regretless_service.store.bulk import log_pages
from regretless_service.store.interface import LONGEST_BEAT
from regretless_service.store.lease import Lease
from regretless_service.store.log import MADE, Entry

LEASE_WAIT_SECONDS = 300


async def forget(worker: Worker, name: str, start: int, end: int) -> Period:
    """The period, which ends no later than now. Forgetting it again changes nothing."""
    now = (await worker.context.clock.now()).time
    if start > end:
        raise ExampleError("the period ends before it begins", "/to")
    if start > now:
        raise ExampleError("the period lies in the future; times are in milliseconds", "/from")

    async def work(model: ServedModel) -> Period:
        lease = Lease(worker.context.store, model.key)
        async with lease.held(LEASE_WAIT_SECONDS) as is_held:
            if not is_held:
                raise UnavailableError(f"a backup or a checkpoint holds {name!r}; try again")
            is_new = False
            while True:
                record = load(ModelRecord, (await stored_model(worker, model)).record)
                for period in record.forgotten:
                    if (period.start, period.asked_end) == (start, end):
                        await retract_likes(worker, model, period, is_new)
                        return period
                is_new = True
                await _attempt(worker, model, lease, record, Period(start, min(end, now), end))

    return await worker.using(name, work)


async def _attempt(
    worker: Worker, model: ServedModel, lease: Lease, record: ModelRecord, period: Period
) -> None:
    """It changes nothing if the record changes meanwhile."""
    store, name = worker.context.store, model.key.name
    undo = name_blob("before-forgetting", (await worker.context.clock.now()).time)
    snapshots.check_room(worker, record, undo)
    span, kept = await span_of(worker, name), await snapshots.list_snapshots(worker, name)
    lineage = await lineage_of(store, span, kept.values(), (*record.forgotten, period))
    if lineage is None:
        raise LogTrimmedError(_out_of_reach(kept, period))
    rebuilt = Replica(
        lineage.start.spec, await pipeline_after(worker.context, model.key, lineage.start)
    )
    rebuilt.adopt(lineage.start)
    rebuilt.forgotten = (*record.forgotten, period)
    lost: set[int] = set()

    async def learn(stretch: Stretch) -> None:
        async for page in log_pages(store, model.key, stretch.after, stretch.last):
            lost.update(await _taught(page, period, record.forgotten))
            await replay(rebuilt, page, with_changes=stretch.with_changes)

    for stretch in lineage.stretches:
        await learn(stretch)
    before = await snapshots.store_copy(worker, model)
    await learn(Stretch(span.last, before.sequence))
    file = await asyncio.to_thread(lambda: rebuilt.pipeline.snapshot().to_bytes())
    blob = await store_file(worker, model, "file", file)
    if not await lease.renew():
        raise UnavailableError("this worker was held up for too long; try again")

    def plan(current: ModelRecord) -> Amendment | None:
        if current.revision != record.revision:
            return None
        forgotten = (*current.forgotten, replace(period, count=len(lost), snapshot=undo))
        amended = replace(
            current, forgotten=forgotten, snapshots=current.snapshots | {undo: before}
        )
        origin = Origin("forgetting", before.sequence, before.time, forgotten)
        return Amendment(b"load", amended, blob, origin)

    await amend(worker, model, plan)
    await snapshots.collect_abandoned(worker, model, before.time)


async def _taught(entries: list[Entry], period: Period, forgotten: Periods) -> set[int]:
    """The decisions and examples of a period that teach something, and are not forgotten yet.

    Each is a sequence number, which all the steps of a decision with outcomes share.
    """

    def number_of(entry: Entry) -> int:
        if entry.kind == MADE or entry.time < period.start - LONGEST_BEAT:
            return 0
        record = record_of(entry)
        is_within = period.start <= time_of(entry, record) <= period.end
        if not (is_within and examples_in(entry, record, forgotten)):
            return 0
        return record.opened_in(entry) if isinstance(record, Step) else entry.sequence

    return set(await each_in_slices(number_of, entries)) - {0}


def _out_of_reach(kept: dict[str, Snapshot], period: Period) -> str:
    detail = "the log no longer reaches back to a state of the model from before that period"
    earlier = [name for name, snapshot in kept.items() if snapshot.time < period.start]
    if earlier:
        return f"{detail}; roll back to the nearest snapshot before it, {earlier[-1]!r}"
    if kept:
        return (
            f"{detail}; the nearest snapshot is {next(iter(kept))!r}, which is from after its start"
        )
    return f"{detail}, and there is no snapshot; reset the model to be rid of it"
