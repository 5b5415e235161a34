"""A subject gets its decision again."""

import asyncio

import pytest

from regretless.errors import ExampleError
from regretless.inputs.catalogue import Item, ItemChanges
from regretless_service.admin import catalogue, models
from regretless_service.errors import EventConflictError
from tests.support.shop import DAY, Shop

pytestmark = pytest.mark.anyio

KINDS = pytest.mark.parametrize("outcomes", [None, {"reward": {}}], ids=["plain", "outcomes"])


async def stocked(loop, count, **fields):
    shop = await Shop.create(loop, sticky_seconds=600, catalogue={"skip": "shown"}, **fields)
    await catalogue.update(loop, "shop", ItemChanges([Item(number) for number in range(count)]))
    return shop


@KINDS
async def test_a_subject_gets_its_decision_again_while_it_is_eligible(loop, other, clock, outcomes):
    shop = await Shop.create(loop, outcomes=outcomes, sticky_seconds=300)
    actions = list("abcdefgh")
    first = await shop.decide("first", actions, subject="u")
    again = await Shop(other).decide("again", actions, subject="u")
    assert (first["sticky"], again["sticky"], again["action"]) == (False, True, first["action"])
    assert await shop.decide("first", actions, subject="u") == first
    assert (await shop.decide(None, actions, subject="u"))["event_id"] == "first"
    with pytest.raises(EventConflictError):
        await shop.decide("again", actions, subject="v")
    assert (await shop.reward("again", reward=1))["status"] == "accepted"
    assert (await shop.reward("first", reward=1))["status"] == "duplicate"
    assert (await shop.stats())["decisions"] == 1

    second = await shop.decide("second", actions, subject="u", exclude=[first["action"]])
    assert not second["sticky"]
    assert (await shop.decide(None, actions, subject="u"))["event_id"] == "second"
    assert await shop.decide("again", actions, subject="u") == again
    await shop.post("/cancel", event_id="second")
    assert (await shop.decide(None, actions, subject="u"))["event_id"] == "first"
    clock.skip(301)
    assert not (await shop.decide(None, actions, subject="u"))["sticky"]


@KINDS
async def test_calls_that_race_for_a_subject_agree(loop, other, outcomes):
    shops = [await Shop.create(loop, outcomes=outcomes, sticky_seconds=DAY), Shop(other)]
    await shops[1].stats()
    calls = [shops[n % 2].decide(f"e{n}", list("abcdefgh"), subject="u") for n in range(8)]
    answers = await asyncio.gather(*calls)
    assert len({each["action"] for each in answers}) == 1
    statuses = await shops[0].reward_all({"event_id": f"e{n}", "reward": 1} for n in range(8))
    assert sorted(each["status"] for each in statuses) == ["accepted"] + ["duplicate"] * 7
    stats = await shops[0].stats()
    assert stats["decisions"] - stats["cancelled"] == 1


async def test_each_product_keeps_its_price(loop):
    shop = await Shop.create(loop, sticky_seconds=600)
    prices = [[f"{product} at {price}" for price in range(8)] for product in "abc"]
    first, again = (
        [await shop.decide(None, each, subject="u") for each in prices],
        [await shop.decide(None, each, subject="u") for each in prices],
    )
    assert [each["event_id"] for each in again] == [each["event_id"] for each in first]
    assert (await shop.stats())["decisions"] == 3


@pytest.mark.parametrize("fields", [{"subject": "u"}, {}])
async def test_the_id_of_a_repeat_is_not_given_to_another_request(loop, fields):
    shop = await Shop.create(loop, sticky_seconds=600)
    for event_id in ("first", "again"):
        answer = await shop.decide(event_id, subject="u", features={"a": 1, "b": 2})
    assert await shop.decide("again", features={"b": 2.0, "a": 1}, subject="u") == answer
    with pytest.raises(EventConflictError):
        await shop.decide("again", ["x", "y"], **fields)


@KINDS
async def test_a_repeat_that_is_shown_activates_a_deferred_decision(loop, outcomes):
    shop = await Shop.create(loop, outcomes=outcomes, sticky_seconds=600)
    for subject, defer in (("shown", False), ("unseen", True)):
        await shop.decide(subject, subject=subject, defer=True)
        assert (await shop.decide(subject=subject, defer=defer))["sticky"]
    statuses = [(await shop.post("/activate", event_id=at))["status"] for at in ("shown", "unseen")]
    assert statuses == ["duplicate", "accepted"]


@pytest.mark.parametrize("change", ["reset", "share"])
async def test_a_new_comparison_meets_the_subjects_of_the_old(loop, clock, change):
    shop = await Shop.create(loop, outcomes=None, sticky_seconds=DAY, holdout={"share": 0.5})
    visits = [{"subject": number, "actions": ["a", "b"]} for number in range(100)]
    await shop.decide_all(visits)
    clock.skip(1)
    await (models.reset(loop, "shop") if change == "reset" else shop.patch(holdout={"share": 0.2}))
    answers = await shop.decide_all(visits)
    await shop.reward_all({"event_id": each["event_id"], "reward": 1} for each in answers[:30])
    groups = (await shop.stats())["lift"]["groups"].values()
    assert [sum(each[name] for each in groups) for name in ("subjects", "total")] == [100, 30]


async def test_a_batch_with_a_bad_item_stores_no_round(loop):
    shop = await Shop.create(loop, sticky_seconds=600)
    good = {"subject": "u", "actions": ["a"]}
    with pytest.raises(ExampleError):
        await shop.decide_all([good, good | {"actions": ["b"], "features": {"v": [1, "x"]}}])
    assert (await shop.stats())["decisions"] == 0


async def test_a_page_is_repeated_though_it_took_the_last_items(loop):
    shop = await stocked(loop, 5)
    page, again = [await shop.post("/predict", subject="u", slots=4) for _ in range(2)]
    assert (again["sticky"], again["slots"]) == (True, page["slots"])
    with pytest.raises(ExampleError, match="skip"):
        await shop.post("/predict", subject="u", slots=3)


async def test_pages_that_race_agree_whatever_was_retrieved(loop, other):
    shops = [await stocked(loop, 2000), Shop(other)]
    await shops[1].stats()
    for subject in range(40):
        calls = [shops[n % 2].post("/predict", subject=subject, slots=2) for n in range(3)]
        assert len({each["event_id"] for each in await asyncio.gather(*calls)}) == 1
