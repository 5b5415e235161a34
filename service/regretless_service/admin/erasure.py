"""Removes all that was sent about some subjects, in a way that keeps replicas in agreement.

1. Their pending decisions are cancelled, which logs them as decisions that teach nothing.
2. If the model has a catalogue, an entry takes their histories out of it.
3. Checkpoints are written until both of those kept are past the subjects' last entry.
4. The entries' payloads are deleted. The chain covers only their digests, so it holds.

A worker that starts later never replays those entries. One that lags finds a payload gone, and
reloads from a checkpoint. The log has no index of subjects, so this reads all of it.
"""

import asyncio
import functools
import itertools
import time
from collections.abc import Collection, Iterable

from msgspec import Struct

from regretless_service.admin.amendments import Amendment, amend
from regretless_service.admin.catalogue import erase_histories
from regretless_service.admin.pending import cancel
from regretless_service.errors import (
    DamagedError,
    NewerStateError,
    UnavailableError,
    UnknownModelError,
)
from regretless_service.joining.packing import WAITING
from regretless_service.joining.rules import Joining
from regretless_service.joining.sticky import unstick
from regretless_service.joining.transaction import Cells
from regretless_service.joining.waking import end
from regretless_service.log.catalogue import CATALOGUE, is_erasure, subjects_in
from regretless_service.log.logged_json import subject_in, subject_of
from regretless_service.replication.manifest import manifest_of
from regretless_service.runtime.scheduling import each_in_slices
from regretless_service.serving.model import ServedModel
from regretless_service.serving.worker import Worker
from regretless_service.store.bulk import listed_pages, log_pages, open_pages
from regretless_service.store.cells import owner_of
from regretless_service.store.interface import END, PAGE_ENTRIES, GoneError, ModelKey
from regretless_service.store.log import MADE, Entry

CHECKPOINT_WAIT_SECONDS = 60


class Erased(Struct):
    """What an erasure removed."""

    entries: int = 0
    """Examples, decisions and batches of interactions that were removed, cancelled ones too."""
    cancelled: int = 0
    """Pending decisions."""


async def erase(worker: Worker, subjects: Collection[str], names: Iterable[str]) -> Erased:
    """Erase from these models. It is safe to repeat, and loads only models it must."""
    erased, wanted = Erased(), frozenset(subjects)
    trouble: UnavailableError | None = None
    for each in names:
        try:
            key = (await worker.find(each)).key
            erased.cancelled += await _cancel_pending(worker, key, wanted)
            erased.cancelled += await _cancel_waiting(Cells(worker.context, key), wanted)
            await erase_histories(worker, key, wanted)
            erased.entries += await _erase_logged(worker, key, wanted)
        except (GoneError, UnknownModelError):
            pass  # nothing of it is left
        except (DamagedError, NewerStateError) as error:
            trouble = error  # waiting will not mend it, so it must not shield the other models
        await asyncio.sleep(0)
    if trouble is not None:
        raise trouble
    return erased


async def _cancel_pending(worker: Worker, key: ModelKey, subjects: frozenset[str]) -> int:
    ids: list[bytes] = []
    async for events in open_pages(worker.context.store, key):
        ids += [event.field[1:] for event in events if subject_of(event.payload) in subjects]

    async def work(model: ServedModel) -> int:
        now = (await worker.context.clock.now()).time
        return await cancel(model, ids, now) if model.key == key else 0

    return await worker.using(key.name, work) if ids else 0


async def _cancel_waiting(cells: Cells, subjects: frozenset[str]) -> int:
    """Those that have outcomes. Their sticky decisions go too."""

    def is_theirs(joining: Joining) -> bool:
        return subject_in(joining.request) in subjects

    cancelled = 0
    for subject in subjects:
        await unstick(cells, subject)
        async for page in listed_pages(cells.store, cells.key, owner_of(subject), END):
            keys = [key for _, key in page if key.startswith(WAITING)]
            cancelled += await end(cells, keys, is_theirs, learn=False)
    return cancelled


async def _erase_logged(worker: Worker, key: ModelKey, subjects: frozenset[str]) -> int:
    def is_theirs(entry: Entry) -> bool:
        if entry.kind == CATALOGUE:
            return not subjects.isdisjoint(subjects_in(entry))
        return entry.kind != MADE and subject_of(entry.payload) in subjects

    store, erasures = worker.context.store, 0
    found: list[Entry] = []
    async for entries in log_pages(store, key):
        theirs = list(itertools.compress(entries, await each_in_slices(is_theirs, entries)))
        erasures += sum(map(is_erasure, theirs))
        found += [
            Entry(each.sequence, each.time, each.kind, b"", b"", each.digest) for each in theirs
        ]
        await asyncio.sleep(0)
    if found:
        await _checkpoint_past(worker, key, found[-1].sequence)
    for start in range(0, len(found), PAGE_ENTRIES):
        await store.bulk.erase(key, found[start : start + PAGE_ENTRIES])
        await asyncio.sleep(0)
    return len(found) - erasures


async def _checkpoint_past(worker: Worker, key: ModelKey, sequence: int) -> None:
    """Both, since the older one is what restores a model whose newest is damaged."""

    async def save(model: ServedModel, newest: int) -> bool:
        await model.sync()
        if model.follower.replica.sequence <= newest:  # a new checkpoint needs a new entry
            await amend(worker, model, lambda record: Amendment(b"spec", record))
        return await model.checkpoint(only_if_due=False)

    deadline = time.monotonic() + CHECKPOINT_WAIT_SECONDS
    while True:
        stored = await worker.find(key.name)
        if stored.key != key:
            raise GoneError
        listed = manifest_of(stored).checkpoints
        if len(listed) > 1 and listed[-1].sequence >= sequence:
            return
        newest = listed[0].sequence if listed else 1
        if not await worker.using(key.name, functools.partial(save, newest=newest)):
            if time.monotonic() > deadline:
                raise UnavailableError(f"{key.name!r} cannot be checkpointed now; erase again")
            await asyncio.sleep(0.1)
