"""One-versus-all, normalised: label i has the soft target y'ᵢ = yᵢ/Σy.

    loss = Σᵢ y'ᵢ·ℓ(1, fᵢ) + (1 - y'ᵢ)·ℓ(0, fᵢ)

Guarantee: scores converge to E[y'ᵢ | x], so it is consistent for recall@k (Proposition 10).
Cost: O(labels), in one pass over the features.
Source: Menon, Rawat, Reddi and Kumar, Multilabel reductions: what is my loss optimising?, §4.1.
"""

from typing import ClassVar

from regretless.native import Doubles
from regretless.reductions.multilabel.meaning import EXPECTED_RECALL
from regretless.reductions.per_label import PerLabel
from regretless.reductions.ranking import Truth


class OneVersusAllNormalized(PerLabel):
    defaults: ClassVar = {
        "learner": [
            {"name": "newton", "variance": 8},
            {"name": "linear", "loss": "logistic", "rate": 2, "damping": 5},
        ]
    }
    normalized: ClassVar = True
    score_meaning: ClassVar = EXPECTED_RECALL

    def encode(self, truth: Truth, targets: Doubles, weights: Doubles) -> None:
        truth.encode(1.0 / max(len(truth.labels), 1), targets, weights)
