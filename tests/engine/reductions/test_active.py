"""Selective sampling: the paper's threshold example, and what the weights promise."""

import random

import numpy as np
import pytest

from regretless import Model
from tests.engine.streams import stream, teach


def offer(model, features, label):
    answer = model.predict(features)
    if answer["query"]:
        model.learn(features, label=label, weight=answer["query_weight"])
    return answer["query"]


def threshold_error(model):
    grid = np.linspace(-1, 1, 1001).tolist()
    return np.mean([model.predict({"x": x})["label"] != (x > 0.3) for x in grid])


def threshold_stream(count, noise, seed):
    rng = random.Random(seed)
    for _ in range(count):
        x = rng.uniform(-1, 1)
        yield {"x": x}, (x > 0.3) != (rng.random() < noise)


def refit(model, kept):
    for features, label, weight in kept:
        model.learn(features, label=label, weight=weight)
    model.end_pass()
    return model


def test_over_an_exact_oracle_a_threshold_takes_a_fiftieth_of_the_labels():
    spec = {"task": "binary", "learner": {"name": "lbfgs", "l2": 1e-9}}
    ends = [({"x": -1}, False, 1), ({"x": 1}, True, 1)]
    reduction = {"name": "active", "temperature": 4, "floor": 1e-6, "focus": 0}
    active = Model(spec | {"reduction": reduction})
    refit(active, kept := list(ends))
    examples = list(threshold_stream(5000, 0, 0))
    for features, label in examples:
        answer = active.predict(features)
        if answer["query"]:
            kept.append((features, label, answer["query_weight"]))
            refit(active, kept)
    passive = refit(Model(spec), ends + [(x, y, 1) for x, y in examples[: len(kept)]])
    assert len(kept) < 100
    assert threshold_error(active) < 0.002 < threshold_error(passive) / 3


def test_noise_that_would_mislead_a_binary_search_does_not_mislead_it():
    model = Model({"task": "binary", "reduction": "active"})
    asked = [offer(model, *example) for example in threshold_stream(6000, 0.1, 0)]
    assert sum(asked) < 2000
    assert threshold_error(model) < 0.07


def test_the_probability_follows_the_odds_of_the_runner_up():
    model = teach(
        Model({"task": "multiclass", "reduction": {"name": "active", "temperature": 5}}), 300
    )
    asked, _ = next(stream("multiclass", 1, seed=1))
    answer = model.predict(**asked)
    rivals = model.stats()["labels"] - 1
    best, second = (each["score"] for each in answer["labels"][:2])
    assert answer["query_probability"] == pytest.approx((rivals * second / best) ** (1 / 5))
    short = model.predict(**asked, k=1)
    assert short == answer | {"labels": answer["labels"][:1]}


def test_the_floor_finds_a_region_where_it_is_sure_and_wrong():
    model = Model({"task": "binary", "reduction": "active"})
    for number in range(2000):
        model.learn({"kind": f"k{number % 2}"}, label=number % 2 == 0)
    assert model.predict({"kind": "k0"})["query_probability"] == 0.02
    for number in range(20_000):
        offer(model, {"kind": f"k{number % 2}"}, False)
    assert not model.predict({"kind": "k0"})["label"]


@pytest.mark.parametrize("focus", [0, 0.5, 1])
def test_weighted_queries_estimate_the_focused_loss_of_all_examples(focus):
    model = Model({"task": "binary", "reduction": {"name": "active", "focus": focus}})
    for features, label in threshold_stream(500, 0.1, 0):
        model.learn(features, label=label)
    estimate = truth = 0
    for features, label in threshold_stream(20_000, 0.1, 1):
        answer = model.predict(features)
        loss = abs(label - answer["probability"])
        estimate += answer["query"] * answer["query_weight"] * loss
        truth += answer["query_probability"] ** focus * loss
    assert estimate == pytest.approx(truth, rel=0.08)


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_it_asks_as_often_as_it_says_and_answers_as_its_base_does(task):
    reduction = {"name": "active", "temperature": 0.01, "floor": 0.3}
    model, plain = (teach(Model({"task": task, "reduction": it}), 100) for it in (reduction, None))
    features = next(stream(task, 1, seed=1))[0]["features"]
    answers = [model.predict(features, event_id=str(number)) for number in range(1000)]
    assert {each["query_probability"] for each in answers} == {0.3}
    assert np.mean([each["query"] for each in answers]) == pytest.approx(0.3, abs=0.04)
    assert answers[:50] == [model.predict(features, event_id=str(number)) for number in range(50)]
    assert plain.predict(features).items() <= answers[0].items()


def test_it_always_asks_until_it_knows_two_labels():
    model = Model({"task": "multiclass", "reduction": {"name": "active", "temperature": 0.01}})
    for _ in range(20):
        assert model.learn({"x": 1}, label="only")["query_probability"] == 1


@pytest.mark.parametrize(("learner", "base"), [("linear", "softmax"), ("tree", "oaa")])
def test_its_base_is_the_one_that_suits_the_learner(learner, base):
    model = Model({"task": "multiclass", "reduction": "active", "learner": learner})
    assert model.stack == ["active", base, learner]
