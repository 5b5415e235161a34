"""The embedded store: one SQLite file, for the workers of one machine.

A commit survives the death of the process. With `?synchronous=full` after the path it also survives
a loss of power, at the price of an fsync for each group of requests.
"""

import asyncio
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from sqlite3 import Connection
from typing import TypeVar

import msgspec

from regretless_service.errors import StoreFullError
from regretless_service.store.cells import Cell
from regretless_service.store.interface import (
    COUNTERS,
    LONGEST_BEAT,
    PAGE_BYTES,
    PAGE_ENTRIES,
    Commit,
    ModelKey,
    Moment,
    Retention,
    StoredModel,
    Tail,
)
from regretless_service.store.log import MADE, Entry
from regretless_service.store.operations import DECISION, Operation
from regretless_service.store.sqlite.bulk import DRAFT, SqliteBulk
from regretless_service.store.sqlite.commit import Committer
from regretless_service.store.sqlite.file import SqliteFile
from regretless_service.store.sqlite.log import Log

CHUNKS_AT_ONCE = 8

T = TypeVar("T")


def _milliseconds() -> int:
    return time.time_ns() // 1_000_000


class SqliteStore:
    """A `Store` in the file that `sqlite:///PATH` names."""

    def __init__(self, url: str) -> None:
        path, _, query = url.removeprefix("sqlite:///").partition("?")
        if path in ("", ":memory:"):
            raise ValueError("sqlite:/// must be followed by the path of a file")
        if query not in ("", "synchronous=normal", "synchronous=full"):
            raise ValueError("the one option of a SQLite URL is synchronous=normal or full")
        self._file = SqliteFile(Path(path).expanduser(), query.partition("=")[2] or "normal")
        self.bulk = SqliteBulk(self._file, self._purge)

    async def _with_log(self, key: ModelKey, work: Callable[[Log], T], *, write: bool = True) -> T:
        return await self._file.run(lambda connection: work(Log(connection, key)), write=write)

    async def beat(self) -> Moment:
        def work(connection: Connection) -> Moment:
            now = _milliseconds()
            last, uptime = connection.execute("SELECT * FROM clock").fetchone() or (now, now)
            moment = Moment(now, uptime + max(0, min(now - last, LONGEST_BEAT)))
            connection.execute("REPLACE INTO clock (rowid, time, uptime) VALUES (1, ?, ?)", moment)
            return moment

        try:
            return await self._file.run(work)
        except StoreFullError:
            query = "SELECT uptime FROM clock"
            row = await self._file.run(lambda file: file.execute(query).fetchone(), write=False)
            return Moment(_milliseconds(), row[0] if row else _milliseconds())

    async def risks(self) -> list[str]:
        return []

    async def names(self) -> list[str]:
        query = "SELECT name FROM models WHERE name IS NOT NULL ORDER BY name"
        rows = await self._file.run(lambda file: file.execute(query).fetchall(), write=False)
        return [name for (name,) in rows if not name.endswith(DRAFT)]

    async def count(self) -> int:
        query = "SELECT count(*) FROM models"
        return await self._file.run(
            lambda file: int(file.execute(query).fetchone()[0]), write=False
        )

    async def find(self, name: str) -> StoredModel | None:
        query = "SELECT generation, record, manifest, counters FROM models WHERE name = ?"
        row = await self._file.run(
            lambda file: file.execute(query, (name,)).fetchone(), write=False
        )
        if row is None:
            return None
        generation, record, manifest, counted = row
        counters = dict.fromkeys(COUNTERS, 0) | msgspec.json.decode(counted)
        return StoredModel(ModelKey(name, generation), record, manifest, counters)

    async def create(self, key: ModelKey, record: bytes, head: bytes, now: Moment) -> bool:
        def work(connection: Connection) -> bool:
            query = "INSERT OR IGNORE INTO models (name, generation, record) VALUES (?, ?, ?)"
            if not connection.execute(query, (*key, record)).rowcount:
                return False
            log = Log(connection, key)
            log.append(Entry(0, now.time, b"create", head, b"", b""))
            log.save()
            return True

        return await self._file.run(work)

    async def delete(self, key: ModelKey) -> None:
        query = "UPDATE models SET name = NULL WHERE name = ? AND generation = ?"
        await self._file.run(lambda file: file.execute(query, key))
        await self._purge()

    async def _purge(self) -> None:
        while await self._file.run(_purge_some):
            await asyncio.sleep(0.001)

    async def commit(
        self, key: ModelKey, operations: Sequence[Operation], now: Moment, *, after: int, sweep: int
    ) -> Commit:
        def work(connection: Connection) -> Commit:
            committer = Committer(connection, key, now)
            swept = committer.sweep(sweep)
            outcomes = [committer.run(operation) for operation in operations]
            if swept or operations:
                committer.save()
            return Commit(outcomes, committer.tail(after), swept, committer.is_waking())

        return await self._file.run(work)

    async def read(self, key: ModelKey, after: int) -> Tail:
        return await self._with_log(key, lambda log: log.tail(after), write=False)

    async def heads(self, key: ModelKey, ids: Sequence[bytes]) -> list[bytes]:
        def work(log: Log) -> list[bytes]:
            query = "SELECT head FROM events WHERE model = ? AND field = ?"
            rows = (log.execute(query, (log.model, DECISION + each)).fetchone() for each in ids)
            return [row[0] if row else b"" for row in rows]

        return await self._with_log(key, work, write=False)

    async def cells(self, key: ModelKey, keys: Sequence[bytes]) -> list[Cell]:
        return await self._with_log(key, lambda log: list(map(log.cell, keys)), write=False)

    async def waking(self, key: ModelKey, uptime: int, most: int) -> list[Cell]:
        condition = "wakes = 1 AND due <= ? ORDER BY due LIMIT ?"
        return await self._with_log(
            key, lambda log: log.cells(condition, uptime, most), write=False
        )

    async def listed(
        self, key: ModelKey, owner: str, before: int, most: int
    ) -> list[tuple[int, bytes]]:
        def work(log: Log) -> list[tuple[int, bytes]]:
            return log.execute(
                "SELECT sequence, key FROM listed WHERE model = ? AND owner = ? AND sequence < ?"
                " ORDER BY sequence DESC LIMIT ?",
                (log.model, owner, before, most),
            ).fetchall()

        return await self._with_log(key, work, write=False)

    async def trim(self, key: ModelKey, retention: Retention) -> int:
        def work(log: Log) -> int:
            rows = log.execute(
                "SELECT rowid, time, kind, size, payload FROM log WHERE model = ? AND sequence < ?"
                " ORDER BY sequence LIMIT ?",
                (log.model, retention.sequence, PAGE_ENTRIES),
            )
            trimmed = freed = 0
            for row, written, kind, size, payload in rows.fetchall():
                is_kept = log.bytes <= retention.size and written >= retention.time
                if is_kept or freed >= PAGE_BYTES:
                    break
                log.execute("DELETE FROM log WHERE rowid = ?", (row,))
                if kind != MADE:
                    log.execute("DELETE FROM payloads WHERE id = ?", (payload,))
                log.bytes -= size
                trimmed, freed = trimmed + 1, freed + size
            log.save()
            return trimmed

        return await self._with_log(key, work)

    async def lease(self, key: ModelKey, owner: str, milliseconds: int) -> bool:
        def work(log: Log) -> int:
            return log.execute(
                "UPDATE models SET lease_owner = :owner, lease_ends = :now + :length"
                " WHERE id = :id AND (lease_owner = :owner OR lease_ends <= :now)",
                {"owner": owner, "now": _milliseconds(), "length": milliseconds, "id": log.model},
            ).rowcount

        return bool(await self._with_log(key, work))

    async def publish(
        self, key: ModelKey, expected: bytes, manifest: bytes, sequence: int, chain: bytes
    ) -> bool:
        def work(log: Log) -> int:
            return log.execute(
                "UPDATE models SET manifest = ? WHERE id = ? AND manifest = ? AND EXISTS"
                " (SELECT 1 FROM log WHERE model = models.id AND sequence = ? AND chain = ?)",
                (manifest, log.model, expected, sequence, chain),
            ).rowcount

        return bool(await self._with_log(key, work))

    async def put_chunk(self, key: ModelKey, blob: str, index: int, chunk: bytes) -> None:
        query = "REPLACE INTO chunks VALUES (?, ?, ?, ?)"
        await self._with_log(key, lambda log: log.execute(query, (log.model, blob, index, chunk)))

    async def get_chunk(self, key: ModelKey, blob: str, index: int) -> bytes:
        query = "SELECT chunk FROM chunks WHERE model = ? AND blob = ? AND position = ?"
        row = await self._with_log(
            key, lambda log: log.execute(query, (log.model, blob, index)).fetchone(), write=False
        )
        return bytes(row[0]) if row else b""

    async def blobs(self, key: ModelKey) -> list[str]:
        query = "SELECT DISTINCT blob FROM chunks WHERE model = ?"
        rows = await self._with_log(
            key, lambda log: log.execute(query, (log.model,)).fetchall(), write=False
        )
        return [blob for (blob,) in rows]

    async def delete_blob(self, key: ModelKey, blob: str) -> None:
        query = (
            "DELETE FROM chunks WHERE rowid IN"
            f" (SELECT rowid FROM chunks WHERE model = ? AND blob = ? LIMIT {CHUNKS_AT_ONCE})"
        )
        while await self._with_log(key, lambda log: log.execute(query, (log.model, blob)).rowcount):
            await asyncio.sleep(0)

    async def close(self) -> None:
        await self._file.close()


def _purge_some(connection: Connection) -> bool:
    """Remove some rows of deleted models, few enough to stall nobody. False if none is left."""
    deleted = connection.execute("SELECT id FROM models WHERE name IS NULL").fetchone()
    if deleted is None:
        return False
    for table, column, limit in (
        ("log", "payload", PAGE_ENTRIES),
        ("events", "payload", PAGE_ENTRIES),
        ("cells", "NULL", PAGE_ENTRIES),
        ("listed", "NULL", PAGE_ENTRIES),
        ("chunks", "NULL", CHUNKS_AT_ONCE),
    ):
        query = f"SELECT rowid, {column} FROM {table} WHERE model = ? LIMIT {limit}"
        rows = connection.execute(query, deleted).fetchall()
        for row, payload in rows:
            connection.execute(f"DELETE FROM {table} WHERE rowid = ?", (row,))
            connection.execute("DELETE FROM payloads WHERE id = ?", (payload,))
        if rows:
            return True
    connection.execute("DELETE FROM models WHERE id = ?", deleted)
    return True
