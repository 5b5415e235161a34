"""Finding decisions, open or closed: the latest, a subject's, or one by its id.

There is no index, so serving pays nothing for this. The store looks through what it holds, newest
first, and hands back only what has the id or the subject in it.
"""

import contextlib
import heapq
import re
from collections.abc import AsyncGenerator
from typing import NamedTuple

import xxhash

from regretless_service.errors import UnknownEventError
from regretless_service.log.logged_json import subject_of
from regretless_service.log.records import load_decision
from regretless_service.log.versions import encode
from regretless_service.serving.model import ServedModel
from regretless_service.serving.worker import Worker
from regretless_service.store.bulk import Held, open_pages, pages_back, state_of
from regretless_service.store.interface import END, ModelKey, Store
from regretless_service.store.log import MADE, Entry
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
        every = _newest_first(worker.context.store, model.key, limit, before, subject, state)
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
        (held,) = await store.bulk.look_up(model.key, [DECISION + event_id.encode()])
        if held.payload:
            return _open(held)
        in_head = _OF_AN_EVENT + encode(event_id)
        async for entries in pages_back(store, model.key, END, in_head):
            for entry in entries:
                if entry.kind == b"decision":
                    return _closed(entry)
        return None

    if (stored := await worker.using(name, work)) is None:
        raise UnknownEventError("this model made no decision with that id, or no longer has it")
    return stored


async def _newest_first(
    store: Store,
    key: ModelKey,
    limit: int,
    before: int | None,
    subject: str | None,
    state: str | None,
) -> AsyncGenerator[Stored]:
    def is_wanted(payload: bytes) -> bool:
        return subject is None or subject_of(payload) == subject

    # Whatever a client escapes in its JSON, it does not escape these.
    text = max(re.findall("[0-9A-Za-z_.@-]*", subject or ""), key=len).encode()
    unseen = END if before is None else before
    async for page in pages_back(store, key, unseen, _OF_AN_EVENT, text):
        entries = [each for each in page if is_wanted(each.payload)]
        opened = {} if state == "closed" else await _still_open(store, key, entries)
        for entry in entries:
            if entry.sequence in opened:
                yield opened[entry.sequence]
            elif entry.kind == b"decision" and state != "open":
                yield _closed(entry)
    if state == "closed":
        return
    # An open decision may be older than the log.
    unseen = min(unseen, (await store.read(key, 0)).entries[0].sequence)
    older: dict[int, Stored] = {}
    async for events in open_pages(store, key, text):
        found = (_open(each) for each in events if is_wanted(each.payload))
        older |= {each.sequence: each for each in found if each.sequence < unseen}
        older = dict(heapq.nlargest(limit, older.items()))
    for stored in older.values():
        yield stored


async def _still_open(store: Store, key: ModelKey, entries: list[Entry]) -> dict[int, Stored]:
    made = [entry for entry in entries if entry.kind == MADE]
    fields = [DECISION + load_decision(entry.head).event_id.encode() for entry in made]
    held = await store.bulk.look_up(key, fields) if fields else []
    return {stored.sequence: stored for stored in [_open(each) for each in held if each.payload]}


def _open(held: Held) -> Stored:
    """Release 0.1.0 logged nothing when it decided, so its decisions get negative numbers."""
    state = state_of(held.state)
    sequence = state.sequence or -1 - (xxhash.xxh3_64_intdigest(held.field) >> 12)
    outcome = b'{"closed_by":"","signals":[%b]}' % state.signals.encode()
    return Stored(sequence, held.head, held.payload, outcome)


def _closed(entry: Entry) -> Stored:
    return Stored(entry.sequence, entry.head, entry.payload, entry.outcome, entry.time)
