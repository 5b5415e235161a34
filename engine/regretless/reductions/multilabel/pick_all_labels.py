"""Pick all labels: a multiclass example for each relevant label, with the loss Σᵢ yᵢ·ℓ(i, f).

Its risk is a multiclass risk weighted by N(x), the expected number of relevant labels. Over the
one-versus-all loss it is still not `ova`: it has Σᵢ (N(x) - 1)·ℓ(0, fᵢ) more (Lemma 6).

Guarantee: scores converge to P(yᵢ = 1 | x)/N(x), so it is consistent for precision@k.
Cost: O(labels), in one pass over the features; with mining, only the negatives kept are updated.
Source: Menon, Rawat, Reddi and Kumar, Multilabel reductions: what is my loss optimising?, §4.1.
"""

from typing import ClassVar

from regretless.native import Doubles
from regretless.reductions.multilabel.picking import LINEAR, Picking


class PickAllLabels(Picking):
    defaults: ClassVar = {"learner": ["newton", LINEAR]}
    normalized: ClassVar = False

    def pick(self, masses: Doubles) -> None:
        for i in range(len(masses)):
            masses[i] = 1.0
