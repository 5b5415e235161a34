"""How the log changes a replica's catalogue.

The catalogue lies beside the pipeline, so it outlasts whatever replaces that: a reset, a rollback,
an upload or a promotion. While the spec has no `catalogue` it is kept, and follows no decisions.
"""

import asyncio
import functools
from collections.abc import Callable, Sequence

import msgspec

from regretless.host import Catalogue
from regretless.inputs.catalogue import ItemChanges, Like
from regretless_service.log.catalogue import CatalogueEdit, Edit, decode_erasure, decode_likes
from regretless_service.log.changes import Change, covers
from regretless_service.log.decisions import Decision
from regretless_service.log.records import Example, Record, time_of
from regretless_service.log.showings import asked_in, results_in, unseen_in
from regretless_service.replication.replica import Replica
from regretless_service.runtime.context import Context
from regretless_service.runtime.scheduling import in_thread
from regretless_service.store.blobs import read_blob
from regretless_service.store.interface import ModelKey
from regretless_service.store.log import Entry, body_of

ITEMS_A_STEP, LIKES_A_STEP = 200, 2000
"""The model's own decisions wait for one step at a time."""

_decode_changes = msgspec.json.Decoder(ItemChanges).decode


async def catalogue_after(
    context: Context, key: ModelKey, kept: Catalogue | None, change: Change
) -> Catalogue | None:
    """The one `kept`, or a new one. An uploaded file brings its own to a model with no items."""
    if (settings := change.spec.catalogue) is None:
        return kept
    if change.file and not change.origin and not (kept and kept.count):
        file = await read_blob(context.store, key, change.file)
        if (brought := await context.compiler.open_catalogue(file)) and brought.count:
            return brought
    return kept or await context.compiler.build_catalogue(settings)


def adopt_catalogue(
    replica: Replica, catalogue: Catalogue | None, entry: Entry, change: Change
) -> None:
    """Put in place what `catalogue_after` gave."""
    replica.catalogue = catalogue
    if catalogue and change.spec.catalogue:
        catalogue.tune(change.spec.catalogue)
    is_forgetting = change.origin is not None and change.origin.kind == "forgetting"
    if catalogue and (entry.kind == b"reset" or is_forgetting):
        catalogue.clear_records()


async def follow_catalogue(
    replica: Replica, run: Sequence[tuple[Entry, Record]], running: asyncio.Lock
) -> None:
    """Apply entries, while `running` keeps retrieval out."""
    if (catalogue := replica.catalogue) is None:
        return
    for entry, record in run:
        if isinstance(record, CatalogueEdit):
            for step in _steps(catalogue, record.edit, body_of(entry.payload), entry.time):
                async with running:
                    await in_thread(step)  # Any of them may have to move a large array.
            replica.edited_bytes += len(entry.payload)
        else:
            async with running:
                note_showing(replica, entry, record)


def note_showing(replica: Replica, entry: Entry, record: Record) -> None:
    """An item counts as shown from its decision on, unless it turns out that nobody saw it."""
    catalogue = replica.catalogue
    if catalogue is None or replica.spec.catalogue is None or not entry.payload:
        return
    asked = asked_in(entry.payload)
    results = results_in(entry, record, asked, replica.spec)
    if isinstance(record, Decision):
        catalogue.show(asked.subject, [pick.action for pick in record.picks])
    elif isinstance(record, Example):
        catalogue.show(asked.subject, [each.action for each in results])
    elif unseen := unseen_in(record):
        catalogue.take_back(asked.subject, unseen)
    is_forgotten = covers(replica.forgotten, time_of(entry, record))
    for action, liked_at, is_judged in results:
        if not (is_forgotten or is_judged):
            if asked.subject is not None:
                catalogue.add_interactions([Like(asked.subject, action, entry.time)])
        elif not is_forgotten:
            is_liked = liked_at is not None
            catalogue.observe(asked.subject, action, is_liked, asked.features, liked_at or 0)
        elif liked_at is not None and asked.subject is not None:
            catalogue.retract([Like(asked.subject, action, liked_at)])  # It was logged at once.


def _steps(catalogue: Catalogue, edit: Edit, body: bytes, time: int) -> list[Callable[[], object]]:
    if edit == "items":
        changes = _decode_changes(body)
        parts = [ItemChanges(remove=changes.remove)] if changes.remove else []
        for start in range(0, len(changes.items), ITEMS_A_STEP):
            parts.append(ItemChanges(changes.items[start : start + ITEMS_A_STEP]))
        return [functools.partial(catalogue.update, part) for part in parts]
    if edit == "erasure":
        return [functools.partial(catalogue.erase, each) for each in decode_erasure(body).subjects]
    likes = decode_likes(body).items
    if edit == "retraction":
        return [lambda: catalogue.retract(likes)]
    return [
        functools.partial(catalogue.add_interactions, likes[start : start + LIKES_A_STEP], time)
        for start in range(0, len(likes), LIKES_A_STEP)
    ]
