"""A SQLite file in WAL mode, shared by any number of processes.

Statements run on the event loop: they only touch the page cache, and a thread would have to win the
GIL back after each. What may wait for the disk does so elsewhere: a `COMMIT`, which syncs whenever
the write-ahead log starts over, runs in a thread, and so does `flusher.py`. A locked file is tried
again after a sleep.
"""

import asyncio
import sqlite3
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from regretless_service.errors import NewerStateError, StoreFullError, StoreUnavailableError
from regretless_service.store.interface import FORMAT
from regretless_service.store.sqlite.flusher import Flusher
from regretless_service.store.sqlite.schema import APPLICATION_ID, STEPS

LOCK_SECONDS = 5
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE)
"""A full disk, and a quota or a limit on a file's size."""

T = TypeVar("T")


class SqliteFile:
    """One process's connection to the file."""

    def __init__(self, path: Path, synchronous: str) -> None:
        self._path = path
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(
                path, isolation_level=None, timeout=LOCK_SECONDS, check_same_thread=False
            )
            try:
                self._prepare(synchronous)
            except BaseException:
                self._connection.close()
                raise
        except (OSError, sqlite3.Error) as error:
            raise StoreUnavailableError(f"cannot open {path}: {error}") from error
        self._in_use = asyncio.Lock()
        self._committer = ThreadPoolExecutor(1, "sqlite-commit")
        self._flusher = Flusher(path)

    def _prepare(self, synchronous: str) -> None:
        execute = self._connection.execute
        with self._connection:
            execute("BEGIN IMMEDIATE")
            if not execute("SELECT 1 FROM sqlite_master").fetchall():
                execute(f"PRAGMA application_id = {APPLICATION_ID}")
            elif execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
                raise sqlite3.DatabaseError("it is another application's database")
            if (stored := execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                raise NewerStateError(str(self._path))
            for version, step in enumerate(STEPS[stored:], stored + 1):
                for statement in step.split(";"):
                    execute(statement)
                execute(f"PRAGMA user_version = {version}")
        execute("PRAGMA journal_mode = WAL")
        execute(f"PRAGMA synchronous = {synchronous}")
        execute("PRAGMA fullfsync = ON")  # on macOS, a plain sync stops at the drive's cache
        execute("PRAGMA cache_spill = OFF")  # so that only a commit writes
        execute("PRAGMA wal_autocheckpoint = 0")
        execute("PRAGMA cache_size = -32768")
        execute("PRAGMA busy_timeout = 0")

    async def run(self, work: Callable[[sqlite3.Connection], T], *, write: bool = True) -> T:
        """Do `work` in one transaction, which an exception rolls back."""
        deadline = time.monotonic() + LOCK_SECONDS
        while True:
            try:
                return await self._transact(work, write)
            except sqlite3.Error as error:
                code = getattr(error, "sqlite_errorcode", 0)
                if code & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    kind = StoreFullError if code in _NO_ROOM else StoreUnavailableError
                    raise kind(f"SQLite: {error}") from error
            await asyncio.sleep(0.001)

    async def _transact(self, work: Callable[[sqlite3.Connection], T], write: bool) -> T:
        connection, committing = self._connection, None
        await self._in_use.acquire()
        try:
            changes = connection.total_changes
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            result = work(connection)
            if connection.total_changes == changes:
                connection.commit()
                return result
            committing = asyncio.get_running_loop().run_in_executor(self._committer, self._commit)
        finally:
            if committing is None:
                connection.rollback()
                self._in_use.release()
        # The connection is the thread's until it is done, even if this call is cancelled.
        committing.add_done_callback(lambda _: self._in_use.release())
        await asyncio.shield(committing)
        return result

    def _commit(self) -> None:
        with self._connection:  # commits, and rolls back if that fails
            pass
        self._flusher.has_work = True

    async def close(self) -> None:
        """Flush and let go of the file."""
        async with self._in_use:
            self._committer.shutdown()
            self._flusher.stop()
            self._connection.close()
