"""Explanations name the features that matter, for any task and learner."""

import numpy as np
import pytest

from regretless import Model
from regretless.errors import ExampleError


def contexts(size):
    random = np.random.default_rng(0)
    for plan, noise in random.integers(2, size=(size, 2)).tolist():
        yield plan, {"user": {"plan": ["free", "paid"][plan]}, "noise": f"n{noise}"}


PAID = {"user": {"plan": "paid"}, "noise": "n0", "absent": None}


@pytest.mark.parametrize(
    ("task", "label", "target"),
    [("regression", float, None), ("binary", bool, None), ("multiclass", str, "1")],
)
def test_the_field_that_decides_the_label_comes_first(task, label, target):
    model = Model({"task": task})
    for plan, features in contexts(300):
        model.learn(features, label=label(plan))
    explanation = model.explain(PAID)
    assert explanation["target"] == target
    first, second = explanation["features"]
    assert (first["name"], first["value"], second["name"]) == ("user.plan", "paid", "noise")
    assert first["effect"] > 3 * abs(second["effect"])


def test_an_effect_is_the_change_in_the_score_without_the_field():
    model = Model({"task": "bandit"})
    actions = ["a", {"id": 7, "features": {"long": True}}]
    for number, (plan, features) in enumerate(contexts(200)):
        action = ["a", 7][number % 2]
        reward = plan if action == 7 else 0.2
        model.learn(features, actions=actions, action=action, probability=0.5, reward=reward)

    def score(features, offered):
        ranking = model.predict(features, actions=offered)["ranking"]
        return next(each["score"] for each in ranking if each["id"] == "7")

    explanation = model.explain(PAID, actions=actions)
    effects = {(each["of"], each["name"]): each["effect"] for each in explanation["features"]}
    whole = score(PAID, actions)
    assert (explanation["target"], explanation["score"]) == ("7", whole)
    assert effects["context", "user.plan"] == whole - score({"noise": "n0"}, actions)
    assert effects["action", "long"] == whole - score(PAID, ["a", 7])
    assert model.explain(PAID, actions=actions, exclude=[7])["target"] == "a"
    assert model.explain(actions=["a"])["features"] == []
    assert model.explain({f"f{n}": 1 for n in range(600)}, actions=["a"])["untried"] >= 100
    with pytest.raises(ExampleError, match="not among"):
        model.explain(PAID, actions=actions, target="b")
