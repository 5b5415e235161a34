"""`rewards.range`, and the specs of models that were stored before a parameter was added."""

from pathlib import Path

import pytest

from regretless import ExampleError, Model, SpecError
from regretless.assembly.spec import complete, keeps_learning, upgraded
from tests.engine.bandits import ACTIONS, bandit, column, play, train
from tests.engine.streams import teach

RANGED = {"task": "bandit", "rewards": {"range": [0, 10]}}
RELEASED = Path(__file__).parents[2] / "formats/0.1.0/models/bandit-default.model"


def test_a_completed_spec_has_rewards_only_with_a_range():
    assert complete(complete(RANGED))["rewards"] == {"range": [0, 10]}
    for rewards in (None, {}, {"range": None}):
        assert "rewards" not in complete({"task": "bandit", "rewards": rewards})
    assert "rewards" not in complete(RANGED | {"rewards": {"default": 1}}, ignored=["rewards"])


@pytest.mark.parametrize(
    "ends",
    [[1, 1], [2, 1], [0], [0, 1, 2], [0, "1"], [False, True], [0, 1e16], [0, float("nan")], 5],
)
def test_a_bad_range_is_refused(ends):
    with pytest.raises(SpecError) as caught:
        complete({"task": "bandit", "rewards": {"range": ends}})
    assert caught.value.pointer == "/rewards/range"


@pytest.mark.parametrize("change", [{"task": "regression"}, {"rewards": {"default": 0}}])
def test_the_library_takes_only_a_range_and_only_for_a_bandit(change):
    with pytest.raises(SpecError):
        complete(RANGED | change)


@pytest.mark.parametrize("reward", [-0.1, 10.1])
def test_a_reward_outside_the_range_is_refused(reward):
    model = Model(RANGED)
    with pytest.raises(ExampleError) as caught:
        model.learn(actions=ACTIONS, action="a", probability=1, reward=reward)
    assert (caught.value.pointer, model.version) == ("/reward", 0)


def test_a_logged_reward_outside_the_range_counts_as_its_end():
    beyond, within = Model(RANGED), Model(RANGED)
    for model, rewards in ((beyond, [3, 1e9, -5] * 9), (within, [3, 10, 0] * 9)):
        taught = {"actions": ACTIONS, "action": "a", "probability": 1}
        train(model, [taught | {"reward": reward} for reward in rewards])
    assert (column(beyond, "score") == column(within, "score")).all()


def test_a_range_comes_and_goes_on_a_live_model():
    model = bandit()
    play(model, 50, lambda action: float(action == "b"))
    scores = column(model, "score")
    for spec in (RANGED, RANGED | {"rewards": {"range": [-1, 1]}}, {"task": "bandit"}):
        model._pipeline.retune(spec)
        assert (model.spec, list(column(model, "score"))) == (complete(spec), list(scores))
    model.learn(actions=ACTIONS, action="a", probability=1, reward=50)


def test_a_stored_spec_gets_the_former_value_of_what_it_lacks():
    new = complete({"task": "bandit"})
    stored = new | {"explore": {k: v for k, v in new["explore"].items() if k != "robust"}}
    old = upgraded(stored)
    assert old == new | {"explore": new["explore"] | {"robust": False}}
    assert (upgraded(old), upgraded(new)) == (old, new)
    assert "robust" not in stored["explore"]
    assert keeps_learning(old, new)
    unknown = {"task": "later", "reduction": {"name": "later"}, "learner": 3}
    assert upgraded(unknown) == unknown


def test_a_model_of_the_first_release_keeps_its_meaning_until_it_is_made_robust():
    model = Model.load(RELEASED)
    assert model.spec["explore"]["robust"] is False
    scores = column(model, "score")
    model._pipeline.retune(model.spec | {"explore": "ucb"})
    assert model.spec["explore"]["robust"] is True
    assert (column(model, "score") == scores).all()
    teach(model, 100)
