"""Which answers may go unchecked.

A logistic curve with one corner, fitted to the labels that came back, says how often an answer of
each confidence is wrong. The gate is the lowest confidence above which the share of wrong answers,
by a cautious reading of that curve, is within what `accuracy` allows.

An example that is less familiar than nearly all that were answered rightly goes to a person
whatever its confidence, since a softmax is sure of something even when nothing fits. Of the answers
that pass, some are audited with a chance that grows as the root of their doubt, which estimates
their errors best for the labels spent (Neyman, 1934).

Source: Geifman and El-Yaniv, Selective Classification for Deep Neural Networks (2017).
"""

import math
from typing import Any

import numpy as np

from regretless.native import Doubles
from regretless.structures.random import lot_of
from regretless.tasks.triage.evidence import (
    LEVELS,
    LEVELS_PER_ODDS,
    LOWEST_ODDS,
    NO_FAMILIARITY,
    SUMS,
    Evidence,
)

UNSURE, UNFAMILIAR, AUDIT = "unsure", "unfamiliar", "audit"

_ODDS = LOWEST_ODDS + np.arange(LEVELS) / LEVELS_PER_ODDS
_CONFIDENCES = 1.0 / (1.0 + np.exp(-_ODDS))
_CURVE = np.stack([np.ones(LEVELS), _ODDS, np.maximum(_ODDS - 3.0, 0.0)], axis=1)
_PRECISIONS, _STEPS = np.array([0.5, 4.0, 2.0]), 12
"""Its corner lets the errors level off among the surest answers, as wrong labels make them."""
_STANDARD_ERRORS = 0.6
_UNFAMILIAR_SHARE = 0.02
_AUDIT_SLOPE, _LEAST_AUDIT, _MOST_AUDIT = 0.25, 0.02, 0.12


class Gate:
    """As the evidence stood when it was made."""

    def __init__(self, evidence: Evidence, seed: int) -> None:
        self.made_from, self._seed = (evidence.labels, evidence.accuracy), seed
        self.confidence = _least_confidence(evidence)
        """Infinite while no answer may pass."""
        masses = evidence.familiar.reshape(2, LEVELS).cumsum(axis=1)
        rare = (masses <= _UNFAMILIAR_SHARE * masses[:, -1:]).sum(axis=1)
        self._least_familiar = np.where(masses[:, -1] > 0, rare, 0).tolist()
        # Until audits have borne them out, the examples that it was taught may have flattered it.
        self._least_audit = max(1.0 / (10.0 + evidence.audits / 5.0), _LEAST_AUDIT)

    def decide(self, confidence: float, familiarity: int, event_id: str) -> dict[str, Any]:
        """The fields that an answer gains. A `confidence` of NaN says that there was no choice."""
        kind, level = divmod(familiarity, LEVELS)
        is_strange = familiarity != NO_FAMILIARITY and level < self._least_familiar[kind]
        chance, reason = 1.0, UNFAMILIAR if is_strange or math.isnan(confidence) else UNSURE
        if reason == UNSURE and confidence >= self.confidence:
            chance = min(_AUDIT_SLOPE * math.sqrt(1.0 - confidence), _MOST_AUDIT)
            chance, reason = max(chance, self._least_audit), AUDIT
        query = lot_of(event_id, self._seed) < chance
        return {
            "event_id": event_id,
            "query": query,
            "query_reason": reason if query else None,
            "query_probability": chance,
            "query_weight": 1.0,
        }


def _least_confidence(evidence: Evidence) -> float:
    mass, squares, wrong, _ = np.maximum(evidence.by_confidence.reshape(LEVELS, SUMS), 1e-100).T
    counts, allowed = np.minimum(mass**2 / squares, mass), 1.0 - evidence.accuracy
    counts[0] = 0.0  # It holds the answers that had no choice.
    errors = _error_rates(counts, np.minimum(wrong / mass, 1.0))

    def above(values: Doubles) -> Doubles:
        return values[::-1].cumsum()[::-1]

    passes = above(mass * errors) <= allowed * above(mass)
    passes &= (above(counts) * allowed >= 1.0) & (evidence.accuracy / 2 <= _CONFIDENCES)
    return float(_CONFIDENCES[passes.argmax()]) if passes.any() else math.inf


def _error_rates(counts: Doubles, shares: Doubles) -> Doubles:
    """For each level, a cautious one, from the `shares` of so many labels that were wrong.

    Whether a label was asked for depends only on the confidence, so the fit needs no weights.
    """
    weights = np.zeros(_CURVE.shape[1])
    for _ in range(_STEPS):
        rates = 1.0 / (1.0 + np.exp(_ODDS - _CURVE @ weights))
        misses = shares - rates
        bends = counts * np.maximum(rates * (1.0 - rates), abs(misses) / 4)  # So no step is wild.
        covariance = np.linalg.inv(_CURVE.T @ (bends[:, None] * _CURVE) + np.diag(_PRECISIONS))
        weights += covariance @ (_CURVE.T @ (counts * misses) - _PRECISIONS * weights)
    doubts = np.sqrt((_CURVE @ covariance * _CURVE).sum(axis=1))
    return 1.0 / (1.0 + np.exp(_ODDS - _CURVE @ weights - _STANDARD_ERRORS * doubts))
