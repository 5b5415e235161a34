"""What only SQLite has to get right."""

import asyncio
import contextlib
import json
import sqlite3
import subprocess
import sys
import threading

import pytest

from harness.servers import PATIENCE
from regretless_service.store import open_store
from regretless_service.store.interface import FORMAT
from tests.docs.pages import ROOT
from tests.service.store.test_store_contract import (
    KEY,
    decide,
    reward,
    run,
    teach,
    with_model,
)

pytestmark = pytest.mark.anyio


async def test_a_deleted_model_leaves_no_rows(tmp_path):
    async with with_model(f"sqlite:///{tmp_path}/store.db") as store:
        await run(store, decide("a"))
        await run(store, teach("a", *[""] * 600))
        await store.put_chunk(KEY, "blob", 0, b"x")
        await store.delete(KEY)
    with contextlib.closing(sqlite3.connect(tmp_path / "store.db")) as connection:
        for table in ("models", "log", "events", "payloads", "chunks"):
            assert connection.execute(f"SELECT count(*) FROM {table}").fetchone() == (0,)


@pytest.mark.parametrize(
    ("pragma", "message"),
    [(f"user_version = {FORMAT + 1}", "later release"), ("application_id = 1", "another")],
)
async def test_a_newer_or_foreign_file_is_left_untouched(tmp_path, pragma, message):
    path = tmp_path / "store.db"
    await open_store(f"sqlite:///{path}").close()
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.execute(f"PRAGMA {pragma}")
    before = path.read_bytes()
    with pytest.raises(ValueError, match=message):
        open_store(f"sqlite:///{path}")
    assert path.read_bytes() == before


@pytest.mark.skipif(sys.platform != "linux", reason="it reaches into the SQLite library")
@pytest.mark.parametrize("guarded", [True, False])
def test_a_checkpoint_that_is_held_up_after_reading_the_header_loses_nothing(tmp_path, guarded):
    if not guarded and sqlite3.sqlite_version_info >= (3, 44, 6):
        pytest.skip("this SQLite may have been mended, and then loses nothing anyway")
    command = [sys.executable, "-m", "tests.support.paused_checkpoints", tmp_path / "store.db"]
    ran = subprocess.run([*command, str(guarded)], cwd=ROOT, capture_output=True, check=True)
    found = json.loads(ran.stdout)
    is_whole = (found["logged"], found["integrity"]) == (found["acknowledged"], "ok")
    assert found["pauses"] > 1
    assert is_whole == guarded, found


@pytest.mark.parametrize("synchronous", ["normal", "full"])
async def test_only_threads_commit_and_each_sync_is_a_full_one(tmp_path, synchronous):
    async with with_model(f"sqlite:///{tmp_path}/store.db?synchronous={synchronous}") as store:
        connection, threads = store._file._connection, []
        assert connection.execute("PRAGMA fullfsync").fetchone() == (1,)
        connection.set_trace_callback(
            lambda statement: statement == "COMMIT" and threads.append(threading.current_thread())
        )
        for operation in (decide("a"), reward("a"), teach("b")):
            await run(store, operation)
        assert len(threads) == 3
        assert threading.current_thread() not in threads


async def test_a_long_write_ahead_log_starts_over_under_steady_writes(tmp_path, monkeypatch):
    monkeypatch.setattr("regretless_service.store.sqlite.flusher.LONGEST_WAL_PAGES", 100)
    async with with_model(f"sqlite:///{tmp_path}/store.db") as store:
        salts = set()
        async with asyncio.timeout(PATIENCE):
            while len(salts) < 3:
                await run(store, teach(""))
                with open(tmp_path / "store.db-wal", "rb") as log:
                    salts.add(log.read(24)[16:])  # which changes at each restart


async def test_a_cancelled_call_leaves_the_connection_fit_for_the_next(tmp_path):
    async with with_model(f"sqlite:///{tmp_path}/store.db") as store:
        for _ in range(20):
            writing = asyncio.create_task(run(store, teach("")))
            await asyncio.sleep(0)
            writing.cancel()
        last = (await run(store, teach(""))).items[0]
        assert [entry.sequence for entry in (await store.read(KEY, 0)).entries][-1] == last > 2
