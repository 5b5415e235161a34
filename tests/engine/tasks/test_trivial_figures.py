"""`stats` gives each figure beside that of an answer which uses no feature."""

import numpy as np
import pytest

from regretless import Model


def stats_of(task, lessons):
    model = Model({"task": task})
    for at, lesson in enumerate(lessons):
        model.learn({"x": at % 3}, **lesson)
    return model.stats()


def test_a_binary_model_with_rare_positives_has_telling_figures():
    generator, model = np.random.default_rng(0), Model({"task": "binary"})
    signals = generator.normal(size=6000)
    truths = generator.random(6000) < 1 / (1 + np.exp(5.5 - signals))
    answers = [model.learn({"x": x}, label=y) for x, y in zip(signals.tolist(), truths.tolist())]
    chances, stats = np.array([each["probability"] for each in answers]), model.stats()
    assert stats["trivial_loss"] == pytest.approx(truths.mean())
    assert stats["progressive_loss"] >= stats["trivial_loss"]
    assert stats["progressive_recall"] == 0
    log_loss = -np.log(np.where(truths, chances, 1 - chances)).mean()
    assert stats["progressive_log_loss"] == pytest.approx(log_loss)
    auc = (chances[truths, None] > chances[~truths]).mean()
    assert stats["progressive_auc"] == pytest.approx(auc, abs=0.005)


@pytest.mark.parametrize(
    ("task", "lessons", "answer", "loss"),
    [
        ("multiclass", [{"label": each} for each in "abac" * 9], "commonest", 0.5),
        ("multiclass", [{"label": each} for each in "a" * 10 + "b" * 10], "previous", 0.1),
        ("multiclass", [{"label": "a", "weight": 3}, {"label": "b"}] * 9, "commonest", 0.25),
        ("regression", [{"label": 1e9 + each} for each in (0, 4) * 9], "mean", 4),
        ("regression", [{"label": each} for each in range(30)], "previous", 1),
        (
            "multilabel",
            [{"labels": ["a", "b"]}, {"labels": ["b"]}, {"labels": []}],
            "common",
            1 / 3,
        ),
        ("cost_sensitive", [{"costs": {"a": 1, "b": 2}}, {"costs": {"a": 5, "b": 2}}], "cheap", 2),
    ],
)
def test_the_trivial_answer(task, lessons, answer, loss):
    stats = stats_of(task, lessons)
    assert answer in stats["trivial_answer"]
    assert stats["trivial_loss"] == pytest.approx(loss)


def test_a_rare_label_counts_in_full_in_the_balanced_loss():
    stats = stats_of("multiclass", [{"label": "ab"[at % 100 == 50]} for at in range(600)])
    assert stats["progressive_loss"] < 0.03
    assert stats["progressive_balanced_loss"] >= stats["trivial_balanced_loss"] == 0.5


@pytest.mark.parametrize("task", ["binary", "regression", "multiclass", "multilabel"])
def test_a_new_model_has_no_figures(task):
    stats = stats_of(task, [])
    assert all(stats[name] is None for name in stats if name.endswith(("loss", "auc", "_at_1")))
