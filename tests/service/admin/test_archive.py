"""The archive has all that was trimmed, once; evaluations read it, and erasure reaches it."""

import json
import shutil

import duckdb
import pytest
from click.testing import CliRunner

from harness.servers import ObjectStore, eventually
from harness.workers import worker
from regretless_service.admin import archive, erasure, export, models
from regretless_service.admin.archive_files import ArchiveFiles
from regretless_service.admin.span import span_of
from regretless_service.cli import main

pytestmark = pytest.mark.anyio

UNIFORM = {"name": "epsilon_greedy", "epsilon": 1.0}


def query(folder, select):
    files = f"read_parquet('{folder}/**/*.parquet', union_by_name = true)"
    return duckdb.sql(select.replace("FROM log", f"FROM {files}")).fetchall()


async def play(loop, numbers, model="default"):
    """Rewarded decisions, with a checkpoint after every ten."""
    for n in numbers:
        about = {"subject": f"user-{n % 3}", "features": {"email": f"{n % 3}@example.org", "n": n}}
        await loop.post("/predict", model=model, event_id=f"e{n}", actions=["a", "b"], **about)
        await loop.post("/reward", model=model, event_id=f"e{n}", reward=n % 2)
        if n % 10 == 9:
            await loop.checkpoint(model)


async def history(loop):
    """The rows that an evaluation would read."""
    span = await archive.widened(loop, await span_of(loop, "default"))
    lots = archive.rows_in(loop.context.store, loop.context.settings.archive, span)
    return [json.loads(row) async for rows, _ in lots for row in rows]


def ids(rows):
    return [int(row["event_id"][1:]) for row in rows]


async def test_workers_archive_each_row_once_and_as_it_was(store_url, tmp_path):
    settings = {"archive": str(folder := tmp_path / "archive"), "retention_bytes": 0}
    async with worker(store_url, **settings) as one, worker(store_url, **settings) as other:
        await play(one, range(10))
        exported = export.rows_of(await one.entries(), await span_of(one, "default"))
        for start in range(10, 60, 10):
            await play((one, other)[start // 10 % 2], range(start, start + 10))
        assert len(await one.entries()) < 30
        rows = await history(one)
    assert ids(rows) == list(range(60))
    assert rows[:10] == list(map(json.loads, exported))
    select = "SELECT model, count(*), count(DISTINCT event_id), max(features_n) FROM log GROUP BY 1"
    assert query(folder, select) == [("default", 49, 49, 48)]


async def test_while_the_archive_is_out_of_reach_nothing_is_trimmed(store_url, tmp_path, caplog):
    folder = tmp_path / "archive"
    async with worker(store_url, archive=str(folder), retention_bytes=0) as loop:
        await play(loop, range(30))
        folder.rename(tmp_path / "away")
        folder.write_text("not a folder")
        first = (await loop.entries())[0].sequence
        await play(loop, range(30, 60))
        assert (await loop.entries())[0].sequence == first
        assert "Cannot archive default" in caplog.text

        folder.unlink()
        (tmp_path / "away").rename(folder)
        await play(loop, range(60, 70))
        assert len(await loop.entries()) < 30
        assert ids(await history(loop)) == list(range(70))


async def test_a_log_that_has_room_is_archived_in_few_files(store_url, tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "DUE_ENTRIES", 70)
    async with worker(store_url, archive=str(tmp_path / "archive")) as loop:
        await play(loop, range(100))
        assert ids(await history(loop)) == list(range(100))
    assert len(list(tmp_path.rglob("*.parquet"))) == 3


async def test_after_a_restore_the_undone_future_is_not_read(tmp_path):
    url, folder = f"sqlite:///{tmp_path}/store/regretless.db", tmp_path / "archive"
    (tmp_path / "store").mkdir()

    async def serve(numbers):
        async with worker(url, archive=str(folder), retention_bytes=0) as loop:
            await play(loop, numbers)
            return ids(await history(loop))

    await serve(range(30))
    shutil.copytree(tmp_path / "store", tmp_path / "backup")
    await serve(range(30, 90))
    shutil.rmtree(tmp_path / "store")
    (tmp_path / "backup").rename(tmp_path / "store")
    assert await serve(range(100, 140)) == [*range(30), *range(100, 140)]


async def test_erasure_reaches_the_archives_of_deleted_models_too(store_url, tmp_path):
    folder = tmp_path / "archive"
    async with worker(store_url, archive=str(folder), retention_bytes=0) as loop:
        for name in ("gone", "spared"):
            await models.put(loop, name, {"task": "bandit"})
        for name in ("default", "gone", "spared"):
            await play(loop, range(31), name)
        await models.delete(loop, "gone")
        subjects = frozenset(["user-1"])
        await erasure.erase(loop, subjects, ["default"])
        assert await archive.erase(loop, subjects, "spared".__ne__) == 10 + 6
        assert await archive.erase(loop, subjects, "spared".__ne__) == 0
    left = "SELECT DISTINCT model FROM log AS row WHERE row::VARCHAR SIMILAR TO '.*(1@|user-1).*'"
    assert query(folder, left) == [("spared",)]
    counts = "SELECT count(*), count(features), sum(erased::INT) FROM log WHERE model = 'gone'"
    assert query(folder, counts) == [(19, 13, 6)]


def test_a_server_archives_to_an_object_store(start_server, tmp_path, monkeypatch):
    for name, value in ObjectStore.credentials.items():
        monkeypatch.setenv(name, value)
    with ObjectStore(tmp_path) as bucket:
        flags = "--archive", bucket.url, "--retention-bytes", 0, "--checkpoint-seconds", 0.1
        server = start_server(f"sqlite:///{tmp_path}/regretless.db", *flags)
        name, files, count = server.create(explore=UNIFORM), ArchiveFiles(bucket.url), 0
        path = f"/models/{name}"

        def is_trimmed():
            nonlocal count
            items = [{"event_id": f"e{count + n}"} for n in range(20)]
            asked = [{**each, "actions": ["a", "b"], "subject": count} for each in items]
            server.post(f"{path}/predict/batch", items=asked)
            server.post(
                f"{path}/reward/batch", items=[{**each, "reward": 1} for each in items[::2]]
            )
            count += 20
            return '"e0"' not in server.http.get(f"{path}/log").text

        def evaluated():
            job = server.http.post(f"{path}/evaluations", json={"candidates": [{}]}).json()
            address = f"{path}/evaluations/{job['id']}"
            eventually(lambda: server.http.get(address).json()["status"] != "running", 120)
            return server.http.get(address).json()["result"]

        eventually(is_trimmed, 120)
        assert evaluated()["decisions"] == 0  # only rewarded ones have closed
        server.skip(600)
        eventually(lambda: server.stats(name)["pending"] == 0)
        result = evaluated()
        assert (result["decisions"], result["logged"]["estimate"]) == (count, 0.5)

        assert server.post("/erase", subjects=[0])["archived"] >= 10
        rows = [row for part in files.parts_of_namesakes(name) for row in files.rows(part)]
        assert not any(json.loads(row).get("subject") == 0 for row in rows)


async def test_evaluate_counts_only_windows_that_the_files_cover(tmp_path):
    url, folder = f"sqlite:///{tmp_path}/regretless.db", tmp_path / "archive"
    async with worker(url, archive=str(folder), retention_bytes=0) as loop:
        await play(loop, range(40))
    files = sorted(map(str, folder.rglob("*.parquet")))
    result = json.loads(CliRunner().invoke(main, ["evaluate", *files, "--json"]).stdout)
    assert (result["learned"], result["decisions"]) == (29, 0)


def test_an_archive_that_cannot_be_written_stops_the_server(tmp_path):
    (tmp_path / "file").touch()
    flags = ["--store", f"sqlite:///{tmp_path}/db", "--archive", f"{tmp_path}/file/archive"]
    result = CliRunner().invoke(main, ["serve", *flags])
    assert (result.exit_code, "--archive" in result.output) == (2, True)
