"""What `{"task": "bandit"}` must do with no tuning, on small simulated problems."""

import math
import random

import numpy as np
import pytest

from regretless import Model


def play(model, rounds, ask, reward_of):
    """The actions chosen, with the request of each."""
    history = []
    for _ in range(rounds):
        asked = ask()
        answer = model.predict(**asked)
        action, probability = answer["action"], answer["probability"]
        reward = reward_of(asked["features"], action)
        model.learn(**asked, action=action, probability=probability, reward=reward)
        history.append((asked["features"], action))
    return history


def chances(model, **asked):
    return {each["id"]: each["probability"] for each in model.predict(**asked)["ranking"]}


def test_the_default_stack_and_its_floor():
    model = Model({"task": "bandit"})
    assert model.stack == ["ucb", "dm", "regression", "bayesian"]
    play(model, 30, lambda: {"features": {}, "actions": list("abcd")}, lambda _, a: float(a == "b"))
    expected = {"a": 0.0025, "b": 0.9925, "c": 0.0025, "d": 0.0025}
    assert chances(model, actions=list("abcd")) == pytest.approx(expected)


def test_it_follows_a_boundary_that_is_not_a_line():
    rng = random.Random(0)

    def reward_of(features, action):
        return float((math.hypot(features["x"], features["y"] / 1000) < 0.8) == (action == "in"))

    def ask():
        features = {"x": rng.uniform(-1, 1), "y": rng.uniform(-1000, 1000)}
        return {"features": features, "actions": ["in", "out"]}

    history = play(Model({"task": "bandit"}), 600, ask, reward_of)
    assert np.mean([reward_of(*each) for each in history[300:]]) > 0.9


def test_items_that_it_has_never_seen_are_judged_by_their_features():
    rng, topics = random.Random(0), ["news", "sport", "food", "film"]

    def ask():
        actions = [{"id": f"{t}-{rng.random()}", "features": {"topic": t}} for t in topics]
        return {"features": {"likes": rng.choice(topics)}, "actions": actions}

    def reward_of(features, action):
        return float(action.startswith(features["likes"]))

    history = play(Model({"task": "bandit"}), 500, ask, reward_of)
    assert np.mean([reward_of(*each) for each in history[300:]]) > 0.9


@pytest.mark.parametrize("has_context", [False, True])
def test_it_recovers_soon_after_the_best_action_changes(has_context):
    model, rng = Model({"task": "bandit"}), random.Random(0)

    def ask():
        return {"features": {"x": rng.random()} if has_context else {}, "actions": list("abc")}

    def paying(best):
        return lambda _, action: float(rng.random() < (0.7 if action == best else 0.2))

    play(model, 2000, ask, paying("a"))
    history = play(model, 500, ask, paying("c"))
    assert np.mean([action == "c" for _, action in history[250:]]) > 0.8


def test_a_new_action_is_tried_at_once():
    model, rng = Model({"task": "bandit"}), random.Random(0)

    def reward_of(_, action):
        return float(rng.random() < {"a": 0.3, "b": 0.4, "new": 0.8}[action])

    def offering(*actions):
        return lambda: {"features": {"x": rng.random()}, "actions": actions}

    play(model, 500, offering("a", "b"), reward_of)
    history = play(model, 100, offering("a", "b", "new"), reward_of)
    assert np.mean([action == "new" for _, action in history]) > 0.7


def test_the_bound_of_a_neglected_action_rises_until_it_is_tried_again():
    model = Model({"task": "bandit", "explore": {"name": "ucb", "floor": 0}})
    rng = random.Random(0)
    for _ in range(3):
        model.learn(actions=["fair", "unlucky"], action="unlucky", probability=0.5, reward=0)

    def reward_of(_, action):
        return float(rng.random() < (0.9 if action == "unlucky" else 0.4))

    history = play(model, 600, lambda: {"features": {}, "actions": ["fair", "unlucky"]}, reward_of)
    assert history[-1][1] == "unlucky"


@pytest.mark.parametrize("reward", [1, 250])
def test_while_only_successes_have_come_an_action_gains_with_each_of_its_own(reward):
    model, asked = Model({"task": "bandit"}), {"features": {"x": "y"}, "actions": list("abc")}
    for successes in range(1, 6):
        model.learn(**asked, action="b", probability=0.5, reward=reward)
        assert chances(model, **asked)["b"] == pytest.approx(
            (1 + successes) / (3 + successes), 0.01
        )


def test_while_only_failures_have_come_the_untried_action_is_next():
    model = Model({"task": "bandit"})
    model.learn(actions=["a", "b"], action="a", probability=0.5, reward=0)
    assert chances(model, actions=["a", "b"])["b"] > 0.99
