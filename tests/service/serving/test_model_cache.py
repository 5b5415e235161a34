"""Many models in one worker: they load when called, and cost little when quiet."""

import asyncio

import pytest

from harness.servers import PATIENCE
from regretless_service.admin import models
from regretless_service.serving.maintenance import QUIET_LOGS_A_TICK
from regretless_service.serving.requests import LearnItem
from tests.service.replication import test_followers
from tests.service.replication.test_followers import (
    question,
    sent,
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
