"""`Bulk` on Redis. A draft has keys of its own beside the model's, under the same hash tag."""

import contextlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from regretless_service.store.bulk import PAGE_EVENTS, Found, Held, Page, state_of
from regretless_service.store.cells import Cell
from regretless_service.store.interface import GoneError, ModelKey, StoredModel
from regretless_service.store.log import Entry
from regretless_service.store.redis.cells import cell_of, flatten_cells
from regretless_service.store.redis.link import Argument, Link, Script


@dataclass(frozen=True)
class RedisBulk:
    """Has the parts of a `RedisStore` that it needs."""

    link: Link
    script: Script
    model_script: Script
    keys_of: Callable[[str], tuple[bytes, ...]]
    catalog: bytes

    async def _call(self, key: ModelKey, *arguments: Argument, confirm: bool = False) -> Any:
        keys, arguments = self.keys_of(key.name), (key.generation, *arguments)
        return await self.link.run(self.script, keys, arguments, confirm=confirm)

    async def scan(self, key: ModelKey, cursor: bytes) -> Page:
        return await self._scan(key, cursor)

    async def scan_open(self, key: ModelKey, cursor: bytes, text: bytes) -> Page:
        events, cursor = await self._scan(key, cursor, text)
        return Page([each for each in events if each.payload and text in each.payload], cursor)

    async def scan_cells(self, key: ModelKey, cursor: bytes) -> tuple[list[Cell], bytes]:
        cursor, rows = await self._call(key, "scan_cells", cursor or b"0", PAGE_EVENTS)
        return list(map(cell_of, rows)), b"" if cursor == b"0" else cursor

    async def entries(self, key: ModelKey, sequences: Sequence[int]) -> list[Entry]:
        return [Entry(*row) for row in await self._call(key, "entries", *sequences)]

    async def search(
        self, key: ModelKey, before: int, most: int, in_head: bytes, in_payload: bytes
    ) -> Found:
        rows, before = await self._call(key, "search", before, most, in_head, in_payload)
        return Found([Entry(*row) for row in rows], before)

    async def _scan(self, key: ModelKey, cursor: bytes, *text: bytes) -> Page:
        cursor, rows, rest = await self._call(key, "scan", cursor or b"0", PAGE_EVENTS, *text)
        for event in rest:
            rows += await self._call(key, "look_up", event)
        return Page([Held(*row) for row in rows], b"" if cursor == b"0" else cursor)

    async def look_up(self, key: ModelKey, fields: Sequence[bytes]) -> list[Held]:
        return [Held(*row) for row in await self._call(key, "look_up", *fields)]

    async def erase(self, key: ModelKey, entries: Sequence[Entry]) -> None:
        await self._call(key, "erase", *(entry.digest for entry in entries), confirm=True)

    async def draft(self, name: str) -> "RedisDraft":
        draft = RedisDraft(self, self.keys_of(name))
        await draft.call("begin")
        return draft


@dataclass(frozen=True)
class RedisDraft:
    """Its `token` stands in for a generation until it is published."""

    bulk: RedisBulk
    keys: tuple[bytes, ...]
    token: str = field(default_factory=lambda: os.urandom(8).hex())

    async def call(self, *arguments: Argument, script: Script | None = None) -> None:
        """Run a script on the draft's keys."""
        keys = (*(key + b":draft" for key in self.keys), *self.keys)
        script, arguments = script or self.bulk.script, (self.token, *arguments)
        await self.bulk.link.run(script, keys, arguments, confirm=True)

    async def add_entries(self, entries: Sequence[Entry]) -> None:
        arguments: list[Argument] = []
        for entry in entries:
            arguments += (entry.sequence, entry.time, entry.kind, entry.head, entry.outcome)
            arguments += (entry.digest, entry.chain, entry.payload, entry.size)
        await self.call("add_entries", *arguments)

    async def put_held(self, events: Sequence[Held]) -> None:
        arguments: list[Argument] = []
        for event in events:
            state = state_of(event.state) if event.state else None
            arguments += (event.field, event.state, event.head, event.payload)
            arguments += (state.digest, state.due) if state else ("", 0)
        await self.call("put_held", *arguments)

    async def put_cells(self, cells: Sequence[Cell]) -> None:
        await self.call("put_cells", *flatten_cells(cells))

    async def put_chunk(self, blob: str, index: int, chunk: bytes) -> None:
        await self.call("put_chunk", blob, index, chunk, script=self.bulk.model_script)

    async def publish(self, model: StoredModel) -> None:
        arguments: list[Argument] = ["generation", model.key.generation]
        arguments += ("record", model.record, "manifest", model.manifest)
        for counter, count in model.counters.items():
            arguments += (counter, count) if counter != "pending" else ()
        await self.bulk.link.send("SADD", self.bulk.catalog, " ".join(model.key), confirm=True)
        await self.call("publish", *arguments)

    async def discard(self) -> None:
        with contextlib.suppress(GoneError):
            await self.call("discard")
