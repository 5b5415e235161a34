"""The reward join and the log on SQLite. `lua/commit.lua` has the same rules for Redis."""

import sqlite3
from collections import Counter
from typing import NamedTuple

import msgspec
from msgspec import Struct

from regretless_service.store.interface import (
    PAGE_BYTES,
    PAGE_ENTRIES,
    GoneError,
    ModelKey,
    Moment,
    Tail,
)
from regretless_service.store.log import Entry, chain_of
from regretless_service.store.operations import (
    MOST_REWARDS,
    Amend,
    Decide,
    Event,
    Operation,
    Outcome,
    Reward,
    Signal,
    Teach,
)


class Join(Struct, gc=False):
    """What is known under an event id, with the same JSON in both stores. Times are uptimes."""

    fingerprint: str
    digest: str
    forgets: int
    open: bool = False
    closes: int = 0
    once: bool = False
    eager: bool = False
    size: int = 0
    rewards: int = 0
    signals: str = ""
    """JSON objects, joined by commas."""
    seen: dict[str, bool] = msgspec.field(default_factory=dict)
    """The ids of the signals."""


class Row(NamedTuple):
    """A row of `events`."""

    id: int
    payload: int
    head: bytes
    join: Join


_encode = msgspec.json.encode
_decode_join = msgspec.json.Decoder(Join).decode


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
        entries, total = [], 0
        if after < self.sequence:
            rows = self.execute(
                "SELECT size, sequence, time, kind, head, outcome, digest, chain,"
                " coalesce(payloads.payload, x'')"
                " FROM log LEFT JOIN payloads ON payloads.id = log.payload"
                " WHERE model = ? AND sequence > ? ORDER BY sequence LIMIT ?",
                (self.model, after, PAGE_ENTRIES),
            )
            for size, *fields in rows:
                entries.append(Entry(*fields))
                total += size
                if total >= PAGE_BYTES:
                    break
            rows.close()
        return Tail(self.sequence, self.chain, entries)


class Committer(Log):
    """Runs the operations of one commit."""

    def __init__(self, connection: sqlite3.Connection, key: ModelKey, now: Moment) -> None:
        super().__init__(connection, key)
        self.now = now

    def sweep(self, limit: int) -> int:
        """Close the decisions whose window has ended, and forget the ids that are due."""
        rows = self._rows("due <= ? ORDER BY due LIMIT ?", self.now.uptime, limit)
        for row in rows:
            if row.join.open:
                self._close(row, "window")
            else:
                self.execute("DELETE FROM events WHERE rowid = ?", (row.id,))
        return len(rows)

    def run(self, operation: Operation) -> Outcome:
        """Do one operation."""
        match operation:
            case Decide():
                return self._decide(operation)
            case Teach():
                return self._teach(operation)
            case Reward(signals):
                return Outcome("done", [self._join_reward(signal) for signal in signals])
            case Amend():
                return self._amend(operation)

    def _rows(self, condition: str, *values: int | bytes) -> list[Row]:
        rows = self.execute(
            f"SELECT rowid, payload, head, state FROM events WHERE model = ? AND {condition}",
            (self.model, *values),
        )
        return [Row(id_, payload, head, _decode_join(state)) for id_, payload, head, state in rows]

    def _known(
        self, prefix: bytes, events: list[Event]
    ) -> tuple[dict[bytes, bytes], list[list[object]]]:
        """The heads stored under the events' ids, and the mismatches among them."""
        heads: dict[bytes, bytes] = {}
        mismatches: list[list[object]] = []
        for position, event in enumerate(events):
            for row in self._rows("field = ?", prefix + event.id) if event.id else ():
                heads[event.id] = row.head
                if (fingerprint := row.join.fingerprint.encode()) != event.fingerprint:
                    query = "SELECT payload FROM payloads WHERE id = ?"
                    (payload,) = self.execute(query, (row.payload,)).fetchone() or (b"",)
                    mismatches.append([position, fingerprint, payload])
        return heads, mismatches

    def _store_payload(self, event: Event) -> int | None:
        return self.execute("INSERT INTO payloads VALUES (NULL, ?)", (event.payload,)).lastrowid

    def _insert(self, field: bytes, payload: int | None, join: Join, head: bytes) -> None:
        self.execute(
            "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)",
            (self.model, field, _due(join), payload, _encode(join), head),
        )

    def _keep(self, row: Row) -> None:
        self.execute(
            "UPDATE events SET due = ?, state = ? WHERE rowid = ?",
            (_due(row.join), _encode(row.join), row.id),
        )

    def _close(self, row: Row, cause: str) -> None:
        join = row.join
        outcome = f'{{"closed_by":"{cause}","signals":[{join.signals}]}}'.encode()
        entry = Entry(0, self.now.time, b"decision", row.head, outcome, join.digest.encode())
        self.append(entry, row.payload, join.size)
        self.counters["pending"] -= 1
        self.counters["expired"] += join.rewards == 0
        join.open, join.signals = False, ""
        self._keep(row)

    def _decide(self, operation: Decide) -> Outcome:
        heads, mismatches = self._known(b"d", operation.events)
        if mismatches:
            return Outcome("mismatch", mismatches)
        fresh = len({event.id for event in operation.events} - heads.keys())
        if fresh and self.counters["pending"] + fresh > operation.cap:
            return Outcome("full", [])
        terms = operation.terms
        closes = self.now.uptime + terms.window
        items = []
        for event in operation.events:
            items.append(heads.get(event.id, b""))
            if event.id not in heads:
                heads[event.id] = event.head
                join = Join(
                    event.fingerprint.decode(),
                    event.digest.decode(),
                    forgets=closes + terms.remember,
                    open=True,
                    closes=closes,
                    once=terms.once,
                    eager=terms.eager,
                    size=len(event.payload),
                )
                self._insert(b"d" + event.id, self._store_payload(event), join, event.head)
        self.counters["decisions"] += fresh
        self.counters["pending"] += fresh
        return Outcome("done", items)

    def _teach(self, operation: Teach) -> Outcome:
        heads, mismatches = self._known(b"e", operation.events)
        if mismatches:
            return Outcome("mismatch", mismatches)
        forgets = self.now.uptime + operation.remember
        items = []
        for event in operation.events:
            if event.id in heads:
                items.append(0)
                continue
            payload = self._store_payload(event)
            entry = Entry(0, self.now.time, b"example", event.head, b"", event.digest)
            items.append(self.append(entry, payload, len(event.payload)))
            if event.id:
                heads[event.id] = b""
                join = Join(event.fingerprint.decode(), event.digest.decode(), forgets)
                self._insert(b"e" + event.id, payload, join, b"")
        return Outcome("done", items)

    def _join_reward(self, signal: Signal) -> bytes:
        rows = self._rows("field = ?", b"d" + signal.event_id)
        if not rows:
            self.counters["unknown_rewards"] += 1
            return b"unknown"
        row, join = rows[0], rows[0].join
        if join.open and join.closes <= self.now.uptime:
            self._close(row, "window")
        if (join.once and join.rewards) or signal.id.decode() in join.seen:
            return b"duplicate"
        if not join.open:
            self.counters["late_rewards"] += 1
            return b"late"
        self.counters["rewarded"] += join.rewards == 0
        if signal.id:
            join.seen[signal.id.decode()] = True
        join.rewards += 1
        join.signals += ("," if join.signals else "") + signal.json.decode()
        if join.eager:
            self._close(row, "reward")
        elif join.rewards >= MOST_REWARDS:
            self._close(row, "limit")
        else:
            self._keep(row)
        return b"accepted"

    def _amend(self, operation: Amend) -> Outcome:
        replaced = self.execute(
            "UPDATE models SET record = ? WHERE id = ? AND record = ?",
            (operation.record, self.model, operation.expected),
        )
        if not replaced.rowcount:
            return Outcome("stale", [])
        entry = Entry(0, self.now.time, operation.kind, operation.head, b"", b"")
        return Outcome("done", [self.append(entry)])


def _due(join: Join) -> int:
    return join.closes if join.open else join.forgets
