"""Sending a file's rows to a service so that each is learned exactly once.

Two things see to that. Each row has an event id made from the file up to that row, so the service
takes a repeated batch for what it is, but only for as long as it remembers ids. And a journal on
disk says how many rows were acknowledged, which holds for ever. That leaves one batch in doubt:
the one in flight when an import died, once its ids are forgotten. If the model has learned nothing
since, it never arrived. Otherwise the user must choose.

A file that is sorted by label is sent in a shuffled order, which is the same in every run.
"""

import dataclasses
import os
import random
import re
import secrets
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import click
import msgspec
import xxhash
from msgspec.structs import replace

from regretless.atomic_write import write_atomically
from regretless.files.examples import ANSWERS, read_ahead
from regretless.files.formats import read_rows
from regretless.files.label_notes import note_spellings
from regretless.files.order import Order
from regretless.files.rows import FileError, ReadOptions, Report
from regretless.files.spool import Spool
from regretless.files.text import STANDARD_INPUT, name_of
from regretless_client import Client, RefusedError
from regretless_service.cli.reading import Display

JOURNAL_FORMAT = 2
BATCH_BYTES = 1 << 20
_TELLING_ROWS = 200
"""Two files of one name that agree in so many first rows are taken for the same."""
_FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_NULL = msgspec.Raw(b"null")
_TOO_LARGE = ("limit_exceeded", "/items")

Item = dict[str, Any]


class Flight(msgspec.Struct):
    """A batch that was sent and not acknowledged."""

    rows: int
    digest: str
    sent_at: float


class Versioned(msgspec.Struct):
    """What a journal of any release has."""

    format: int


class Journal(Versioned):
    """How far one file has come into one model."""

    salt: str
    """Sets this import's event ids apart from those of another file with the same first rows."""
    rows: int = 0
    digest: str = ""
    """Of the rows that are done."""
    model_version: int = 0
    """When they were acknowledged, or when the batch in flight was sent."""
    flight: Flight | None = None
    generation: str = ""
    """The model's, with when it started: it differs after a reset, and for a namesake."""
    shuffled: int = 0
    """So many rows at the file's start are sent shuffled. Those appended later follow in order."""


class Row(NamedTuple):
    line: int
    body: bytes
    digest: str
    """Of this row and all before it."""


def _digested(rows: Iterable[tuple[int, bytes]]) -> Iterator[Row]:
    digest = xxhash.xxh3_128()
    for line, body in rows:
        digest.update(body)
        yield Row(line, body, digest.hexdigest())


def _shuffled(rows: Iterator[Row], count: int) -> Iterator[tuple[int, bytes]]:
    """The first `count` rows in a fixed random order, and then the rest."""
    with Spool() as spool:
        while page := list(islice(rows, min(count - spool.rows, 1024))):
            spool.add([b"%d %b" % (row.line, row.body) for row in page])
        for record in chain.from_iterable(spool.bodies(random.Random(0))):
            line, _, body = record.partition(b" ")
            yield int(line), body
    yield from ((row.line, row.body) for row in rows)


@dataclass(kw_only=True)
class Importer:
    client: Client
    options: ReadOptions
    display: Display
    journals: Path
    batch_size: int
    restart: bool
    shuffle: bool | None = None
    in_doubt: str | None
    counts: dict[str, int] = field(
        default_factory=lambda: {"learned": 0, "already_learned": 0, "skipped_in_doubt": 0}
    )
    labels: dict[str, None] = field(default_factory=dict)

    def send_file(self, path: str) -> None:
        described = self.client.request("GET", "/models/{model}")
        self._spec = described["spec"]
        for hint in described["stats"]["hints"]:
            if hint["code"] == "batch_learner":
                self.display.report.note(hint["detail"])
        self._name = name_of(path)
        rows = self._rows(path)
        if not (first := list(islice(rows, _TELLING_ROWS))):
            return
        rows, counted = chain(first, rows), sum(self.counts.values())
        is_stream = path == STANDARD_INPUT or not os.path.isfile(path)
        self._open_journal(first[0].digest if is_stream else os.path.realpath(path), first[-1])
        self._journal.model_version = self._version_if_same_model(described)
        if not (self._journal.rows or self._journal.flight):
            self._journal.shuffled = self._rows_to_shuffle(path, is_stream)
        if self._journal.shuffled:
            rows = _digested(_shuffled(rows, self._journal.shuffled))
        self._skip_what_is_done(rows)
        if flight := self._journal.flight:
            self._settle(list(islice(rows, flight.rows)), flight, described["stats"]["learned"])
        while batch := self._next_batch(rows):
            self._send(batch, self._take_off(batch), is_first_try=True)
        if sum(self.counts.values()) == counted:  # No row had a label, so none is done.
            self._path.unlink(missing_ok=True)
        note_spellings(self.labels, self.display.report)

    def _rows(self, path: str) -> Iterator[Row]:
        chunks = read_ahead(read_rows([path], self._spec, self.options, self.display.report))
        return _digested(pair for rows in chunks for pair in zip(rows.lines, rows.bodies))

    def _rows_to_shuffle(self, path: str, is_stream: bool) -> int:
        """All or none. To see its order, a file is read once more."""
        task, note = self._spec["task"], self.display.report.note
        if self.shuffle and is_stream:
            raise click.ClickException(f"{self._name} cannot be shuffled: it is not a file")
        if is_stream or self.shuffle is False or (task == "bandit" and not self.shuffle):
            return 0
        order, report, count = Order(task), Report(), 0
        lenient = dataclasses.replace(self.options, skip_bad_rows=True)
        for rows in read_rows([path], self._spec, lenient, report):
            order.add_bodies(rows.bodies)
            count += len(rows.bodies)
        if self.shuffle:
            return count
        if order.is_constant:
            note(f"{self._name} has one label only; join it with the other labels' files first")
        if not order.is_sorted or report.is_exported_log:
            return 0
        note(f"{self._name} is sorted by label, so its rows are sent shuffled (see --no-shuffle)")
        return count

    def _next_batch(self, rows: Iterator[Row]) -> list[Row]:
        batch, size = [], 0
        for row in islice(rows, self.batch_size):
            batch.append(row)
            if (size := size + len(row.body)) >= BATCH_BYTES:
                break
        return batch

    def _open_journal(self, source: str, telling: Row) -> None:
        identity = f"{self.client.url}\n{self.client.model}\n{source}"
        key = xxhash.xxh3_128_hexdigest(os.fsencode(identity))
        self.journals.mkdir(parents=True, exist_ok=True)
        self._path = self.journals / f"{key}.json"
        salt = xxhash.xxh3_64_hexdigest(os.fsencode(os.path.basename(source) + telling.digest))
        self._journal = Journal(JOURNAL_FORMAT, secrets.token_hex(8) if self.restart else salt)
        if self.restart or not self._path.exists():
            return
        stored = self._path.read_bytes()
        try:
            if msgspec.json.decode(stored, type=Versioned).format > JOURNAL_FORMAT:
                raise click.ClickException(
                    f"{self._name}: its journal {self._path} was written by a later release; "
                    "upgrade to go on"
                )
            self._journal = msgspec.json.decode(stored, type=Journal)
        except msgspec.DecodeError as error:
            raise self._stop(f"its journal {self._path} is damaged ({error})") from None

    def _save(self) -> None:
        write_atomically(self._path, msgspec.json.encode(self._journal))

    def _stop(self, cause: str) -> click.ClickException:
        return click.ClickException(f"{self._name}: {cause}; --restart teaches all its rows anew")

    def _skip_what_is_done(self, rows: Iterator[Row]) -> None:
        digest = ""
        for row in islice(rows, self._journal.rows):
            digest = row.digest
        if digest != self._journal.digest:
            raise self._stop(
                f"its first {self._journal.rows:,} rows were imported before, and since then they "
                "or the options for reading them have changed"
            )
        if done := self._journal.rows:
            self.counts["already_learned"] += done
            self.display.report.note(
                f"{self._name}: {done:,} rows were imported before, and are skipped (see --restart)"
            )

    def _version_if_same_model(self, described: dict[str, Any]) -> int:
        learned: int = described["stats"]["learned"]
        generation = f"{described['generation']} {described['started']}"
        is_another = self._journal.generation not in ("", generation)
        has_begun = self._journal.rows or self._journal.flight
        if (is_another and has_begun) or learned < self._journal.model_version:
            raise self._stop(
                f"{self.client.model} has been reset or replaced since it was imported"
            )
        self._journal.generation = generation
        return self._journal.model_version if self._journal.flight else learned

    def _is_remembered(self, flight: Flight) -> bool:
        # Half the time leaves room for the call itself, and for a clock that was adjusted.
        memory: float = (self._spec.get("rewards") or {}).get("remember_seconds", 0)
        return 0 <= time.time() - flight.sent_at < memory / 2

    def _settle(self, batch: list[Row], flight: Flight, learned: int) -> None:
        """Deal with the batch that an earlier run left in flight."""
        is_same = bool(batch) and batch[-1].digest == flight.digest
        if is_same and self._is_remembered(flight):
            self._send(batch, flight, is_first_try=False)
        elif learned == self._journal.model_version or self.in_doubt == "resend":
            self._journal.flight, self._journal.model_version = None, learned
            if batch:
                self._send(batch, self._take_off(batch), is_first_try=True)
        elif self.in_doubt == "skip" and batch:
            self.counts["skipped_in_doubt"] += len(batch)
            self._advance(batch, learned)
        else:
            lines = f" (lines {batch[0].line} to {batch[-1].line})" if batch else ""
            cause = "the service may have forgotten their ids" if is_same else "they have changed"
            raise click.ClickException(
                f"{self._name}: {flight.rows:,} rows{lines} were sent and never acknowledged, and "
                f"{cause}. The model has learned {learned - self._journal.model_version:,} "
                "examples since. Give --in-doubt skip if these are among them, or else "
                "--in-doubt resend"
            )

    def _send(self, batch: list[Row], flight: Flight, *, is_first_try: bool) -> None:
        """Send a batch, in smaller ones if the service finds it too large."""
        items = {row: item for row in batch if (item := self._item(row))}
        size = len(batch)
        while batch:
            part = batch[:size]
            if is_first_try and part[-1].digest != flight.digest:
                flight = self._take_off(part)
            answers = self._answers(part, items, flight, is_first_try=is_first_try)
            if answers is None:
                size = (len(part) + 1) // 2
                continue
            accepted = sum(answer["status"] == "accepted" for answer in answers)
            self.counts["learned"] += accepted
            self.counts["already_learned"] += len(answers) - accepted
            batch = batch[len(part) :]
            # What an earlier run sent stays in doubt until it is acknowledged.
            rest = None if is_first_try or not batch else replace(flight, rows=len(batch))
            self._advance(part, self._journal.model_version + accepted, rest)

    def _take_off(self, batch: list[Row]) -> Flight:
        flight = self._journal.flight = Flight(len(batch), batch[-1].digest, time.time())
        self._save()
        return flight

    def _answers(
        self, rows: list[Row], items: dict[Row, Item], flight: Flight, *, is_first_try: bool
    ) -> list[dict[str, Any]] | None:
        """None if the rows are too many. One that is refused and skipped leaves `items`."""
        while rows := [row for row in rows if row in items]:
            body = {"model": self.client.model, "items": [items[row] for row in rows]}
            try:
                answers: list[dict[str, Any]] = self.client.request(
                    "POST",
                    "/learn/batch",
                    msgspec.json.encode(body),
                    may_retry=lambda: self._is_remembered(flight),
                )["items"]
            except RefusedError as error:
                is_too_large = error.status == 413 or (error.code, error.pointer) == _TOO_LARGE
                if is_too_large and len(rows) > 1:
                    return None
                culprit = re.match(
                    r"/items/(\d+)(.*)", "/items/0" if is_too_large else error.pointer
                )
                if (
                    is_first_try
                    and error.status in (400, 413, 422)
                    and not (culprit and self.options.skip_bad_rows)
                ):
                    self._journal.flight = None  # no attempt can have been learned
                    self._save()
                if not culprit:
                    raise
                del items[row := rows[int(culprit[1])]]
                detail = error.detail.removeprefix(f"{error.pointer}: ")
                detail = f"{culprit[2]}: {detail}" if culprit[2] else detail
                self.display.report.reject(FileError(detail, self._name, row.line), self.options)
            else:
                return answers
        return []

    def _item(self, row: Row) -> Item | None:
        fields: Item = _FIELDS.decode(row.body)
        if all(fields.get(name, _NULL) == _NULL for name in ANSWERS):
            self.display.report.unlabelled_rows += 1
            return None
        if self._spec["task"] in ("multiclass", "multilabel"):
            given = msgspec.json.decode(fields.get("labels") or fields.get("label", _NULL))
            names = given if isinstance(given, list) else [given]
            self.labels |= dict.fromkeys(map(str, names))
        if fields.get("event_id", _NULL) == _NULL:
            fields["event_id"] = f"import-{self._journal.salt}-{row.digest}"
        return fields

    def _advance(self, batch: list[Row], model_version: int, flight: Flight | None = None) -> None:
        journal = self._journal
        journal.rows, journal.digest = journal.rows + len(batch), batch[-1].digest
        journal.model_version, journal.flight = model_version, flight
        self._save()
        self.display.show("Importing", f"{sum(self.counts.values()):,} rows")
