"""Action shares, the join rate, reward delays, and the hints of integration mistakes."""

import json
import random
from collections import Counter

import msgspec
import pytest

from harness.servers import eventually
from regretless_service.log.decisions import Closing, close
from regretless_service.stats.traffic import KEPT_ACTIONS, Arrivals, Shares
from regretless_service.stats.unique_features import MOST_FIELDS, ROUND, STRIDE, Identifiers
from regretless_service.store.operations import Signal
from tests.support.decisions import decision


def closed(time, delay=None, shown_by=()):
    return close(
        decision(time=time, shown_by=shown_by),
        Closing("window", [] if delay is None else [Signal(time + delay, 1.0)]),
    )


def codes(hints):
    return [hint["code"] for hint in hints]


def feed(identifiers, features, count):
    for number in range(count):
        if identifiers.is_due():
            identifiers.read(json.dumps({"features": features(number)}).encode())
    return identifiers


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


def test_silence_is_a_hint_only_when_it_is_unusual():
    arrivals, counters = Arrivals(), Counter(rewarded=10)

    def expire(times, **more):
        for time in times:
            arrivals.add(closed(time, **more))
            counters["expired"] += 1
        return codes(arrivals.hints(counters))

    # A click is logged at once, and the non-clicks that were made before it a window later.
    arrivals.add(closed(1000, delay=5))
    assert expire(range(990)) == []
    assert expire(range(1001, 2000)) == []
    assert expire(range(2000, 3500)) == ["no_rewards"]
    arrivals.add(closed(4000, delay=5))
    assert expire([]) == []


def test_decisions_that_nobody_saw_need_no_reward():
    arrivals = Arrivals()
    for time in range(1, 50):
        arrivals.add(closed(time, shown_by=("activate", "reward")))
    assert arrivals.hints(Counter(expired=49)) == []


def test_only_fields_that_never_repeat_are_named_and_no_value_is_kept():
    generator = random.Random(0)

    def features(number):
        return {
            "request": {"id": f"secret-{number}", "time": 1_800_000_000 + number},
            "user": f"u{generator.randrange(2000)}",
            "price": generator.random(),
            "title": f"ticket {number}",
            "body": f"第{number}号",
        }

    identifiers = feed(Identifiers(), features, ROUND + 5 * STRIDE)
    (hint,) = identifiers.hints(texts=["body"])
    assert hint["detail"].split("`")[1::2] == ["request.id", "request.time"]
    stored = msgspec.json.encode(identifiers)
    assert b"secret" not in stored
    assert msgspec.json.decode(stored, type=Identifiers) == identifiers

    assert feed(identifiers, lambda _: {"device": "phone"}, ROUND * STRIDE).hints([]) == []


def test_odd_bodies_neither_raise_nor_fill_the_memory():
    identifiers = Identifiers()
    deep = b'{"features":' + b'{"a":' * 5000 + b"1" + b"}" * 5001
    for body in b"", b'{"features":null}', b'{"features":{"a":"\\ud800","b":1e999}}', deep:
        identifiers.read(body)
    feed(identifiers, lambda number: {f"{number}-{each}": "x" for each in range(200)}, 20)
    assert len(identifiers.seen) == MOST_FIELDS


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
