"""Budgets and caps are prices, which all workers share."""

import numpy as np
import pytest

from tests.support.shop import DAY, Shop

pytestmark = pytest.mark.anyio

COSTS, QUALITY = {"small": 1.0, "large": 10.0}, {"small": 0.4, "large": 0.9}


@pytest.fixture
def store_url(redis_server):
    return redis_server.new_url()


async def router(loop, budget):
    return await Shop.create(
        loop, outcomes={"quality": {"default": None}, "cost": {"worth": 0, "budget": budget}}
    )


async def route(shops, calls, clock, seconds=1):
    """In batches of ten, from each worker in turn. Gives the costs."""
    random, costs = np.random.default_rng(clock.time), []
    for turn in range(calls // 10):
        shop = shops[turn % len(shops)]
        ids = [f"{clock.time} {n}" for n in range(10)]
        answers = await shop.decide_all({"event_id": each, "actions": list(COSTS)} for each in ids)
        outcomes = [
            {
                "cost": COSTS[each["action"]],
                "quality": int(random.random() < QUALITY[each["action"]]),
            }
            for each in answers
        ]
        await shop.reward_all(
            {"event_id": each, "outcomes": own} for each, own in zip(ids, outcomes)
        )
        costs += [each["cost"] for each in outcomes]
        clock.skip(10 * seconds)
    return costs


async def test_two_workers_keep_to_a_budget_and_to_half_of_it(loop, other, clock):
    shops = [await router(loop, {"per_decision": 6}), Shop(other)]
    assert np.mean(await route(shops, 1500, clock)) == pytest.approx(6, rel=0.05)
    await shops[1].patch(outcomes={"cost": {"budget": {"per_decision": 3}}})
    costs = await route(shops, 1200, clock)
    assert np.mean(costs[:500]) < 3.3
    assert np.mean(costs) == pytest.approx(3, rel=0.05)
    stats = [await shop.stats() for shop in shops]
    assert stats[0]["budgets"] == stats[1]["budgets"]
    assert stats[0]["budgets"]["cost"]["spending"] == pytest.approx(3, rel=0.1)
    assert stats[0]["hints"] == []


async def test_a_daily_budget_lasts_the_day(loop, clock):
    shop = await router(loop, {"per_day": 4000})
    for _ in range(2):
        costs = await route([shop], 1000, clock, DAY / 1000)
        assert sum(costs) == pytest.approx(4000, rel=0.05)
    assert sum(costs[:500]) == pytest.approx(2000, rel=0.2)  # by now it knows the price


async def test_a_budget_that_no_choice_can_meet_is_told_until_it_is_raised(loop, clock):
    shop = await router(loop, {"per_decision": 0.5})
    assert np.mean((await route([shop], 400, clock))[200:]) < 1.1
    assert await shop.hints() == ["over_budget"]
    await shop.patch(outcomes={"cost": {"budget": {"per_decision": 20}}})
    assert np.mean((await route([shop], 800, clock))[500:]) > 9
    assert await shop.hints() == []


async def test_a_cap_on_a_plain_model(loop, clock):
    shop, shown = await Shop.create(loop, outcomes=None), []
    await shop.patch(max_share={"b": 0.2})
    for turn in range(150):
        answers = await shop.decide_all(
            {"event_id": f"{turn} {n}", "actions": ["a", "b"]} for n in range(10)
        )
        await shop.reward_all(
            {"event_id": each["event_id"], "reward": int(each["action"] == "b")} for each in answers
        )
        shown += [each["action"] == "b" for each in answers]
    assert 0.18 < np.mean(shown[500:]) < 0.22
    assert (await shop.stats())["caps"]["b"]["share"] == pytest.approx(0.2, abs=0.03)


async def test_a_new_worth_moves_the_next_decision(loop):
    shop = await Shop.create(loop)
    taught = {"a": {"click": 1, "revenue": 0}, "b": {"click": 0, "revenue": 1}}
    examples = [
        {"actions": ["a", "b"], "action": each, "probability": 0.5, "outcomes": taught[each]}
        for each in "ab" * 50
    ]
    await shop.post("/learn/batch", items=examples)
    assert (await shop.decide("before"))["action"] == "b"
    await shop.patch(outcomes={"click": {"worth": 5}})
    assert (await shop.decide("after"))["action"] == "a"
