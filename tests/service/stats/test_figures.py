"""Action shares, the join rate and reward delays."""

import random

import pytest

from harness.servers import eventually
from regretless_service.log.decisions import Closing, close
from regretless_service.stats.traffic import KEPT_ACTIONS, Arrivals, Shares
from regretless_service.store.operations import Signal
from tests.support.decisions import decision


def closed(time, delay=None):
    return close(
        decision(time=time),
        Closing("window", [] if delay is None else [Signal(time + delay, 1.0)]),
    )


def codes(hints):
    return [hint["code"] for hint in hints]


def test_shares_follow_recent_choices_in_bounded_memory():
    shares, generator = Shares(), random.Random(0)
    for _ in range(5000):
        shares.add("old")
    for number in range(10_000):
        shares.add("new" if generator.random() < 0.4 else f"rare-{number}")
    assert shares.report()[0] == {"id": "new", "share": pytest.approx(0.4, abs=0.04)}
    assert len(shares.counts) <= 2 * KEPT_ACTIONS


def test_delays_fall_in_the_bucket_that_holds_them():
    arrivals = Arrivals()
    for delay in -5, 100, 101, 45_000, 10**9, None:
        arrivals.add(closed(1000, delay))
    filled = {bar["up_to_seconds"]: n for bar in arrivals.histogram() if (n := bar["rewards"])}
    assert filled == {0.1: 2, 0.3: 1, 60: 1, None: 1}


def test_a_bandits_stats_have_shares_the_join_rate_delays_and_hints(server):
    name = server.create()
    items = [
        {"event_id": str(n), "features": {"order": f"o{n}"}, "actions": ["a" if n % 4 else "b"]}
        for n in range(400)
    ]
    server.post("/predict/batch", model=name, items=items)
    assert codes(server.stats(name)["hints"]) == ["no_rewards", "unique_feature"]

    rewards = [{"event_id": str(n), "reward": n % 2} for n in range(300)]
    server.post("/reward/batch", model=name, items=rewards)
    stats = server.stats(name)
    assert stats["action_shares"] == [{"id": "a", "share": 0.75}, {"id": "b", "share": 0.25}]
    assert stats["join_rate"] == 0.75
    assert sum(bar["rewards"] for bar in stats["reward_delays"]) == 300
    assert codes(stats["hints"]) == ["unique_feature"]


def test_late_rewards_are_told_beside_stats_which_they_do_not_change(server):
    name = server.create(rewards={"window_seconds": 0.05})
    items = [{"event_id": str(n), "actions": ["a"]} for n in range(12)]
    server.post("/predict/batch", model=name, items=items)
    eventually(lambda: server.stats(name)["expired"] == 12)
    eventually(lambda: server.stats(name)["evaluation"]["decisions"] == 12)
    before = server.stats(name)
    rewards = [{"event_id": str(n), "reward": 1} for n in range(13)]
    server.post("/reward/batch", model=name, items=rewards)

    model = server.http.get(f"/models/{name}").json()
    refused = model["refused_rewards"]
    assert (refused["late"], refused["unknown"]) == (12, 1)
    assert codes(refused["hints"]) == ["late_rewards"]
    assert model["stats"] == before
