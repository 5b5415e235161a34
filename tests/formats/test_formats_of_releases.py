"""What any release stored still opens, answers as it did, and goes on learning."""

import contextlib
import json
import shutil
import sqlite3
import time
from importlib.metadata import version
from pathlib import Path

import pytest
import redis
import zstandard
from click.testing import CliRunner

from harness.workers import worker
from regretless import Model
from regretless.errors import NewerFormatError
from regretless.registry import REGISTRY
from regretless_service.admin import evaluations, models, snapshots
from regretless_service.admin.erasure import erase
from regretless_service.backups.file import read_parts
from regretless_service.backups.restoring import restore
from regretless_service.cli import main
from regretless_service.errors import NewerStateError
from regretless_service.personalizer import configuration, events
from tests.engine.streams import teach
from tests.formats.imports import BATCH, run_import
from tests.formats.make import personalizer_call
from tests.formats.stores import dump_redis, load_redis
from tests.support.tickets import UNSEEN

pytestmark = pytest.mark.anyio

HERE = Path(__file__).parent
PINNED = {file.parent.name: json.loads(file.read_text()) for file in HERE.glob("*/pinned.json")}
CURRENT = version("regretless")
MODELS = [(release, name) for release in sorted(PINNED) for name in PINNED[release]["models"]]
every_release = pytest.mark.parametrize("release", sorted(PINNED))


def near(value):
    """Another CPU rounds differently."""
    if isinstance(value, dict):
        return {key: near(each) for key, each in value.items()}
    if isinstance(value, list):
        return [near(each) for each in value]
    return pytest.approx(value, rel=1e-3, abs=1e-4) if isinstance(value, float) else value


def by_id(answer):
    """The lists of an answer, in an order that rounding cannot change."""
    return {
        key: sorted(value, key=lambda each: each["id"])
        if isinstance(value, list) and value and isinstance(value[0], dict)
        else value
        for key, value in answer.items()
    }


def assert_pinned(answer, pinned):
    assert by_id({key: answer[key] for key in pinned}) == near(by_id(pinned))


def unpacked_sqlite(release, folder):
    file = folder / "store.db"
    file.write_bytes(zstandard.decompress((HERE / release / "store.db.zst").read_bytes()))
    return file


def loaded_redis(release, server):
    load_redis(url := server.new_url(), (HERE / release / "redis.msgpack.zst").read_bytes())
    return url


async def assert_personalizer_goes_on(loop, pinned):
    request, answer = pinned["rank"]
    call = personalizer_call(loop, request)
    assert (await configuration.get_configuration(call)).items() >= pinned["configuration"].items()
    assert_pinned(await events.rank(call), answer)
    assert (await loop.post("/activate", event_id=call.event_id))["status"] == "accepted"


async def assert_evaluation_is_promoted(loop, pinned, learned_since):
    ((job, status),) = await evaluations.list_jobs(loop, "default")
    assert (job.specs, status.state) == (pinned["candidates"], "done")
    assert status.result == near(pinned["result"])
    await evaluations.promote(loop, "default", job.id, 0)
    assert await loop.version("default") == pinned["result"]["learned"] + learned_since


async def assert_outcomes_go_on(loop, pinned):
    request, stats = pinned["request"], await loop.stats("offers")
    assert stats["pending"] == sum(each["subjects"] for each in stats["lift"]["groups"].values())
    assert sum(each["total"] for each in stats["lift"]["groups"].values()) == sum(range(24))
    order = {"model": "offers", "subject": request["subject"], "outcomes": {"revenue": 23}}
    for reward_id, status in (("order-23", "duplicate"), ("another", "accepted")):
        answer = await loop.post("/reward", **order, reward_id=reward_id)
        assert (answer["status"], answer["event_id"]) == (status, "offer-23")
    answer = await loop.post("/predict", **request)
    assert bool(answer.get("sticky")) == (time.time() < pinned["sticks_until"])


def test_this_version_has_its_samples():
    assert CURRENT in PINNED, "run python -m tests.formats.make"
    covered = {layer for model in PINNED[CURRENT]["models"].values() for layer in model["stack"]}
    assert all(REGISTRY[family].keys() <= covered for family in REGISTRY.keys() - {"task"})


@pytest.mark.parametrize(("release", "name"), MODELS)
def test_a_model_file_answers_as_it_did_and_learns_on(release, name):
    pinned = PINNED[release]["models"][name]
    model = Model.load(HERE / release / "models" / f"{name}.model")
    for asked, answer in pinned["answers"]:
        assert_pinned(model.predict(**asked), answer)
    assert teach(model, 10, seed=2).version == pinned["version"] + 10


@pytest.mark.parametrize("release", [each for each in sorted(PINNED) if "text" in PINNED[each]])
def test_a_model_of_texts_answers_as_it_did(release):
    """The sentence model rounds differently on another CPU, by far more than ours do."""
    for name, (asked, listed) in PINNED[release]["text"].items():
        answer = Model.load(HERE / release / f"{name}.model").predict(**asked)
        scores = {each["id"]: each["score"] for each in answer.get("ranking") or answer["labels"]}
        pinned = {each["id"]: each["score"] for each in listed}
        assert scores == pytest.approx(pinned, rel=0.05, abs=0.05)


@every_release
def test_each_kind_of_feature_hashes_as_it_did(release):
    model = Model.load(HERE / release / "hashing.model")
    for kind, (features, value) in PINNED[release]["hashing"].items():
        assert model.predict(features)["value"] == near(value), kind
        hashed_otherwise = {f"{name}!": each for name, each in features.items()}
        assert model.predict(hashed_otherwise)["value"] != near(value), kind


@every_release
@pytest.mark.parametrize("kind", ["sqlite", "redis", "backup"])
async def test_a_store_goes_on_where_it_stopped(release, kind, tmp_path, redis_server):
    pinned, url = PINNED[release]["store"], f"sqlite:///{tmp_path}/store.db"
    if kind == "sqlite":
        unpacked_sqlite(release, tmp_path)
    elif kind == "redis":
        url = loaded_redis(release, redis_server)
    async with worker(url) as loop:
        if kind == "backup":
            with (HERE / release / "store.backup").open("rb") as file:
                await restore(read_parts(file), loop.context.store)
        for name, model in pinned["models"].items():
            assert (await loop.stats(name))["learned"] == model["version"]
            for asked, answer in model["answers"]:
                assert_pinned(await loop.post("/predict", model=name, **asked), answer)
        for request, answer in pinned["pending"]:
            assert_pinned(await loop.post("/predict", **request), answer)
        assert (await loop.post("/learn", **pinned["example"]))["status"] == "duplicate"
        labelled = await loop.post("/learn", model="spam", event_id="asked", label=False)
        assert (labelled["weight"], labelled["model_version"]) == (1, 2)

        rewards = [{"event_id": "early-1"}, {"event_id": "sum", "reward_id": "first"}]
        rewards += [{"event_id": "plain"}, {"event_id": "deferred"}]
        rewards += [{"event_id": "slate", "slot": "side"}]
        answer = await loop.post("/reward/batch", items=[each | {"reward": 1} for each in rewards])
        assert [each["status"] for each in answer["items"]] == ["duplicate"] * 2 + ["accepted"] * 3
        assert answer["model_version"] == pinned["models"]["default"]["version"] + 4
        await loop.post("/predict", event_id="coming", actions=["red"])
        assert (await loop.stats())["cancelled"] == 1

        await assert_personalizer_goes_on(loop, pinned["personalizer"])
        if "outcomes" in pinned:
            ticket = await loop.post("/predict", model="tickets", features={"text": UNSEEN[1][0]})
            assert (ticket["label"], ticket["model_version"]) == (UNSEEN[1][1], 1)
            await assert_outcomes_go_on(loop, pinned["outcomes"])
        if kind != "backup":
            await assert_evaluation_is_promoted(loop, pinned["evaluation"], learned_since=4)
        assert (
            await erase(loop, ["user-0", "user-1"], await loop.context.store.names())
        ).entries == 4
        await snapshots.roll_back(loop, "default", "early")
        assert (await loop.stats())["learned"] == 4


@every_release
def test_an_import_goes_on_where_it_stopped(release, tmp_path):
    journals = shutil.copytree(HERE / release / "journals", tmp_path / "journals")
    result, batches = run_import(journals, learned=BATCH, answered=2)
    assert (result.exit_code, len(batches)) == (0, 2), result.output
    assert batches[0] == PINNED[release]["import"]


def test_a_newer_journal_is_refused_and_untouched(tmp_path):
    (journal,) = (HERE / CURRENT / "journals").iterdir()
    (tmp_path / journal.name).write_text(newer := '{"format": 255, "rows": []}')
    result, batches = run_import(tmp_path, learned=BATCH, answered=2)
    assert (result.exit_code, batches, "later release" in result.output) == (1, [], True)
    assert (tmp_path / journal.name).read_text() == newer


def test_a_newer_model_file_is_refused(tmp_path):
    content = (HERE / CURRENT / "hashing.model").read_bytes()
    (tmp_path / "newer.model").write_bytes(content[:8] + b"\xff" + content[9:])
    with pytest.raises(NewerFormatError, match="upgrade"):
        Model.load(tmp_path / "newer.model")


@pytest.mark.parametrize("command", [["serve"], ["backup", "unused.backup"]])
def test_a_newer_sqlite_file_is_refused_and_untouched(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    file = unpacked_sqlite(CURRENT, tmp_path)
    with contextlib.closing(sqlite3.connect(file)) as connection:
        connection.execute("PRAGMA user_version = 255")
    before = file.read_bytes()
    result = CliRunner().invoke(main, [*command, f"--store=sqlite:///{file}"])
    assert (result.exit_code, "later release" in result.output) == (2, True)
    assert file.read_bytes() == before


@pytest.mark.parametrize("field", ["format", "manifest"])
async def test_newer_keys_and_checkpoints_are_refused_and_untouched(redis_server, field):
    url = loaded_redis(CURRENT, redis_server)
    with redis.Redis.from_url(url) as client:
        newer = {"format": 255, "manifest": '{"format": 255}'}[field]
        client.hset("regretless:{default}:model", field, newer)
    before = dump_redis(url, "*{default}*")
    async with worker(url) as loop:
        with pytest.raises(NewerStateError, match="later release"):
            await loop.post("/reward", event_id="plain", reward=1)
        assert (await loop.stats("colours"))["learned"]
    assert dump_redis(url, "*{default}*") == before


@pytest.mark.parametrize("purpose", ["job", "status"])
async def test_a_newer_evaluation_is_refused_and_untouched(tmp_path, purpose):
    async with worker(f"sqlite:///{unpacked_sqlite(CURRENT, tmp_path)}") as loop:
        ((job, _),) = await evaluations.list_jobs(loop, "default")
        store, place = loop.context.store, (job.span.key, f"{purpose}-{job.id}", 0)
        await store.put_chunk(*place, newer := b'{"format": 255, "time": "noon"}')
        for call in (
            evaluations.find(loop, "default", job.id),
            evaluations.remove(loop, "default", job.id),
        ):
            with pytest.raises(NewerStateError, match="later release"):
                await call
        assert await store.get_chunk(*place) == newer
        assert (await loop.post("/reward", event_id="plain", reward=1))["status"] == "accepted"


async def test_a_newer_record_is_refused_and_hides_no_other_model(redis_server):
    url = loaded_redis(CURRENT, redis_server)
    with redis.Redis.from_url(url) as client:
        client.hset("regretless:{default}:model", "record", '{"format": 255, "notes": []}')
        async with worker(url) as loop:
            call = personalizer_call(loop, {"logRetentionDays": 7})
            for serve in (configuration.get_configuration, configuration.put_configuration):
                with pytest.raises(NewerStateError, match="later release"):
                    await serve(call)
            listed = [model["name"] for model in await models.list_models(loop)]
            assert listed == ["colours", "offers", "shop", "spam", "tickets"]
        assert b"255" in client.hget("regretless:{default}:model", "record")
