"""Inputs that break other bandit systems, for every explorer over both learners."""

import random

import numpy as np
import pytest

from regretless.registry import REGISTRY
from tests.engine.bandits import ACTIONS, bandit, column, play, train
from tests.engine.streams import stream

DEFAULT_LEARNER = bandit().spec["learner"]["name"]


@pytest.fixture(params=[DEFAULT_LEARNER, "linear"])
def learner(request):
    return request.param


@pytest.fixture(params=REGISTRY["explore"])
def spec(request, learner):
    return {"explore": request.param, "learner": learner}


@pytest.fixture
def model(spec):
    return bandit(**spec)


def only_b(action):
    return float(action == "b")


def settles_on_b(model, reward_of, within):
    return any(play(model, 50, reward_of).count("b") >= 45 for _ in range(within // 50))


def logged(action, reward, **fields):
    return {"actions": ACTIONS, "action": action, "probability": 1 / 3, "reward": reward} | fields


def test_with_no_features_it_settles_on_the_rewarded_action(model):
    assert settles_on_b(model, only_b, within=400)


def test_until_two_rewards_differ_they_are_compared_with_zero():
    model = bandit(learner="linear")
    for _ in range(30):
        model.learn(actions=ACTIONS, action="b", probability=1 / 3, reward=1)
    assert column(model, "score").argmax() == 1


def test_one_action_is_certain(model):
    for reward in (0, 1, -3):
        answer = model.learn(actions=["a"], action="a", probability=1, reward=reward)
        assert answer["probability"] == pytest.approx(1, abs=1e-12)
    assert model.predict(actions=ACTIONS, exclude=["a", "b"])["probability"] == pytest.approx(1)


def test_untrained_is_uniform_whatever_the_actions_look_like(model):
    actions = ["a", {"id": "b", "features": {"x": 9, "y": "z"}}, {"id": "c", "features": {"x": 1}}]
    assert column(model, "probability", {"n": 2}, actions) == pytest.approx([1 / 3] * 3)


def test_tied_newcomers_share_equally(model):
    play(model, 30, only_b)
    assert column(model, "probability", actions=list("wxyz")) == pytest.approx([1 / 4] * 4)


def test_negative_rewards_are_ordinary(model):
    assert settles_on_b(model, lambda action: only_b(action) - 10, within=400)
    assert column(model, "score")[1] == pytest.approx(-9, abs=0.1)


@pytest.mark.parametrize("level", [0, 5, -5])
def test_equal_rewards_are_estimated_and_do_not_stop_later_learning(model, level):
    last = play(model, 20, lambda action: level)[-1]
    assert column(model, "score")[ACTIONS.index(last)] == pytest.approx(level, rel=0.35, abs=1e-9)
    assert settles_on_b(model, lambda action: level + only_b(action), within=900)


@pytest.mark.parametrize(("before", "freak"), [(0, 1e6), (0, -1e6), (30, 1e6), (30, -1e6)])
def test_learning_recovers_from_one_reward_a_million_times_the_rest(model, before, freak):
    train(model, [logged(action, only_b(action)) for action in ACTIONS * before])
    model.learn(actions=ACTIONS, action="a" if freak > 0 else "b", probability=0.3, reward=freak)
    assert settles_on_b(model, only_b, within=900)
    assert column(model, "score")[1] == pytest.approx(1, abs=0.35)
    assert model.stats()["progressive_reward"] == pytest.approx(freak / model.version, abs=1)


def test_wild_features_leave_later_learning_alone(model):
    for value in (1e-40, 1e15):
        play(model, 1, only_b, {"x": value})
    with pytest.raises(ValueError, match="must lie within"):
        play(model, 1, only_b, {"x": 1e19})
    lessons = [
        logged(action, float(action == best), features={"x": x})
        for action in ACTIONS
        for x, best in [(1, "b"), (-1, "c")]
    ]
    train(model, lessons * 130)
    assert column(model, "probability", {"x": 1})[1] > 0.8
    assert column(model, "probability", {"x": -1})[2] > 0.8


@pytest.mark.parametrize("reduction", [None, "ips", "dr", "mtr"])
def test_one_tiny_probability_cannot_wreck_the_model(spec, reduction):
    model = bandit(**spec, reduction=reduction)
    lessons = [logged(action, only_b(action)) for action in ACTIONS]
    train(model, [*lessons * 100, logged("a", 1, probability=1e-9), *lessons * 10])
    assert column(model, "probability").argmax() == 1


@pytest.mark.parametrize(("scale", "shift"), [(1024, -1e6), (2**-20, 0)])
def test_the_units_of_the_reward_change_no_probability(spec, scale, shift):
    plain, other, rng = bandit(**spec), bandit(**spec), random.Random(0)
    for number, (asked, taught) in enumerate(stream("bandit", 40)):
        reward = (taught["reward"] + rng.randrange(4) / 4) * (number > 0) + 1e6 * (number == 30)
        expected = plain.learn(**asked, **taught | {"reward": reward})["ranking"]
        found = other.learn(**asked, **taught | {"reward": reward * scale + shift})["ranking"]
        assert [each["probability"] for each in found] == [each["probability"] for each in expected]
    scores = np.array([each["score"] for each in expected]) * scale + shift
    assert [each["score"] for each in found] == pytest.approx(scores)


def test_exploration_is_the_chance_of_deciding_otherwise_and_falls_over_time():
    model = bandit(explore={"name": "epsilon_greedy", "epsilon": 0.3}, learner="linear")
    play(model, 2000, only_b)
    stats = model.stats()
    assert stats["recent_exploration"] == pytest.approx(1 - 0.8**2 - 2 * 0.1**2, abs=0.03)

    model = bandit(explore="squarecb", learner="linear")
    play(model, 500, only_b)
    history = [point["exploration"] for point in model.stats()["exploration_history"]]
    assert history[0] > model.stats()["progressive_exploration"] > history[-1]
