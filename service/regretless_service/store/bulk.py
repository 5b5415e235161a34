"""What backups, searches and erasure need of a store, beyond what serving does."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

import msgspec
from msgspec import Struct

from regretless_service.store.cells import Cell
from regretless_service.store.log import Entry

if TYPE_CHECKING:
    from regretless_service.store.interface import ModelKey, Store, StoredModel

PAGE_EVENTS = 256


class Held(Struct, gc=False):
    """An event id that the store knows: a pending decision, or one that is remembered."""

    field: bytes
    """`d` for a decision or `e` for an example, then the id."""
    state: bytes
    """The join's, as JSON. Empty if the id is not known."""
    head: bytes = b""
    payload: bytes = b""
    """That of a pending decision. Any other is in the log."""


class HeldState(Struct, gc=False):
    """The part of a join's state that is read outside a commit."""

    digest: str
    forgets: int
    open: bool = False
    closes: int = 0
    sequence: int = 0
    """Of an open decision's `made` entry. Format 1 logged none."""
    signals: str = ""
    owner: str = ""

    @property
    def due(self) -> int:
        return self.closes if self.open else self.forgets


state_of = msgspec.json.Decoder(HeldState).decode


class Page(NamedTuple):
    """Some held events, and the cursor for more; empty after the last."""

    events: list[Held]
    cursor: bytes


class Found(NamedTuple):
    """Entries that match, newest first, and the `before` that continues; 0 after the oldest."""

    entries: list[Entry]
    before: int


class Draft(Protocol):
    """A model that is being restored, out of every server's sight.

    A name has one draft at a time: the calls of an earlier one raise `GoneError`.
    """

    async def add_entries(self, entries: Sequence[Entry]) -> None:
        """Continue the log. The first entry may have any sequence number."""

    async def put_held(self, events: Sequence[Held]) -> None:
        """Add, replace or forget events. A closed one must come again after its entry, if any."""

    async def put_cells(self, cells: Sequence[Cell]) -> None:
        """Add, replace or remove cells."""

    async def put_chunk(self, blob: str, index: int, chunk: bytes) -> None:
        """Store a part of a blob."""

    async def publish(self, model: "StoredModel") -> None:
        """Take the place of whatever has the name, in one step. It counts `pending` itself."""

    async def discard(self) -> None:
        """Remove the draft, unless it was published."""


class Bulk(Protocol):
    """A store's `bulk`. Errors are as for `Store`."""

    async def scan(self, key: "ModelKey", cursor: bytes) -> Page:
        """From an empty cursor on, each event that is held throughout comes at least once."""

    async def scan_open(self, key: "ModelKey", cursor: bytes, text: bytes) -> Page:
        """Like `scan`, but only the open decisions whose payload has `text` in it."""

    async def scan_cells(self, key: "ModelKey", cursor: bytes) -> tuple[list[Cell], bytes]:
        """Like `scan`."""

    async def entries(self, key: "ModelKey", sequences: Sequence[int]) -> list[Entry]:
        """Those of these entries that the log still has."""

    async def search(
        self, key: "ModelKey", before: int, most: int, in_head: bytes, in_payload: bytes
    ) -> Found:
        """Look through up to `most` entries before a sequence number, for those with both texts."""

    async def look_up(self, key: "ModelKey", fields: Sequence[bytes]) -> list[Held]:
        """What is held under each field."""

    async def erase(self, key: "ModelKey", entries: Sequence[Entry]) -> None:
        """Remove these entries' payloads."""

    async def draft(self, name: str) -> Draft:
        """Begin to restore a model."""


async def held_pages(store: "Store", key: "ModelKey") -> AsyncIterator[list[Held]]:
    """All that a model holds under event ids."""
    cursor = b""
    while True:
        events, cursor = await store.bulk.scan(key, cursor)
        yield events
        if not cursor:
            return


async def cell_pages(store: "Store", key: "ModelKey") -> AsyncIterator[list[Cell]]:
    """All of a model's cells. One may come twice."""
    cursor = b""
    while True:
        cells, cursor = await store.bulk.scan_cells(key, cursor)
        yield cells
        if not cursor:
            return
        await asyncio.sleep(0)


async def listed_pages(
    store: "Store", key: "ModelKey", owner: str, before: int
) -> AsyncIterator[list[tuple[int, bytes]]]:
    """See `Store.listed`. The first pages are short, as in `pages_back`."""
    most = 4
    while page := await store.listed(key, owner, before, most):
        yield page
        if len(page) < most:
            return
        before, most = page[-1][0], min(4 * most, PAGE_EVENTS)


async def open_pages(
    store: "Store", key: "ModelKey", text: bytes = b""
) -> AsyncIterator[list[Held]]:
    """See `Bulk.scan_open`. An event may come twice."""
    cursor = b""
    while True:
        events, cursor = await store.bulk.scan_open(key, cursor, text)
        yield events
        if not cursor:
            return
        await asyncio.sleep(0)


async def pages_back(
    store: "Store",
    key: "ModelKey",
    before: int,
    in_head: bytes = b"",
    in_payload: bytes = b"",
    after: int = 0,
) -> AsyncIterator[list[Entry]]:
    """See `Bulk.search`. The first pages are short, since what is wanted is most often recent."""
    most = 32
    while before > after + 1:
        entries, before = await store.bulk.search(key, before, most, in_head, in_payload)
        yield [entry for entry in entries if entry.sequence > after]
        most = min(2 * most, PAGE_EVENTS)
        await asyncio.sleep(0)


async def log_pages(
    store: "Store", key: "ModelKey", after: int = 0, last: int | None = None
) -> AsyncIterator[list[Entry]]:
    """The retained entries after `after`: up to `last`, or at least to where the log ends now."""
    goal = last
    while goal is None or after < goal:
        tail = await store.read(key, after)
        goal = tail.sequence if goal is None else goal
        entries = [each for each in tail.entries if last is None or each.sequence <= last]
        if not entries:
            return
        yield entries
        after = entries[-1].sequence
