"""The figures of a binary model that stay telling when one answer is rare."""

import math

import numpy as np

from regretless.native import DoubleMatrix, Struct, borrowing

SMALLEST_PROBABILITY = 1e-15
_WIDEST_ODDS = 16.0
"""Log-odds beyond this share the outermost bin."""


class BinaryFigures(Struct):
    """Weights in bins of log-odds, so memory is bounded. Scores in one bin count as tied."""

    bins: DoubleMatrix
    """A row for false examples and one for true. The upper half of each was answered `true`."""
    log_loss: float

    def __init__(self, bins: int = 512) -> None:
        super().__init__(bins=np.zeros((2, bins)))

    @borrowing
    def add(self, probability: float, truth: int, weight: float) -> None:
        chance = min(max(probability, SMALLEST_PROBABILITY), 1.0 - SMALLEST_PROBABILITY)
        for_true, for_false = math.log(chance), math.log(1.0 - chance)
        self.log_loss -= weight * (for_true if truth else for_false)
        half = self.bins.shape[1] // 2
        odds = abs(for_true - for_false)
        step = int(odds * half / _WIDEST_ODDS) if odds < _WIDEST_ODDS else half - 1
        self.bins[truth, half + step if probability > 0.5 else half - 1 - step] += weight

    def values(self) -> dict[str, float | None]:
        """None where a figure is not defined, as precision is not until something is found."""
        falses, trues = self.bins[:, ::-1]
        false, true, half = falses.sum(), trues.sum(), len(trues) // 2
        above, hits = np.cumsum(falses + trues), np.cumsum(trues)
        precisions = np.divide(hits, above, np.zeros(len(hits)), where=above > 0)
        return {
            "log_loss": _ratio(self.log_loss, false + true),
            "auc": _ratio((falses * (hits - trues / 2)).sum(), false * true),
            "average_precision": _ratio((trues * precisions).sum(), true),
            "precision": _ratio(hits[half - 1], above[half - 1]),
            "recall": _ratio(hits[half - 1], true),
        }

    def trivial(self) -> dict[str, float | None]:
        """The same for always answering the share of true labels. Precision is a blind guess's."""
        false, true = self.bins.sum(axis=1).tolist()
        share = _ratio(true, false + true)
        surprise = sum(each * math.log((false + true) / each) for each in (false, true) if each)
        return {
            "log_loss": _ratio(surprise, false + true),
            "auc": 0.5 if false and true else None,
            "average_precision": share if true else None,
            "precision": share,
            "recall": float(true > false) if true else None,
        }


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole > 0 else None
