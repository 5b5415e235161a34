"""No model holds up another, whatever it is asked to do."""

import asyncio
import threading

import pytest

from harness.servers import PATIENCE
from regretless.assembly.pipeline import Pipeline
from regretless.errors import LimitError
from regretless_service.admin import models
from regretless_service.serving.requests import LearnItem, PredictItem
from tests.service.replication import test_followers
from tests.service.replication.test_followers import (
    NAME,
    checkpoint,
    follower_of,
    question,
    sent,
    state,
    teach,
)

pytestmark = pytest.mark.anyio
workers = test_followers.workers

LABEL = {"actions": ["a", "b"], "action": "a", "probability": 0.5, "reward": 1}


async def test_while_a_large_model_is_copied_only_learning_waits(workers, store_url, monkeypatch):
    loop, other = workers(store_url), workers(store_url)
    await teach(loop, 1)
    before, snapshot = await state(loop), Pipeline.snapshot
    copying, may_finish = threading.Event(), threading.Event()

    def slow_snapshot(pipeline, room=None):
        copying.set()
        may_finish.wait(PATIENCE)
        return snapshot(pipeline, room)

    monkeypatch.setattr("regretless_service.replication.follower.SMALL_BYTES", 0)
    monkeypatch.setattr(Pipeline, "snapshot", slow_snapshot)
    follower = await follower_of(loop)
    capturing = asyncio.create_task(follower.copy())
    try:
        await asyncio.to_thread(copying.wait, PATIENCE)
        learning = asyncio.create_task(teach(loop, 2))
        await teach(other, 3)
        for _ in range(3):
            (decision,) = await loop.predict(NAME, question())
            assert (decision["logged"], decision["model_version"]) == (True, 1)
        assert follower.lag == 5
        assert not learning.done()
    finally:
        may_finish.set()
    capture = await capturing
    assert (capture.sequence, capture.chain, capture.model.digest()) == before[:3]
    assert (await learning)["model_version"] >= 2
    assert await checkpoint(loop)
    assert await state(loop) == await state(other) == await state(workers(store_url))


async def test_a_compiling_model_stalls_no_other(workers, redis_server, monkeypatch):
    loop = workers(redis_server.new_url())
    await teach(loop, 1)
    monkeypatch.setattr(Pipeline, "is_compiled", lambda spec: spec["seed"] != 7)
    compiling = asyncio.create_task(models.put(loop, "new", {"task": "bandit", "seed": 7}))
    await models.put(loop, "cached", {"task": "bandit"})
    await teach(loop, 2)
    assert not compiling.done()
    assert await compiling is None


async def test_a_large_batch_gives_other_models_their_turns(workers, redis_server, monkeypatch):
    monkeypatch.setattr("regretless_service.runtime.scheduling.SLICE_SECONDS", 0)
    loop = workers(redis_server.new_url())
    for name in ("busy", "calm"):
        await models.put(loop, name, {"task": "regression"})
        await loop.learn(name, sent(LearnItem, label=1))
    items = sent(PredictItem, features={"x": 1}) * 5000
    predicting = asyncio.create_task(loop.predict("busy", items))
    learning = asyncio.create_task(loop.learn("busy", sent(LearnItem, label=9)))
    for _ in range(5):
        await loop.predict("calm", items[:1])
    assert not predicting.done()
    assert len({(answer["value"], answer["model_version"]) for answer in await predicting}) == 1
    await learning
    with pytest.raises(ValueError, match="mix") as caught:
        await loop.predict("busy", items[:99] + sent(PredictItem, features={"x": [1, "a"]}))
    assert caught.value.item == 99


WIDE = {"v": list(range(400))}
COSTLY = LABEL | {"features": WIDE, "actions": [{"id": "a", "features": WIDE}]}


@pytest.mark.parametrize(
    ("spec", "example"),
    [
        ({"task": "bandit"}, COSTLY),
        (
            {"task": "binary", "features": {"crosses": [["v", "v"]]}},
            {"features": WIDE, "label": True},
        ),
        ({"task": "multilabel"}, {"features": WIDE, "labels": list(range(2000))}),
    ],
    ids=["actions", "crosses", "labels"],
)
async def test_a_short_body_that_costs_much_is_learned_off_the_event_loop(
    workers, store_url, monkeypatch, spec, example
):
    loop, other, threads = workers(store_url), workers(store_url), []
    await models.put(loop, "costly", spec)
    await loop.version("costly")
    await other.version("costly")

    def noting(step):
        def noted(pipeline, batch):
            threads.append(threading.current_thread())
            return step(pipeline, batch)

        return noted

    monkeypatch.setattr(Pipeline, "learn", noting(Pipeline.learn))
    monkeypatch.setattr(Pipeline, "train", noting(Pipeline.train))
    await loop.learn("costly", sent(LearnItem, **example))
    await other.using("costly", lambda model: model.reach(1))
    assert len(threads) == 2
    assert threading.current_thread() not in threads


@pytest.mark.parametrize("crosses", [[], [["v", "v"]]])
async def test_a_batch_is_limited_by_its_features_crossed_ones_included(
    workers, store_url, crosses
):
    loop = workers(store_url, max_batch_features=100_000)
    await models.put(loop, "wide", {"task": "bandit", "features": {"crosses": crosses}})
    example = sent(LearnItem, **(LABEL | {"features": WIDE} if crosses else COSTLY))
    with pytest.raises(LimitError, match="max-batch-features") as caught:
        await loop.learn("wide", example * 2)
    assert (caught.value.pointer, await loop.version("wide")) == ("/items", 0)
    both = await asyncio.gather(*(loop.learn("wide", example) for _ in range(2)))
    assert [answer["status"] for (answer,) in both] == ["accepted"] * 2, "each is a call of its own"


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"actions": list(range(12)), "slots": 11}, "actions times slots"),
        ({"actions": ["a"], "features": {"x": "x" * 1000}}, "max-item-bytes"),
    ],
)
async def test_what_the_store_takes_in_one_step_is_limited(workers, store_url, asked, cause):
    loop = workers(store_url, max_actions=12, max_item_bytes=1000)
    with pytest.raises(LimitError, match=cause):
        await loop.predict(NAME, sent(PredictItem, **asked))


async def test_one_item_is_limited_by_its_scores(workers, store_url):
    loop = workers(store_url, max_batch_scores=11)
    asked = {"actions": list("abcd")}
    assert await loop.predict(NAME, sent(PredictItem, slots=2, **asked))
    with pytest.raises(LimitError, match="11 scores"):
        await loop.predict(NAME, sent(PredictItem, slots=3, **asked))
