"""The log as Parquet, queried with DuckDB and read back."""

import json

import duckdb
import pytest
from click.testing import CliRunner

from regretless.files.formats import read_rows
from regretless.files.rows import ReadOptions
from regretless_service.cli import main


def exported(server, name, path):
    result = CliRunner().invoke(main, ["export", name, str(path), "--url", server.url])
    assert result.exit_code == 0, result.output
    return duckdb.read_parquet(str(path))


def assert_has_the_rows_of_json_lines(server, name, path, task):
    chunks = read_rows([path], {"task": task}, ReadOptions(keep_log=True))
    lines = server.http.get(f"/models/{name}/log").text.splitlines()
    assert [json.loads(body) for rows in chunks for body in rows.bodies] == [
        *map(json.loads, lines)
    ]


def test_decisions_have_flat_typed_columns(sqlite_service, tmp_path):
    server, path = sqlite_service, tmp_path / "log.parquet"
    name = server.create()
    for n in range(6):
        features = {"device": "ab"[n % 2], "user": {"Age": 20 + n, "new": n < 2}, "tags": ["x"]}
        features |= {"mixed": [1, "one"][n % 2], "Device": 1}
        asked = {"features": features, "actions": ["x", "y"], "event_id": f"e{n}", "subject": n}
        server.post("/predict", model=name, **asked)
        server.post("/reward", model=name, event_id=f"e{n}", reward=n % 2)
    server.post("/erase", model=name, subjects=[5])

    log = exported(server, name, path)
    types = dict(zip(log.columns, map(str, log.types)))
    assert {
        "time": "TIMESTAMP WITH TIME ZONE",
        "sequence": "BIGINT",
        "subject": "VARCHAR",
        "probability": "DOUBLE",
        "features_user_age": "DOUBLE",
        "features_user_new": "BOOLEAN",
        "features_mixed": "VARCHAR",
        "features": "JSON",
    }.items() <= types.items()
    select = "SELECT features_device, avg(reward), count(*) FROM log GROUP BY 1 ORDER BY 1"
    assert duckdb.sql(select).fetchall() == [("a", 0, 3), ("b", 1, 2), (None, 1, 1)]
    assert_has_the_rows_of_json_lines(server, name, path, "bandit")

    duckdb.sql(f"COPY (SELECT * FROM log WHERE reward = 0) TO '{tmp_path}/some.parquet'")
    command = ["train", f"{tmp_path}/some.parquet", "--task", "bandit", "-o", f"{tmp_path}/m"]
    assert json.loads(CliRunner().invoke(main, command).stdout)["rows"] == 3


@pytest.mark.parametrize(
    ("task", "lesson", "column", "value"),
    [
        ("binary", {"label": True}, "label", True),
        ("regression", {"label": 2, "weight": 3}, "label * weight", 6),
        ("multiclass", {"label": 7}, "label", "7"),
        ("multilabel", {"labels": ["a", 1]}, "labels", ["a", "1"]),
        ("cost_sensitive", {"costs": {"a": 0.5}}, "costs_a", 0.5),
    ],
)
def test_examples_of_every_task(sqlite_service, tmp_path, task, lesson, column, value):
    server, path = sqlite_service, tmp_path / "log.parquet"
    name = server.create(task, features={"categorical": ["id"]})
    assert exported(server, name, path).fetchall() == []
    server.post("/learn", model=name, features={"id": 10**30}, **lesson)
    log = exported(server, name, path)
    assert log.project(f"{column}, features_id").fetchall() == [(value, str(10**30))]
    assert_has_the_rows_of_json_lines(server, name, path, task)


def test_slates_from_a_catalogue_keep_their_subject_and_candidates(sqlite_service, tmp_path):
    server = sqlite_service
    name = server.create(catalogue={})
    server.post(f"/models/{name}/catalogue", items=[{"id": each} for each in "abc"])
    server.post("/predict", model=name, subject="ada", slots=2, event_id="e")
    for slot in "01":
        server.post("/reward", model=name, event_id="e", slot=slot, reward=1)
    log = exported(server, name, tmp_path / "log.parquet")
    rows = log.project("subject, slot, json_array_length(request, 'actions')").fetchall()
    assert rows == [("ada", "0", 3), ("ada", "1", 3)]
