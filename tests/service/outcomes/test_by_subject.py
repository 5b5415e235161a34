"""A reward that names a subject finds its decision, with outcomes or without."""

import pytest

from tests.support.shop import DAY, OUTCOMES, Shop

pytestmark = pytest.mark.anyio


@pytest.fixture(params=["outcomes", "plain"])
async def shop(request, loop):
    """Its one reward can come many times."""
    rewards = {"aggregate": "sum", "window_seconds": DAY}
    return await Shop.create(
        loop, rewards=rewards, outcomes={"reward": {}} if request.param == "outcomes" else None
    )


async def test_it_goes_to_the_latest_open_decision_that_showed_the_action(shop, clock):
    for event_id, subject, action in (("old", "u", "a"), ("new", "u", "b"), ("other", "v", "a")):
        await shop.decide(event_id, [action], subject=subject)
    for n in range(30):
        await shop.decide(f"cancelled {n}", ["a"], subject="u")
        await shop.post("/cancel", event_id=f"cancelled {n}")
        await shop.decide(f"elsewhere {n}", ["c"], subject="u")

    async def target(**fields):
        answer = await shop.reward(reward=5, **fields)
        return answer["status"], answer["event_id"]

    assert await target(subject="u", action="a") == ("accepted", "old")
    assert await target(subject="u") == ("accepted", "elsewhere 29")
    assert await target(subject="u", action="z") == ("unattributed", None)
    assert await target(subject="w") == ("unattributed", None)
    clock.skip(DAY)
    assert await target(subject="u", action="a") == ("unattributed", None)
    stats = await shop.stats()
    assert (stats["rewarded"], stats["unattributed_rewards"]) == (2, 3)
    assert stats["progressive_reward"] == pytest.approx(10 / 33)


async def test_a_retry_does_not_go_to_a_later_decision(shop, clock):
    order = {"subject": 7, "reward": 5, "reward_id": "order"}
    assert (await shop.reward(**order, action="b"))["status"] == "unattributed"
    await shop.decide("first", ["a"], subject="7")
    assert (await shop.reward(**order, action="a"))["status"] == "accepted"
    await shop.decide_all({"actions": [each], "subject": 7} for each in "ab")
    again = await shop.reward_all(order | {"action": each} for each in "ab")
    assert [(each["status"], each["event_id"]) for each in again] == [
        ("duplicate", "first"),
        ("duplicate", None),
    ]
    clock.skip(DAY)
    assert (await shop.stats())["progressive_reward"] == pytest.approx(5 / 3)


async def test_it_finds_the_slot(shop):
    answer = await shop.decide("page", list("abc"), slots=2, subject="u")
    second = answer["slots"][1]
    found = await shop.reward(subject="u", action=second["action"], reward=1)
    assert (found["event_id"], found["slot"]) == ("page", second["id"])


@pytest.mark.parametrize("outcomes", [None, OUTCOMES | {"reward": {}}], ids=["plain", "outcomes"])
async def test_a_reward_that_counts_once_goes_to_one_that_has_had_none(loop, outcomes):
    shop = await Shop.create(loop, outcomes=outcomes)
    for event_id in "xy":
        await shop.decide(event_id, subject="u")
    answers = await shop.reward_all([{"subject": "u", "reward": 1}] * 3)
    assert [each["event_id"] for each in answers] == ["y", "x", None]
