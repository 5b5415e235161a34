"""A spec that names only its task learns a plain problem soon, in the units that people use."""

import random

import pytest

from regretless import Model


@pytest.mark.parametrize(("low", "high"), [(30, 200), (2000, 2025)], ids=["areas", "years"])
def test_regression_finds_a_line_in_a_hundred_examples(low, high):
    rng, model = random.Random(0), Model({"task": "regression"})
    for _ in range(100):
        share = rng.random()
        model.learn({"x": low + share * (high - low)}, label=1e5 + 5e5 * share)
    for share in (0.2, 0.8):
        value = model.predict({"x": low + share * (high - low)})["value"]
        assert value == pytest.approx(1e5 + 5e5 * share, rel=0.05)


@pytest.mark.parametrize("unit", [1e-3, 1, 1e4])
def test_costs_may_be_in_any_unit(unit):
    model, truth = Model({"task": "cost_sensitive"}), {"near": 1, "far": 9}
    for place in ["near", "far"] * 25:
        model.learn({"place": place}, costs={"bike": truth[place] * unit, "van": 5 * unit})
    for place, cost in truth.items():
        labels = model.predict({"place": place})["labels"]
        scores = {label["id"]: label["score"] / unit for label in labels}
        assert scores == pytest.approx({"bike": cost, "van": 5}, abs=0.5)
