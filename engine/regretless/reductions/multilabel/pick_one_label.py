"""Pick one label: a single multiclass example, whose class is a relevant label drawn uniformly.

Its expected loss is that of `pal_n`, which has less variance at the same cost.

Guarantee: scores converge to E[yᵢ/Σy | x], so it is consistent for recall@k (Corollary 7).
Cost: O(labels), in one pass over the features; with mining, only the negatives kept are updated.
Source: Menon, Rawat, Reddi and Kumar, Multilabel reductions: what is my loss optimising?, §4.1.
"""

from typing import ClassVar

from regretless.native import Doubles
from regretless.reductions.multilabel.picking import LINEAR, Picking


class PickOneLabel(Picking):
    defaults: ClassVar = {"learner": [{"name": "newton", "variance": 8}, LINEAR]}
    normalized: ClassVar = True

    def pick(self, masses: Doubles) -> None:
        masses[self.random.below(len(masses))] = 1.0
