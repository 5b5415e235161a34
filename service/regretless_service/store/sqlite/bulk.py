"""`Bulk` on SQLite. A draft is a model under a name that no client can give."""

import os
from collections.abc import Awaitable, Callable, Iterator, Sequence
from sqlite3 import Connection
from typing import TypeVar

import msgspec

from regretless_service.store.bulk import PAGE_EVENTS, Found, Held, Page, state_of
from regretless_service.store.cells import Cell
from regretless_service.store.interface import PAGE_BYTES, ModelKey, StoredModel
from regretless_service.store.log import Entry
from regretless_service.store.sqlite.commit import NO_PAYLOAD
from regretless_service.store.sqlite.file import SqliteFile
from regretless_service.store.sqlite.log import Log

DRAFT = " (draft)"

_RETIRE = "UPDATE models SET name = NULL WHERE name = ?"

T = TypeVar("T")


class SqliteBulk:
    """`purge` removes the rows of models that have lost their names."""

    def __init__(self, file: SqliteFile, purge: Callable[[], Awaitable[None]]) -> None:
        self._file = file
        self._purge = purge

    async def _reading(self, key: ModelKey, work: Callable[[Log], T]) -> T:
        return await self._file.run(lambda connection: work(Log(connection, key)), write=False)

    async def scan(self, key: ModelKey, cursor: bytes) -> Page:
        def work(log: Log) -> Page:
            events, size = [], 0
            for event in _held(log, f"field > ? ORDER BY field LIMIT {PAGE_EVENTS}", cursor):
                events.append(event)
                size += len(event.head) + len(event.payload)
                if len(events) == PAGE_EVENTS or size >= PAGE_BYTES:
                    return Page(events, event.field)
            return Page(events, b"")

        return await self._reading(key, work)

    async def scan_open(self, key: ModelKey, cursor: bytes, text: bytes) -> Page:
        events, cursor = await self.scan(key, cursor)
        return Page([each for each in events if each.payload and text in each.payload], cursor)

    async def scan_cells(self, key: ModelKey, cursor: bytes) -> tuple[list[Cell], bytes]:
        condition = f"key > ? ORDER BY key LIMIT {PAGE_EVENTS}"
        cells = await self._reading(key, lambda log: log.cells(condition, cursor))
        return cells, cells[-1].key if len(cells) == PAGE_EVENTS else b""

    async def entries(self, key: ModelKey, sequences: Sequence[int]) -> list[Entry]:
        return await self._reading(
            key,
            lambda log: [entry for each in sequences for entry in log.page("sequence = ?", each)],
        )

    async def search(
        self, key: ModelKey, before: int, most: int, in_head: bytes, in_payload: bytes
    ) -> Found:
        def work(log: Log) -> Found:
            page = log.page("sequence < ? ORDER BY sequence DESC LIMIT ?", before, most)
            found = [each for each in page if in_head in each.head and in_payload in each.payload]
            return Found(found, page[-1].sequence if page else 0)

        return await self._reading(key, work)

    async def look_up(self, key: ModelKey, fields: Sequence[bytes]) -> list[Held]:
        def work(log: Log) -> list[Held]:
            return [next(_held(log, "field = ?", field), Held(field, b"")) for field in fields]

        return await self._reading(key, work)

    async def erase(self, key: ModelKey, entries: Sequence[Entry]) -> None:
        def work(connection: Connection) -> None:
            model = Log(connection, key).model
            (usual,) = connection.execute("PRAGMA secure_delete").fetchone()
            connection.execute("PRAGMA secure_delete = ON")
            connection.executemany(
                "DELETE FROM payloads WHERE id ="
                " (SELECT payload FROM log WHERE model = ? AND sequence = ? AND digest = ?)",
                [(model, entry.sequence, entry.digest) for entry in entries],
            )
            connection.execute(f"PRAGMA secure_delete = {usual}")

        await self._file.run(work)

    async def draft(self, name: str) -> "SqliteDraft":
        key = ModelKey(name + DRAFT, os.urandom(8).hex())

        def work(connection: Connection) -> None:
            connection.execute(_RETIRE, (key.name,))
            connection.execute(
                "INSERT INTO models (name, generation, record) VALUES (?, ?, x'')", key
            )
            connection.execute(
                "CREATE TEMP TABLE IF NOT EXISTS digests (model INTEGER, digest BLOB, id INTEGER,"
                " PRIMARY KEY (model, digest)) WITHOUT ROWID"
            )

        await self._file.run(work)
        return SqliteDraft(self._file, key, self._purge)


class SqliteDraft:
    """The temporary table `digests` lets an event and its entry share one payload."""

    def __init__(
        self, file: SqliteFile, key: ModelKey, purge: Callable[[], Awaitable[None]]
    ) -> None:
        self._file = file
        self._key = key
        self._purge = purge

    async def _with_log(self, work: Callable[[Log], T]) -> T:
        return await self._file.run(lambda connection: work(Log(connection, self._key)))

    async def add_entries(self, entries: Sequence[Entry]) -> None:
        def work(log: Log) -> None:
            for entry in entries:
                size = entry.size
                place = (log.model, entry.sequence, entry.time, entry.kind, entry.digest)
                payload = _payload_id(log, entry.digest, entry.payload)
                log.execute(
                    "INSERT INTO log VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    (*place, entry.chain, size, payload, entry.outcome, entry.head),
                )
                log.sequence, log.chain, log.bytes = entry.sequence, entry.chain, log.bytes + size
            log.save()

        await self._with_log(work)

    async def put_held(self, events: Sequence[Held]) -> None:
        def work(log: Log) -> None:
            for event in events:
                row, place = "FROM events WHERE model = ? AND field = ?", (log.model, event.field)
                for (earlier,) in log.execute(f"SELECT state {row}", place).fetchall():
                    state = state_of(earlier)
                    log.counters["pending"] -= state.open
                    log.unlist(state.owner, state.sequence, event.field)
                    log.execute(f"DELETE {row}", place)
                if event.state:
                    state = state_of(event.state)
                    payload = _payload_id(log, state.digest.encode(), event.payload)
                    log.execute(
                        "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)",
                        (log.model, event.field, state.due, payload, event.state, event.head),
                    )
                    log.counters["pending"] += state.open
                    log.enlist(state.owner, state.sequence, event.field)
            log.save()

        await self._with_log(work)

    async def put_cells(self, cells: Sequence[Cell]) -> None:
        def work(log: Log) -> None:
            for cell in cells:
                log.put_cell(cell, log.cell(cell.key))
            log.save()

        await self._with_log(work)

    async def put_chunk(self, blob: str, index: int, chunk: bytes) -> None:
        query = "REPLACE INTO chunks VALUES (?, ?, ?, ?)"
        await self._with_log(lambda log: log.execute(query, (log.model, blob, index, chunk)))

    async def publish(self, model: StoredModel) -> None:
        def work(log: Log) -> None:
            counters = msgspec.json.encode(model.counters | {"pending": log.counters["pending"]})
            log.execute(_RETIRE, (model.key.name,))
            log.execute(
                "UPDATE models SET name = ?, generation = ?, record = ?, manifest = ?, counters = ?"
                " WHERE id = ?",
                (*model.key, model.record, model.manifest, counters, log.model),
            )

        await self._with_log(work)
        await self._purge()

    async def discard(self) -> None:
        await self._file.run(lambda file: file.execute(f"{_RETIRE} AND generation = ?", self._key))
        await self._purge()


def _held(log: Log, condition: str, field: bytes) -> Iterator[Held]:
    query = f"SELECT field, state, head, payload FROM events WHERE model = ? AND {condition}"
    for *event, payload in log.execute(query, (log.model, field)):
        held = Held(*event)
        if state_of(held.state).open:
            query = "SELECT payload FROM payloads WHERE id = ?"
            (held.payload,) = log.execute(query, (payload,)).fetchone() or (b"",)
        yield held


def _payload_id(log: Log, digest: bytes, payload: bytes) -> int:
    query = "SELECT id FROM digests WHERE model = ? AND digest = ?"
    if known := log.execute(query, (log.model, digest)).fetchone():
        return int(known[0])
    if not payload:
        return NO_PAYLOAD
    stored = log.execute("INSERT INTO payloads VALUES (NULL, ?)", (payload,)).lastrowid
    log.execute("INSERT INTO digests VALUES (?, ?, ?)", (log.model, digest, stored))
    return stored or NO_PAYLOAD
