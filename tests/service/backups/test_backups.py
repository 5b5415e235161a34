"""A backup, or a move between stores, carries the whole of each model."""

import asyncio
import re

import pytest
from click.testing import CliRunner

from harness.redis_groups import Cluster
from harness.workers import worker
from regretless import Model
from regretless_service.admin import models, snapshots
from regretless_service.admin.description import describe
from regretless_service.backups.parts import Events
from regretless_service.backups.reading import parts_of
from regretless_service.backups.restoring import restore
from regretless_service.cli import main
from regretless_service.errors import EventConflictError

pytestmark = pytest.mark.anyio

VISIT = {"features": {"age": 31}, "actions": ["a", "b"]}


@pytest.fixture(params=["sqlite", "redis"])
def target_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/target.db"
    return request.getfixturevalue("redis_server").new_url()


async def run(*arguments):
    return await asyncio.to_thread(CliRunner().invoke, main, list(map(str, arguments)))


async def succeed(*arguments):
    result = await run(*arguments)
    assert result.exit_code == 0, (result.output, result.exception)


async def decide(loop, ids, **fields):
    items = [{**VISIT, "event_id": str(event_id), **fields} for event_id in ids]
    return (await loop.post("/predict/batch", items=items))["items"]


async def reward(loop, ids):
    items = [{"event_id": str(event_id), "reward": 1} for event_id in ids]
    return [item["status"] for item in (await loop.post("/reward/batch", items=items))["items"]]


@pytest.mark.parametrize("way", ["file", "migrate"])
async def test_work_goes_on_in_the_new_store(store_url, target_url, tmp_path, way):
    async with worker(store_url, retention_bytes=0) as old, worker(target_url) as new:
        answers = await decide(old, range(700))
        await decide(old, ["slate"], slots=2)
        for start in (0, 100):
            await reward(old, range(start, start + 100))
            await old.checkpoint()
        await snapshots.take(old, "default", "early")
        await reward(old, range(200, 250))
        await old.post("/cancel", event_id="coming")
        Model({"task": "binary"}).save(tmp_path / "spam.model")
        await models.load_file(old, "spam", (tmp_path / "spam.model").read_bytes())
        await old.post("/learn", model="spam", label=True, event_id="mail")
        await new.digest()  # a server that has started has made its own `default`

        if way == "file":
            await succeed("backup", tmp_path / "backup", "--store", store_url)
            await succeed("restore", tmp_path / "backup", "--store", target_url)
        else:
            await succeed("migrate", "--store", store_url, "--to", target_url)

        assert await new.context.store.names() == ["default", "spam"]
        for name in ("default", "spam"):
            assert await describe(new, name) == await describe(old, name)
            assert await new.entries(name) == await old.entries(name)
        assert (await new.entries())[0].sequence > 1
        assert await decide(new, range(700)) == answers
        with pytest.raises(EventConflictError):
            await decide(new, [699], exclude=["a"])
        retried = await new.post("/learn", event_id="mail", label=True, model="spam")
        assert retried["status"] == "duplicate"
        for loop in (old, new):
            assert await reward(loop, [0, 699, "other"]) == ["duplicate", "accepted", "unknown"]
            await loop.post("/cancel", event_id="slate")
            await decide(loop, ["coming"])
            assert (await loop.stats())["cancelled"] == 2
        assert await new.digest() == await old.digest()
        await snapshots.roll_back(new, "default", "early")
        assert (await new.stats())["learned"] == 200


async def test_a_cluster_takes_a_model_and_gives_it_back(tmp_path):
    first, last = (f"sqlite:///{tmp_path}/{name}.db" for name in ("first", "last"))
    async with worker(first) as loop:
        await decide(loop, range(3))
        await reward(loop, [0])
        before = await describe(loop, "default")
    with Cluster(tmp_path) as cluster:
        url = f"redis+cluster://127.0.0.1:{cluster.shards[0].port}"
        await succeed("migrate", "--store", first, "--to", url)
        await succeed("migrate", "--store", url, "--to", last)
    async with worker(last) as loop:
        assert await describe(loop, "default") == before


async def test_a_decision_that_closes_during_a_backup_is_learned_once(store_url, target_url):
    async with worker(store_url) as old, worker(target_url) as new:
        await decide(old, range(600))
        batches = iter([range(0, 600, 3), range(1, 600, 3)])

        async def disturbed():
            async for part in parts_of(old.context.store):
                yield part
                if isinstance(part, Events) and (batch := next(batches, None)):
                    await reward(old, batch)

        await restore(disturbed(), new.context.store)
        assert (await new.stats())["pending"] == 200
        assert await reward(new, range(600)) == ["duplicate", "duplicate", "accepted"] * 200
        assert (await new.stats())["learned"] == 600


def earlier(found):
    return b"%d" % (int(found[0]) - 86_400_000)


async def test_windows_go_on_where_they_stopped(store_url, target_url):
    async with worker(store_url) as old, worker(target_url) as new:
        await decide(old, ["one"])

        async def from_a_day_ago():
            async for part in parts_of(old.context.store):
                if isinstance(part, Events):
                    (event,) = part.events
                    event.state = re.sub(rb"(?<=[se]\":)\d{13}", earlier, event.state)
                elif hasattr(part, "uptime"):
                    part.uptime -= 86_400_000
                yield part

        await restore(from_a_day_ago(), new.context.store)
        assert await reward(new, ["one"]) == ["accepted"]


async def test_a_refused_restore_changes_nothing(store_url, tmp_path):
    file = tmp_path / "backup"
    async with worker(store_url) as loop:
        await decide(loop, range(2))
        await succeed("backup", file, "--store", store_url)
        assert file.stat().st_mode & 0o077 == 0
        await reward(loop, [0])
        whole, before = file.read_bytes(), await describe(loop, "default")
        for content, flags, complaint in [
            (whole, [], "--replace"),
            (whole, ["--replace", "--model=absent"], "no model named 'absent'"),
            (whole[:-1], ["--replace"], "cut short"),
            (whole[:99] + bytes([whole[99] ^ 1]) + whole[100:], ["--replace"], "backup is"),
            (whole[:8] + b"\x7f" + whole[9:], ["--replace"], "later release"),
            (b"id,label\n1,true\n", [], "not a Regretless backup"),
        ]:
            file.write_bytes(content)
            result = await run("restore", file, "--store", store_url, *flags)
            assert (result.exit_code, complaint in result.output) == (1, True), result.output
            assert await describe(loop, "default") == before

        file.write_bytes(whole)
        await succeed("restore", file, "--store", store_url, "--replace")
        stats = await loop.stats()  # the running worker notices
        assert (stats["learned"], stats["pending"]) == (0, 2)


async def test_a_mistyped_store_is_no_empty_backup(tmp_path):
    result = await run("backup", tmp_path / "backup", f"--store=sqlite:///{tmp_path}/absent.db")
    assert (result.exit_code, list(tmp_path.iterdir())) == (2, [])
