"""A bandit with several outcomes, budgets and caps, in the library."""

import numpy as np
import pytest

from regretless import ExampleError, Model, SpecError
from regretless.assembly.pipeline import Pipeline
from regretless.tasks.bandit.prices import Price

SHOP = {"task": "bandit", "outcomes": {"click": {"worth": 0.05}, "revenue": {}}}
ACTIONS = ["flashy", "solid", "dull"]
CLICKS, SALES = (
    {"flashy": 0.6, "solid": 0.2, "dull": 0.1},
    {"flashy": 0.05, "solid": 0.4, "dull": 0.1},
)


def play(model, rounds, observe, features=dict, actions=ACTIONS, seed=0):
    """Gives each round's features, action and labels."""
    random, played = np.random.default_rng(seed), []
    for _ in range(rounds):
        context = features(random) if features is not dict else {}
        choice = model.predict(context, actions=actions)
        labels = observe(random, context, choice["action"])
        taken = {"action": choice["action"], "probability": choice["probability"]}
        model.learn(context, actions=actions, **taken, **labels)
        played.append((context, choice["action"], labels))
    return played


def shop(random, _, action):
    click, sale = random.random() < CLICKS[action], random.random() < SALES[action]
    return {"outcomes": {"click": float(click), "revenue": 10.0 * sale}}


def ranking_of(model, **fields):
    return {each["id"]: each for each in model.predict({}, actions=ACTIONS, **fields)["ranking"]}


def share_of(action, played):
    return np.mean([each == action for _, each, _ in played])


def retune(model, **changes):
    model._pipeline.retune(model.spec | changes)


@pytest.mark.parametrize(
    "layers",
    [{}, {"learner": "linear"}, {"learner": "linear", "explore": "bag"}],
    ids=["default", "squarecb", "bag"],
)
def test_it_follows_worth_and_not_clicks(layers):
    model = Model(SHOP | layers)
    assert share_of("solid", play(model, 1500, shop)[-500:]) > 0.8
    for each in ranking_of(model).values():
        estimates = each["outcomes"]
        assert each["score"] == pytest.approx(0.05 * estimates["click"] + estimates["revenue"])


def test_each_outcome_is_learned_as_a_plain_bandit_would():
    blended, plain = Model(SHOP), Model({"task": "bandit"})
    random = np.random.default_rng(0)
    for _ in range(300):
        features, action = {"age": random.normal()}, str(random.choice(ACTIONS))
        labels = shop(random, features, action)
        taken = {"actions": ACTIONS, "action": action, "probability": 1 / 3}
        blended.learn(features, **taken, **labels)
        plain.learn(features, **taken, reward=labels["outcomes"]["revenue"])
    expected = {action: each["score"] for action, each in ranking_of(plain).items()}
    estimates = {a: each["outcomes"]["revenue"] for a, each in ranking_of(blended).items()}
    assert estimates == pytest.approx(expected)


def test_the_next_decision_follows_a_new_worth():
    model = Model(SHOP)
    for seed, action in enumerate(ACTIONS * 200):
        labels = shop(np.random.default_rng(seed), {}, action)
        model.learn({}, actions=ACTIONS, action=action, probability=1, **labels)
    assert ranking_of(model)["solid"]["probability"] > 0.8
    retune(model, outcomes={"click": {"worth": 100}, "revenue": {}})
    assert ranking_of(model)["flashy"]["probability"] > 0.8


@pytest.mark.parametrize("rate", [0.05, 0.6])
def test_a_zero_and_an_increment_teach_what_their_sum_would(rate):
    model, random, total = Model(SHOP), np.random.default_rng(1), 0.0
    taken = {"actions": ["solid"], "action": "solid", "probability": 1}
    for _ in range(4000):
        model.learn({}, **taken, outcomes={"revenue": 0})
        if random.random() < rate:
            model.learn({}, **taken, increments={"revenue": 10})
            total += 10
    assert ranking_of(model)["solid"]["outcomes"]["revenue"] == pytest.approx(total / 4000, rel=0.1)
    stats = model.stats()["outcomes"]["revenue"]
    assert (stats["learned"], stats["mean"]) == (4000, pytest.approx(total / 4000))


def test_a_plain_model_gains_and_loses_outcomes_and_keeps_what_it_learned(tmp_path):
    model = Model({"task": "bandit"})
    play(model, 500, lambda random, _, action: {"reward": float(random.random() < SALES[action])})
    before = ranking_of(model)
    retune(model, outcomes={"reward": {}, "click": {"worth": 0.05}})
    model.save(tmp_path / "model")
    for each in (model, Model.load(tmp_path / "model")):
        after = ranking_of(each)
        assert [after[a]["score"] for a in ACTIONS] == pytest.approx(
            [before[a]["score"] for a in ACTIONS]
        )
        assert after["solid"]["probability"] > 0.8
        assert each.version == 500
    retune(model, outcomes=None)
    assert ranking_of(model) == before
    with pytest.raises(SpecError, match="discard"):
        retune(model, outcomes={"click": {}})


def test_slots_and_excluded_actions_have_estimates_too():
    model = Model(SHOP)
    play(model, 300, shop)
    plain = ranking_of(model)
    assert ranking_of(model, exclude=["solid"])["solid"]["outcomes"] == plain["solid"]["outcomes"]
    answer = model.predict({}, actions=ACTIONS, slots=2, exclude=["dull"])
    for each in answer["ranking"]:
        assert each["score"] == pytest.approx(
            0.05 * each["outcomes"]["click"] + each["outcomes"]["revenue"]
        )
    first, second = answer["slots"]
    taken = {"action": second["action"], "probability": second["probability"], "slot": second["id"]}
    model.learn(
        {}, actions=ACTIONS, slots=2, earlier=[first["action"]], **taken, outcomes={"click": 1}
    )
    assert model.stats()["outcomes"]["click"]["learned"] == 301


@pytest.mark.parametrize("unit", [1e-5, 1e4])
def test_a_budget_is_spent_where_it_gains_most(unit):
    def observe(random, context, action):
        chance = 0.9 if action == "large" or not context["hard"] else 0.2
        cost = unit * (10 if action == "large" else 1) * random.uniform(0.8, 1.2)
        return {"outcomes": {"quality": float(random.random() < chance), "cost": cost}}

    outcomes = {"quality": {}, "cost": {"worth": 0, "budget": {"per_decision": 4 * unit}}}
    model = Model({"task": "bandit", "outcomes": outcomes})
    played = play(
        model,
        3000,
        observe,
        lambda random: {"hard": bool(random.random() < 0.5)},
        ["small", "large"],
    )
    assert 3.7 < np.mean([labels["outcomes"]["cost"] for *_, labels in played]) / unit < 4.1
    assert (
        np.mean([context["hard"] for context, action, _ in played[1000:] if action == "large"])
        > 0.95
    )


def test_a_cap_is_kept_and_spent_where_it_gains_most(tmp_path):
    def observe(random, context, action):
        return {"reward": (context["x"] if action == "flashy" else 0) + 0.1 * random.normal()}

    model = Model({"task": "bandit", "max_share": {"flashy": 0.2}})
    played = play(model, 3000, observe, lambda random: {"x": random.random()})[1000:]
    assert 0.18 < share_of("flashy", played) < 0.22
    assert np.mean([context["x"] for context, action, _ in played if action == "flashy"]) > 0.85
    model.save(tmp_path / "model")
    asked = {"features": {"x": 0.5}, "actions": ACTIONS, "event_id": "same"}
    assert Model.load(tmp_path / "model").predict(**asked) == model.predict(**asked)
    assert sum(each["probability"] for each in model.predict(**asked)["ranking"]) == pytest.approx(
        1
    )


@pytest.mark.parametrize(
    ("labels", "pointer"),
    [
        ({"outcomes": {"clicks": 1}}, "/outcomes/clicks"),
        ({"reward": 1}, "/reward"),
        ({"outcomes": {}}, "/outcomes"),
        ({"outcomes": {"click": 2}}, "/outcomes/click"),
        ({"increments": {"sales": 2}}, "/increments/sales"),
        ({"outcomes": {"click": 1}, "reward": 1}, "/outcomes"),
    ],
)
def test_bad_outcomes_are_refused(labels, pointer):
    model = Model({"task": "bandit", "outcomes": {"click": {"range": [0, 1]}}})
    with pytest.raises(ExampleError) as refusal:
        model.learn({}, actions=ACTIONS, action="dull", probability=1, **labels)
    assert (refusal.value.pointer, model.version) == (pointer, 0)


def test_a_plain_reward_is_the_outcome_named_reward():
    one, other = Model({"task": "bandit"}), Model({"task": "bandit"})
    taken = {"actions": ACTIONS, "action": "dull", "probability": 1}
    one.learn({"outcomes": "a feature"}, **taken, reward=3)
    other.learn({"outcomes": "a feature"}, **taken, outcomes={"reward": 3})
    assert ranking_of(one) == ranking_of(other)


@pytest.mark.parametrize(
    ("fields", "pointer"),
    [
        ({"outcomes": ["click"]}, "/outcomes"),
        ({"outcomes": {"a.b": {}}}, "/outcomes/a.b"),
        ({"outcomes": {"a": {"wort": 1}}}, "/outcomes/a/wort"),
        ({"outcomes": {"a": {"budget": {}}}}, "/outcomes/a/budget"),
        ({"outcomes": {"a": {"budget": {"per_decision": 0}}}}, "/outcomes/a/budget/per_decision"),
        ({"outcomes": {f"o{n}": {} for n in range(9)}}, "/outcomes"),
        ({"outcomes": {"a": {}}, "reduction": "ips", "learner": "linear"}, "/reduction"),
        ({"max_share": {"a": 20}}, "/max_share/a"),
    ],
)
def test_bad_specs_are_refused(fields, pointer):
    with pytest.raises(SpecError) as refusal:
        Pipeline({"task": "bandit"} | fields)
    assert refusal.value.pointer == pointer


def test_a_daily_budget_needs_a_clock():
    with pytest.raises(SpecError, match="no clock"):
        Model({"task": "bandit", "outcomes": {"cost": {"budget": {"per_day": 5}}}})


def test_a_price_that_is_far_off_is_found_in_a_few_decisions():
    """The dear action is worth 0.1 more, and spends 250 budgets."""
    price, dear = Price(), 0
    for _ in range(100):
        spent = 250.0 if price.price * 249.5 < 0.1 else 0.5
        price.follow(1.0, price.price, spent, (0.5, 250.0), gain=0.001)
        dear += spent > 1
    assert dear <= 4
