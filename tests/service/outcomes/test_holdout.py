"""Groups, the lift and stopping, through a worker."""

import numpy as np
import pytest

from regretless_service.admin import models
from tests.support.shop import Shop

pytestmark = pytest.mark.anyio

KINDS = pytest.mark.parametrize("outcomes", [None, {"reward": {}}], ids=["plain", "outcomes"])


async def visit(shop, subjects, rates, by="event_id"):
    """Each buys at its group's rate. Gives the answers, and who bought."""
    visits = [
        {
            "subject": each,
            "actions": ["a", "b"],
            "features": {"device": ["phone", "desk"][each % 2]},
        }
        for each in subjects
    ]
    answers, random = await shop.decide_all(visits), np.random.default_rng(subjects[0])
    bought = [random.random() < rates[each["group"]] for each in answers]
    await shop.reward_all(
        {by: (visit | answer)[by], "reward": 1}
        for visit, answer, buys in zip(visits, answers, bought)
        if buys
    )
    return answers, bought


@KINDS
async def test_the_holdout_gets_the_baseline_for_good_and_teaches_nothing(
    loop, other, clock, outcomes
):
    shop = await Shop.create(loop, outcomes=outcomes, holdout={"share": 0.3})
    first, _ = await visit(shop, range(300), {"model": 0.5, "holdout": 0.5})
    again, _ = await visit(Shop(other), range(300), {"model": 0.5, "holdout": 0.5})
    assert [each["group"] for each in first] == [each["group"] for each in again]
    held = [each for each in first + again if each["group"] == "holdout"]
    assert {(each["action"], each["probability"]) for each in held} == {("a", 1)}
    assert 0.18 < len(held) / 600 < 0.42
    clock.skip(601)
    stats = await shop.stats()
    assert stats["learned"] == stats["evaluation"]["decisions"] == 600 - len(held)
    assert stats["lift"]["groups"]["holdout"]["subjects"] == len(held) / 2
    assert stats["lift"] == (await Shop(other).stats())["lift"]


@KINDS
@pytest.mark.parametrize("by", ["event_id", "subject"])
async def test_the_lift_has_plain_group_means_and_survives_a_restart(loop, other, outcomes, by):
    shop = await Shop.create(
        loop, outcomes=outcomes, holdout={"share": 0.5, "segments": ["device"]}
    )
    answers, bought = await visit(shop, range(600), {"model": 0.6, "holdout": 0.2}, by)
    lift = (await shop.stats())["lift"]
    for group, figures in lift["groups"].items():
        own = [buys for each, buys in zip(answers, bought) if each["group"] == group]
        assert (figures["subjects"], figures["mean"]) == (len(own), pytest.approx(np.mean(own)))
    assert (lift["verdict"], lift["needed"], lift["outcomes"]["reward"]["verdict"]) == (
        "better",
        0,
        "better",
    )
    assert 0 < lift["relative"]["lower"] < lift["relative"]["estimate"]
    phones = lift["segments"]["device"]["phone"]["groups"]
    assert sum(each["subjects"] for each in phones.values()) == 300
    assert sum(each["total"] for each in phones.values()) == sum(bought[::2])
    await loop.checkpoint("shop")
    assert (await Shop(other).stats())["lift"] == lift
    await shop.patch(holdout={"share": 0.4})
    assert (await shop.stats())["lift"]["groups"]["model"]["subjects"] == 0


async def test_credit_for_what_would_have_happened_anyway_is_no_lift(loop):
    shop = await Shop.create(loop, holdout={"share": 0.5})
    await shop.decide_all({"subject": n, "actions": ["a", "b"]} for n in range(400))
    answers = await shop.reward_all(
        {"subject": n, "action": "b", "outcomes": {"revenue": 10}} for n in range(400)
    )
    assert 50 < [each["status"] for each in answers].count("accepted") < 200
    lift = (await shop.stats())["lift"]
    assert (lift["verdict"], lift["absolute"]["estimate"]) == ("too_early", pytest.approx(0))


async def test_a_worse_model_is_stopped_everywhere_until_it_is_resumed(loop, other):
    shop = await Shop.create(
        loop, outcomes=None, holdout={"share": 0.5, "stop_if_worse": ["reward"]}
    )
    await visit(shop, range(600), {"model": 0.2, "holdout": 0.6})
    for each in (shop, Shop(other)):
        stats = await each.stats()
        assert (stats["lift"]["verdict"], stats["lift"]["stopped"]) == ("worse", True)
        assert "`reward` was worse" in next(
            h["detail"] for h in stats["hints"] if h["code"] == "stopped"
        )
        answers, _ = await visit(each, range(1000, 1100), {"model": 0.9, "holdout": 0.1})
        assert {(each["action"], each["probability"]) for each in answers} == {("a", 1)}
    await models.resume(other, "shop")
    assert "stopped" not in await shop.hints()
    answers, _ = await visit(shop, range(100), {"model": 0.5, "holdout": 0.5})
    assert {each["probability"] for each in answers} != {1}
