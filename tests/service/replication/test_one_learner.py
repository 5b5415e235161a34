"""Workers with `--one-learner`: one follows the log, and the others end up the same without."""

import asyncio
import contextlib

import pytest

from harness.workers import worker
from regretless.inputs.catalogue import Item, ItemChanges
from regretless_service.admin import catalogue, models
from regretless_service.replication import one_learner

pytestmark = pytest.mark.anyio

NAME = "default"
OUTCOMES = {
    "outcomes": {"reward": {}, "cost": {"worth": 0, "budget": {"per_decision": 1}}},
    "holdout": {"share": 0.2},
}


@pytest.fixture
async def workers(store_url):
    async with contextlib.AsyncExitStack() as stack:

        async def make(one_learner=True):
            made = await stack.enter_async_context(worker(store_url, one_learner=one_learner))
            await made.version(NAME)
            return made

        yield make


async def play(loop, count=40):
    items = [{"features": {"n": n}, "actions": ["a", "b"], "subject": n} for n in range(count)]
    answers = (await loop.post("/predict/batch", items=items))["items"]
    rewards = [{"event_id": a["event_id"], "reward": int(a["action"] == "a")} for a in answers]
    await loop.post("/reward/batch", items=rewards)


def model_of(loop):
    return loop.cache.loaded[NAME]


def state(loop):
    replica = model_of(loop).follower.replica
    return replica.chain, replica.pipeline.snapshot().digest(), replica.state()


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.02)


async def agree(reference, *loops):
    """Wait, with no call that would make one of `loops` catch up."""
    await reference.settle()
    await until(
        lambda: all(model_of(each).follower.replica.chain == state(reference)[0] for each in loops)
    )
    assert [state(each) for each in loops] == [state(reference)] * len(loops)


async def learner_and_taker(workers):
    """The second counts the entries that it applies itself."""
    learner = await workers()
    await play(learner)
    await until(lambda: model_of(learner).one_learner.is_learner)
    taker, applied = await workers(), []
    follower = model_of(taker).follower
    apply = follower._apply
    follower._apply = lambda replica, entries: applied.extend(entries) or apply(replica, entries)
    return learner, taker, applied


@pytest.fixture(autouse=True)
def long_lease(monkeypatch):
    """So that a slow machine does not change the learner."""
    monkeypatch.setattr(one_learner, "LEASE", 60_000)


@pytest.mark.parametrize("spec", [{}, OUTCOMES], ids=["plain", "outcomes"])
async def test_a_worker_takes_up_what_it_never_learned(workers, spec):
    reference = await workers(one_learner=False)
    await models.put(reference, NAME, {"task": "bandit"} | spec)
    learner, taker, applied = await learner_and_taker(workers)
    await agree(reference, learner, taker)
    for loop in (taker, learner, reference):
        await play(loop)
        await agree(reference, learner, taker)
    assert model_of(taker).version > 100
    assert not applied


async def test_it_follows_the_log_across_a_change_and_then_takes_up_again(workers):
    reference = await workers(one_learner=False)
    learner, taker, applied = await learner_and_taker(workers)
    await models.put(taker, NAME, {"task": "bandit", "explore": {"floor": 0.1}})
    await play(taker)
    await models.reset(reference, NAME)
    await agree(reference, learner, taker)
    assert model_of(taker).spec.engine["explore"]["floor"] == 0.1
    applied.clear()
    await play(taker)
    await agree(reference, learner, taker)
    assert not applied


async def test_stats_and_a_wanted_version_have_all_that_was_acknowledged(workers):
    _, taker, _ = await learner_and_taker(workers)
    await play(taker, 300)
    assert (await taker.stats())["learned"] == 340
    await play(taker, 300)
    answer = await taker.post("/predict", actions=["a"], min_model_version=640)
    assert answer["model_version"] == 640


async def test_a_learner_that_leaves_is_replaced_and_leaves_nothing(workers):
    reference = await workers(one_learner=False)
    learner, taker, _ = await learner_and_taker(workers)
    await play(taker)
    await agree(reference, learner, taker)
    key, store = model_of(learner).key, reference.context.store
    await learner.cache.close(with_checkpoints=False)
    assert await store.blobs(key) == []
    await play(taker)
    await agree(reference, taker)
    assert model_of(taker).one_learner.is_learner


async def test_a_worker_whose_numbers_differ_learns_for_itself(workers, caplog):
    reference = await workers(one_learner=False)
    learner, taker, applied = await learner_and_taker(workers)
    await agree(reference, learner, taker)
    model_of(taker).follower.replica.skipped += 1
    await play(learner)
    await until(lambda: model_of(taker).version == 80)
    assert len(applied) == 80
    assert "learns for itself" in caplog.text
    assert await taker.digest() == await reference.digest()


async def test_a_model_with_a_catalogue_is_learned_by_every_worker(workers):
    learner, taker, _ = await learner_and_taker(workers)
    await models.put(taker, NAME, {"task": "bandit", "catalogue": {}})
    await catalogue.update(taker, NAME, ItemChanges([Item("tea"), Item("jam")]))
    await until(lambda: not model_of(learner).one_learner.is_learner)
    await learner.settle()
    page = await learner.post("/predict", subject="ann")
    before = await learner.version(NAME)
    answer = await learner.post("/reward", event_id=page["event_id"], reward=1)
    assert answer["model_version"] == before + 1
