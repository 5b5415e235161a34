"""The batch learner against scipy's optimum of the same objective."""

import json

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from regretless import Model
from tests.engine.streams import stored_bytes

RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 4)) * [1, 1e3, 1e-3, 5] + [0, 2e3, 0, 0]
SCORES = (X - X.mean(axis=0)) / X.std(axis=0) @ RNG.normal(size=(4, 3)) + RNG.normal(size=(400, 3))
WEIGHTS = RNG.uniform(0.1, 3, size=400)
DESIGN = np.c_[np.ones(len(X)), X / np.abs(X).max(axis=0)]


def teach(model, labels, order=slice(None)):
    bodies = [
        json.dumps({"features": {"x": x}, "label": label, "weight": weight}).encode()
        for x, label, weight in zip(*(it[order].tolist() for it in (X, labels, WEIGHTS)))
    ]
    model._pipeline.train(model._pipeline.parse(bodies))
    model.end_pass()
    return model


def answers(model):
    return [model.predict({"x": x}) for x in X.tolist()]


def logistic_optimum(targets, l2=0.1, weights=WEIGHTS):
    def objective(w):
        scores = DESIGN @ w
        value = weights @ (np.logaddexp(0, scores) - targets * scores) + l2 / 2 * w @ w
        return value, DESIGN.T @ (weights * (expit(scores) - targets)) + l2 * w

    found = minimize(objective, np.zeros(5), jac=True, method="BFGS", options={"gtol": 1e-9})
    return expit(DESIGN @ found.x)


@pytest.mark.parametrize("l2", [0.001, 0.1, 10])
def test_it_reaches_the_logistic_optimum(l2):
    labels = SCORES[:, 0] > 0
    model = teach(Model({"task": "binary", "learner": {"name": "lbfgs", "l2": l2}}), labels)
    found = [each["probability"] for each in answers(model)]
    assert found == pytest.approx(logistic_optimum(labels, l2), abs=1e-4)


def test_it_reaches_the_ridge_solution_of_the_last_pass():
    model = Model({"task": "regression", "learner": "lbfgs"})
    for labels in SCORES.T[:2]:
        teach(model, labels)
        weighted = DESIGN.T * WEIGHTS
        best = np.linalg.solve(weighted @ DESIGN + 0.1 * np.eye(5), weighted @ labels)
        assert [each["value"] for each in answers(model)] == pytest.approx(DESIGN @ best, abs=1e-4)


def test_under_one_against_all_each_class_reaches_its_own_optimum_though_they_come_sorted():
    labels, model = SCORES.argmax(axis=1), Model({"task": "multiclass", "learner": "lbfgs"})
    teach(model, labels, np.argsort(labels))
    assert model.stack == ["oaa", "lbfgs"]
    scores = [{it["id"]: it["score"] for it in each["labels"]} for each in answers(model)]
    for label in range(3):
        found = [each[str(label)] for each in scores]
        assert found == pytest.approx(logistic_optimum(labels == label), abs=1e-4)


def test_sub_models_that_share_no_stripe_are_fitted_too():
    labels = SCORES.argmax(axis=1)
    model = Model({"task": "multiclass", "reduction": "all_pairs", "learner": "lbfgs"})
    found = [int(each["label"]) for each in answers(teach(model, labels))]
    assert np.mean(found == labels) > 0.7


def test_a_pass_over_the_cap_is_sampled_from_end_to_end():
    model = Model({"task": "binary", "learner": {"name": "lbfgs", "memory_mb": 1}})
    bodies = [b'{"label": true}'] * 30_000 + [b'{"label": false}'] * 10_000
    model._pipeline.train(model._pipeline.parse(bodies))
    assert stored_bytes(model) < 2**20
    with pytest.warns(UserWarning, match="a sample of one example in"):
        model.end_pass()
    assert model.predict()["probability"] == pytest.approx(0.75, abs=0.03)


def test_only_the_end_of_a_pass_with_examples_changes_the_answers():
    model = teach(Model({"task": "binary", "learner": "lbfgs"}), SCORES[:, 0] > 0)
    before = answers(model)
    model.end_pass()
    model.learn({"x": [9, 9, 9, 9], "new": 1}, label=True)
    assert answers(model) == before
