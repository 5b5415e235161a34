"""A catalogue is the same on every replica, and outlasts all but the erasure of a subject."""

import asyncio
import json

import numpy as np
import pytest
from msgspec import Raw

from harness.workers import worker
from regretless.catalogue.attributes import key_of
from regretless.errors import LimitError
from regretless.host import Snapshot
from regretless.inputs.catalogue import Interaction, Item, ItemChanges
from regretless_service.admin import catalogue, evaluations, forgetting, models, pending, snapshots
from regretless_service.admin.erasure import Erased, erase
from regretless_service.backups.reading import parts_of
from regretless_service.backups.restoring import restore
from regretless_service.replication.manifest import manifest_of
from regretless_service.store.blobs import read_blob
from tests.support.tickets import EMBED

pytestmark = pytest.mark.anyio


async def stock(loop, first=0, count=40, **settings):
    await models.patch(loop, "default", {"catalogue": {"skip": "shown", **settings}})
    items = [Item(number) for number in range(first, first + count)]
    await catalogue.update(loop, "default", ItemChanges(items))


async def like(loop, *pairs):
    await catalogue.add_interactions(loop, "default", [Interaction(*pair) for pair in pairs])


async def visit(loop, subject, rewards=(1, 0), **fields):
    fields |= {"subject": subject, "slots": 2, "features": {"town": "Bern"}}
    page = await loop.post("/predict", **fields)
    for slot, reward in enumerate(rewards):
        await loop.post("/reward", event_id=page["event_id"], slot=slot, reward=reward)
    return page


async def contents(loop):
    async def read(model):
        return (await model.follower.copy(with_catalogue=True)).catalogue.digest()

    return await loop.using("default", read)


async def figures(loop, *names):
    return [(await loop.stats())["catalogue"][name] for name in names]


async def test_replicas_agree_and_skip_what_another_has_just_shown(store_url):
    async with worker(store_url) as first, worker(store_url) as second:
        await second.digest()
        await stock(first)
        await like(second, ("ada", 1), ("bob", 1), ("bob", 2))
        pages = [await visit((first, second)[n % 2], "ada", (1, 0)[: n % 3]) for n in range(12)]
        assert len({slot["action"] for page in pages for slot in page["slots"]}) == 24
        await asyncio.gather(*(visit(first, n) for n in range(20)), stock(second, 40))
        await first.post("/learn", subject="eve", action=3, probability=1, reward=1)
        async with worker(store_url) as later:
            assert await contents(first) == await contents(second) == await contents(later)
            assert await first.digest() == await second.digest() == await later.digest()


async def test_it_outlasts_trimming_a_damaged_checkpoint_and_a_migration(store_url, tmp_path):
    other_url = f"sqlite:///{tmp_path}/other.db"
    async with worker(store_url, retention_bytes=0) as loop, worker(other_url) as other:
        await stock(loop)
        await like(loop, ("ada", 1))
        for subject in range(3):
            await visit(loop, subject)
            await loop.checkpoint()
        await stock(loop, 40)
        assert sum(entry.kind == b"catalogue" for entry in await loop.entries()) <= 3
        await restore(parts_of(loop.context.store), other.context.store)
        stored = await loop.find("default")
        newest = manifest_of(stored).checkpoints[0]
        await loop.context.store.put_chunk(stored.key, newest.catalogue.id, 0, b"damaged")
        async with worker(store_url) as later:
            assert await contents(later) == await contents(other) == await contents(loop)
            assert await figures(later, "items", "interactions") == [80, 4]


async def test_it_outlasts_resets_rollbacks_and_being_turned_off(store_url):
    async with worker(store_url) as loop:
        await snapshots.take(loop, "default", "before")
        await stock(loop)
        await visit(loop, "ada")
        await models.reset(loop, "default")
        await snapshots.roll_back(loop, "default", "before")
        assert await figures(loop, "items", "interactions") == [40, 1]
        await models.patch(loop, "default", {"catalogue": None})
        assert "catalogue" not in await loop.stats()
    async with worker(store_url) as loop:
        await stock(loop, count=0)
        assert len((await visit(loop, "ada"))["ranking"]) == 38


@pytest.mark.parametrize("is_off", [False, True])
async def test_erasure_leaves_no_history_in_the_log_or_any_blob(store_url, is_off):
    async with worker(store_url) as loop:
        await stock(loop)
        await like(loop, ("ada", 1), ("bob", 2))
        await visit(loop, "ada")
        await snapshots.take(loop, "default", "before")
        await loop.checkpoint()
        await models.patch(loop, "default", {"catalogue": None} if is_off else {})
        assert (await erase(loop, ["ada"], ["default"])).entries == 3
        assert await erase(loop, ["ada"], ["default"]) == Erased()
        assert not any(b'"ada"' in entry.payload for entry in await loop.entries())
        stored = await loop.find("default")
        files = [each.catalogue for each in manifest_of(stored).checkpoints]
        files += [each.file for each in (await snapshots.list_snapshots(loop, "default")).values()]
        for blob in files:
            file = await read_blob(loop.context.store, stored.key, blob)
            arrays = map(np.ravel, Snapshot.from_bytes(file, 2**32).state.values())
            assert not any(key_of("ada") in each for each in arrays if each.dtype == np.int64)
        await snapshots.roll_back(loop, "default", "before")
    async with worker(store_url) as loop:
        assert await figures(loop, "subjects", "interactions") == [1, 1]


async def test_forgetting_a_period_takes_back_the_likes_of_its_rewards(store_url):
    async def now():
        await asyncio.sleep(0.005)
        time = (await loop.context.clock.now()).time
        await asyncio.sleep(0.005)
        return time

    async with worker(store_url) as loop:
        await stock(loop)
        await visit(loop, "ada", event_id="seed")  # A chance draw might give her item 7 too.
        start = await now()
        await like(loop, ("bob", 7))
        await visit(loop, "bot")
        await visit(loop, None)
        still_open = await visit(loop, "bot", [1])
        await forgetting.forget(loop, "default", start, await now())
        await loop.post("/reward", event_id=still_open["event_id"], slot=1, reward=1)
        assert await figures(loop, "interactions", "liked_items") == [2, 2]
        async with worker(store_url) as later:
            assert await contents(later) == await contents(loop)


async def test_outcomes_make_likes_and_a_retry_outlasts_the_items(store_url):
    async with worker(store_url) as loop:
        await stock(loop, count=4)
        outcomes = {"click": {"learn_at": "window_end"}, "order": {}, "cost": {"worth": -1}}
        await models.patch(loop, "default", {"outcomes": outcomes})
        ask = {"subject": "ada", "slots": 3, "event_id": "page", "defer": True}
        page = await loop.post("/predict", **ask)
        assert (await loop.post("/predict", **ask))["slots"] == page["slots"]
        first, second, third = (slot["action"] for slot in page["slots"])
        await loop.post("/reward", subject="ada", action=first, outcomes={"click": 1})
        await loop.post("/reward", subject="ada", action=second, outcomes={"cost": 1})
        assert await figures(loop, "interactions") == [1]
        await pending.end_pending(loop, "default", None, learn=True)
        assert await figures(loop, "interactions") == [1]
        offered = {each["id"] for each in (await loop.post("/predict", subject="ada"))["ranking"]}
        assert third in offered
        assert not offered & {first, second}


async def test_a_page_sticks_while_its_items_are_eligible(store_url):
    async with worker(store_url) as loop:
        await stock(loop, count=400)
        await models.patch(loop, "default", {"sticky_seconds": 600})
        page, again = [await loop.post("/predict", subject="ada", slots=2) for _ in range(2)]
        assert (again["sticky"], again["slots"]) == (True, page["slots"])
        other = await loop.post("/predict", subject="ada", slots=2, exclude=[page["action"]])
        gone = [page["action"], other["action"]]
        await catalogue.update(loop, "default", ItemChanges(remove=gone))
        last = await loop.post("/predict", subject="ada", slots=2)
        assert (other["sticky"], last["sticky"]) == (False, False)


async def test_a_holdout_gets_the_most_popular_and_a_cap_holds(store_url):
    async with worker(store_url) as loop:
        await stock(loop, skip="none")
        await like(loop, *[(f"fan {number}", 7) for number in range(20)])
        await models.patch(loop, "default", {"holdout": {"share": 0.3}, "max_share": {"7": 0.2}})
        shown = {"model": [], "holdout": []}
        for number in range(600):
            answer = await loop.post("/predict", subject=number, event_id=str(number))
            await loop.post("/reward", subject=number, reward=int(answer["action"] == "7"))
            shown[answer["group"]].append(answer["action"] == "7")
        assert all(shown["holdout"])
        assert 0.1 < np.mean(shown["model"]) < 0.25


async def test_items_that_make_a_page_too_large_are_named_as_the_cause(store_url):
    def items(count, **features):
        return ItemChanges([Item(n, Raw(json.dumps(features).encode())) for n in range(count)])

    async with worker(store_url) as loop:
        await stock(loop, count=0, candidates=10)
        await catalogue.update(loop, "default", items(300, sizes=list(range(1, 601))))
        await models.patch(loop, "default", {"catalogue": {"candidates": 300}})
        with pytest.raises(LimitError, match=r"lower `catalogue\.candidates`"):
            await loop.post("/predict")
        await models.patch(loop, "default", {"features": EMBED})
        with pytest.raises(LimitError, match="with 300 candidates, an item") as refusal:
            await catalogue.update(loop, "default", items(1, text="a long one " * 30))
        assert refusal.value.pointer == "/items/0/features"


async def test_a_candidate_of_a_what_if_ranks_as_the_model_does(store_url):
    async with worker(store_url) as loop:
        await models.put(loop, "shop", {"task": "bandit", "catalogue": {}})
        await catalogue.update(loop, "shop", ItemChanges([Item(n) for n in range(5)]))
        await loop.post("/predict", model="shop", event_id="one")
        await loop.post("/reward", model="shop", event_id="one", reward=1)
        job, status = await evaluations.start(loop, "shop", [{"explore": {"floor": 0.05}}])
        while status.state == "running":
            await asyncio.sleep(0.1)
            _, status = await evaluations.find(loop, "shop", job.id)
        await evaluations.promote(loop, "shop", job.id, 0)
        assert (await loop.record("shop")).spec.engine["learner"]["name"] == "ranker"
        assert len((await loop.post("/predict", model="shop"))["ranking"]) == 5
