"""Many models, large models, a silent store and too many calls, in one process."""

import asyncio
import signal
import threading

import httpx
import pytest

from harness.servers import PATIENCE, RedisServer, until_it_works
from regretless.assembly.pipeline import Pipeline
from regretless_service.admin import models
from regretless_service.api.hot_routes import Application, HotRoutes
from regretless_service.errors import StoreUnavailableError
from regretless_service.serving.maintenance import QUIET_LOGS_A_TICK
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


async def until(condition):
    async with asyncio.timeout(PATIENCE):
        while not await condition():
            await asyncio.sleep(0.02)


async def test_an_idle_model_leaves_memory_and_its_windows_still_close(workers, store_url):
    loop = workers(store_url, idle_seconds=0.1)
    await models.put(loop, "rare", {"task": "bandit", "rewards": {"window_seconds": 0.5}})
    await loop.learn("rare", sent(LearnItem, **LABEL))
    await loop.predict("rare", question())

    async def has_left():
        return "rare" not in loop.cache.loaded

    async def has_closed():
        return (await loop.find("rare")).counters["expired"] == 1

    await until(has_left)
    assert (await loop.find("rare")).manifest, "it left a checkpoint"
    loop.start()
    await until(has_closed)
    assert await has_left()
    assert await loop.version("rare") == 2


async def test_quiet_models_share_a_budget_and_catch_up_when_called(
    workers, redis_server, monkeypatch
):
    monkeypatch.setattr("regretless_service.serving.maintenance.TICK_SECONDS", 1000)
    url, names = redis_server.new_url(), [f"m{n}" for n in range(2 * QUIET_LOGS_A_TICK)]
    loop, other = workers(url), workers(url)
    for name in names:
        await models.put(loop, name, {"task": "bandit"})
        await loop.version(name)
    await other.learn("m0", sent(LearnItem, **LABEL))
    await asyncio.sleep(1)
    assert await loop.version("m0") == 1

    for tick in (1, 2):
        before = [model.follower.read_at for model in loop.cache.loaded.values()]
        for model in loop.cache.loaded.values():
            model.follower.moving, model.called_at = False, max(before) + 600
        loop.cache._maintenance._tick(max(before) + 600 + tick)
        assert len(loop.cache._maintenance._following) == QUIET_LOGS_A_TICK
        await asyncio.wait(loop.cache._maintenance._following.values())
    assert all(loop.cache._maintenance._tried_at.values()), "each has had its turn"


async def test_creating_a_model_does_not_list_the_others(workers, store_url, monkeypatch):
    loop = workers(store_url)
    monkeypatch.setattr(loop.context.store, "names", None)
    for name in ("one", "two"):
        assert await models.put(loop, name, {"task": "bandit"}) is None
    assert await loop.context.store.count() == 2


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


@pytest.mark.parametrize("keep_deciding", [False, True])
async def test_calls_do_not_queue_for_a_silent_store(workers, tmp_path, monkeypatch, keep_deciding):
    with RedisServer(tmp_path) as server:
        loop = workers(server.new_url(), keep_deciding=keep_deciding)
        await teach(loop, 1)
        server.process.send_signal(signal.SIGSTOP)
        monkeypatch.setattr("regretless_service.store.redis.link.TIMEOUT_SECONDS", 0.2)
        with pytest.raises(StoreUnavailableError):
            await teach(loop, 2)
        # From here on, a call that waited for a time-out would hang.
        monkeypatch.setattr("regretless_service.store.redis.link.TIMEOUT_SECONDS", 10 * PATIENCE)
        async with asyncio.timeout(PATIENCE):
            calls = [loop.predict(NAME, question()) for _ in range(600)]
            answers = await asyncio.gather(*calls, return_exceptions=True)
        if keep_deciding:
            assert not any(answer["logged"] for (answer,) in answers)
        else:
            assert all(isinstance(answer, StoreUnavailableError) for answer in answers)
        server.process.send_signal(signal.SIGCONT)
        await until_it_works(lambda: teach(loop, 3))
        assert (await loop.predict(NAME, question()))[0]["logged"]


@pytest.mark.parametrize("limit", [{"max_in_flight": 2}, {"max_in_flight_bytes": 2500}])
async def test_overload_is_shed_before_the_body_is_read(workers, redis_server, limit):
    loop, calls = workers(redis_server.new_url(), **limit), Application()
    calls.hot_routes = HotRoutes()
    may_finish, begun = asyncio.Event(), asyncio.Semaphore(0)

    async def app(scope, receive, send):
        await calls(scope | {"state": {"worker": loop}}, receive, send)

    async def slow_body():
        yield b" " * 1000
        begun.release()
        await may_finish.wait()
        yield b'{"actions": ["a"]}'

    async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://app") as http:
        held = [asyncio.create_task(http.post("/predict", content=slow_body())) for _ in range(2)]
        for _ in held:
            await begun.acquire()
        shed = await http.post("/predict", content=slow_body())
        assert (shed.status_code, shed.json()["code"]) == (503, "overloaded")
        assert shed.headers["retry-after"] == "1"
        may_finish.set()
        assert [(await call).status_code for call in held] == [200, 200]
        alone = await http.post("/predict", content=b" " * 5000 + b'{"actions": ["a"]}')
        assert alone.status_code == 200
