"""`network`, `tree` and `boosting`, on problems that no linear model can solve."""

import json

import numpy as np
import pytest

from regretless import Model, SpecError
from tests.engine.streams import stored_bytes


def points(count, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, size=(count, 2))


def taught(task, learner, rule, count=6000, **spec):
    model = Model({"task": task, "learner": learner, **spec})
    field = "labels" if task == "multilabel" else "label"
    rows = [{"features": {"x": x}, field: rule(*x)} for x in points(count).tolist()]
    model._pipeline.train(model._pipeline.parse([json.dumps(row).encode() for row in rows]))
    return model


def error(model, rule):
    return np.mean([model.predict({"x": x})["label"] != rule(*x) for x in points(400, 1).tolist()])


def disc(a, b):
    return a * a + b * b < 0.6


def rings(a, b):
    return str(min(int(2.5 * (a * a + b * b)), 2))


def stumps(**more):
    return {"name": "boosting", "base": {"name": "tree", "depth": 1}, **more}


@pytest.mark.parametrize("learner", ["network", "boosting"])
@pytest.mark.parametrize(("task", "rule"), [("binary", disc), ("multiclass", rings)])
def test_it_learns_what_linear_cannot(learner, task, rule):
    assert error(taught(task, learner, rule), rule) < 0.12
    assert error(taught(task, "linear", rule), rule) > 0.4


def test_a_label_gains_from_the_hidden_layer_that_another_has_trained():
    def error_of_new_label(earlier):
        model = taught(
            "multilabel", "network", lambda *x: ["old"] * disc(*x), earlier, reduction="ova"
        )
        for x in points(200, 2).tolist():
            model.learn({"x": x}, labels=["new"] * disc(*x), candidates=["new"])
        tests = points(300, 1).tolist()
        scores = [model.predict({"x": x}, candidates=["new"])["labels"][0]["score"] for x in tests]
        return np.mean([(score > 0.5) != disc(*x) for score, x in zip(scores, tests)])

    assert error_of_new_label(6000) < error_of_new_label(0) / 2


def test_a_tree_finds_a_step_and_a_stump_asks_one_question():
    def values(depth):
        learner = {"name": "tree", "depth": depth}
        model = taught("regression", learner, lambda a, b: 5.0 * (a > 0.3), reduction="direct")
        return np.array([model.predict({"x": x})["value"] for x in points(400, 1).tolist()])

    assert np.mean(np.abs(values(6) - 5 * (points(400, 1)[:, 0] > 0.3))) < 0.1
    assert len(set(values(1))) == 2


def test_a_tree_seldom_splits_on_noise():
    rng = np.random.default_rng(3)
    model = taught("regression", "tree", lambda a, b: rng.normal(), 2000, reduction="direct")
    assert len({model.predict({"x": x})["value"] for x in points(400, 1).tolist()}) <= 6


def test_more_stages_make_weak_stumps_strong():
    few, many = (error(taught("binary", stumps(stages=n), disc), disc) for n in (1, 40))
    assert many < 0.15 < 0.25 < few


def test_a_stage_of_full_rate_under_the_squared_loss_recovers_a_line():
    learner = {"name": "boosting", "base": "linear", "stages": 3, "rate": 1}
    model = taught("regression", learner, lambda a, b: 3 * a - b + 2, reduction="direct")
    assert model.predict({"x": [0.5, 0.25]})["value"] == pytest.approx(3.25, abs=0.05)


@pytest.mark.parametrize("base", ["bayesian", "linear", "network", "newton", "tree"])
def test_boosting_takes_any_online_base(base):
    targets = "unit" if base == "newton" else "signed"
    learner = {"name": "boosting", "base": base, "stages": 4, "targets": targets}
    model = taught("binary", learner, lambda a, b: a > b, 1500)
    assert error(model, lambda a, b: a > b) < 0.12


@pytest.mark.parametrize(("base", "why"), [("lbfgs", "end of a pass"), ("boosting", "own base")])
def test_a_base_that_cannot_be_boosted_is_refused(base, why):
    with pytest.raises(SpecError, match=why):
        Model({"task": "binary", "learner": {"name": "boosting", "base": base}})


def test_the_stages_of_many_classes_start_from_nothing():
    learner = {"name": "boosting", "base": "newton", "targets": "unit"}
    model = taught("multiclass", learner, lambda a, b: str(int(a > b)), 300)
    assert error(model, lambda a, b: str(int(a > b))) < 0.12


def test_weights_in_the_thousands_teach_trees_as_well_as_ones_do():
    model = Model({"task": "binary", "learner": "boosting"})
    for x in points(4000).tolist():
        model.learn({"x": x}, label=disc(*x), weight=1000)
    assert error(model, disc) < 0.12


def test_a_tree_parts_a_negative_value_from_zero():
    model = Model({"task": "binary", "learner": "tree"})
    for number in range(300):
        model.learn({"x": -(number % 2)}, label=number % 2 == 1)
    assert [model.predict({"x": x})["label"] for x in (0, -1)] == [False, True]


def test_a_base_that_needs_probabilities_is_refused_signed_targets():
    with pytest.raises(SpecError, match=r"\[0, 1\]"):
        Model({"task": "binary", "learner": {"name": "boosting", "base": "newton"}})


@pytest.mark.parametrize(
    "learner",
    [
        {"name": "network", "memory_mb": 1},
        {"name": "boosting", "stages": 100, "base": {"memory_mb": 1, "significance": 0}},
    ],
)
def test_memory_stays_under_its_cap(learner):
    model = Model({"task": "binary", "learner": learner})
    rows = [{"features": {"id": f"n{n}", "x": n % 97}, "label": n % 3 == 0} for n in range(6000)]
    model._pipeline.train(model._pipeline.parse([json.dumps(row).encode() for row in rows]))
    assert 2**18 < stored_bytes(model) < 2**20
