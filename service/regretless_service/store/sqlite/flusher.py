"""Copies the write-ahead log into the file, in a thread, and safely on every version of SQLite.

Before 3.51.3, SQLite has the WAL-reset bug (sqlite.org/wal.html#walresetbug). A checkpoint reads
the log's header, and then takes it for true. If a writer starts the log over in between, the
checkpoint records frames of the old log as copied. Later ones skip as many frames of the new log,
and those commits are lost.

So each checkpoint here runs while a second connection, the guard, is in a transaction. In `wal.c`,
a transaction holds one of the read locks, and either kind rules the bug out:

- With lock 1 or above, the log cannot start over: `walRestartLog` needs all of those.
- With lock 0, taken when the whole log had been copied, it can. But `walCheckpoint` needs that lock
  in order to copy or record anything, and so does neither.

Only `PASSIVE` checkpoints are used. The other modes would wait for the guard, and without one they
fall back to an unguarded `PASSIVE` when the write lock is busy. Writers never checkpoint, but for
the last connection to close, which then has the file to itself.
"""

import contextlib
import functools
import logging
import os
import sqlite3
import threading
from pathlib import Path

logger = logging.getLogger(__name__)

FLUSH_SECONDS = 0.1
LONGEST_WAL_PAGES = 8192
LAST_PAGES, MOST_PASSES = 256, 8


class Flusher:
    """Runs until it is stopped, and flushes whenever it `has_work`."""

    def __init__(self, path: Path) -> None:
        self.has_work = False
        self._path = path
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="sqlite-flush", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Wait for the flush that is under way."""
        self._stopping.set()
        self._thread.join()

    def _run(self) -> None:
        def connect() -> contextlib.closing[sqlite3.Connection]:
            connection = sqlite3.connect(self._path, isolation_level=None, timeout=FLUSH_SECONDS)
            return contextlib.closing(connection)

        with connect() as self._connection, connect() as self._guard:
            self._connection.execute("PRAGMA checkpoint_fullfsync = ON")
            while not self._stopping.wait(FLUSH_SECONDS):
                if not self.has_work:
                    continue
                self.has_work = False
                try:
                    self._flush()
                except (OSError, sqlite3.Error) as error:
                    if getattr(error, "sqlite_errorcode", 0) & 0xFF != sqlite3.SQLITE_BUSY:
                        logger.warning("Could not flush SQLite's write-ahead log: %s", error)

    def _flush(self) -> None:
        """Copy the log, and see that a long one starts over, as it does once all is copied.

        Under steady writes it never runs dry, so they are stopped for its last pages. Each pass
        before that copies what arrived during the one before, until few are left.
        """
        copied = 0
        for _ in range(MOST_PASSES):
            if (pages := self._checkpoint("BEGIN")) <= LONGEST_WAL_PAGES:
                return
            if copied and pages - copied <= LAST_PAGES:
                break
            copied = pages
            os.fsync(_descriptor_of(self._path))  # or SQLite would do it all with writes stopped
        self._checkpoint("BEGIN IMMEDIATE")

    def _checkpoint(self, begin: str) -> int:
        """Gives the number of pages in the log."""
        try:
            self._guard.execute(begin)
            self._guard.execute("SELECT 1 FROM sqlite_master").fetchall()  # takes the read lock
            return int(self._connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()[1])
        finally:
            self._guard.rollback()


@functools.cache
def _descriptor_of(path: Path) -> int:
    """Never closed: closing any descriptor of a file drops all of this process's locks on it."""
    return os.open(path, os.O_RDWR)
