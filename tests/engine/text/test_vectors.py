"""Vectors that users send themselves, and triage. Each class is a cloud around a direction."""

import numpy as np
import pytest

from regretless import Model, SpecError
from regretless.learners.meaning.metric import Metric

SIZE, CLASSES = 64, 10
CENTRES = np.random.default_rng(0).normal(size=(CLASSES + 1, SIZE))


def examples(count, seed, noise=2.0, classes=range(CLASSES)):
    random = np.random.default_rng(seed)
    for label in random.choice(classes, count):
        vector = CENTRES[label] + noise * random.normal(size=SIZE)
        yield {"vector": vector / np.linalg.norm(vector)}, f"c{label}"


def test_a_few_examples_do_as_well_as_the_nearest_mean():
    model, taught = Model({"task": "multiclass"}), list(examples(60, 1))
    means = {label: [f["vector"] for f, each in taught if each == label] for _, label in taught}
    means = {label: (m := np.mean(own, axis=0)) / np.linalg.norm(m) for label, own in means.items()}
    for features, label in taught:
        model.learn(features, label=label)
    right = [
        (
            model.predict(f)["label"] == label,
            max(means, key=lambda c: means[c] @ f["vector"]) == label,
        )
        for f, label in examples(500, 2)
    ]
    ours, reference = np.mean(right, axis=0)
    assert ours > reference - 0.04


def test_the_metric_is_a_root_of_the_inverse_scatter():
    metric, offsets = Metric(), np.random.default_rng(0).normal(size=(30, 8)).astype(np.float32)
    metric.start(8)
    for offset in offsets:
        metric.update(offset)
    root = metric.matrix.reshape(8, 8)
    assert root.T @ root == pytest.approx(np.linalg.inv(np.eye(8) + offsets.T @ offsets), abs=1e-5)


@pytest.fixture(scope="module")
def triaged():
    model, right = Model({"task": "multiclass", "accuracy": 0.95}), []
    for features, label in examples(6000, 3, noise=2.6):
        answer = model.predict(features)
        if answer["query"]:
            model.learn(features, label=label, event_id=answer["event_id"])
        else:
            right.append(answer["label"] == label)
    return model, right


def test_what_is_automated_is_right_often_enough_and_stats_say_so(triaged):
    model, right = triaged
    stats = model.stats()
    automation = stats["automation"]
    assert np.mean(right) > 0.945
    assert 0.4 < automation["share_lower"] < len(right) / 6000 < automation["share_upper"]
    assert automation["lower"] < np.mean(right) < automation["upper"]
    error = np.mean([model.predict(f)["label"] != label for f, label in examples(1500, 4, 2.6)])
    assert stats["recent_loss"] == pytest.approx(error, abs=0.05)


def test_what_fits_no_label_goes_to_a_person(triaged):
    strangers = examples(200, 5, noise=1.0, classes=[CLASSES])
    assert np.mean([triaged[0].predict(features)["query"] for features, _ in strangers]) > 0.75


@pytest.mark.parametrize(("task", "label"), [("multiclass", "only"), ("binary", True)])
def test_one_label_is_no_ground_for_being_sure(task, label):
    model = Model({"task": task, "accuracy": 0.9})
    for number in range(200):
        model.learn({"text": f"ticket number {number}"}, label=label)
    assert all(model.predict({"text": f"anything else {n}"})["query"] for n in range(20))


@pytest.mark.parametrize(
    "spec",
    [
        {"task": "multiclass", "accuracy": 95},
        {"task": "multiclass", "accuracy": 0.9, "reduction": "active"},
        {"task": "regression", "accuracy": 0.9},
    ],
)
def test_an_accuracy_that_means_nothing_is_refused(spec):
    with pytest.raises(SpecError) as refusal:
        Model(spec)
    assert refusal.value.pointer == "/accuracy"
