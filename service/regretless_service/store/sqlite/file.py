"""A SQLite file in WAL mode, shared by any number of processes.

Transactions run on the event loop: they only touch the page cache, and a thread would have to win
the GIL back after every statement. What waits does so elsewhere. A locked file is tried again after
a sleep, and a thread copies the write-ahead log into the file.
"""

import asyncio
import contextlib
import functools
import logging
import os
import sqlite3
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from regretless_service.errors import NewerStateError, StoreUnavailableError
from regretless_service.store.interface import FORMAT

logger = logging.getLogger(__name__)

APPLICATION_ID = int.from_bytes(b"RGLS")
LOCK_SECONDS = 5
FLUSH_SECONDS = 0.1
LONGEST_WAL_PAGES = 8192
LAST_PAGES, MOST_PASSES = 256, 8

SCHEMA = """
CREATE TABLE clock (time INTEGER NOT NULL, uptime INTEGER NOT NULL);
CREATE TABLE models (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT UNIQUE,  -- null while a deleted model's rows are being removed
    generation TEXT NOT NULL,
    record BLOB NOT NULL,
    manifest BLOB NOT NULL DEFAULT x'',
    sequence INTEGER NOT NULL DEFAULT 0,
    chain BLOB NOT NULL DEFAULT x'',
    bytes INTEGER NOT NULL DEFAULT 0,
    counters BLOB NOT NULL DEFAULT x'7b7d',  -- JSON
    lease_owner TEXT NOT NULL DEFAULT '',
    lease_ends INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE payloads (id INTEGER PRIMARY KEY AUTOINCREMENT, payload BLOB NOT NULL);
CREATE TABLE log (
    model INTEGER NOT NULL,
    sequence INTEGER NOT NULL,
    time INTEGER NOT NULL,
    kind BLOB NOT NULL,
    digest BLOB NOT NULL,
    chain BLOB NOT NULL,
    size INTEGER NOT NULL,
    payload INTEGER,
    outcome BLOB NOT NULL,
    head BLOB NOT NULL,
    UNIQUE (model, sequence)
);
CREATE TABLE events (
    model INTEGER NOT NULL,
    field BLOB NOT NULL,  -- 'd' or 'e' (decision, example), then the id
    due INTEGER NOT NULL,  -- the uptime at which to close or forget it
    payload INTEGER NOT NULL,
    state BLOB NOT NULL,  -- the join's, as JSON
    head BLOB NOT NULL,
    UNIQUE (model, field)
);
CREATE INDEX events_due ON events (model, due);
CREATE TABLE chunks (
    model INTEGER NOT NULL,
    blob TEXT NOT NULL,
    position INTEGER NOT NULL,
    chunk BLOB NOT NULL,
    UNIQUE (model, blob, position)
)
"""

T = TypeVar("T")


class SqliteFile:
    """One process's connection to the file."""

    def __init__(self, path: Path, synchronous: str) -> None:
        self._path = path
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(path, isolation_level=None, timeout=LOCK_SECONDS)
            try:
                self._prepare(synchronous)
            except BaseException:
                self._connection.close()
                raise
        except (OSError, sqlite3.Error) as error:
            raise StoreUnavailableError(f"cannot open {path}: {error}") from error
        self._written = False
        self._closing = threading.Event()
        self._flusher = threading.Thread(target=self._flush, name="sqlite-flush", daemon=True)
        self._flusher.start()

    def _prepare(self, synchronous: str) -> None:
        execute = self._connection.execute
        with self._connection:
            execute("BEGIN IMMEDIATE")
            if not execute("SELECT 1 FROM sqlite_master").fetchall():
                for statement in SCHEMA.split(";"):
                    execute(statement)
                execute(f"PRAGMA application_id = {APPLICATION_ID}")
                execute(f"PRAGMA user_version = {FORMAT}")
            elif execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
                raise sqlite3.DatabaseError("it is another application's database")
            elif execute("PRAGMA user_version").fetchone()[0] > FORMAT:
                raise NewerStateError(str(self._path))
        execute("PRAGMA journal_mode = WAL")
        execute(f"PRAGMA synchronous = {synchronous}")
        execute("PRAGMA wal_autocheckpoint = 0")
        execute("PRAGMA cache_size = -32768")
        execute("PRAGMA busy_timeout = 0")

    async def run(self, work: Callable[[sqlite3.Connection], T], *, write: bool = True) -> T:
        """Do `work` in one transaction, which an exception rolls back."""
        deadline = time.monotonic() + LOCK_SECONDS
        while True:
            try:
                with self._connection:
                    self._connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                    result = work(self._connection)
                self._written |= write
                return result
            except sqlite3.Error as error:
                locked = getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY
                if not locked or time.monotonic() > deadline:
                    raise StoreUnavailableError(f"SQLite: {error}") from error
            await asyncio.sleep(0.001)

    def _flush(self) -> None:
        connection = sqlite3.connect(self._path, isolation_level=None, timeout=FLUSH_SECONDS)
        with contextlib.closing(connection):
            while not self._closing.wait(FLUSH_SECONDS):
                if not self._written:
                    continue
                self._written = False
                try:
                    _flush_log(connection, self._path)
                except (OSError, sqlite3.Error) as error:
                    logger.warning("Could not flush SQLite's write-ahead log: %s", error)

    def close(self) -> None:
        """Flush and let go of the file."""
        self._closing.set()
        self._flusher.join()
        self._connection.close()


def _flush_log(connection: sqlite3.Connection, path: Path) -> None:
    """Copy the write-ahead log into the file, and see that a long one starts over.

    Under steady writes the log never runs dry, so they are stopped for its last pages. Each pass
    before that copies what arrived during the one before, until few are left.
    """
    copied = 0
    for _ in range(MOST_PASSES):
        _, pages, _ = connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
        if pages <= LONGEST_WAL_PAGES:
            return
        if copied and pages - copied <= LAST_PAGES:
            break
        copied = pages
        os.fsync(_descriptor_of(path))  # or SQLite would do it all while the writes are stopped
    connection.execute("PRAGMA wal_checkpoint(RESTART)").fetchone()


@functools.cache
def _descriptor_of(path: Path) -> int:
    """Never closed: closing any descriptor of a file drops all of this process's locks on it."""
    return os.open(path, os.O_RDWR)
