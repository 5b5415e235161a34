"""The `newton` learner against a plain reference, and in time."""

import numpy as np
import pytest

from regretless import Model, SpecError


def test_it_follows_its_equations():
    variance, horizon, generator = 3.0, 2.0, np.random.default_rng(0)
    learner = {"name": "newton", "variance": variance, "horizon": horizon}
    model = Model({"task": "multilabel", "learner": learner})
    for label in "abc":
        model.learn(labels=[label], weight=0)
    weights, precisions = np.zeros((6, 3)), np.full((6, 3), 1 / variance)
    for _ in range(200):
        signs, targets = generator.integers(-1, 2, size=5), generator.random(3) < [0.8, 0.3, 0.1]
        weight = generator.choice([0.5, 1, 20])
        features = {f"f{i}": 10.0**i * sign for i, sign in enumerate(signs.tolist())}
        labels = [label for label, target in zip("abc", targets) if target]
        answer = model.learn(features, labels=labels, weight=weight)

        z = np.array([1, *signs / np.sqrt(1 + signs @ signs)])[:, None]
        p = 1 / (1 + np.arange(1, 4) * np.exp(-(z * weights).sum(axis=0)))
        found = {each["id"]: each["score"] for each in answer["labels"]}
        assert [found[label] for label in "abc"] == pytest.approx(p, abs=1e-4)
        g, c, q = p - targets, p * (1 - p), (z * z / precisions).sum(axis=0)
        weights -= weight * g * z / precisions / (1 + weight * q * np.maximum(c, abs(g) / 4))
        precisions += weight * c * z * z * np.minimum(1, horizon / precisions)


def test_a_late_label_does_not_crowd_out_the_rest_and_is_learned_soon():
    model = Model({"task": "multilabel"})
    for number in range(600):
        model.learn({"text": f"about topic{number % 60}"}, labels=[number % 60])
    model.learn({"text": "about novelty"}, labels=["new"])
    assert model.predict({"text": "about topic7"})["labels"][0]["id"] == "7"
    model.learn({"text": "about novelty"}, labels=["new"])
    assert model.predict({"text": "about novelty"})["labels"][0]["id"] == "new"


def test_it_follows_a_change_in_far_less_time_than_it_took_to_learn():
    model, generator = Model({"task": "multilabel"}), np.random.default_rng(0)
    for count, chance in [(20_000, 0.8), (500, 0.2)]:
        draws = generator.random(count) < chance
        bodies = [b'{"features":{"x":"u"},"labels":[%d]}' % draw for draw in draws.tolist()]
        model._pipeline.train(model._pipeline.parse(bodies))
    assert model.predict({"x": "u"})["labels"][0]["id"] == "0"


def test_it_refuses_targets_that_are_not_probabilities():
    with pytest.raises(SpecError, match=r"targets in \[0, 1\]"):
        Model({"task": "regression", "learner": "newton"})
