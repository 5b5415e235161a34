"""Named snapshots, and rolling a model back to one.

A snapshot is a model file among the model's blobs, listed in its record. Rolling back logs a copy
of that file like any upload, so deleting the snapshot takes nothing from the log.
"""

import asyncio

from regretless.errors import LimitError, SpecError
from regretless_service.admin.models import Amendment, amend
from regretless_service.errors import DamagedError, SnapshotExistsError, UnknownSnapshotError
from regretless_service.log.records import Change, ModelRecord, Snapshot, load
from regretless_service.log.specs import Spec
from regretless_service.serving.model import ServedModel
from regretless_service.serving.worker import NAME, Worker
from regretless_service.store.blobs import name_blob, origin_of, read_blob, write_blob

ABANDONED = 86_400_000
"""Milliseconds after which a snapshot's blob that no record lists is taken to have no writer."""


async def list_snapshots(worker: Worker, name: str) -> dict[str, Snapshot]:
    """A model's snapshots by name, oldest first."""
    return load(ModelRecord, (await worker.find(name)).record).snapshots


async def take(worker: Worker, name: str, snapshot: str) -> Snapshot:
    """Keep the model as it is, with all that was acknowledged before this call."""
    if not NAME.fullmatch(snapshot):
        raise SpecError(f"a snapshot's name must match {NAME.pattern}")
    context = worker.context

    def check(existing: dict[str, Snapshot]) -> None:
        if snapshot in existing:
            raise SnapshotExistsError(f"{snapshot!r} exists; delete it, or use another name")
        if len(existing) >= (most := context.settings.max_snapshots):
            detail = f"a model may have {most} snapshots; delete one, or raise --max-snapshots"
            raise LimitError(detail)

    async def keep(model: ServedModel) -> Snapshot:
        check(await list_snapshots(worker, name))
        await model.follower.sync()
        now = (await context.clock.now()).time
        key, capture = model.follower.key, await model.follower.capture()
        file = await asyncio.to_thread(capture.snapshot.to_bytes)
        blob = await write_blob(context.store, key, name_blob("snapshot", now), file)
        taken = Snapshot(blob, capture.state.spec, now, capture.version, len(file))

        def plan(record: ModelRecord) -> Amendment:
            check(record.snapshots)
            return _listing(record, record.snapshots | {snapshot: taken})

        try:
            await amend(worker, model, plan)
        except (SnapshotExistsError, LimitError):
            await context.store.delete_blob(key, blob.id)
            raise
        await _collect(worker, model, now)
        return taken

    return await worker.using(name, keep)


async def remove(worker: Worker, name: str, snapshot: str) -> None:
    """Delete a snapshot."""

    async def drop(model: ServedModel) -> None:
        found: list[Snapshot] = []

        def plan(record: ModelRecord) -> Amendment:
            rest = dict(record.snapshots)
            found.append(_named(rest, snapshot))
            del rest[snapshot]
            return _listing(record, rest)

        await amend(worker, model, plan)
        await worker.context.store.delete_blob(model.follower.key, found[-1].file.id)

    await worker.using(name, drop)


async def read(worker: Worker, name: str, snapshot: str) -> tuple[Snapshot, bytes]:
    """A snapshot and its model file."""

    async def fetch(model: ServedModel) -> tuple[Snapshot, bytes]:
        found = _named(await list_snapshots(worker, name), snapshot)
        try:
            return found, await read_blob(worker.context.store, model.follower.key, found.file)
        except DamagedError:
            _named(await list_snapshots(worker, name), snapshot)  # it may just have been deleted
            raise

    return await worker.using(name, fetch)


async def roll_back(worker: Worker, name: str, snapshot: str) -> None:
    """Return to a snapshot's weights and stack. `rewards`, `mode` and pending decisions stay."""
    context = worker.context

    async def load_it(model: ServedModel) -> None:
        found, file = await read(worker, name, snapshot)
        await context.compiler.open(file)  # what cannot be opened must not reach the log
        blob_id = name_blob("file", (await context.clock.now()).time)
        blob = await write_blob(context.store, model.follower.key, blob_id, file)

        def plan(record: ModelRecord) -> Amendment:
            spec = Spec(found.spec.engine, record.spec.rewards, record.spec.mode)
            return Amendment(b"load", Change(spec, blob))

        await amend(worker, model, plan)

    await worker.using(name, load_it)


def _listing(record: ModelRecord, snapshots: dict[str, Snapshot]) -> Amendment:
    """A record changes only with an entry: this one restates the spec."""
    return Amendment(b"spec", Change(record.spec), snapshots=snapshots)


def _named(snapshots: dict[str, Snapshot], name: str) -> Snapshot:
    if name not in snapshots:
        raise UnknownSnapshotError(f"this model has no snapshot named {name[:80]!r}")
    return snapshots[name]


async def _collect(worker: Worker, model: ServedModel, now: int) -> None:
    """Delete what a worker left when it died while taking or deleting a snapshot."""
    store, key = worker.context.store, model.follower.key
    listed = {each.file.id for each in (await list_snapshots(worker, key.name)).values()}
    for blob in set(await store.blobs(key)) - listed:
        purpose, begun = origin_of(blob)
        if purpose == "snapshot" and begun < now - ABANDONED:
            await store.delete_blob(key, blob)
