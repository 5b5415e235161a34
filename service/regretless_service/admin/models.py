"""Creating, changing and deleting models. A change is a log entry, like all else that they do."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Any, NamedTuple

from msgspec.structs import replace

from regretless.assembly.spec import keeps_learning
from regretless.errors import LimitError, SpecError
from regretless_service.errors import DamagedError, NewerStateError, SpecConflictError
from regretless_service.log.records import Change, ModelRecord, Promotion, Snapshot, encode, load
from regretless_service.log.specs import Reading, Spec, fill, reread
from regretless_service.serving.model import ServedModel
from regretless_service.serving.worker import DEFAULT, NAME, Worker
from regretless_service.settings import MEBIBYTE
from regretless_service.store.blobs import name_blob, write_blob
from regretless_service.store.interface import GoneError
from regretless_service.store.operations import Amend


class Amendment(NamedTuple):
    """An entry to log, and the spec that asked for it, if one did."""

    kind: bytes
    change: Change
    reading: Reading | None = None
    snapshots: dict[str, Snapshot] | None = None
    """All that the model then has, if they change."""
    notes: dict[str, dict[str, Any]] | None = None
    """Likewise."""
    promotion: Promotion | None = None


async def list_models(worker: Worker) -> list[dict[str, Any]]:
    """The name and spec of every model. It loads none, and passes over one that it cannot read."""
    store, models = worker.context.store, []
    with contextlib.suppress(NewerStateError):
        await worker.find(DEFAULT)
    for name in await store.names():
        await asyncio.sleep(0)  # SQLite never waits, and there may be thousands
        with contextlib.suppress(DamagedError, NewerStateError):
            if stored := await store.find(name):
                models.append({"name": name, "spec": load(ModelRecord, stored.record).spec.flat()})
    return models


async def describe(worker: Worker, name: str) -> dict[str, Any]:
    """See `ServedModel.describe`."""

    async def with_generation(model: ServedModel) -> dict[str, Any]:
        return await model.describe() | {"generation": model.follower.key.generation}

    return await worker.using(name, with_generation)


async def put(worker: Worker, name: str, sent: dict[str, Any]) -> bool:
    """Make sure that a model has this spec, and say whether it had to be created."""
    _check_name(name)
    reading = Reading(sent, fill(sent))
    if not await _exists(worker, name):
        check_memory(worker, reading.meant)
        await _check_room(worker)
        await worker.context.compiler.build(
            reading.meant.engine
        )  # a stack that fails is not stored
        if await worker.create(name, reading):
            return True

    def plan(record: ModelRecord) -> Amendment | None:
        old, new = fill(record.spec.flat()), reread(sent, record.readings)
        if new == old:
            return None
        if new.engine != old.engine and not keeps_learning(old.engine, new.engine):
            raise _conflict(name, old, new)
        return Amendment(b"spec", Change(new), Reading(sent, new))

    await worker.using(name, lambda model: amend(worker, model, plan))
    return False


async def delete(worker: Worker, name: str) -> None:
    """Remove a model with its log and pending decisions. `default` comes back, as at first."""
    key = (await worker.find(name)).key
    await worker.context.store.delete(key)
    worker.forget(key)


async def reset(worker: Worker, name: str) -> None:
    """Forget all that was learned. The spec, the log and the pending decisions stay."""

    def plan(record: ModelRecord) -> Amendment:
        return Amendment(b"reset", Change(record.spec))

    await worker.using(name, lambda model: amend(worker, model, plan))


async def load_file(
    worker: Worker, name: str, file: bytes, promotion: Promotion | None = None
) -> bool:
    """Put a model file in a model's place, and say whether the model had to be created.

    The file brings its own spec, which must have the same task. `rewards` and `mode` stay.
    A `promotion` that is already in place changes nothing.
    """
    _check_name(name)
    context = worker.context
    own = fill((await context.compiler.open(file, context.settings.max_model_bytes)).spec)
    check_memory(worker, own)
    engine = own.engine
    if created := not await _exists(worker, name):
        await _check_room(worker)
        created = await worker.create(name, Reading(engine, own))

    async def upload(model: ServedModel) -> None:
        if (task := model.follower.replica.spec.task) != engine["task"]:
            await model.follower.sync()
            raise SpecConflictError(
                f"{name!r} is a {task} model, and the file holds a {engine['task']} model; "
                "delete it first, or use another name"
            )
        blob_id = name_blob("file", (await context.clock.now()).time)
        blob = await write_blob(context.store, model.follower.key, blob_id, file)

        def plan(record: ModelRecord) -> Amendment | None:
            if promotion and promotion.repeats(record.promotion):
                return None
            spec = Spec(engine, record.spec.rewards, record.spec.mode)
            return Amendment(b"load", Change(spec, blob), promotion=promotion)

        await amend(worker, model, plan)

    await worker.using(name, upload)
    return created


async def amend(
    worker: Worker, model: ServedModel, plan: Callable[[ModelRecord], Amendment | None]
) -> None:
    """Log what `plan` makes of the model's record, planning again if another change came first."""
    key = model.follower.key
    while True:
        stored = await worker.context.store.find(key.name)
        if stored is None or stored.key != key:
            raise GoneError
        record = load(ModelRecord, stored.record)
        if (amendment := plan(record)) is None:
            return
        kind, change, reading, snapshots, notes, promotion = amendment
        readings = [record.readings[0], reading] if reading else record.readings
        amended = replace(record, spec=change.spec, readings=readings, revision=record.revision + 1)
        if snapshots is not None:
            amended.snapshots = snapshots
        if notes is not None:
            amended.notes = notes
        if kind in (b"load", b"reset"):
            amended.promotion = promotion
        operation = Amend(kind, encode(change), stored.record, encode(amended))
        if (await model.follower.write(operation)).outcome.status == "done":
            return


async def _exists(worker: Worker, name: str) -> bool:
    return name == DEFAULT or await worker.context.store.find(name) is not None


async def _check_room(worker: Worker) -> None:
    store, most = worker.context.store, worker.context.settings.max_models
    if await store.count() >= most and len(await store.names()) >= most:
        raise LimitError(f"the store may hold {most} models; delete one, or raise --max-models")


def check_memory(worker: Worker, spec: Spec) -> None:
    """A learner stays within its `memory_mb`, so a model that passes never outgrows the limit."""
    most = worker.context.settings.max_model_bytes // MEBIBYTE
    learner, pointer = spec.engine["learner"], "/learner"
    while "base" in learner:
        learner, pointer = learner["base"], f"{pointer}/base"
    if learner.get("memory_mb", 0) > most:
        detail = f"a model may take {most} MB; ask for less, or raise --max-model-bytes"
        raise LimitError(detail, f"{pointer}/memory_mb")


def _check_name(name: str) -> None:
    if not NAME.fullmatch(name):
        raise SpecError(f"a model's name must match {NAME.pattern}")


def _conflict(name: str, old: Spec, new: Spec) -> SpecConflictError:
    changed = [field for field, value in new.engine.items() if old.engine.get(field) != value]
    field = min(changed or ["task"], key=lambda field: (field != "task", field == "explore"))
    return SpecConflictError(
        f"changing `{field}` would discard what {name!r} has learned; use another name, or "
        "delete the model first. Only `explore`'s parameters, `rewards` and `mode` can change",
        f"/{field}",
    )
