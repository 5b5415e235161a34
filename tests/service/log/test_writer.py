"""Commits: whom they wait for, and how a long batch is stored."""

import asyncio
import signal

import pytest

from harness.servers import PATIENCE, RedisServer, until_it_works
from regretless_service.errors import EventConflictError, PendingLimitError, StoreUnavailableError
from regretless_service.serving.requests import LearnItem, PredictItem
from tests.service.replication import test_followers
from tests.service.replication.test_followers import (
    NAME,
    follower_of,
    question,
    sent,
    state,
    teach,
)

pytestmark = pytest.mark.anyio
workers = test_followers.workers

LABEL = {"actions": ["a", "b"], "action": "a", "probability": 0.5, "reward": 1}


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


async def test_a_decision_does_not_wait_for_what_other_workers_taught(workers, store_url):
    deciding, teaching = workers(store_url), workers(store_url)
    follower = await follower_of(deciding)
    async with follower.paused, asyncio.timeout(PATIENCE):
        await teach(teaching, 1, 2, 3)
        (decision,) = await deciding.predict(NAME, question())
    assert (decision["logged"], decision["model_version"]) == (True, 0)
    assert await state(deciding) == await state(teaching)


@pytest.mark.parametrize("kind", [PredictItem, LearnItem])
async def test_a_conflict_late_in_a_long_batch_stores_none_of_it(
    workers, store_url, monkeypatch, kind
):
    monkeypatch.setattr("regretless_service.log.writer.COMMIT_EVENTS", 4)
    loop = workers(store_url)
    call, fields = (loop.learn, LABEL) if kind is LearnItem else (loop.predict, {"actions": ["a"]})

    def batch(ids, **more):
        return [sent(kind, event_id=str(each), **fields, **more)[0] for each in ids]

    await call(NAME, batch([9], features={"x": 1}))
    before = await state(loop)
    with pytest.raises(EventConflictError) as caught:
        await call(NAME, batch(range(11)))
    assert (caught.value.item, await state(loop)) == (9, before)

    retried = batch(range(9)) + batch([9], features={"x": 1.0}) + batch([0])
    assert len(await call(NAME, retried)) == 11
    assert (await state(loop))[0] == before[0] + 9


async def test_a_long_batch_that_would_pass_the_cap_stores_none_of_it(
    workers, store_url, monkeypatch
):
    monkeypatch.setattr("regretless_service.log.writer.COMMIT_EVENTS", 4)
    loop = workers(store_url, max_pending=10)
    first = [question(event_id=str(number))[0] for number in range(6)]
    await loop.predict(NAME, first)
    with pytest.raises(PendingLimitError, match="pending/close"):
        await loop.predict(NAME, [question()[0] for _ in range(5)])
    assert (await loop.find(NAME)).counters["pending"] == 6
    assert len(await loop.predict(NAME, first + [question()[0] for _ in range(4)])) == 10
