"""Removes all that was sent about some subjects, in a way that keeps replicas in agreement.

1. Their pending decisions are cancelled, which logs them as decisions that teach nothing.
2. Checkpoints are written until both of those kept are past the subjects' last entry.
3. The entries' payloads are deleted. The chain covers only their digests, so it holds.

A worker that starts later never replays those entries. One that lags finds a payload gone, and
reloads from a checkpoint. There is no index of subjects: serving pays nothing, and this reads all.
"""

import asyncio
import functools
import time
from collections.abc import Collection

import msgspec
from msgspec import Struct

from regretless_service.admin.models import Amendment, amend
from regretless_service.errors import (
    DamagedError,
    NewerStateError,
    UnavailableError,
    UnknownModelError,
)
from regretless_service.log.records import Change, Report, encode, load
from regretless_service.replication.checkpoints import Manifest
from regretless_service.serving.model import ServedModel
from regretless_service.serving.requests import CancelItem
from regretless_service.serving.worker import Worker
from regretless_service.store.bulk import held_pages, log_pages
from regretless_service.store.interface import PAGE_ENTRIES, GoneError, ModelKey
from regretless_service.store.log import Entry, body_of
from regretless_service.store.operations import Reward, Signal

CHECKPOINT_WAIT_SECONDS = 60


class Erased(Struct):
    """What an erasure removed."""

    entries: int = 0
    """Examples and decisions whose requests were removed, those cancelled included."""
    cancelled: int = 0
    """Pending decisions."""


class _About(Struct, gc=False):
    subject: str | int | None = None


_about = msgspec.json.Decoder(_About).decode


async def erase(worker: Worker, subjects: Collection[str], name: str | None = None) -> Erased:
    """Erase from one model, or from all. It is safe to repeat, and loads only models it must."""
    erased, wanted = Erased(), frozenset(subjects)
    trouble: UnavailableError | None = None
    if name is not None:
        await worker.find(name)
    for each in [name] if name else await worker.context.store.names():
        try:
            key = (await worker.find(each)).key
            erased.cancelled += await _cancel_pending(worker, key, wanted)
            erased.entries += await _erase_logged(worker, key, wanted)
        except (GoneError, UnknownModelError):
            pass  # nothing of it is left
        except (DamagedError, NewerStateError) as error:
            trouble = error  # waiting will not mend it, so it must not shield the other models
        await asyncio.sleep(0)
    if trouble is not None:
        raise trouble
    return erased


def _concerns(payload: bytes, subjects: frozenset[str]) -> bool:
    subject = _about(body_of(payload)).subject if payload else None
    return subject is not None and str(subject) in subjects


async def _cancel_pending(worker: Worker, key: ModelKey, subjects: frozenset[str]) -> int:
    ids: list[bytes] = []
    async for events in held_pages(worker.context.store, key):
        ids += [event.field[1:] for event in events if _concerns(event.payload, subjects)]
        await asyncio.sleep(0)

    async def cancel(model: ServedModel) -> int:
        report = encode(Report((await worker.context.clock.now()).time, kind=CancelItem.kind))
        cancelled = 0
        for start in range(0, len(ids) if model.follower.key == key else 0, PAGE_ENTRIES):
            page = ids[start : start + PAGE_ENTRIES]
            signals = [Signal(event_id, b"", report, CancelItem.kind) for event_id in page]
            written = await model.follower.write(Reward(signals), len(signals))
            cancelled += written.outcome.items.count(b"accepted")
        return cancelled

    return await worker.using(key.name, cancel) if ids else 0


async def _erase_logged(worker: Worker, key: ModelKey, subjects: frozenset[str]) -> int:
    store = worker.context.store
    found: list[Entry] = []
    async for entries in log_pages(store, key):
        theirs = (entry for entry in entries if _concerns(entry.payload, subjects))
        found += [
            Entry(each.sequence, each.time, each.kind, b"", b"", each.digest) for each in theirs
        ]
        await asyncio.sleep(0)
    if found:
        await _checkpoint_past(worker, key, found[-1].sequence)
    for start in range(0, len(found), PAGE_ENTRIES):
        await store.bulk.erase(key, found[start : start + PAGE_ENTRIES])
        await asyncio.sleep(0)
    return len(found)


async def _checkpoint_past(worker: Worker, key: ModelKey, sequence: int) -> None:
    """Both, since the older one is what restores a model whose newest is damaged."""

    async def save(model: ServedModel, newest: int) -> bool:
        follower = model.follower
        await follower.sync()
        if follower.replica.sequence <= newest:  # a new checkpoint needs a new entry
            await amend(worker, model, lambda record: Amendment(b"spec", Change(record.spec)))
        return await follower.checkpointer.save(follower.replica, only_if_due=False)

    deadline = time.monotonic() + CHECKPOINT_WAIT_SECONDS
    while True:
        stored = await worker.find(key.name)
        if stored.key != key:
            raise GoneError
        listed = load(Manifest, stored.manifest).checkpoints if stored.manifest else []
        if len(listed) > 1 and listed[-1].sequence >= sequence:
            return
        newest = listed[0].sequence if listed else 1
        if not await worker.using(key.name, functools.partial(save, newest=newest)):
            if time.monotonic() > deadline:
                raise UnavailableError(f"{key.name!r} cannot be checkpointed now; erase again")
            await asyncio.sleep(0.1)
