"""The export of a model with outcomes gives true figures, to the commands and to SQL."""

import json

import duckdb
import pytest
from click.testing import CliRunner

from regretless_service.cli import main

UNIFORM = {"name": "epsilon_greedy", "epsilon": 1}
OUTCOMES = {"click": {"window_seconds": 60}, "revenue": {"window_seconds": 60, "aggregate": "sum"}}


def run(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)))
    assert result.exit_code == status, result.output
    return result


def spec(**outcomes):
    return "--spec", json.dumps({"task": "bandit", "outcomes": outcomes})


@pytest.fixture(scope="module")
def export(sqlite_service, tmp_path_factory):
    """`a` is clicked, and brings two orders of 1. Gives the file, and how often `a` was shown."""
    server, file = sqlite_service, tmp_path_factory.mktemp("export") / "log.parquet"
    name = server.create(explore=UNIFORM, outcomes=OUTCOMES)
    visits = [{"event_id": str(n), "subject": n, "actions": ["b", "a"]} for n in range(300)]
    answers = server.post("/predict/batch", model=name, items=visits)["items"]
    buyers = [n for n, each in enumerate(answers) if each["action"] == "a"]
    for outcomes in ({"click": 1}, {"revenue": 1}, {"revenue": 1}):
        items = [{"subject": each, "outcomes": outcomes} for each in buyers]
        server.post("/reward/batch", model=name, items=items)
    server.post("/reward", model=name, subject="nobody", outcomes={"revenue": 1000})
    server.skip(61)
    run("export", name, file, "--url", server.url)
    return file, len(buyers)


def test_sql_counts_each_outcome_once(export):
    file, buyers = export
    means = f"SELECT action, avg(reward) FROM '{file}' WHERE settled GROUP BY ALL ORDER BY 1"
    assert duckdb.sql(means).fetchall() == [("a", 3), ("b", 0)]
    sums = f"SELECT count(closed_by), sum(outcomes_click), sum(outcomes_revenue) FROM '{file}'"
    assert duckdb.sql(sums).fetchall() == [(300, buyers, 2 * buyers + 1000)]


def test_a_model_is_tested_on_all_the_actions_that_were_offered(export, tmp_path):
    file, buyers = export
    assert (
        "no outcome 'revenue'" in run("train", file, *spec(click={}), "-o", tmp_path / "m").stderr
    )
    figures = json.loads(run("test", file, "--model", tmp_path / "m").stdout)
    assert (figures["rows"], figures["logged_value"]) == (300, pytest.approx(buyers / 300))
    assert figures["snips_value"] > 0.85


def test_the_commands_ask_for_the_outcomes(export):
    assert "--spec" in run("evaluate", export[0], status=1).stderr
    result = json.loads(run("evaluate", export[0], *spec(click={}), "--json").stdout)
    assert result["decisions"] == 300


def test_clicks_that_came_before_their_neighbours_closed_are_noted(sqlite_service, tmp_path):
    server, file, model = sqlite_service, tmp_path / "log.jsonl", tmp_path / "model"
    name = server.create()
    for number in range(30):
        server.post("/predict", model=name, event_id=str(number), actions=["a", "b"])
    for number in range(3):
        server.post("/reward", model=name, event_id=str(number), reward=1)
    run("export", name, file, "--url", server.url)
    note = "3 decisions are not `settled`"
    assert note in run("train", file, "--task", "bandit", "-o", model).stderr
    assert note in run("test", file, "--model", model).stderr
    assert "No decision counts yet" in run("evaluate", file).stdout


@pytest.mark.parametrize("log", ["text", None, {"time": "noon"}, {"settled": "yes"}])
def test_a_users_own_field_named_log_is_ignored(tmp_path, log):
    file, model = tmp_path / "rows.jsonl", tmp_path / "model"
    rows = [{"features": {"word": each}, "label": each, "log": log} for each in "ab" * 5]
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    run("train", file, "--task", "multiclass", "-o", model)
    assert json.loads(run("test", file, "--model", model).stdout)["rows"] == 10
