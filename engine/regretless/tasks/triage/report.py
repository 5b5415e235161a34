"""`stats.automation`: how many answers went unchecked and how many of those were right.

Both are estimated from the audits. The intervals are Wilson's, at 95%, for the effective number of
audits (Korn and Graubard, Confidence Intervals for Proportions with Small Expected Number of
Positive Counts Estimated from Survey Data, 1998).
"""

import math
from typing import Any

from regretless.tasks.triage.evidence import ALL_TIME, RECENT, SUMS, Evidence
from regretless.tasks.triage.gate import Gate

_Z = 1.96


def automation(evidence: Evidence, gate: Gate) -> dict[str, Any]:
    periods = evidence.answers.reshape(2, 2, SUMS).tolist()
    return {
        **_estimates(*periods[ALL_TIME]),
        "recent": _estimates(*periods[RECENT]),
        "audits": evidence.audits,
        "threshold": gate.confidence if gate.confidence < math.inf else None,
    }


def _estimates(asked: list[float], audited: list[float]) -> dict[str, float | None]:
    (total, *_), (mass, squares, wrong, wrong_squares) = asked, audited
    if mass < 1e-9:
        shares = dict.fromkeys(["share", "share_lower", "share_upper"], 0.0 if total else None)
        return shares | dict.fromkeys(["accuracy", "lower", "upper"])
    # The labels asked for are counted exactly. Only the number of the other answers is in doubt.
    labelled, factor = total - mass, math.exp(_Z * math.sqrt(squares + mass) / mass)
    error, count = min(wrong / mass, 1.0), mass**2 / squares
    variance = (wrong_squares * (1.0 - 2.0 * error) + squares * error**2) / mass**2
    if variance > 1e-12:
        count = min(count, error * (1.0 - error) / variance)
    middle = (error * count + _Z**2 / 2) / (count + _Z**2)
    reach = _Z * math.sqrt(count * error * (1.0 - error) + _Z**2 / 4) / (count + _Z**2)
    return {
        "share": mass / total,
        "share_lower": mass / (mass + labelled * factor),
        "share_upper": mass / (mass + labelled / factor),
        "accuracy": 1.0 - error,
        "lower": max(1.0 - middle - reach, 0.0),
        "upper": min(1.0 - middle + reach, 1.0),
    }
