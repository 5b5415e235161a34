"""Changing a model's record. Each change is a log entry, like all else that happens to a model."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from regretless.inputs.label_change import AnyChange
from regretless_service.log.changes import Change, ModelRecord, Origin
from regretless_service.log.versions import FORMAT, encode, load
from regretless_service.serving.model import ServedModel
from regretless_service.serving.worker import Worker
from regretless_service.store.blobs import Blob, name_blob, write_blob
from regretless_service.store.interface import GoneError, StoredModel
from regretless_service.store.operations import Amend


class Amendment(NamedTuple):
    """An entry to log, and the model's record from then on."""

    kind: bytes
    record: ModelRecord
    file: Blob | None = None
    origin: Origin | None = None
    label: AnyChange | None = None
    frees: bool = False
    """Whether it lets something be deleted, so that a full store must take it."""


async def amend(
    worker: Worker, model: ServedModel, plan: Callable[[ModelRecord], Amendment | None]
) -> None:
    """Log what `plan` makes of the model's record, planning again if another change came first."""
    while True:
        stored = await stored_model(worker, model)
        record = load(ModelRecord, stored.record)
        if (amendment := plan(record)) is None:
            return
        kind, amended, file, origin, label, frees = amendment
        amended = replace(amended, revision=record.revision + 1, format=FORMAT)
        amended.had_catalogue = record.had_catalogue or record.spec.catalogue is not None
        if kind in (b"load", b"reset") and amended.promotion == record.promotion:
            amended.promotion = None
        change = Change(amended.spec, file, label, origin, amended.forgotten)
        operation = Amend(kind, encode(change), stored.record, encode(amended), frees)
        if (await model.writer.write(operation)).status == "done":
            return


async def stored_model(worker: Worker, model: ServedModel) -> StoredModel:
    """What the store has of a loaded model, or `GoneError`."""
    stored = await worker.context.store.find(model.key.name)
    if stored is None or stored.key != model.key:
        raise GoneError
    return stored


async def store_file(worker: Worker, model: ServedModel, purpose: str, file: bytes) -> Blob:
    """Store a model file, for an amendment to name."""
    now = (await worker.context.clock.now()).time
    return await write_blob(worker.context.store, model.key, name_blob(purpose, now), file)
