"""`linear` against its mathematics, written plainly in numpy."""

import math
import random

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.special import expit, lambertw, logit

from regretless import Model
from regretless.learners.losses import logistic_step


class Reference:
    """The published update on dense, unnormalised weights, with a constant feature first."""

    def __init__(self, size, logistic, rate=0.5):
        self.weights, self.squares, self.scales = np.zeros((3, size + 1))
        self.logistic, self.rate = logistic, rate
        self.total = self.norm = self.lowest = self.highest = 0.0

    def learn(self, features, label, weight):
        x = np.r_[1.0, features]
        score = self.weights @ x
        self.lowest, self.highest = min(self.lowest, label), max(self.highest, label)
        clipped = np.clip(score, self.lowest, self.highest)
        gradient = expit(score) - label if self.logistic else 2 * (clipped - label)
        if gradient:
            self.squares += weight * (gradient * x) ** 2
            larger = np.abs(x) > self.scales
            self.weights[larger] *= self.scales[larger] / np.abs(x[larger])
            self.scales[larger] = np.abs(x[larger])
            on = x != 0
            rates = 1 / (self.scales[on] * np.sqrt(self.squares[on]))
            self.total += weight
            self.norm += weight * np.sum((x[on] / self.scales[on]) ** 2)
            m = math.sqrt(self.total / self.norm)
            q = m * np.sum(x[on] ** 2 * rates)
            k = self.rate * weight * q
            if self.logistic:
                sign = 2 * label - 1
                z = k + sign * score + math.exp(sign * score)
                change = sign * (z - lambertw(math.exp(z)).real) - score
            else:
                change = (label - clipped) * -math.expm1(-2 * k)
            self.weights[on] += change / q * m * rates * x[on]
        return expit(score) if self.logistic else score


def regression(**learner):
    return Model(
        {"task": "regression", "reduction": "direct", "learner": {"name": "linear", **learner}}
    )


def rows(count, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(count, 6)) * [1, 1e3, 1e-3, 5, 1, 1] * (rng.random((count, 6)) < 0.7)
    return zip(
        x, x @ [1, 1e-3, -1e3, 0, 0.5, 0] + rng.normal(size=count), rng.uniform(0.2, 3, count)
    )


def test_squared_loss_equals_the_reference():
    model, reference = regression(), Reference(6, logistic=False)
    for x, y, weight in rows(500):
        value = model.learn({"x": x}, label=y, weight=weight)["value"]
        assert value == pytest.approx(reference.learn(x, y, weight), abs=1e-3)


def test_logistic_loss_equals_the_reference():
    model = Model({"task": "binary", "reduction": "direct", "learner": "linear"})
    reference = Reference(6, logistic=True, rate=model.spec["learner"]["rate"])
    for x, y, weight in rows(500):
        chance = model.learn({"x": x}, label=bool(y > 0), weight=weight)["probability"]
        assert chance == pytest.approx(reference.learn(x, float(y > 0), weight), abs=1e-3)


@pytest.mark.parametrize("target", [0, 0.2, 0.9, 1])
@pytest.mark.parametrize("reach", [1e-5, 5e-3, 0.3, 4, 300])
@pytest.mark.parametrize("score", [-9, -1, 0.1, 6])
def test_the_logistic_step_follows_the_gradient_flow(score, reach, target):
    flow = solve_ivp(
        lambda _, p: reach * (target - expit(p)), (0, 1), [score], rtol=1e-9, atol=1e-12
    )
    step = logistic_step(expit(score), float(target), float(reach))
    assert step == pytest.approx(flow.y[0, -1] - score, rel=1e-3, abs=1e-7)
    assert abs(step) <= abs(logit(target) - score) + 1e-9


def test_the_units_of_a_feature_do_not_matter():
    plain, scaled = regression(), regression()
    for x, y, _ in rows(300):
        expected = plain.learn({"x": x}, label=y)["value"]
        value = scaled.learn({"x": x * [1e9, 1e-9, 1, 3, 1, 1]}, label=y)["value"]
        assert value == pytest.approx(expected, abs=1e-3)


def test_the_units_of_the_label_do_not_matter_by_default():
    plain, scaled = (Model({"task": "regression", "learner": "linear"}) for _ in range(2))
    for number, (x, y, _) in enumerate(rows(300)):
        expected = plain.learn({"x": x}, label=y)["value"]
        value = scaled.learn({"x": x}, label=1e5 * y + 3e6)["value"]
        assert number == 0 or (value - 3e6) / 1e5 == pytest.approx(expected, abs=1e-3)


def test_a_huge_weight_reaches_the_label_and_does_not_pass_it():
    model = regression()
    model.learn({"a": 1, "b": 2}, label=3, weight=1e6)
    assert model.predict({"a": 1, "b": 2})["value"] == pytest.approx(3, abs=1e-5)


def test_a_freak_value_does_not_silence_a_feature():
    model, rng = regression(), random.Random(0)
    for x in [1e-40, 1e15] + [rng.random() for _ in range(1000)]:
        model.learn({"x": x}, label=min(x, 1))
    assert model.predict({"x": 0.9})["value"] == pytest.approx(0.9, abs=0.05)


def test_at_the_memory_cap_unique_ids_are_evicted_and_what_matters_stays():
    pipeline = regression(memory_mb=1)._pipeline
    body = '{"features": {"colour": "%d", "id": ["%d", "-%d"]}, "label": %d}'
    rng = random.Random(0)
    for start in range(0, 60_000, 1000):
        colours = [
            (rng.randrange(2 if start < 40_000 else 3), n) for n in range(start, start + 1000)
        ]
        pipeline.train(pipeline.parse([(body % (c, n, n, c)).encode() for c, n in colours]))
    assert pipeline.nbytes < 2**20
    assert pipeline.stats()["recent_loss"] < 0.01


def test_a_thousand_classes_over_128_features_is_a_small_model():
    model = Model({"task": "multiclass", "reduction": "oaa", "learner": "linear"})
    rng = np.random.default_rng(0)
    for label in range(1000):
        model.learn({"x": rng.random(128)}, label=label)
    assert model._pipeline.nbytes < 3 * 2**20


def test_an_action_scores_the_same_alone_and_among_many_that_share_its_features():
    rng, model = random.Random(0), Model({"task": "cost_sensitive", "learner": "linear"})
    context = {f"x{number}": rng.random() for number in range(40)}
    actions = [
        {"id": f"a{number}", "features": {"kind": f"k{number % 7}", "size": rng.random()}}
        for number in range(1500)
    ]
    costs = {action["id"]: rng.random() for action in actions}
    model.learn(context, actions=actions, costs=costs)
    together = model.predict(context, actions=actions, k=len(actions))["labels"]
    scores = {each["id"]: each["score"] for each in together}
    assert len(set(scores.values())) == len(actions)
    for action in actions[::50]:
        (alone,) = model.predict(context, actions=[action])["labels"]
        assert alone["score"] == scores[action["id"]]
