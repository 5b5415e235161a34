import math

import pytest

from regretless.files.measures import Measures, spans
from regretless.inputs.requests import LearnRequest


def measured(task, *pairs, **spec):
    measures = Measures({"task": task, **spec})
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
    assert measures.values() == pytest.approx({"log_loss": math.log(4), "error": 1})


def test_an_integer_class_means_its_string():
    pairs = ({"label": 3}, {"label": "3"}), ({"label": "a"}, {"label": None})
    assert measured("multiclass", *pairs).values() == {"error": 0.5}


def test_recall_leaves_out_rows_without_labels():
    pairs = ({"labels": ["a", "c"]}, ranked("abc")), ({"labels": []}, ranked("abc"))
    values = measured("multilabel", *pairs).values()
    assert [values[f"precision@{k}"] for k in (1, 3, 5)] == [1 / 2, 2 / 6, 2 / 10]
    assert [values[f"recall@{k}"] for k in (1, 3, 5)] == [0.5, 1, 1]
    assert measured("multilabel", *pairs, optimize="recall").merit() == 2.5 / 3


def test_cost_is_that_of_the_best_ranked_class_listed():
    measures = measured("cost_sensitive", ({"costs": {"a": 1, "b": 4}}, ranked("zba")))
    assert measures.values() == {"cost": 4, "regret": 3}


def test_inverse_propensity_scoring_recovers_a_policy_s_value():
    answer = {"ranking": [{"id": "a", "probability": 0.9}, {"id": "b", "probability": 0.1}]}
    log = [{"action": "a", "probability": 0.25, "reward": 2}]
    log += 3 * [{"action": "b", "probability": 0.75, "reward": 1}]
    values = measured("bandit", *((row, answer) for row in log)).values()
    assert values == pytest.approx({"ips_value": 1.9, "snips_value": 1.9, "logged_value": 1.25})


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
