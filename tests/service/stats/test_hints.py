"""Hints appear with their cause, date it, and go with it."""

import random

import msgspec
import pytest

from harness.simulated_log import SimulatedLog
from regretless import Model
from regretless_service.stats.hints.fields import MOST_FIELDS
from regretless_service.stats.hints.refusals import refused_rewards
from regretless_service.stats.hints.wording import DAY, HOUR, MINUTE
from regretless_service.store.interface import COUNTERS
from regretless_service.store.log import SALT_BYTES, Entry


def play(log, count, reward=lambda value: value, features=lambda _: {}, pace=300, rate=0.4):
    """Every code that was shown on the way."""
    chance, shown = random.Random(log.sequence), set()
    for number in range(count):
        usual = {"device": chance.choice("ab"), "price": chance.lognormvariate(3, 0.5)}
        earned = reward(float(chance.random() < rate))
        log.decide(usual | features(number), chance.choice("xyz"), earned)
        log.wait(pace)
        if number % 20 == 0:
            shown |= log.hints().keys()
    return shown


def healthy(**rewards):
    log = SimulatedLog(**rewards)
    assert play(log, 1000) == set()
    return log


@pytest.mark.parametrize(
    ("fault", "code", "words"),
    [
        (lambda _: None, "no_rewards", "stopped"),
        (lambda value: -value, "reward_jump", "sign"),
        (lambda value: value * 100, "reward_jump", "100 times larger"),
        (lambda value: value * 1000, "reward_jump", "1,000 times larger"),
        (lambda value: value / 100, "reward_jump", "100 times smaller"),
        (lambda _: 0.0, "reward_jump", "has been 0"),
    ],
)
def test_spoilt_rewards_are_dated_and_the_hint_goes_once_they_are_mended(fault, code, words):
    log = healthy()
    began = log.time
    play(log, 500, fault)
    ended = log.time
    assert list(log.hints()) == [code]
    assert words in log.hints()[code]["detail"]

    play(log, 200)
    hint = log.hints()[code]
    assert hint["since"] == pytest.approx(began, abs=5000)
    assert hint["until"] == pytest.approx(ended, abs=5000)
    assert f'{{"from": {hint["since"]}, "to": {hint["until"]}}}' in hint["detail"]
    assert "UTC" in hint["detail"]
    play(log, 1100)
    assert log.hints() == {}


@pytest.mark.parametrize("undo", ["forget", "roll_back", "reset", "wait"])
def test_outliers_are_told_until_they_are_undone_or_old(undo):
    log = healthy()
    began = log.time
    play(log, 3, lambda _: 1e9)
    play(log, 2000)
    hint = log.hints()["reward_outlier"]
    assert (hint["since"], hint["until"]) == (began, began + 600)
    assert "`rewards.range`" in hint["detail"]
    log.forget(0, began - 1)
    assert "reward_outlier" in log.hints()

    arguments = {"forget": (began, began + 600), "roll_back": (began - 1,), "wait": (HOUR,)}
    getattr(log, undo)(*arguments.get(undo, ()))
    assert log.hints() == {}


@pytest.mark.parametrize("wrong", [0.0, -1.0])
def test_a_flip_is_told_though_the_bandit_flees_from_it(wrong):
    model, log, chance = Model({"task": "bandit"}), SimulatedLog(), random.Random(0)
    for number in range(1800):
        features, actions = {"likes": chance.choice("abc")}, list("abc")
        answer = model.predict(features, actions=actions)
        action, chosen = answer["action"], answer["probability"]
        reward = (1.0 if action == features["likes"] else wrong) * (1 if number < 1500 else -1)
        model.learn(features, actions=actions, action=action, probability=chosen, reward=reward)
        log.decide(features, action, reward, delay=0)
        log.wait(100)
    hint = log.hints()["reward_jump"]
    assert "changed sign" in hint["detail"]
    assert hint["since"] == pytest.approx(log.time - 300 * 100, abs=500)


def test_the_mending_of_a_long_flip_is_no_jump():
    log = healthy()
    play(log, 4000, lambda value: -value)
    play(log, 1200)
    assert log.hints() == {}


def test_a_lasting_change_becomes_normal_after_a_day():
    log = healthy()
    changed = {"reward": lambda value: -100 * value, "features": lambda _: {"device": None}}
    assert play(log, 1400, pace=MINUTE, **changed) == {"reward_jump", "feature_change"}
    play(log, 200, pace=MINUTE, **changed)
    assert play(log, 1000, **changed) == set()


def test_an_outage_is_told_long_before_a_long_window_ends():
    for learn_at in "reward", "window_end":
        log = healthy(learn_at=learn_at, window_seconds=7 * 86_400)
        assert play(log, 300, lambda _: None) == {"no_rewards"}


def test_nightly_batches_are_no_outage_but_a_missed_night_is():
    log, shown = SimulatedLog(window_seconds=2 * 86_400), set()
    for day in range(6):
        for number in range(500):
            reward = None if day >= 3 else number % 2
            log.decide({}, "xy"[number // 2 % 2], reward, delay=DAY - number * (DAY // 500))
            log.wait(DAY // 500)
            shown |= {(day, code) for code in log.hints()}
    assert shown == {(4, "no_rewards"), (5, "no_rewards")}


def test_clicks_that_close_before_the_rest_are_no_jump_and_clicks_only_ends():
    log = SimulatedLog()
    assert play(log, 5000, lambda value: value or None, rate=0.05) == {"clicks_only"}
    log.wait(HOUR)
    assert list(log.hints()) == ["clicks_only"]
    play(log, 20)
    assert log.hints() == {}


@pytest.mark.parametrize(("rate", "codes"), [(0.1, ["one_action"]), (0.6, [])])
def test_one_action_is_a_hint_only_if_it_earns_less(rate, codes):
    log, chance = healthy(), random.Random(0)
    for _ in range(600):
        log.decide({"device": "a", "price": 20}, "x", float(chance.random() < rate))
        log.wait(300)
    assert list(log.hints()) == codes
    play(log, 400)
    assert log.hints() == {}


def test_examples_get_the_hints_that_apply():
    bandit, classifier = SimulatedLog(), SimulatedLog("multiclass")
    for number in range(600):
        features = {"age": 30 + number % 7} if number < 400 else {}
        bandit.teach(action="x", reward=number % 2 * (1 if number < 400 else -1))
        classifier.teach(features=features, label="x")
        classifier.wait(1000)
    assert list(bandit.hints()) == ["reward_jump"]
    assert list(classifier.hints()) == ["feature_change"]


@pytest.mark.parametrize(
    ("price", "words"),
    [(None, "vanished"), ("20", "from a number into a string"), (20_000, "0 times larger")],
)
def test_a_changed_field_is_named(price, words):
    log = healthy()
    began = log.time
    play(log, 100, features=lambda _: {"price": price})
    hint = log.hints()["feature_change"]
    assert "`price`" in hint["detail"]
    assert words in hint["detail"]
    assert hint["since"] == began
    play(log, 100)
    assert log.hints() == {}


def test_only_fields_that_never_repeat_are_named_and_no_value_is_kept():
    log, chance = SimulatedLog("multiclass"), random.Random(0)
    for number in range(600):
        features = {
            "request": {"key": f"secret-{number}", "time": 1_800_000_000 + number // 2},
            "at": f"2027-01-01 10:{number // 60:02}:{number % 60:02}",
            "order": 7000 + number,
            "orderId": chance.randrange(10**7),
            "user": f"u{chance.randrange(2000)}",
            "income": chance.randrange(10**7),
            "price": chance.random(),
            "title": f"ticket {number}",
        }
        log.teach(features=features, actions=[{"id": "a", "features": {"ad": f"secret{number}"}}])
        log.wait(1000)
    fields = log.aggregators["fields"]
    named = {name for name, each in fields.fields.items() if each.values.since is not None}
    assert named == {"request.key", "request.time", "at", "order", "orderId", "actions[].ad"}
    assert "`actions[].ad`" in log.hints()["unique_feature"]["detail"]
    assert b"secret" not in msgspec.json.encode(fields)

    for _ in range(60):
        log.teach(features={"at": "morning", "user": "u", "income": 10**6, "price": 1, "title": ""})
        log.wait(1000)
    assert log.hints() == {}


def test_a_checkpoint_keeps_all_that_the_hints_know():
    log = healthy()
    play(log, 300, lambda value: -1e15 * value, lambda number: {"id": number, "price": 1e-300})
    log.forget(0, 1)
    for each in log.aggregators.values():
        assert msgspec.json.decode(msgspec.json.encode(each), type=type(each)) == each


def test_odd_bodies_neither_raise_nor_fill_the_memory():
    log = SimulatedLog()
    log.history = []
    for number in range(20):
        log.teach(features={f"{number}-{each}": "x" for each in range(200)})
    assert len(log.aggregators["fields"].fields) == MOST_FIELDS
    deep = b'{"features":' + b'{"a":' * 5000 + b"1" + b"}" * 5001
    odd = b'{"features":{"a":"\\ud800","b":1e999}}', b'{"features":{"0-0":1%b}}' % (b"0" * 400)
    for body in b"", b'{"features":null,"actions":[1]}', deep, *odd:
        entry = Entry(0, log.time, b"example", b"", b"", b"", payload=bytes(SALT_BYTES) + body)
        for aggregator in log.aggregators.values():
            aggregator.add(entry, log.history[0][1])
    assert log.hints() == {}


def test_refusals_of_long_ago_are_no_hint():
    counters = dict.fromkeys(COUNTERS, 0) | {"late_level": 50, "late_last": DAY}
    assert len(refused_rewards(counters, 2 * DAY)["hints"]) == 1
    assert refused_rewards(counters, 3 * DAY)["hints"] == []


def test_a_bad_deploy_is_told_after_a_good_history_and_no_longer_once_mended(server):
    name = server.create()

    def visit(count, sign=1, prefix=""):
        made = server.post("/predict/batch", model=name, items=[{"actions": ["a"]}] * count)
        rewards = [
            {"event_id": prefix + item["event_id"], "reward": sign * (number % 2)}
            for number, item in enumerate(made["items"])
        ]
        server.post("/reward/batch", model=name, items=rewards)
        model = server.http.get(f"/models/{name}").json()
        hints = model["stats"]["hints"] + model["refused_rewards"]["hints"]
        return {hint["code"]: hint for hint in hints}

    assert visit(300) == {}
    unknown = visit(60, prefix="wrong-")
    assert list(unknown) == ["unknown_rewards"]
    assert visit(60) == {}

    jump = visit(60, sign=-1)["reward_jump"]
    assert unknown["unknown_rewards"]["since"] < jump["since"] <= jump["until"]
    server.post(f"/models/{name}/forget", **{"from": jump["since"], "to": jump["until"]})
    assert visit(10) == {}
