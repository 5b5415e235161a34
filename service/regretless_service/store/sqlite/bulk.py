"""`Bulk` on SQLite. A draft is a model under a name that no client can give."""

import os
from collections.abc import Awaitable, Callable, Sequence
from sqlite3 import Connection
from typing import TypeVar

import msgspec

from regretless_service.store.bulk import PAGE_EVENTS, Held, Page, timing_of
from regretless_service.store.interface import ModelKey, StoredModel
from regretless_service.store.log import Entry
from regretless_service.store.sqlite.commit import NO_PAYLOAD, Log
from regretless_service.store.sqlite.file import SqliteFile

DRAFT = " (draft)"

_HELD = (
    "SELECT field, state, head, CASE WHEN json_extract(CAST(state AS TEXT), '$.open')"
    " THEN (SELECT payload FROM payloads WHERE id = events.payload) ELSE x'' END"
    " FROM events WHERE model = ? AND"
)
_RETIRE = "UPDATE models SET name = NULL WHERE name = ?"

T = TypeVar("T")


class SqliteBulk:
    """`purge` removes the rows of models that have lost their names."""

    def __init__(self, file: SqliteFile, purge: Callable[[], Awaitable[None]]) -> None:
        self._file = file
        self._purge = purge

    async def scan(self, key: ModelKey, cursor: bytes) -> Page:
        def work(connection: Connection) -> Page:
            query = f"{_HELD} field > ? ORDER BY field LIMIT {PAGE_EVENTS}"
            rows = connection.execute(query, (Log(connection, key).model, cursor))
            events = [Held(*row) for row in rows]
            return Page(events, events[-1].field if len(events) == PAGE_EVENTS else b"")

        return await self._file.run(work, write=False)

    async def look_up(self, key: ModelKey, fields: Sequence[bytes]) -> list[Held]:
        def work(connection: Connection) -> list[Held]:
            model, query = Log(connection, key).model, f"{_HELD} field = ?"
            rows = (connection.execute(query, (model, field)).fetchone() for field in fields)
            return [Held(*row) if row else Held(field, b"") for field, row in zip(fields, rows)]

        return await self._file.run(work, write=False)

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
                size = len(entry.head) + len(entry.outcome) + len(entry.payload)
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
                query = "DELETE FROM events WHERE model = ? AND field = ? RETURNING state"
                for (state,) in log.execute(query, (log.model, event.field)).fetchall():
                    log.counters["pending"] -= timing_of(state).open
                if event.state:
                    timing = timing_of(event.state)
                    payload = _payload_id(log, timing.digest.encode(), event.payload)
                    log.execute(
                        "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)",
                        (log.model, event.field, timing.due, payload, event.state, event.head),
                    )
                    log.counters["pending"] += timing.open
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


def _payload_id(log: Log, digest: bytes, payload: bytes) -> int:
    query = "SELECT id FROM digests WHERE model = ? AND digest = ?"
    if known := log.execute(query, (log.model, digest)).fetchone():
        return int(known[0])
    if not payload:
        return NO_PAYLOAD
    stored = log.execute("INSERT INTO payloads VALUES (NULL, ?)", (payload,)).lastrowid
    log.execute("INSERT INTO digests VALUES (?, ?, ?)", (log.model, digest, stored))
    return stored or NO_PAYLOAD
