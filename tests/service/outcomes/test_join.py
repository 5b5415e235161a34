"""Outcomes are each joined and learned by themselves, and exactly once."""

import asyncio
from random import Random

import pytest

from harness.workers import worker
from regretless.errors import ExampleError, SpecError
from regretless_service.admin import models, pending
from regretless_service.errors import (
    EventConflictError,
    PendingLimitError,
    SpecConflictError,
    UnknownEventError,
    WindowClosedError,
)
from regretless_service.log.records import record_of
from regretless_service.replication.expiry import _sweep
from regretless_service.store.bulk import cell_pages
from regretless_service.store.interface import END, Retention
from tests.support.shop import DAY, OUTCOMES, Shop

pytestmark = pytest.mark.anyio


async def cells_of(loop, name="shop"):
    key = (await loop.find(name)).key
    return [cell async for page in cell_pages(loop.context.store, key) for cell in page]


async def test_each_outcome_has_its_own_window(loop, clock):
    shop = await Shop.create(loop)
    answer = await shop.decide("e")
    assert set(answer["ranking"][0]["outcomes"]) == {"click", "revenue"}
    await shop.reward("e", outcomes={"click": 1})
    assert await shop.learned("click") == (0, 0)
    clock.skip(601)
    assert await shop.learned("click") == (1, 1)
    assert (await shop.reward("e", outcomes={"click": 1}))["status"] == "duplicate"

    clock.skip(6.9 * DAY)
    assert await shop.learned() == (1, 0)
    for amount, order in ((30, "first"), (30, "first"), (12, "second")):
        await shop.reward("e", outcomes={"revenue": amount}, reward_id=order)
    assert await shop.learned() == (1, 42)
    assert (await shop.stats())["pending"] == 1

    clock.skip(0.1 * DAY)
    with pytest.raises(WindowClosedError):
        await shop.reward("e", outcomes={"revenue": 5})
    stats = await shop.stats()
    assert [stats[each] for each in ("decisions", "rewarded", "expired", "pending")] == [1, 1, 0, 0]
    assert stats["evaluation"]["decisions"] == 1
    clock.skip(3601)
    await shop.stats()
    with pytest.raises(UnknownEventError):
        await shop.reward("e", outcomes={"revenue": 5})
    assert [cell.key[:1] for cell in await cells_of(loop)] == [b"z"]


async def test_a_report_is_learned_at_once_and_silence_may_teach_nothing(loop, clock):
    shop = await Shop.create(loop, outcomes={"cost": {}, "quality": {"default": None}})
    await shop.decide_all({"event_id": each, "actions": ["a"]} for each in "xy")
    assert (await shop.reward("x", outcomes={"cost": 2}))["model_version"] == 1
    answer = await shop.reward("x", outcomes={"cost": 3, "quality": 1})
    assert (answer["status"], answer["outcomes"]) == (
        "accepted",
        {"cost": "duplicate", "quality": "accepted"},
    )
    assert (await shop.stats())["pending"] == 1
    clock.skip(601)
    assert [await shop.learned("cost"), await shop.learned("quality")] == [(2, 2), (1, 1)]


async def test_bad_rewards_are_refused_and_change_nothing(loop):
    shop = await Shop.create(loop)
    await shop.decide("e")
    before = await shop.stats()
    for fields, pointer in (
        ({"event_id": "e", "outcomes": {"click": 1, "sale": 1}}, "/outcomes/sale"),
        ({"event_id": "e", "reward": 1}, "/reward"),
        ({"event_id": "e", "outcomes": {"revenue": 2001}}, "/outcomes/revenue"),
        ({"event_id": "e"}, "/reward"),
        ({"event_id": "e", "outcomes": {"click": 1}, "slot": "top"}, "/slot"),
        ({"event_id": "e", "outcomes": {"click": 1}, "subject": "u"}, "/subject"),
        ({"outcomes": {"click": 1}}, "/event_id"),
    ):
        with pytest.raises(ExampleError) as refusal:
            await shop.reward(**fields)
        assert refusal.value.pointer == pointer
    assert await shop.stats() == before


async def test_a_retry_gets_the_same_decision_even_once_the_log_has_lost_it(loop, other):
    shop, same = await Shop.create(loop), Shop(other)
    first = await shop.decide("e", features={"x": 1, "y": 2})
    assert await same.decide("e", features={"y": 2.0, "x": 1}) == first
    with pytest.raises(EventConflictError):
        await shop.decide_all(
            [{"event_id": f"n{n}", "actions": ["a"]} for n in range(200)]
            + [{"event_id": "e", "actions": ["c"]}]
        )
    assert (await shop.stats())["decisions"] == 1

    await shop.decide("later")
    await same.stats()
    await loop.context.store.trim((await loop.find("shop")).key, Retention(3, END, 0))
    again = await same.decide("e", features={"x": 1, "y": 2})
    assert (again["action"], again["probability"]) == (first["action"], first["probability"])
    await shop.reward("e", outcomes={"revenue": 7})
    assert await same.learned() == (1, 7)


async def test_slots_are_joined_one_by_one(loop, clock):
    shop = await Shop.create(loop)
    await shop.decide("e", actions=list("abcd"), slots=[{"id": each} for each in "xyz"])
    await shop.reward("e", slot="y", outcomes={"revenue": 9, "click": 1})
    assert (await shop.post("/cancel", event_id="e", slot="z"))["status"] == "accepted"
    with pytest.raises(WindowClosedError):
        await shop.reward("e", slot="z", outcomes={"click": 1})
    clock.skip(7 * DAY)
    assert [await shop.learned("click"), await shop.learned()] == [(2, 1), (2, 9)]


async def test_what_nobody_saw_teaches_nothing(loop, clock):
    shop = await Shop.create(loop)
    await shop.post("/cancel", event_id="cancelled early")
    for event_id in ("cancelled early", "cancelled"):
        await shop.decide(event_id)
    for event_id in ("unseen", "activated", "rewarded"):
        await shop.decide(event_id, defer=True)
    await shop.post("/cancel", event_id="cancelled")
    await shop.post("/activate", event_id="activated")
    await shop.reward("rewarded", outcomes={"click": 1})
    clock.skip(7 * DAY)
    stats = await shop.stats()
    assert (stats["cancelled"], stats["pending"]) == (2, 0)
    assert [await shop.learned("click"), await shop.learned()] == [(2, 1), (2, 0)]


async def test_two_workers_that_race_learn_each_outcome_once(loop, other, clock):
    shops = [await Shop.create(loop), Shop(other)]
    await shops[0].decide_all(
        {"event_id": f"e{n}", "subject": n % 7, "actions": ["a"]} for n in range(60)
    )
    for _ in range(3):
        clock.skip(2 * DAY)
        rewards = [
            shop.reward(
                **address, outcomes={"revenue": 1}, reward_id=f"{clock.time} {n} {list(address)}"
            )
            for n in range(20)
            for address in ({"event_id": f"e{n % 5}"}, {"subject": n % 7, "action": "a"})
            for shop in shops
        ]
        answers = await asyncio.gather(*rewards, *(shop.stats() for shop in shops))
        assert [each.get("status") for each in answers].count("accepted") == 40
    clock.skip(DAY)
    assert await shops[0].learned() == await shops[1].learned() == (60, 120)
    assert await loop.digest("shop") == await other.digest("shop")


async def test_windows_end_for_a_model_that_nobody_has_loaded(loop, other, clock):
    await (await Shop.create(loop)).decide("e")
    loop.cache.forget((await loop.find("shop")).key)
    clock.skip(7 * DAY)
    await _sweep(other.context, "shop")
    assert (await other.find("shop")).counters["pending"] == 0
    assert await Shop(other).learned() == (1, 0)


async def test_a_waiting_decision_has_the_same_size_with_any_number_of_candidates(loop):
    shop = await Shop.create(loop)
    for count in (10, 1000):
        await shop.decide(
            f"e{count:04}", [{"id": f"a{n:04}", "features": {"n": 1}} for n in range(count)]
        )
    few, many = (len(cell.value) for cell in await cells_of(loop) if cell.wakes)
    assert abs(few - many) < 20


async def test_pending_decisions_are_capped_and_can_be_ended(store_url, clock):
    async with worker(store_url, max_pending=3) as loop:
        shop = await Shop.create(clock.attach(loop))
        for event_id in "xyz":
            await shop.decide(event_id)
            clock.skip(1)
        with pytest.raises(PendingLimitError):
            await shop.decide("w")
        assert await pending.end_pending(loop, "shop", clock.time - 2500, learn=False) == 1
        assert await pending.end_pending(loop, "shop", None, learn=True) == 2
        assert (await shop.learned(), (await shop.stats())["pending"]) == ((2, 0), 0)


async def test_a_plain_model_gains_outcomes_with_decisions_in_flight(loop, other, clock):
    shop = await Shop.create(loop, outcomes=None, rewards={"window_seconds": 60})
    for _ in range(30):
        answer = await shop.decide()
        await shop.reward(answer["event_id"], outcomes={"reward": int(answer["action"] == "b")})
    before = await shop.decide("plain")
    changed = await shop.patch(outcomes=OUTCOMES)
    assert changed[0]["to"]["reward"]["window_seconds"] == 60
    assert await shop.decide("plain") == before
    after = await shop.decide("blended")
    scores = [
        {each["id"]: each["score"] for each in answer["ranking"]} for answer in (before, after)
    ]
    assert scores[1] == pytest.approx(scores[0])
    with pytest.raises(WindowClosedError, match="added after"):
        await shop.reward("plain", outcomes={"click": 1})
    both = await shop.reward("plain", outcomes={"reward": 1, "revenue": 50})
    assert both["outcomes"] == {"reward": "accepted", "revenue": "late"}
    assert (await shop.learned("reward"))[0] == 31

    await shop.patch(outcomes=None)
    assert (await shop.reward("blended", reward=1))["status"] == "accepted"
    clock.skip(7 * DAY)
    assert (await shop.stats())["pending"] == 0
    assert await loop.digest("shop") == await other.digest("shop")


async def test_a_hint_names_its_outcome_and_that_ones_range(loop):
    shop = await Shop.create(loop, outcomes={"revenue": {}})
    for values in ([1, 2, 0] * 200, [1e9]):
        answers = await shop.decide_all({"actions": ["a", "b"]} for _ in values)
        await shop.reward_all(
            {"event_id": each["event_id"], "outcomes": {"revenue": value}}
            for each, value in zip(answers, values)
        )
    (hint,) = (await shop.stats())["hints"]
    assert (hint["code"], hint["outcome"]) == ("reward_outlier", "revenue")
    assert "`outcomes.revenue.range`" in hint["detail"]


async def test_a_spec_must_keep_one_outcome_and_name_its_mistakes(loop):
    shop = await Shop.create(loop)
    with pytest.raises(SpecConflictError, match="keep the outcome `click` or `revenue`"):
        await models.put(loop, "shop", {"task": "bandit"})
    for changes, pointer in (
        ({"outcomes": {"click": {"aggregate": "mean"}}}, "/outcomes/click/aggregate"),
        ({"outcomes": {"click": {"budget": {"per_hour": 1}}}}, "/outcomes/click/budget/per_hour"),
        ({"holdout": {"stop_if_worse": ["sales"]}}, "/holdout/stop_if_worse/0"),
        ({"holdout": {"share": 10}}, "/holdout/share"),
    ):
        with pytest.raises(SpecError) as refusal:
            await shop.patch(**changes)
        assert refusal.value.pointer == pointer
    assert [each["pointer"] for each in await shop.patch(outcomes={"click": None})] == [
        "/outcomes/click"
    ]


async def test_orders_that_come_in_bursts_are_not_taken_for_a_change(loop, clock):
    shop, random = await Shop.create(loop, outcomes={"order": {"window_seconds": DAY}}), Random(0)
    rates, orders, estimates = {"a": 0.1, "b": 0.2}, [], []
    for turn in range(40):
        answers = await shop.decide_all(
            {"event_id": f"{turn} {n}", "actions": list(rates)} for n in range(100)
        )
        estimates.append({each["id"]: each["score"] for each in answers[0]["ranking"]}["b"])
        clock.skip(DAY / 8)
        await loop.settle("shop")
        if orders:
            await shop.reward_all({"event_id": each, "outcomes": {"order": 1}} for each in orders)
        orders = [each["event_id"] for each in answers if random.random() < rates[each["action"]]]
    assert estimates[20:] == pytest.approx([0.2] * 20, abs=0.04)


async def test_a_batchs_windows_end_in_an_order_that_no_report_changes(loop, clock):
    """All its zeros and then all its clicks would look like a change in the world."""
    orders = []
    for name, clicked in (("even", range(0, 40, 2)), ("odd", range(1, 40, 2))):
        await models.put(loop, name, {"task": "bandit", "outcomes": {"click": OUTCOMES["click"]}})
        items = [{"event_id": str(n), "actions": ["a", "b"]} for n in range(40)]
        await loop.post("/predict/batch", model=name, items=items)
        items = [{"event_id": str(n), "outcomes": {"click": 1}} for n in clicked]
        await loop.post("/reward/batch", model=name, items=items)
        clock.skip(601)
        await loop.settle(name)
        orders.append([record_of(each).event_id for each in (await loop.entries(name))[-40:]])
    assert orders[0] == orders[1]
    assert len(set(orders[0])) == 40
