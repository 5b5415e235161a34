"""Pick all labels, normalised: the loss of `pal`, divided by the number of relevant labels.

Over softmax, that is the cross-entropy between yᵢ/Σy and the model's distribution.

Guarantee: scores converge to E[yᵢ/Σy | x], so it is consistent for recall@k (Proposition 9).
Cost: O(labels), in one pass over the features; with mining, only the negatives kept are updated.
Source: Menon, Rawat, Reddi and Kumar, Multilabel reductions: what is my loss optimising?, §4.1.
"""

from typing import ClassVar

from regretless.native import Doubles
from regretless.reductions.multilabel.picking import LINEAR, Picking


class PickAllLabelsNormalized(Picking):
    defaults: ClassVar = {"learner": [{"name": "newton", "variance": 8}, LINEAR]}
    normalized: ClassVar = True

    def pick(self, masses: Doubles) -> None:
        for i in range(len(masses)):
            masses[i] = 1.0 / len(masses)
