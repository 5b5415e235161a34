"""Kevin Hillstrom's randomised mailing: two thirds got an e-mail, and a third is the holdout."""

import csv
import gzip
import json
import subprocess
from pathlib import Path

import numpy as np

from bench.tables import header
from regretless import Model
from regretless_service.stats.lift.comparison import Comparison
from regretless_service.stats.lift.findings import ALPHA, finding

NUMBERS, WORDS = ("recency", "history", "mens", "womens", "newbie"), ("zip_code", "channel")

GROWTHBOOK = """
import json, sys
from gbstats.frequentist.tests import SequentialConfig, SequentialTwoSidedTTest
from gbstats.models.statistics import SampleMeanStatistic
groups = [SampleMeanStatistic(**each) for each in json.load(sys.stdin)]
test = SequentialTwoSidedTTest(*groups, SequentialConfig(difference_type="absolute"))
print(json.dumps(test.compute_result().ci))
"""


def compare(data: Path, peer_python: Path | None) -> None:
    with gzip.open(data / "experiments/hillstrom.csv.gz", "rt") as file:
        rows = list(csv.DictReader(file))
    is_held = np.array([each["segment"] == "No E-Mail" for each in rows])
    header("outcome", "plain difference", "estimate", "verdict", "width", "gbstats' width")
    for outcome in ("visit", "conversion", "spend"):
        values = np.array([float(each[outcome]) for each in rows])
        comparison = Comparison()
        for number, (covariate, value) in enumerate(zip(_estimates(rows, values, is_held), values)):
            group = comparison.holdout if is_held[number] else comparison.model
            comparison.meet(group, str(number), covariate, list)
            comparison.earn(group, str(number), outcome, value)
        found = finding(comparison, {outcome: 1.0}, ALPHA)
        estimate, lower, upper = found["absolute"].values()
        plain = values[~is_held].mean() - values[is_held].mean()
        peer = f"{_peer_width(peer_python, values, is_held):.4g}" if peer_python else ""
        cells = f"{plain:.4g} | {estimate:.4g} | {found['verdict']} | {upper - lower:.4g} | {peer}"
        print(f"| {outcome} | {cells} |", flush=True)


def _estimates(rows: list[dict[str, str]], values: np.ndarray, is_held: np.ndarray) -> list[float]:
    """As in the service: a bandit's score before it learns of the row, if the row is its own."""
    model, scores = Model({"task": "bandit"}), []
    for each, value, held in zip(rows, values, is_held):
        features = {name: float(each[name]) for name in NUMBERS} | {n: each[n] for n in WORDS}
        request = {"features": features, "actions": ["mail"]}
        scores.append(model.predict(**request)["ranking"][0]["score"])
        if not held:
            model.learn(**request, action="mail", probability=1.0, reward=float(value))
    return scores


def _peer_width(python: Path, values: np.ndarray, is_held: np.ndarray) -> float:
    groups = [
        {"n": len(each), "sum": each.sum(), "sum_squares": each @ each}
        for each in (values[is_held], values[~is_held])
    ]
    answer = subprocess.check_output([python, "-c", GROWTHBOOK], input=json.dumps(groups).encode())
    lower, upper = json.loads(answer)
    return float(upper - lower)
