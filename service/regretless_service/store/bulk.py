"""What backups and erasure need of a store, beyond what serving does."""

from collections.abc import AsyncIterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

import msgspec
from msgspec import Struct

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


class Timing(Struct, gc=False):
    """The part of a join's state that says when it is due."""

    digest: str
    forgets: int
    open: bool = False
    closes: int = 0

    @property
    def due(self) -> int:
        return self.closes if self.open else self.forgets


timing_of = msgspec.json.Decoder(Timing).decode


class Page(NamedTuple):
    """Some held events, and the cursor for more; empty after the last."""

    events: list[Held]
    cursor: bytes


class Draft(Protocol):
    """A model that is being restored, out of every server's sight.

    A name has one draft at a time: the calls of an earlier one raise `GoneError`.
    """

    async def add_entries(self, entries: Sequence[Entry]) -> None:
        """Continue the log. The first entry may have any sequence number."""

    async def put_held(self, events: Sequence[Held]) -> None:
        """Add, replace or forget events. A closed one must come again after its entry, if any."""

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


async def log_pages(store: "Store", key: "ModelKey", after: int = 0) -> AsyncIterator[list[Entry]]:
    """The entries after `after`, at least up to where the log ends when the first is read."""
    tail = await store.read(key, after)
    goal = tail.sequence
    while tail.entries:
        yield tail.entries
        if (after := tail.entries[-1].sequence) >= goal:
            return
        tail = await store.read(key, after)
