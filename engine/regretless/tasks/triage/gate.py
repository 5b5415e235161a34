"""Which answers may go unchecked.

The gate is the lowest confidence above which the estimated share of wrong answers, plus a standard
error, is within what `accuracy` allows. An example that is less familiar than nearly all that were
answered rightly goes to a person whatever its confidence, since a softmax is sure of something
even when nothing fits. Of the answers that pass, some are audited with a chance that grows as the
root of their doubt, which estimates their errors best for the labels spent (Neyman, 1934).

Source: Geifman and El-Yaniv, Selective Classification for Deep Neural Networks (2017).
"""

import math
from typing import Any

import numpy as np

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

_STANDARD_ERRORS = 1.0
_UNFAMILIAR_SHARE = 0.015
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
    above = evidence.by_confidence.reshape(LEVELS, SUMS)[::-1].cumsum(axis=0)[::-1]
    mass, squares, wrong, wrong_squares = np.maximum(above, 1e-100).T
    # One error more than were seen, so that a few right answers prove little.
    unseen = squares / mass
    bound = wrong + _STANDARD_ERRORS * np.sqrt(wrong_squares + 4.0 * unseen**2)
    confidences = 1.0 / (1.0 + np.exp(-LOWEST_ODDS - np.arange(LEVELS) / LEVELS_PER_ODDS))
    passes = (bound <= (1.0 - evidence.accuracy) * mass) & (confidences >= evidence.accuracy / 2)
    passes[0] = False  # It holds the answers that had no choice.
    return float(confidences[passes.argmax()]) if passes.any() else math.inf
