"""Erasure leaves nothing of a subject's requests in the store, and replicas in agreement."""

import json

import pytest
import redis
from click.testing import CliRunner

from harness.workers import worker
from regretless_service.admin import models
from regretless_service.admin.erasure import Erased, erase
from regretless_service.cli import main
from regretless_service.errors import NewerStateError
from regretless_service.log.versions import load
from regretless_service.replication.manifest import Manifest

pytestmark = pytest.mark.anyio


async def visit(loop, subject, event_id, reward=None):
    body = {"features": {"email": f"{subject}@example.org"}, "actions": ["a", "b"]}
    await loop.post("/predict", subject=subject, event_id=event_id, **body)
    if reward is not None:
        await loop.post("/reward", event_id=event_id, reward=reward)


async def test_replicas_agree_whether_current_lagging_or_started_later(store_url):
    async with worker(store_url) as first, worker(store_url) as lagging:
        await visit(first, "bob", "b1", 1)
        await first.checkpoint()
        await lagging.digest()
        (model,) = list(lagging.cache.loaded.values())
        lagging.cache.forget(model.key)  # nothing keeps it current any more
        for number in range(5):
            await visit(first, "ada", f"a{number}", number)
        await visit(first, "ada", "open")
        await visit(first, "bob", "b2")
        before = await first.digest()

        assert await erase(first, ["ada"], await first.context.store.names()) == Erased(
            entries=6, cancelled=1
        )
        assert await erase(first, ["ada"], await first.context.store.names()) == Erased()
        kept = [each.payload for each in (*await first.entries(), *await first.held())]
        assert (b"".join(kept).count(b"ada@"), b"".join(kept).count(b"bob@")) == (0, 4)
        assert await first.digest() == before

        assert model.version == 1
        await first.post("/reward", event_id="b2", reward=1)
        await model.sync()
        assert (await model.follower.copy()).model.digest() == await first.digest() != before

        stored = await first.find("default")
        newest = load(Manifest, stored.manifest).checkpoints[0]
        await first.context.store.put_chunk(stored.key, newest.model.id, 0, b"damaged")
        async with worker(store_url) as later:
            assert await later.digest() == await first.digest()


async def test_the_bytes_are_gone_from_the_store(store_url, tmp_path):
    async with worker(store_url) as loop:
        await models.put(loop, "other", {"task": "binary"})
        for subject in ("ada", "bob"):
            await visit(loop, subject, subject)
            features = {"email": f"{subject}@example.org"}
            await loop.post("/learn", model="other", subject=subject, features=features, label=True)
        assert await erase(loop, ["ada"], ["other"]) == Erased(entries=1)
        assert await erase(loop, ["ada"], await loop.context.store.names()) == Erased(
            entries=1, cancelled=1
        )
    if store_url.startswith("sqlite"):
        content = b"".join(file.read_bytes() for file in tmp_path.iterdir())
    else:
        with redis.Redis.from_url(store_url) as client:
            hashes = client.scan_iter(_type="hash")
            content = b"".join(value for key in hashes for value in client.hvals(key))
    assert (b"ada@" in content, b"bob@" in content) == (False, True)


async def test_a_model_that_cannot_be_read_does_not_shield_the_others(redis_server):
    async with worker(url := redis_server.new_url()) as loop:
        await models.put(loop, "a-newer-one", {"task": "binary"})
        await visit(loop, "ada", "one", 1)
        with redis.Redis.from_url(url) as client:
            client.hset("regretless:{a-newer-one}:model", "format", 255)
        with pytest.raises(NewerStateError):
            await erase(loop, ["ada"], await loop.context.store.names())
        assert not any(entry.payload for entry in await loop.entries())


def test_over_http_a_subject_is_no_feature_and_a_number_is_its_string(server):
    named, plain = server.create("binary"), server.create("binary")
    server.post("/learn", model=named, subject=17, label=True)
    server.post("/learn", model=plain, label=True)
    digests = {server.http.get(f"/models/{m}/replica").json()["digest"] for m in (named, plain)}
    assert len(digests) == 1
    assert server.post("/erase", subjects=["17"], model=named) == {"entries": 1, "cancelled": 0}
    assert server.http.post("/erase", json={"subjects": [1], "model": "nobody"}).status_code == 404
    assert server.http.post("/erase", json={"subjects": []}).status_code == 422


def test_files_may_name_subjects(tmp_path):
    rows, model = tmp_path / "rows.jsonl", str(tmp_path / "m.model")
    rows.write_text(json.dumps({"subject": "ada", "features": {"x": 1}, "label": True}) + "\n")
    trained = CliRunner().invoke(main, ["train", str(rows), "--task=binary", "-o", model])
    assert trained.exit_code == 0, trained.output
    predicted = CliRunner().invoke(main, ["predict", "--model", model, str(rows)])
    assert json.loads(predicted.stdout)["label"] is True
