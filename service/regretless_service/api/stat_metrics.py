"""The part of `/metrics` that comes from a model's stats: lift, verdict, hints, budgets, shares."""

from collections.abc import Iterator
from typing import Any, NamedTuple

GAUGES = {
    "lift_ratio": "The relative lift over the holdout, and the ends of its interval.",
    "lift": "The lift for one subject, in the outcome's units.",
    "verdict": "1 for the holdout's verdict or, with none, the off-policy one.",
    "stopped": "Whether `stop_if_worse` has everyone get the baseline.",
    "hint": "1 for each hint that is shown.",
    "budget_limit": "What a budget allows a decision.",
    "budget_spending": "What recent decisions spent, on average.",
    "action_share": "An action's share of recent choices.",
    "action_max_share": "An action's cap.",
}
TOTAL = "_total"
"""In place of an outcome's name, for what they are all worth."""


class Sample(NamedTuple):
    gauge: str
    labels: dict[str, str]
    value: float


def samples_of(description: dict[str, Any]) -> list[Sample]:
    stats = description["stats"]
    hints = stats["hints"] + (description["refused_rewards"] or {}).get("hints", [])
    samples = [
        Sample("hint", {"code": code}, 1) for code in sorted({each["code"] for each in hints})
    ]
    if lift := stats.get("lift"):
        samples.append(Sample("stopped", {}, float(lift["stopped"])))
        for outcome, finding in {TOTAL: lift, **lift["outcomes"]}.items():
            samples += (*_lift(outcome, finding), *_verdict(outcome, finding))
    elif evaluation := stats.get("evaluation"):
        samples += _verdict(TOTAL, evaluation)
    for outcome, budget in stats.get("budgets", {}).items():
        samples.append(Sample("budget_limit", {"outcome": outcome}, budget["per_decision"]))
        samples.append(Sample("budget_spending", {"outcome": outcome}, budget["spending"] or 0.0))
    for each in stats.get("action_shares", ()):
        samples.append(Sample("action_share", {"action": each["id"]}, each["share"]))
    for action, cap in stats.get("caps", {}).items():
        samples.append(Sample("action_max_share", {"action": action}, cap["max_share"]))
    return samples


def _lift(outcome: str, finding: dict[str, Any]) -> Iterator[Sample]:
    for gauge, field in (("lift_ratio", "relative"), ("lift", "absolute")):
        for bound, value in finding[field].items():
            if value is not None:
                yield Sample(gauge, {"outcome": outcome, "bound": bound}, value)


def _verdict(outcome: str, finding: dict[str, Any]) -> Iterator[Sample]:
    for verdict in ("better", "worse", "too_early"):
        labels = {"outcome": outcome, "verdict": verdict}
        yield Sample("verdict", labels, float(finding["verdict"] == verdict))
