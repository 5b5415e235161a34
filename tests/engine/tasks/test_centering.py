"""Numbers far from zero, under the default specs."""

import random

import pytest

from regretless import Model
from regretless.errors import SpecError

TASKS = {
    "binary": lambda is_high: {"label": is_high},
    "multiclass": lambda is_high: {"label": "high" if is_high else "low"},
    "multilabel": lambda is_high: {"labels": ["high" if is_high else "low"]},
}


def loss(spec, origin, present=1.0):
    """The recent loss on a threshold of one number, whose values lie around `origin`."""
    model, generator = Model(spec), random.Random(0)
    for _ in range(3000):
        offset = generator.gauss(0, 1) if generator.random() < present else None
        features = {"x": None if offset is None else origin + offset}
        model.learn(features, **TASKS[spec["task"]](offset is None or offset > 0.3))
    return model.stats()["recent_loss"]


@pytest.mark.parametrize("origin", [37, -2000, 1.7e9])
@pytest.mark.parametrize("task", TASKS)
def test_a_threshold_is_found_wherever_the_numbers_lie(task, origin):
    assert loss({"task": task}, origin) < 0.05


def test_without_centering_it_is_not():
    assert loss({"task": "binary", "center": False}, 2000) > 0.3


def test_an_absent_number_differs_from_an_average_one():
    assert loss({"task": "binary"}, 2000, present=0.6) < 0.05


def test_numbers_around_zero_are_left_alone():
    assert loss({"task": "binary"}, 0) == loss({"task": "binary", "center": False}, 0)


def test_it_is_on_for_the_learners_that_need_it():
    assert Model({"task": "binary"}).spec["center"] is True
    assert Model({"task": "regression"}).spec["center"] is False
    with pytest.raises(SpecError, match="true or false"):
        Model({"task": "binary", "center": 1})


def test_a_straight_line_stays_straight():
    model, generator = Model({"task": "regression", "learner": "linear"}), random.Random(0)
    for _ in range(10_000):
        price = generator.gammavariate(4, 25)
        model.learn({"price": price}, label=2 * price + generator.gauss(0, 1))
    assert model.stats()["recent_loss"] < 1.5
    assert model.predict({"price": 300})["value"] == pytest.approx(600, abs=5)


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_a_quiet_spell_does_no_lasting_harm(task):
    model, generator = Model({"task": task}), random.Random(0)
    for count, mean, deviation in [(10_000, 20, 5), (700, 15, 0.02), (300, 20, 5)]:
        for _ in range(count):
            reading = generator.gauss(mean, deviation)
            model.learn({"x": reading}, label=reading > 25 if task == "binary" else reading)
    answers = [model.predict({"x": reading}) for reading in (12, 22, 28)]
    if task == "binary":
        assert [each["label"] for each in answers] == [False, False, True]
    else:
        assert [each["value"] for each in answers] == pytest.approx([12, 22, 28], abs=1)


@pytest.mark.parametrize("constant", [0, 5000])
def test_a_wild_value_is_dropped_if_there_was_no_deviation_to_judge_it_by(constant):
    model, generator = Model({"task": "binary"}), random.Random(0)
    for value in [2000] * constant + [1e15] * 16 + [2000] * constant:
        model.learn({"x": value}, label=False)
    for _ in range(6000):
        offset = generator.gauss(0, 1)
        model.learn({"x": 2000 + offset}, label=offset > 0.3)
    assert model.stats()["recent_loss"] < 0.1
