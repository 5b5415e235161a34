"""`train`, `test` and `predict`."""

import gzip
import json
import subprocess
import sys
from pathlib import Path

import pytest

from regretless import Model
from tests.service.cli.samples import printed, write_fruit


def test_train_test_predict_and_load_in_the_library(run):
    write_fruit()
    assert printed(run("train fruit.csv --task multiclass -o m"))["rows"] == 300
    result = printed(run("test fruit.csv --model m"))
    assert (result["rows"], result["error"]) == (300, 0)
    assert 0.6 < result["trivial"]["error"] < 2 / 3

    asked = run("predict - --model m -k 2", stdin="Size;Colour\n1;green\n\n2;red\n")
    answers = [json.loads(line) for line in asked.stdout.splitlines()]
    assert [(one["line"], one["label"]) for one in answers] == [(2, "lime"), (4, "cherry")]
    in_library = Model.load("m").predict({"colour": "green", "size": 1}, k=2)
    assert answers[0]["labels"] == in_library["labels"]


def test_continuing_equals_never_stopping(run):
    packed = gzip.compress(write_fruit().read_bytes())
    run("train fruit.csv fruit.csv --no-shuffle -o whole --spec", '{"task": "multiclass"}')
    run("train fruit.csv --no-shuffle --task multiclass -o m")
    run("train - --no-shuffle --model m -o m", stdin=packed)
    assert (
        run("predict fruit.csv --model m").stdout == run("predict fruit.csv --model whole").stdout
    )


def test_several_passes_report_a_held_out_figure(run):
    write_fruit(rows=1000)
    result = run("train fruit.csv --task multiclass --passes 2 -o m")
    assert printed(result)["held_out"]["error"] == 0
    assert printed(result)["held_out_trivial"]["error"] > 0.5
    assert "Pass 2, held out: error 0" in result.stderr


@pytest.mark.parametrize(
    ("task", "rows", "measure", "low", "high"),
    [
        ("regression", "2 | a\n-1 | b\n", "rmse", 0, 0.2),
        ("binary", "+1 1:1\n-1 2:1\n", "error", 0, 0),
        ("multilabel", "0,1 1:1\n2 2:1\n", "recall@3", 1, 1),
        ("cost_sensitive", "a:0 b:1 | x\na:3 b:2 | y\n", "regret", 0, 0),
        ("cost_sensitive", "1:0 | x\n2:1 | y\n\n1:1 | y\n2:0 | x\n\n", "cost", 0, 0),
        ("bandit", "0:-1:.5 | x\n| y\n\n| x\n0:0:.5 | y\n\n", "ips_value", 0.8, 1),
    ],
)
def test_each_task_learns_and_is_measured(run, task, rows, measure, low, high):
    Path("data").write_text(rows * 200)
    run(f"train data --task {task} -o m")
    assert low <= printed(run("test data --model m"))[measure] <= high
    assert len(run("predict data --model m").stdout.splitlines()) == 400


def test_a_bad_row_leaves_the_model_file_as_it_was(run):
    path = write_fruit()
    run("train fruit.csv --task multiclass -o m")
    before = Path("m").read_bytes()
    path.write_text(path.read_text() + "red,1\nred,1,\n")
    assert "fruit.csv, line 302: 2 values" in run("train fruit.csv --model m -o m", status=1).stderr
    assert Path("m").read_bytes() == before
    assert sorted(file.name for file in Path().iterdir()) == ["fruit.csv", "m"]

    summary = printed(run("train fruit.csv --model m -o m --skip-bad-rows"))
    assert (summary["rows"], summary["bad_rows"], summary["unlabelled_rows"]) == (300, 1, 1)


def test_a_bad_row_ends_the_command_while_its_pipe_is_still_open(tmp_path):
    program = [sys.executable, "-c", "from regretless_service.cli import main; main()"]
    command = [*program, "train", "-", "--task", "multiclass", "-o", tmp_path / "m"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write(b"a -1 | x\n" + b"a | x\n" * 180_000)
        process.stdin.flush()
        assert process.wait(600) == 1
        assert b"standard input, line 1" in process.stderr.read()


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("train fruit.csv -o m", 2, "--task"),
        ("train fruit.csv -o m --task multiclass", 1, "300 have no label"),
        ("train fruit.csv -o m --task multiclass --label kind", 1, "no column 'kind'"),
        ("train fruit.csv -o m --task regression --label name", 1, "line 2: the label"),
        ("train fruit.csv -o m --task guessing", 1, "guessing"),
        ("train fruit.csv -o m --spec {oops", 2, "JSON"),
        ("train fruit.csv -o m --task binary --format xml", 1, "no format"),
        ("train fruit.csv -o m --task binary --encoding hex", 1, "--encoding"),
        ("train fruit.csv -o nowhere/m --task multiclass", 1, "no folder"),
        ("train fruit.csv -o fruit.csv --task multiclass", 2, "also an input"),
        ("test fruit.csv --model fruit.csv", 1, "model file"),
    ],
)
def test_mistakes_are_explained(run, command, status, message):
    write_fruit(label="name")
    assert message in run(command, status=status).stderr
    assert not Path("m").exists()


def test_a_renamed_label_is_right_under_either_name(run):
    write_fruit()
    run("train fruit.csv --task multiclass -o m")
    model = Model.load("m")
    model.rename_label("lime", "kiwi")
    model.save("m")
    result = run("test fruit.csv --model m")
    assert (printed(result)["error"], result.stderr) == (0, "")


def test_labels_and_features_that_the_model_never_saw_are_noted(run):
    write_fruit()
    run("train fruit.csv --task multiclass -o m")
    Path("other.csv").write_text("hue,label\n" + "".join(f"h{at},fig\n" for at in range(30)))
    notes = run("test other.csv --model m").stderr
    assert "such as 'fig'" in notes
    assert "the same answer" in notes


def test_predict_reads_no_label_of_a_table(run):
    Path("known.csv").write_text("size,cost:a,cost:b\n" + "big,9,1\n" * 20)
    Path("asked.csv").write_text("size,cost:a,cost:b\nbig,?,\n")
    run("train known.csv --task cost_sensitive -o m")
    assert printed(run("predict asked.csv --model m"))["label"] == "b"


def test_a_served_models_spec_trains_its_replacement(run, sqlite_service):
    spec = {"task": "multiclass", "features": {"text": ["colour"]}, "rewards": {"default": -1}}
    name = sqlite_service.create(**spec)
    served = sqlite_service.http.get(f"/models/{name}").json()["spec"]
    write_fruit()
    run("train fruit.csv -o m --spec", json.dumps(served))
    run(f"upload {name} m --url {sqlite_service.url}")
    again = sqlite_service.http.put(f"/models/{name}", json=spec).json()
    assert (again["spec"], again["model_version"]) == (served, 300)
