"""Writes to a SQLite store whose checkpoints pause just after they have read the log's header.

    python -m tests.support.paused_checkpoints FILE GUARDED

That is the window of SQLite's WAL-reset bug. The one call that SQLite makes in it is the file's
`xUnfetch`, so this process's files get one that sleeps in the flusher's thread.
"""

import _sqlite3
import asyncio
import contextlib
import ctypes
import json
import sqlite3
import sys
import threading
import time
from ctypes import CFUNCTYPE, POINTER, c_int, c_int64, c_void_p

from regretless_service.errors import StoreUnavailableError
from regretless_service.store import open_store
from regretless_service.store.sqlite.flusher import Flusher
from tests.service.store.test_store_contract import KEY, at, run, teach

X_OPEN, X_UNFETCH, METHODS = 5, 18, 19
"""Places in `sqlite3_vfs` and `sqlite3_io_methods`, in pointers."""
MAIN_DB = 0x100
Open = CFUNCTYPE(c_int, c_void_p, c_void_p, POINTER(c_void_p), c_int, c_void_p)
Unfetch = CFUNCTYPE(c_int, c_void_p, c_int64, c_void_p)

methods, pauses = (c_void_p * METHODS)(), []
flushing, paused, written = threading.local(), threading.Event(), threading.Event()


@Unfetch
def pausing_unfetch(file, offset, page):
    """Waits for a write, as a busy machine might. There is nothing to unmap."""
    if getattr(flushing, "is_checkpointing", False):
        pauses.append(time.monotonic())
        written.clear()
        paused.set()
        written.wait(0.2)
    return 0


def hook_files():
    library = ctypes.CDLL(getattr(_sqlite3, "__file__", None))
    library.sqlite3_vfs_find.restype = POINTER(c_void_p)
    vfs = library.sqlite3_vfs_find(None)
    usual_open = Open(vfs[X_OPEN])

    @Open
    def hooking_open(vfs, name, file, flags, flags_out):
        status = usual_open(vfs, name, file, flags, flags_out)
        if status == 0 and flags & MAIN_DB and threading.current_thread().name == "sqlite-flush":
            methods[:X_UNFETCH] = ctypes.cast(file[0], POINTER(c_void_p))[:X_UNFETCH]
            methods[X_UNFETCH] = ctypes.cast(pausing_unfetch, c_void_p).value
            file[0] = ctypes.addressof(methods)
        return status

    vfs[X_OPEN] = ctypes.cast(hooking_open, c_void_p).value
    return hooking_open


def hook_flusher(guarded):
    checkpoint = Flusher._checkpoint

    def traced(self, begin):
        def note(statement):
            flushing.is_checkpointing = "wal_checkpoint" in statement

        self._connection.set_trace_callback(note)
        self._guard.set_trace_callback(note)
        return checkpoint(self, begin if guarded else "SELECT 1")

    Flusher._checkpoint = traced


async def write(path):
    """A worker finds the log wholly copied, and the other writes while it is paused."""
    one, other = (open_store(f"sqlite:///{path}") for _ in range(2))
    await one.create(KEY, b"record", b"{}", at(0))
    acknowledged = 1
    with contextlib.suppress(StoreUnavailableError):
        for _ in range(4):
            await run(one, teach(*[""] * 200))
            acknowledged += 200
            await asyncio.sleep(0.5)
            paused.clear()
            other._file._flusher.has_work = True
            await asyncio.to_thread(paused.wait, 1)
            await run(one, teach(""))
            acknowledged += 1
            written.set()
            await asyncio.sleep(0.05)
    await one.close()
    await other.close()
    return acknowledged


def main(path, guarded):
    hook = hook_files()
    hook_flusher(guarded == "True")
    found = {"acknowledged": asyncio.run(write(path)), "pauses": len(pauses)}
    with contextlib.closing(sqlite3.connect(path)) as connection:
        try:
            (found["integrity"],) = connection.execute("PRAGMA integrity_check").fetchone()
            (found["logged"],) = connection.execute("SELECT count(*) FROM log").fetchone()
        except sqlite3.DatabaseError as error:
            found |= {"integrity": str(error), "logged": None}
    print(json.dumps(found))
    return hook


if __name__ == "__main__":
    main(*sys.argv[1:])
