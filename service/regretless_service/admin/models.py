"""Creating, changing, replacing and deleting models."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from regretless.errors import LimitError, SpecError
from regretless.host import is_blended, keeps_learning
from regretless_service.admin.amendments import Amendment, amend, store_file, stored_model
from regretless_service.errors import (
    DamagedError,
    EvaluationConflictError,
    NewerStateError,
    SpecConflictError,
)
from regretless_service.log.changes import ModelRecord, Origin, Promotion
from regretless_service.log.spec_changes import differences, patched
from regretless_service.log.specs import Spec, SubmittedSpec, fill, reread
from regretless_service.log.versions import load
from regretless_service.runtime.embedding import check_encoder
from regretless_service.serving.model import ServedModel
from regretless_service.serving.worker import DEFAULT, NAME, Worker
from regretless_service.settings import MEBIBYTE
from regretless_service.stats.lift.lift import Lift

OUTDATED = "a period was forgotten or restored since this evaluation began; start another"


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


async def put(worker: Worker, name: str, sent: dict[str, Any]) -> list[dict[str, Any]] | None:
    """Make sure that a model has this spec. It gives what changed, or None if it was created."""
    _check_name(name)
    submitted = SubmittedSpec(sent, await asyncio.to_thread(fill, sent))  # It may import layers.
    if not await _exists(worker, name):
        check_memory(worker, submitted.meant)
        await check_encoder(submitted.meant.engine)
        await _check_room(worker)
        await asyncio.gather(  # One that fails is not stored.
            worker.context.compiler.build(submitted.meant.engine), _compile_catalogue(worker, sent)
        )
        if await worker.create(name, submitted):
            return None

    def respecified(record: ModelRecord) -> ModelRecord:
        spec = reread(sent, record.readings)
        return replace(record, spec=spec, readings=[record.readings[0], SubmittedSpec(sent, spec)])

    await _compile_catalogue(worker, sent)
    return await _change_spec(worker, name, respecified)


async def patch(worker: Worker, name: str, changes: dict[str, Any]) -> list[dict[str, Any]]:
    """Change a part of a model's spec, and give what changed."""
    await _compile_catalogue(worker, changes)
    return await _change_spec(
        worker, name, lambda record: replace(record, spec=patched(record.spec, changes))
    )


async def _compile_catalogue(worker: Worker, sent: dict[str, Any]) -> None:
    """Before its entry is logged, since learning would wait behind that."""
    if isinstance(sent.get("catalogue"), dict):
        await worker.context.compiler.compile_catalogue()


async def _change_spec(
    worker: Worker, name: str, respecified: Callable[[ModelRecord], ModelRecord]
) -> list[dict[str, Any]]:
    changed: list[dict[str, Any]] = []

    def plan(record: ModelRecord) -> Amendment | None:
        amended = respecified(record)
        old, new = fill(record.spec.flat()), amended.spec
        if new.engine != old.engine and not keeps_learning(old.engine, new.engine):
            raise _conflict(name, old, new)
        changed[:] = differences(old.flat(), new.flat())
        return Amendment(b"spec", amended) if changed else None

    async def work(model: ServedModel) -> None:
        record = load(ModelRecord, (await stored_model(worker, model)).record)
        if planned := await asyncio.to_thread(plan, record):  # It may fetch an embedding model.
            await check_encoder(engine := planned.record.spec.engine)
            if is_blended(engine):
                await worker.context.compiler.compile(engine)  # Learning would wait for it.
        await amend(worker, model, plan)

    await worker.using(name, work)
    return changed


async def delete(worker: Worker, name: str) -> None:
    """Remove a model with its log and pending decisions. `default` comes back, as at first."""
    key = (await worker.find(name)).key
    await worker.context.store.delete(key)
    worker.cache.forget(key)


async def reset(worker: Worker, name: str) -> None:
    """Forget all that was learned. The spec, log, catalogue and pending decisions stay."""

    def plan(record: ModelRecord) -> Amendment:
        return Amendment(b"reset", record)

    await worker.using(name, lambda model: amend(worker, model, plan))


async def resume(worker: Worker, name: str) -> None:
    """Let a model that `stop_if_worse` has stopped decide again."""

    async def work(model: ServedModel) -> None:
        await model.settle()
        if model.follower.replica.aggregator(Lift).stop:
            await amend(worker, model, lambda record: Amendment(b"resume", record))

    await worker.using(name, work)


async def load_file(
    worker: Worker,
    name: str,
    file: bytes,
    promotion: Promotion | None = None,
    origin: Origin | None = None,
) -> bool:
    """Put a model file in a model's place, and say whether the model had to be created.

    The file brings its own spec, which must have the same task. `rewards` and `mode` stay.
    A `promotion` that is already in place changes nothing.
    """
    _check_name(name)
    context = worker.context
    own = fill((await context.compiler.open(file, context.settings.max_model_bytes)).spec)
    check_memory(worker, own)
    await check_encoder(engine := own.engine)
    if created := not await _exists(worker, name):
        await _check_room(worker)
        created = await worker.create(name, SubmittedSpec(engine, own))

    async def upload(model: ServedModel) -> None:
        if (task := model.spec.task) != engine["task"]:
            await model.sync()
            raise SpecConflictError(
                f"{name!r} is a {task} model, and the file holds a {engine['task']} model; "
                "delete it first, or use another name"
            )
        blob = await store_file(worker, model, "file", file)

        def plan(record: ModelRecord) -> Amendment | None:
            if promotion and promotion.repeats(record.promotion):
                return None
            if origin and origin.forgotten != record.forgotten:
                raise EvaluationConflictError(OUTDATED)
            if record.spec.outcomes and record.spec.outcomes.keys().isdisjoint(own.joins):
                raise SpecConflictError(f"the file has learned none of the outcomes of {name!r}")
            spec = record.spec.with_file(own)
            return Amendment(b"load", replace(record, spec=spec, promotion=promotion), blob, origin)

        await amend(worker, model, plan)

    await worker.using(name, upload)
    return created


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
    if new.task == old.task and old.joins.keys().isdisjoint(new.joins):
        kept = " or ".join(f"`{each}`" for each in old.joins)
        detail = f"this would discard all that {name!r} has learned: keep the outcome {kept}"
        return SpecConflictError(f"{detail}, or use another name", "/outcomes")
    changed = [field for field, value in new.engine.items() if old.engine.get(field) != value]
    changed = [field for field in changed if field not in ("outcomes", "max_share")]
    field = min(changed or ["task"], key=lambda field: (field != "task", field == "explore"))
    return SpecConflictError(
        f"changing `{field}` would discard what {name!r} has learned; use another name, or "
        "delete the model first. Of the layers, only `explore`'s parameters can change, and "
        "`features` can name further fields",
        f"/{field}",
    )
