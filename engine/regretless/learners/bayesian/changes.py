"""Notices that the world has changed: the errors of predictions have taken a side.

Page's cumulative sum (1954) adds up the standardised errors, less an allowance, and never falls
below zero. One pair of sums watches for a large shift either way, and another for a slight one,
such as a click rate that halves. Unlike steady forgetting, this costs nothing while all is well.
"""

from regretless.native import Doubles, Struct, grown

_ALLOWANCES = (0.25, 0.04)
_THRESHOLDS = (20.0, 120.0)
_SUMS = 2 * len(_ALLOWANCES)
_LARGEST_ERRORS = (3.0, 50.0)
"""A rare click is a large error. Cutting it short would itself look like a slight shift."""


class ChangeDetectors(Struct):
    """Any number of detectors, each with its own sums."""

    sums: Doubles

    def watch(self, detector: int, error: float, patience: float) -> float:
        """Take an error, in deviations. Returns the least size of the shift it shows, or 0.

        The thresholds are multiplied by `patience`.
        """
        self.sums = grown(self.sums, (detector + 1) * _SUMS)
        sums, shift = self.sums[detector * _SUMS :], 0.0
        for i in range(_SUMS):
            largest = _LARGEST_ERRORS[i // 2]
            evidence = min(max(error if i % 2 else -error, -largest), largest)
            sums[i] = max(sums[i] + evidence - _ALLOWANCES[i // 2], 0.0)
            if sums[i] > patience * _THRESHOLDS[i // 2]:
                shift = max(shift, 2.0 * _ALLOWANCES[i // 2])
        for i in range(_SUMS if shift > 0.0 else 0):
            sums[i] = 0.0
        return shift
