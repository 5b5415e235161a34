"""Finding decisions, open or closed: the latest, a subject's, or one by its id.

The log has no index, so serving pays nothing for this. The store looks through it, newest first,
and hands back only what has the id or the subject in it.
"""

import contextlib
import heapq
import re
from collections.abc import AsyncGenerator
from typing import NamedTuple

import xxhash

from regretless_service.errors import UnknownEventError
from regretless_service.joining.opening import decision_left_in
from regretless_service.joining.packing import WAITING, key_for
from regretless_service.joining.rules import Joining
from regretless_service.joining.sticky import originals
from regretless_service.joining.transaction import Cells
from regretless_service.log.logged_json import subject_of
from regretless_service.log.outcomes import OPENED, STEP, Step, Waiting
from regretless_service.log.records import load_decision
from regretless_service.log.versions import encode, load
from regretless_service.serving.model import ServedModel
from regretless_service.serving.worker import Worker
from regretless_service.store.bulk import Held, cell_pages, open_pages, pages_back, state_of
from regretless_service.store.cells import owner_of
from regretless_service.store.interface import END
from regretless_service.store.log import MADE, Entry, body_of, salted
from regretless_service.store.operations import DECISION

PAGE_BYTES = 8 * 2**20
"""A page of decisions ends early once it has this much."""
_OF_AN_EVENT = b'"event_id":'
"""In the head of every decision, and not in those of a catalogue's long entries."""


class Stored(NamedTuple):
    """A decision, at its latest entry: the one that closed it, or else the one that made it."""

    sequence: int
    head: bytes
    payload: bytes
    outcome: bytes
    closed_at: int | None = None
    waiting: Waiting | None = None
    """For one that has outcomes, in place of `outcome`."""


async def latest(
    worker: Worker,
    name: str,
    limit: int,
    before: int | None,
    subject: str | None,
    state: str | None,
) -> tuple[list[Stored], bool]:
    """Up to `limit` decisions before a sequence number, and whether there may be more.

    `state` is `open` or `closed`, or None for both.
    """

    async def work(model: ServedModel) -> tuple[list[Stored], bool]:
        await model.settle()
        found: list[Stored] = []
        size = 0
        if model.spec.task != "bandit":
            return found, False
        every = _newest_first(model.cells, limit, before, subject, state)
        async with contextlib.aclosing(every):
            async for stored in every:
                found.append(stored)
                size += len(stored.head) + len(stored.payload)
                if len(found) == limit or size >= PAGE_BYTES:
                    return found, True
        return found, False

    return await worker.using(name, work)


async def by_id(worker: Worker, name: str, event_id: str) -> Stored:
    """The latest decision with that id, for as long as it is open or in the log."""
    store = worker.context.store

    async def work(model: ServedModel) -> Stored | None:
        await model.settle()
        if model.spec.task != "bandit":
            return None
        (original,) = await originals(model.cells, [event_id])
        for stored in await _still_waiting(model.cells, [key_for(WAITING, original)]):
            return stored
        (held,) = await store.bulk.look_up(model.key, [DECISION + original.encode()])
        if held.payload:
            return _open(held)
        in_head = _OF_AN_EVENT + encode(original)
        async for entries in pages_back(store, model.key, END, in_head):
            for entry in entries:
                if closed := await _closed(model.cells, entry):
                    return closed
        return None

    if (stored := await worker.using(name, work)) is None:
        raise UnknownEventError("this model made no decision with that id, or no longer has it")
    return stored


async def _newest_first(
    cells: Cells,
    limit: int,
    before: int | None,
    subject: str | None,
    state: str | None,
) -> AsyncGenerator[Stored]:
    def is_wanted(payload: bytes) -> bool:
        return subject is None or subject_of(payload) == subject

    store, key = cells.store, cells.key
    # Whatever a client escapes in its JSON, it does not escape these.
    text = max(re.findall("[0-9A-Za-z_.@-]*", subject or ""), key=len).encode()
    unseen = END if before is None else before
    async for page in pages_back(store, key, unseen, _OF_AN_EVENT, text):
        entries = [each for each in page if is_wanted(each.payload)]
        opened = {} if state == "closed" else await _still_open(cells, entries)
        for entry in entries:
            if entry.sequence in opened:
                yield opened[entry.sequence]
            elif state != "open" and (closed := await _closed(cells, entry)):
                yield closed
    if state == "closed":
        return
    # An open decision may be older than the log.
    unseen = min(unseen, (await store.read(key, 0)).entries[0].sequence)
    older: dict[int, Stored] = {}
    async for events in open_pages(store, key, text):
        found = (_open(each) for each in events if is_wanted(each.payload))
        older |= {each.sequence: each for each in found if each.sequence < unseen}
        older = dict(heapq.nlargest(limit, older.items()))
    for stored in await _still_waiting(cells, await _waiting_before(cells, unseen, subject, limit)):
        if is_wanted(stored.payload):
            older[stored.sequence] = stored
    for _, stored in heapq.nlargest(limit, older.items()):
        yield stored


async def _waiting_before(cells: Cells, before: int, subject: str | None, most: int) -> list[bytes]:
    """The keys of the latest."""
    if subject is not None:
        return [
            key for _, key in await cells.store.listed(cells.key, owner_of(subject), before, most)
        ]
    latest: list[tuple[int, bytes]] = []
    async for page in cell_pages(cells.store, cells.key):
        found = {
            (each.sequence, each.key) for each in page if each.wakes and each.sequence < before
        }
        latest = heapq.nlargest(most, found.union(latest))
    return [key for _, key in latest]


async def _still_waiting(cells: Cells, keys: list[bytes]) -> list[Stored]:
    transaction = await cells.begin()
    await transaction.read(keys)
    found = [await transaction.joining(key) for key in keys]
    return [
        await _with_outcomes(cells, each) for each in found if each and not each.waiting.closed_by
    ]


async def _with_outcomes(cells: Cells, joining: Joining) -> Stored:
    """Once its own entry is trimmed, it has only the actions that it showed."""
    for entry in await cells.store.bulk.entries(cells.key, [joining.sequence]):
        return Stored(entry.sequence, entry.head, entry.payload, b"", None, joining.waiting)
    head, payload = encode(decision_left_in(joining)), joining.request and salted(joining.request)
    return Stored(joining.sequence, head, payload, b"", None, joining.waiting)


async def _still_open(cells: Cells, entries: list[Entry]) -> dict[int, Stored]:
    store, key = cells.store, cells.key
    ids = [load_decision(entry.head).event_id for entry in entries if entry.kind == OPENED]
    waiting = await _still_waiting(cells, [key_for(WAITING, each) for each in ids])
    made = [entry for entry in entries if entry.kind == MADE]
    fields = [DECISION + load_decision(entry.head).event_id.encode() for entry in made]
    held = await store.bulk.look_up(key, fields) if fields else []
    plain = [_open(each) for each in held if each.payload]
    return {stored.sequence: stored for stored in (*plain, *waiting)}


def _open(held: Held) -> Stored:
    """Release 0.1.0 logged nothing when it decided, so its decisions get negative numbers."""
    state = state_of(held.state)
    sequence = state.sequence or -1 - (xxhash.xxh3_64_intdigest(held.field) >> 12)
    outcome = b'{"closed_by":"","signals":[%b]}' % state.signals.encode()
    return Stored(sequence, held.head, held.payload, outcome)


async def _closed(cells: Cells, entry: Entry) -> Stored | None:
    """The decision that an entry closes, if any."""
    if entry.kind == b"decision":
        return Stored(entry.sequence, entry.head, entry.payload, entry.outcome, entry.time)
    if entry.kind != STEP or not (step := load(Step, entry.head)).waiting.closed_by:
        return None
    joining = Joining(step.waiting, step.uptime, 0, step.opened_in(entry), body_of(entry.payload))
    stored = await _with_outcomes(cells, joining)
    return stored._replace(sequence=entry.sequence, closed_at=entry.time)
