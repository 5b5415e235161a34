import math

import numpy as np
import pytest

from regretless.files.measures import measures_for, spans
from regretless.inputs.requests import LearnRequest


def measured(task, *pairs, **spec):
    measures = measures_for({"task": task, **spec})
    for truth, answer in pairs:
        measures.add(LearnRequest(**truth), answer)
    return measures


def ranked(names):
    return {"labels": [{"id": name} for name in names]}


def test_regression_counts_rows_by_weight():
    pairs = ({"label": 1, "weight": 3}, {"value": 2}), ({"label": 0}, {"value": -3})
    measures = measured("regression", *pairs)
    assert measures.values() == {"rmse": math.sqrt(3), "mae": 1.5}
    assert measures.merit() == -math.sqrt(3)


def test_binary():
    measures = measured("binary", ({"label": False}, {"label": True, "probability": 0.75}))
    defined = {name: value for name, value in measures.values().items() if value is not None}
    assert defined == pytest.approx({"log_loss": math.log(4), "error": 1, "precision": 0})


def test_binary_measures_agree_with_their_definitions():
    generator = np.random.default_rng(0)
    chances = generator.beta(0.5, 5, 2000)
    truths, weights = generator.random(2000) < chances, generator.integers(1, 4, 2000)
    rows = zip(truths.tolist(), weights.tolist(), chances.tolist())
    measures = measured(
        "binary",
        *(({"label": y, "weight": w}, {"label": p > 0.5, "probability": p}) for y, w, p in rows),
    )
    chances, truths = np.repeat(chances, weights), np.repeat(truths, weights)
    trues, falses, share = chances[truths], chances[~truths], truths.mean()
    assert measures.values() == pytest.approx(
        {
            "log_loss": -np.log(np.where(truths, chances, 1 - chances)).mean(),
            "error": ((chances > 0.5) != truths).mean(),
            "auc": (trues[:, None] > falses).mean(),
            "average_precision": np.mean([truths[chances >= each].mean() for each in trues]),
            "precision": truths[chances > 0.5].mean(),
            "recall": (trues > 0.5).mean(),
        },
        rel=1e-3,
    )
    entropy = -share * math.log(share) - (1 - share) * math.log(1 - share)
    trivial = measures.trivial()
    assert (trivial["log_loss"], trivial["error"]) == pytest.approx((entropy, share))


def test_the_trivial_regression_is_the_mean_and_the_median_in_bounded_memory(monkeypatch):
    monkeypatch.setattr("regretless.files.measures._MOST_VALUES", 400)
    labels = 1e9 + np.random.default_rng(0).exponential(size=5000)
    measures = measured("regression", *(({"label": y}, {"value": 0}) for y in labels.tolist()))
    expected = {"rmse": labels.std(), "mae": abs(labels - np.median(labels)).mean()}
    assert measures.trivial() == pytest.approx(expected, rel=1e-3)


def test_an_integer_class_means_its_string():
    pairs = ({"label": 3}, {"label": "3"}), ({"label": "a"}, {"label": None})
    assert measured("multiclass", *pairs).values()["error"] == 0.5


def test_the_balanced_error_shows_a_rare_class_that_is_always_missed():
    measures = measured("multiclass", *(({"label": each}, {"label": "a"}) for each in "aaab"))
    assert measures.values() == measures.trivial() == {"error": 0.25, "balanced_error": 0.5}
    assert not measures.is_better_than_trivial()


def test_recall_leaves_out_rows_without_labels():
    pairs = ({"labels": ["a", "c"]}, ranked("abc")), ({"labels": []}, ranked("abc"))
    values = measured("multilabel", *pairs).values()
    assert [values[f"precision@{k}"] for k in (1, 3, 5)] == [1 / 2, 2 / 6, 2 / 10]
    assert [values[f"recall@{k}"] for k in (1, 3, 5)] == [0.5, 1, 1]
    assert measured("multilabel", *pairs, optimize="recall").merit() == 2.5 / 3
    trivial = measured("multilabel", *pairs).trivial()
    assert (trivial["precision@1"], trivial["recall@1"], trivial["recall@3"]) == (0.5, 0.5, 1)


def test_cost_is_that_of_the_best_ranked_class_listed():
    measures = measured("cost_sensitive", ({"costs": {"a": 1, "b": 4}}, ranked("zba")))
    assert measures.values() == {"cost": 4, "regret": 3}
    assert measures.trivial() == {"cost": 1, "regret": 0}


def test_inverse_propensity_scoring_recovers_a_policy_s_value():
    answer = {"ranking": [{"id": "a", "probability": 0.9}, {"id": "b", "probability": 0.1}]}
    log = [{"action": "a", "probability": 0.25, "reward": 2}]
    log += 3 * [{"action": "b", "probability": 0.75, "reward": 1}]
    values = measured("bandit", *((row, answer) for row in log)).values()
    named = [values[name] for name in ("ips_value", "snips_value", "logged_value")]
    assert named == pytest.approx([1.9, 1.9, 1.25])
    assert values["effective_rows"] == pytest.approx(16 / (3.6**2 + 3 * (0.1 / 0.75) ** 2))


@pytest.mark.parametrize(("actions", "chance"), [("ab", 1), ("abbb", 0.9), ("b", 0.5)])
def test_a_log_that_does_not_try_the_model_s_choice_gives_no_value(actions, chance):
    answer = {"ranking": [{"id": "a", "probability": 0.99}, {"id": "b", "probability": 0.01}]}
    log = [{"action": each, "probability": chance, "reward": each == "a"} for each in actions]
    measures = measured("bandit", *((row, answer) for row in log * 50))
    assert measures.values()["ips_value"] is measures.values()["snips_value"] is None
    assert "cannot tell" in measures.doubts()[0]


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ("B-X I-X O B-X B-X", {(0, 2, "X"), (3, 4, "X"), (4, 5, "X")}),
        ("I-X I-Y I-Y", {(0, 1, "X"), (1, 3, "Y")}),
        ("S-X B-X E-X I-X", {(0, 1, "X"), (1, 3, "X"), (3, 4, "X")}),
        ("NOUN -LRB- B", set()),
    ],
)
def test_spans(tags, expected):
    assert spans(tags.split()) == expected


def test_sequences_have_span_measures_only_if_they_have_spans():
    pair = {"labels": ["B-X", "I-X", "B-Y"]}, {"labels": ["B-X", "O", "B-Y"]}
    assert measured("sequence", pair).values() == pytest.approx(
        {"span_f1": 0.5, "span_precision": 0.5, "span_recall": 0.5, "token_accuracy": 2 / 3}
    )
    assert measured("sequence", ({"labels": ["N"]}, {"labels": ["N"]})).values() == {
        "token_accuracy": 1
    }
