"""Replaying logged decisions through other specs."""

import json
import math

import numpy as np
import pytest
from click.testing import CliRunner

from regretless import Model
from regretless.evaluation.logged import Reordering
from regretless.evaluation.replay import Replay
from regretless.files.log_facts import Facts
from regretless_service.cli import main

RATES = {"x": {"a": 0.7, "b": 0.2}, "y": {"a": 0.1, "b": 0.6}}
SPEC = {"task": "bandit"}


def rows(size, probability=0.5):
    random = np.random.default_rng(0)
    for _ in range(size):
        kind, action = "xy"[random.integers(2)], "ab"[random.random() >= probability]
        yield {
            "features": {"kind": kind},
            "actions": ["a", "b"],
            "action": action,
            "probability": probability,
            "reward": float(random.random() < RATES[kind][action]),
        }


def replayed(logged, least=0.0):
    replay = Replay([SPEC], least)
    for row in logged:
        replay.add(json.dumps(row).encode())
    return replay.finish()["candidates"][0]


def test_estimates_are_those_of_predicting_and_then_learning():
    model, terms, truth = Model(SPEC), [], []
    for row in rows(1500):
        ranking = model.learn(**row)["ranking"]
        taken = next(each for each in ranking if each["id"] == row["action"])
        weight = taken["probability"] / 0.5
        expected = sum(each["probability"] * each["score"] for each in ranking)
        terms.append((weight * row["reward"], expected + weight * (row["reward"] - taken["score"])))
        rates = RATES[row["features"]["kind"]]
        truth.append(sum(each["probability"] * rates[each["id"]] for each in ranking))
    candidate = replayed(rows(1500))
    assert (candidate["ips"], candidate["doubly_robust"]) == pytest.approx(np.mean(terms, axis=0))
    assert candidate["lower"] < np.mean(truth) < candidate["upper"]
    assert candidate["verdict"] == "better"


def test_a_known_least_probability_narrows_the_interval_of_small_rewards():
    small = [row | {"reward": row["reward"] / 10} for row in rows(1500)]
    loose, tight = replayed(small), replayed(small, 0.5)
    assert tight["upper"] - tight["lower"] < loose["upper"] - loose["lower"]


def test_logs_that_never_explored_support_no_estimate():
    candidate = replayed(rows(500, probability=1.0))
    assert (candidate["verdict"], candidate["ips"]) == ("unsupported", None)


def test_clicks_that_closed_early_are_put_back_in_their_place():
    closings = sorted((time + 100 * (time % 3 > 0), time) for time in range(1000))
    order, seen = Reordering(), []
    for closed, time in closings:
        closed_by = "window" if closed > time else "reward"
        facts = Facts(kind="decision", sequence=0, time=time, window_seconds=0.1)
        facts.closed_by = closed_by
        seen += order.push(facts, time)
    assert len(seen) > 990
    assert seen + order.release(math.inf) == list(range(1000))


def test_the_command_summarises_a_file_and_names_a_bad_row(tmp_path):
    file = tmp_path / "log.jsonl"
    file.write_text("".join(json.dumps(row) + "\n" for row in rows(1000)))
    result = CliRunner().invoke(main, ["evaluate", str(file)])
    assert "1,000 decisions counted" in result.output
    assert "would have earned more" in result.output
    result = CliRunner().invoke(main, ["evaluate", str(file), "--least-probability", "0.6"])
    assert (result.exit_code, "line 1" in result.output) == (1, True)
