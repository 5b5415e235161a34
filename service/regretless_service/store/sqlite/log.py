"""A model's log, cells and lists, as one SQLite transaction sees them."""

import sqlite3
from collections import Counter

import msgspec

from regretless_service.store.cells import Cell
from regretless_service.store.interface import PAGE_BYTES, PAGE_ENTRIES, GoneError, ModelKey, Tail
from regretless_service.store.log import Entry, chain_of

_encode = msgspec.json.encode


class Log:
    """A model's log, for the length of one transaction."""

    def __init__(self, connection: sqlite3.Connection, key: ModelKey) -> None:
        self.execute = connection.execute
        row = self.execute(
            "SELECT id, sequence, chain, bytes, counters FROM models"
            " WHERE name = ? AND generation = ?",
            key,
        ).fetchone()
        if row is None:
            raise GoneError
        self.sequence: int
        self.model, self.sequence, self.chain, self.bytes, counters = row
        self.counters: Counter[str] = Counter(msgspec.json.decode(counters))

    def append(self, entry: Entry, payload: int | None = None, payload_size: int = 0) -> int:
        """Number, chain and add `entry`. `save` must follow the last of these."""
        self.sequence = entry.sequence = self.sequence + 1
        self.chain = chain_of(self.chain, entry)
        size = len(entry.head) + len(entry.outcome) + payload_size
        self.bytes += size
        place = (self.model, entry.sequence, entry.time, entry.kind, entry.digest, self.chain)
        self.execute(
            "INSERT INTO log VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (*place, size, payload, entry.outcome, entry.head),
        )
        return entry.sequence

    def save(self) -> None:
        """Write the log's end and the counters."""
        self.execute(
            "UPDATE models SET sequence = ?, chain = ?, bytes = ?, counters = ? WHERE id = ?",
            (self.sequence, self.chain, self.bytes, _encode(dict(self.counters)), self.model),
        )

    def tail(self, after: int) -> Tail:
        """The page that follows sequence number `after`."""
        entries = []
        if after < self.sequence:
            condition = "sequence > ? ORDER BY sequence LIMIT ?"
            entries = self.page(condition, after, PAGE_ENTRIES)
        return Tail(self.sequence, self.chain, entries)

    def page(self, condition: str, *values: int | bytes) -> list[Entry]:
        """The entries that meet a condition, up to the one that reaches `PAGE_BYTES`."""
        rows = self.execute(
            "SELECT sequence, time, kind, head, outcome, digest, chain,"
            " coalesce(payloads.payload, x'')"
            " FROM log LEFT JOIN payloads ON payloads.id = log.payload"
            f" WHERE model = ? AND {condition}",
            (self.model, *values),
        )
        entries, total = [], 0
        for fields in rows:
            entries.append(entry := Entry(*fields))
            total += len(entry.head) + len(entry.outcome) + len(entry.payload)
            if total >= PAGE_BYTES:
                break
        rows.close()
        return entries

    def cells(self, condition: str, *values: int | bytes) -> list[Cell]:
        rows = self.execute(
            "SELECT key, value, due, wakes, owner, sequence FROM cells"
            f" WHERE model = ? AND {condition}",
            (self.model, *values),
        )
        return [Cell(key, value, due, bool(wakes), *rest) for key, value, due, wakes, *rest in rows]

    def cell(self, key: bytes) -> Cell:
        return next(iter(self.cells("key = ?", key)), Cell(key))

    def put_cell(self, cell: Cell, earlier: Cell) -> None:
        """Replace the `earlier` one under its key. `save` must follow."""
        self.counters["pending"] += (cell.wakes and bool(cell.value)) - earlier.wakes
        self.unlist(earlier.owner, earlier.sequence, cell.key)
        if cell.value:
            fields = cell.due, cell.wakes, cell.owner, cell.sequence, cell.value
            if earlier.value:  # It keeps its rowid, which orders the cells that are due together.
                self.execute(
                    "UPDATE cells SET due = ?, wakes = ?, owner = ?, sequence = ?, value = ?"
                    " WHERE model = ? AND key = ?",
                    (*fields, self.model, cell.key),
                )
            else:
                query = "REPLACE INTO cells VALUES (?, ?, ?, ?, ?, ?, ?)"
                self.execute(query, (self.model, cell.key, *fields))
            self.enlist(cell.owner, cell.sequence, cell.key)
        else:
            self.execute("DELETE FROM cells WHERE model = ? AND key = ?", (self.model, cell.key))

    def enlist(self, owner: str, sequence: int, key: bytes) -> None:
        if owner:
            self.execute(
                "REPLACE INTO listed VALUES (?, ?, ?, ?)", (self.model, owner, sequence, key)
            )

    def unlist(self, owner: str, sequence: int, key: bytes) -> None:
        if owner:
            query = "DELETE FROM listed WHERE model = ? AND owner = ? AND sequence = ? AND key = ?"
            self.execute(query, (self.model, owner, sequence, key))
