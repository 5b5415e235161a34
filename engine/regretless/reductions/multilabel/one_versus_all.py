"""One-versus-all: an independent binary problem for each label, with the loss Σᵢ ℓ(yᵢ, fᵢ).

Guarantee: scores converge to the marginals P(yᵢ = 1 | x), so it is consistent for precision@k.
Cost: O(labels), in one pass over the features.
Source: Menon, Rawat, Reddi and Kumar, Multilabel reductions: what is my loss optimising?, §4.1.
"""

from typing import ClassVar

from regretless.reductions.multilabel.meaning import MARGINAL
from regretless.reductions.per_label import PerLabel


class OneVersusAll(PerLabel):
    defaults: ClassVar = {
        "learner": ["newton", {"name": "linear", "loss": "logistic", "rate": 2, "damping": 5}]
    }
    normalized: ClassVar = False
    score_meaning: ClassVar = MARGINAL
