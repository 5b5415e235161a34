"""Each kind of learner is trained from a file, and served."""

import json

import pytest

from regretless import Model
from tests.service.cli.samples import printed, write_fruit


@pytest.mark.parametrize("learner", ["lbfgs", "network", "boosting"])
def test_a_trained_file_is_served_as_it_was_tested(run, sqlite_service, learner):
    write_fruit()
    spec = {"task": "multiclass", "learner": learner}
    run("train fruit.csv -o m --spec", json.dumps(spec))
    assert printed(run("test fruit.csv --model m"))["error"] == 0
    run(f"upload fruit-{learner} m --url {sqlite_service.url}")
    features = {"colour": "green", "size": 1}
    served = sqlite_service.post("/predict", model=f"fruit-{learner}", features=features)
    assert served["labels"] == Model.load("m").predict(features)["labels"]
    hints = sqlite_service.http.get(f"/models/fruit-{learner}").json()["stats"]["hints"]
    assert [hint["code"] for hint in hints] == ["batch_learner"] * (learner == "lbfgs")


def test_predict_says_which_rows_are_worth_labelling(run):
    write_fruit()
    run("train fruit.csv -o m --spec", '{"task": "multiclass", "reduction": "active"}')
    answers = [json.loads(line) for line in run("predict fruit.csv --model m").stdout.splitlines()]
    expected = sum(each["query_probability"] for each in answers)
    assert 0 < sum(each["query"] for each in answers) == pytest.approx(expected, rel=0.6)
