"""Named snapshots, and rolling a model back to one of them or to an automatic one.

A snapshot is a model file among the model's blobs, listed in its record or, if it is automatic, in
its manifest. Rolling back logs a copy of that file like any upload, so deleting the snapshot takes
nothing from the log.
"""

import asyncio
from collections.abc import Collection

from msgspec.structs import replace

from regretless.errors import LimitError, SpecError
from regretless_service.admin.amendments import Amendment, amend, store_file, stored_model
from regretless_service.errors import DamagedError, SnapshotExistsError, UnknownSnapshotError
from regretless_service.log.changes import ModelRecord, Snapshot
from regretless_service.log.versions import encode, load
from regretless_service.replication.manifest import manifest_of
from regretless_service.serving.model import ServedModel
from regretless_service.serving.worker import NAME, Worker
from regretless_service.store.blobs import origin_of, read_blob

ABANDONED = 86_400_000
"""Milliseconds after which a snapshot's blob that no record lists is taken to have no writer."""


async def list_snapshots(worker: Worker, name: str) -> dict[str, Snapshot]:
    """A model's snapshots by name, oldest first."""
    stored = await worker.find(name)
    every = manifest_of(stored).snapshots | load(ModelRecord, stored.record).snapshots
    return dict(sorted(every.items(), key=lambda each: each[1].time))


async def take(worker: Worker, name: str, snapshot: str) -> Snapshot:
    """Keep the model as it is, with all that was acknowledged before this call."""
    if not NAME.fullmatch(snapshot):
        raise SpecError(f"a snapshot's name must match {NAME.pattern}")

    async def keep(model: ServedModel) -> Snapshot:
        stored = await stored_model(worker, model)
        automatic = manifest_of(stored).snapshots
        check_room(worker, load(ModelRecord, stored.record), snapshot, automatic)
        taken = await store_copy(worker, model)

        def plan(record: ModelRecord) -> Amendment:
            check_room(worker, record, snapshot, automatic)
            return Amendment(
                b"spec", replace(record, snapshots=record.snapshots | {snapshot: taken})
            )

        try:
            await amend(worker, model, plan)
        except (SnapshotExistsError, LimitError):
            await worker.context.store.delete_blob(model.key, taken.file.id)
            raise
        await collect_abandoned(worker, model, taken.time)
        return taken

    return await worker.using(name, keep)


def check_room(worker: Worker, record: ModelRecord, name: str, taken: Collection[str] = ()) -> None:
    """Refuse a snapshot whose name is in use, or that is one too many."""
    if name in record.snapshots or name in taken:
        raise SnapshotExistsError(f"{name!r} exists; delete it, or use another name")
    if len(record.snapshots) >= (most := worker.context.settings.max_snapshots):
        raise LimitError(f"a model may have {most} snapshots; delete one, or raise --max-snapshots")


async def store_copy(worker: Worker, model: ServedModel) -> Snapshot:
    """A snapshot that is stored, and that nothing lists yet."""
    await model.sync()
    copy = await model.follower.copy()
    now = (await worker.context.clock.now()).time
    file = await asyncio.to_thread(copy.model.to_bytes)
    return copy.as_snapshot(await store_file(worker, model, "snapshot", file), len(file), now)


async def remove(worker: Worker, name: str, snapshot: str) -> None:
    """Delete a snapshot."""

    async def drop(model: ServedModel) -> None:
        if await _remove_automatic(worker, model, snapshot):
            return
        found: list[Snapshot] = []

        def plan(record: ModelRecord) -> Amendment:
            rest = dict(record.snapshots)
            found.append(_named(rest, snapshot))
            del rest[snapshot]
            return Amendment(b"spec", replace(record, snapshots=rest), frees=True)

        await amend(worker, model, plan)
        await worker.context.store.delete_blob(model.key, found[-1].file.id)

    await worker.using(name, drop)


async def _remove_automatic(worker: Worker, model: ServedModel, snapshot: str) -> bool:
    """False if it is none of those. Its file stays for as long as it is a checkpoint's."""
    store = worker.context.store
    while True:
        stored = await stored_model(worker, model)
        manifest = manifest_of(stored)
        if (found := manifest.snapshots.pop(snapshot, None)) is None:
            return False
        newest = manifest.checkpoints[0]
        place = newest.sequence, newest.chain.encode()
        if await store.publish(model.key, stored.manifest, encode(manifest), *place):
            if found.file not in manifest.blobs():
                await store.delete_blob(model.key, found.file.id)
            return True
        await asyncio.sleep(0.01)


async def read(worker: Worker, name: str, snapshot: str) -> tuple[Snapshot, bytes]:
    """A snapshot and its model file."""

    async def fetch(model: ServedModel) -> tuple[Snapshot, bytes]:
        found = _named(await list_snapshots(worker, name), snapshot)
        try:
            return found, await read_blob(worker.context.store, model.key, found.file)
        except DamagedError:
            _named(await list_snapshots(worker, name), snapshot)  # it may just have been deleted
            raise

    return await worker.using(name, fetch)


async def roll_back(worker: Worker, name: str, snapshot: str) -> None:
    """Return to a snapshot's weights and stack. `rewards`, `mode` and pending decisions stay.

    A forgotten period stays so, unless the snapshot has learned from it.
    """

    async def load_it(model: ServedModel) -> None:
        found, file = await read(worker, name, snapshot)
        await worker.context.compiler.open(file)  # what cannot be opened must not reach the log
        blob = await store_file(worker, model, "file", file)

        def plan(record: ModelRecord) -> Amendment:
            later = tuple(each for each in record.forgotten if each.start > found.time)
            spec, forgotten = record.spec.with_file(found.spec), found.forgotten + later
            amended = replace(record, spec=spec, forgotten=forgotten)
            return Amendment(b"load", amended, blob, found.origin)

        await amend(worker, model, plan)

    await worker.using(name, load_it)


def _named(snapshots: dict[str, Snapshot], name: str) -> Snapshot:
    if name not in snapshots:
        raise UnknownSnapshotError(f"this model has no snapshot named {name[:80]!r}")
    return snapshots[name]


async def collect_abandoned(worker: Worker, model: ServedModel, now: int) -> None:
    """Delete what a worker left when it died while taking or deleting a snapshot."""
    store, key = worker.context.store, model.key
    listed = {each.file.id for each in (await list_snapshots(worker, key.name)).values()}
    for blob in set(await store.blobs(key)) - listed:
        purpose, begun = origin_of(blob)
        if purpose == "snapshot" and begun < now - ABANDONED:
            await store.delete_blob(key, blob)
