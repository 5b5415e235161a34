"""The prior variance of each weight, learned from the data (automatic relevance determination).

A weight multiplies a term of the context by a term of the action. Its prior variance, in units of
the noise, is a product of two factors: one for the kinds of the two terms, which every field helps
to learn, and one for their two fields. A useless field thus loses its say, and it is the data that
tell whether actions differ by their ids or by their features.

If a weight has the prior variance v, the posterior mean w and the Kalman gain g, then the
prediction moves by d = g·w/v for a unit of log v. Each factor takes a recursive Gauss-Newton step
on the error e of that prediction, whose variance is S:

    information += d²/S,    log factor += (d·e/S) / information
"""

import math

import numpy as np

from regretless.features.example import CATEGORY, COORDINATE, NUMBER, WORD
from regretless.learners.bayesian.terms import CONSTANT
from regretless.native import Doubles, Floats, Integers, Struct, compiled, scratch

WAVE, SURPLUS = 4, COORDINATE
"""Two more kinds: a random Fourier feature, and a number of a wide vector."""
SHARED, OWN, FEATURE, _SIDES = range(4)
"""What a term of the context is multiplied by: 1 for all actions, an id, or an action's feature."""

_FIRST_GUESS = {
    CONSTANT: (10.0, 1.0, 0.3),
    NUMBER: (0.03, 2.0, 0.3),
    CATEGORY: (0.03, 2.0, 0.3),
    WORD: (0.03, 2.0, 0.3),
    WAVE: (0.0, 5.0, 0.0),
    SURPLUS: (0.03, 0.3, 0.3),
}
_KINDS = len(_FIRST_GUESS) * _SIDES
_FIELD_BITS = 12
_FACTORS = _KINDS + 2**_FIELD_BITS

_LEAST_INFORMATION, _MOST_INFORMATION = 3.0, 300.0
"""The first keeps early steps short, and the second keeps a factor able to follow a change."""
_LONGEST_STEP = 0.3
_SMALLEST, _LARGEST = 1e-3, 50.0


WAVE_KIND, WAVE_FIELD = WAVE * _SIDES + OWN, _KINDS
"""Where the two factors of the waves are."""


@compiled
def kind_factor(kind: int, side: int) -> int:
    return kind * _SIDES + side


@compiled
def field_factor(group: int, side: int, side_group: int) -> int:
    """Pairs of fields share a table, by hashing."""
    return _KINDS + ((group * 31 + side_group + side) & (2**_FIELD_BITS - 1))


class Priors(Struct):
    factors: Floats
    information: Floats

    slopes: Doubles = scratch()
    """For each factor, d in the update under way."""
    noted: Integers = scratch()
    noted_count: int = scratch()
    is_noted: Integers = scratch()

    def __init__(self) -> None:
        factors = np.ones(_FACTORS, np.float32)
        factors[:_KINDS] = np.ravel([_FIRST_GUESS[kind] for kind in sorted(_FIRST_GUESS)])
        super().__init__(
            factors=factors,
            information=np.full(_FACTORS, _LEAST_INFORMATION, np.float32),
            slopes=np.zeros(_FACTORS),
            noted=np.zeros(_FACTORS, np.int64),
            is_noted=np.zeros(_FACTORS, np.int64),
        )

    def note(self, factor: int, slope: float) -> None:
        """Add one weight's part of d."""
        self.slopes[factor] += slope
        if not self.is_noted[factor]:
            self.is_noted[factor], self.noted[self.noted_count] = 1, factor
            self.noted_count += 1

    def step(self, error: float, precision: float) -> None:
        """Move the factors noted since the last step. `precision` is 1/S, in the target's units."""
        factors, information = self.factors, self.information
        for i in range(self.noted_count):
            factor = self.noted[i]
            slope = self.slopes[factor]
            self.slopes[factor], self.is_noted[factor] = 0.0, 0
            known = min(information[factor] + slope * slope * precision, _MOST_INFORMATION)
            change = min(max(slope * error * precision / known, -_LONGEST_STEP), _LONGEST_STEP)
            information[factor] = known
            factors[factor] = min(max(factors[factor] * math.exp(change), _SMALLEST), _LARGEST)
        self.noted_count = 0
