"""The reward join and the log on SQLite. `redis/lua/commit.lua` has the same rules for Redis."""

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple, TypeVar

import msgspec

from regretless_service.store.cells import Cell
from regretless_service.store.interface import (
    LONGEST_LEAD,
    RUN_PAUSE,
    ModelKey,
    Moment,
)
from regretless_service.store.join import Join, is_repeat
from regretless_service.store.log import MADE, Entry
from regretless_service.store.operations import (
    CLOSED_BYTES,
    DECISION,
    EXAMPLE,
    MOST_EARLY_CANCELS,
    Amend,
    CloseEarly,
    Decide,
    Event,
    JoinSignals,
    LogExamples,
    Operation,
    Outcome,
    Probe,
    Signal,
    Swap,
)
from regretless_service.store.sqlite.log import Log

NO_PAYLOAD = 0

T = TypeVar("T")


class Row(NamedTuple):
    """A row of `events`."""

    id: int
    field: bytes
    payload: int
    head: bytes
    join: Join


_encode = msgspec.json.encode
_decode_join = msgspec.json.Decoder(Join).decode


class Committer(Log):
    """Runs the operations of one commit."""

    def __init__(self, connection: sqlite3.Connection, key: ModelKey, now: Moment) -> None:
        super().__init__(connection, key)
        self.now = now
        self._closed_bytes = 0

    def sweep(self, limit: int) -> int:
        """Close the decisions whose window has ended, and forget the ids that are due."""
        query = "SELECT rowid FROM events WHERE model = ? AND due <= ? ORDER BY due LIMIT ?"
        due = self.execute(query, (self.model, self.now.uptime, limit)).fetchall()
        for (rowid,) in due:
            if self._closed_bytes >= CLOSED_BYTES:
                return limit
            (row,) = self._rows("rowid = ?", rowid)
            if row.join.open:
                self._close(row, "window")
            else:
                self.execute("DELETE FROM events WHERE rowid = ?", (row.id,))
        expired = self.cells("wakes = 0 AND due <= ? LIMIT ?", self.now.uptime, limit - len(due))
        for cell in expired:
            self.put_cell(Cell(cell.key), cell)
        return len(due) + len(expired)

    def is_waking(self) -> bool:
        query = "SELECT 1 FROM cells WHERE model = ? AND wakes = 1 AND due <= ? LIMIT 1"
        return bool(self.execute(query, (self.model, self.now.uptime)).fetchone())

    def run(self, operation: Operation) -> Outcome:
        """Do one operation."""
        match operation:
            case Decide():
                return self._decide(operation)
            case LogExamples():
                return self._log_examples(operation)
            case Probe(prefix, events):
                heads, mismatches, _ = self._known(prefix, events)
                if mismatches:
                    return Outcome("mismatch", mismatches)
                return Outcome("done", [len({event.id for event in events} - heads.keys())])
            case JoinSignals(signals, patience):
                return Outcome(
                    "done", [self._join(*each, patience) for each in self._within_budget(signals)]
                )
            case CloseEarly(event_ids):
                return Outcome("done", list(map(self._close_early, self._within_budget(event_ids))))
            case Amend():
                return self._amend(operation)
            case Swap():
                return self._swap(operation)

    def _within_budget(self, items: list[T]) -> Iterator[T]:
        for position, item in enumerate(items):
            if position and self._closed_bytes >= CLOSED_BYTES:
                return
            yield item

    def _rows(self, condition: str, *values: int | bytes) -> list[Row]:
        rows = self.execute(
            "SELECT rowid, field, payload, head, state FROM events"
            f" WHERE model = ? AND {condition}",
            (self.model, *values),
        )
        return [
            Row(id_, field, payload, head, _decode_join(state))
            for id_, field, payload, head, state in rows
        ]

    def _known(
        self, prefix: bytes, events: list[Event]
    ) -> tuple[dict[bytes, bytes], list[list[object]], dict[bytes, Row]]:
        """The heads stored under the events' ids, their mismatches, and early cancellations."""
        early: dict[bytes, Row] = {}
        heads: dict[bytes, bytes] = {}
        mismatches: list[list[object]] = []
        for position, event in enumerate(events):
            for row in self._rows("field = ?", prefix + event.id) if event.id else ():
                if not row.join.fingerprint:
                    early[event.id] = row
                    continue
                heads[event.id] = row.head
                if (fingerprint := row.join.fingerprint.encode()) != event.fingerprint:
                    query = "SELECT payload FROM payloads WHERE id = ?"
                    (payload,) = self.execute(query, (row.payload,)).fetchone() or (b"",)
                    mismatches.append([position, fingerprint, payload])
        return heads, mismatches, early

    def _store_payload(self, event: Event | Entry) -> int | None:
        return self.execute("INSERT INTO payloads VALUES (NULL, ?)", (event.payload,)).lastrowid

    def _insert(self, field: bytes, payload: int | None, join: Join, head: bytes) -> None:
        self.execute(
            "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)",
            (self.model, field, _due(join), payload, _encode(join), head),
        )
        self.enlist(join.owner, join.sequence, field)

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
        self._closed_bytes += len(row.head)
        self.counters["pending"] -= 1
        if cause == "cancel":
            self.counters["cancelled"] += 1
        else:
            self.counters["expired"] += join.rewards == 0
        self.unlist(join.owner, join.sequence, row.field)
        join.open, join.signals, join.owner = False, "", ""
        self._keep(row)

    def _close_early(self, event_id: bytes) -> int:
        for row in self._rows("field = ?", DECISION + event_id):
            if row.join.open:
                self._close(row, "operator")
                return 1
        return 0

    def _decide(self, operation: Decide) -> Outcome:
        heads, mismatches, early = self._known(DECISION, operation.events)
        if mismatches:
            return Outcome("mismatch", mismatches)
        fresh = len({event.id for event in operation.events} - heads.keys())
        if fresh and self.counters["pending"] + fresh > operation.cap:
            return Outcome("full", [])
        items = []
        for event in operation.events:
            items.append(heads.get(event.id, b""))
            if event.id not in heads:
                heads[event.id] = event.head
                payload = self._store_payload(event)
                entry = Entry(0, self.now.time, MADE, event.head, b"", event.digest)
                sequence = self.append(entry, payload)
                join = Join.opened(event, operation.settings, operation.uptime, sequence)
                if event.id in early:
                    self._insert_cancelled(event, payload, join, early[event.id])
                else:
                    self._insert(DECISION + event.id, payload, join, event.head)
        self.counters["decisions"] += fresh
        self.counters["pending"] += fresh
        return Outcome("done", items)

    def _insert_cancelled(self, event: Event, payload: int | None, join: Join, early: Row) -> None:
        join.signals = early.join.signals
        for slot, kinds in join.slots.items():
            if slot in early.join.slots or "" in early.join.slots:
                kinds["cancel"] = True
        self.execute("DELETE FROM events WHERE rowid = ?", (early.id,))
        self._insert(DECISION + event.id, payload, join, event.head)
        if cause := join.reason_to_close():
            self._close(self._rows("field = ?", DECISION + event.id)[0]._replace(join=join), cause)

    def _log_examples(self, operation: LogExamples) -> Outcome:
        heads, mismatches, _ = self._known(EXAMPLE, operation.events)
        if mismatches:
            return Outcome("mismatch", mismatches)
        forgets = self.now.uptime + operation.remember
        items = []
        for event in operation.events:
            if event.id in heads:
                items.append(0)
                continue
            payload = self._store_payload(event)
            entry = Entry(0, self.now.time, operation.kind, event.head, b"", event.digest)
            items.append(self.append(entry, payload, len(event.payload)))
            if event.id:
                heads[event.id] = b""
                join = Join(event.fingerprint.decode(), event.digest.decode(), forgets)
                self._insert(EXAMPLE + event.id, payload, join, b"")
        return Outcome("done", items)

    def _join(self, event_id: bytes, signal: Signal, patience: int) -> bytes:
        row = next(iter(self._rows("field = ?", DECISION + event_id)), None)
        is_reward = signal.kind == "reward"
        if row is None or not row.join.fingerprint:
            if signal.kind == "cancel":
                return self._cancel_early(event_id, signal, row, patience)
            if is_reward:
                self._count_refusal("unknown")
            return b"unknown"
        join, slot = row.join, signal.slot or ""
        if join.open and join.closes <= self.now.uptime:
            self._close(row, "window")
        if (slot or is_reward) and slot not in join.slots:
            return b"wrong_slot"
        addressed = [join.slots[slot]] if slot else list(join.slots.values())
        shown = [kinds for kinds in addressed if "cancel" not in kinds]
        if is_repeat(signal, join, addressed, shown):
            return b"duplicate"
        if not (join.open and shown):
            if is_reward and shown:
                self._count_refusal("late")
            return b"late"
        if repeat_key := signal.repeat_key:
            join.seen[repeat_key.decode()] = True
        if is_reward:
            self.counters["rewarded"] += join.rewards == 0
            join.rewards += 1
        join.note(signal, shown)
        if cause := join.reason_to_close():
            self._close(row, cause)
        else:
            self._keep(row)
        return b"accepted"

    def _count_refusal(self, kind: str) -> None:
        counters, time = self.counters, self.now.time
        lead = counters[f"{kind}_level"] - counters["rewarded"]
        if lead <= 0 or time - counters[f"{kind}_last"] > RUN_PAUSE:
            lead, counters[f"{kind}_since"] = 0, time
        counters[f"{kind}_level"] = counters["rewarded"] + min(lead + 1, LONGEST_LEAD)
        counters[f"{kind}_last"] = time
        counters[f"{kind}_rewards"] += 1

    def _cancel_early(
        self, event_id: bytes, signal: Signal, row: Row | None, patience: int
    ) -> bytes:
        join, slot = row.join if row else Join("", "", 0), signal.slot or ""
        if slot in join.slots or "" in join.slots:
            return b"duplicate"
        if slot and len(join.slots) >= MOST_EARLY_CANCELS:
            return b"wrong_slot"
        join.forgets = self.now.uptime + patience
        join.note(signal, [join.slots.setdefault(slot, {})])
        if row:
            self._keep(row)
        else:
            self._insert(DECISION + event_id, NO_PAYLOAD, join, b"")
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

    def _swap(self, swap: Swap) -> Outcome:
        keys = {*swap.expected, *(cell.key for cell in swap.cells)}
        stored = {key: self.cell(key) for key in keys}
        if any(stored[key].value != value for key, value in swap.expected.items()):
            return Outcome("stale", [])
        woken = sum(cell.wakes for cell in swap.cells)
        if swap.cap is not None and woken and self.counters["pending"] + woken > swap.cap:
            return Outcome("full", [])
        before = self.sequence
        for each in swap.entries:
            entry = Entry(0, self.now.time, each.kind, each.head, b"", each.digest)
            self.append(
                entry, self._store_payload(each) if each.digest else None, len(each.payload)
            )
        for cell in swap.cells:
            sequence = before - cell.sequence if cell.sequence < 0 else cell.sequence
            self.put_cell(msgspec.structs.replace(cell, sequence=sequence), stored[cell.key])
        self.counters.update(swap.counts)
        for _ in range(swap.late_rewards):
            self._count_refusal("late")
        return Outcome("done", [])


def _due(join: Join) -> int:
    return join.closes if join.open else join.forgets
