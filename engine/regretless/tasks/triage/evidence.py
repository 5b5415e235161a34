"""What the labels that came back say about the answers, by their confidence and familiarity.

An answer that was put to a person with the chance P stands for 1/P answers (Horvitz and Thompson,
1952). A label that nobody asked for tests the model as it then is, and stands for itself.
"""

import math

import numpy as np

from regretless.features.example import CONTEXT, WORD, Example
from regretless.native import Bytes, Doubles, Struct, borrowing, compiled, scratch

LEVELS = 96
"""Of confidence, evenly spaced in its log-odds; and of each kind of familiarity."""
LOWEST_ODDS, LEVELS_PER_ODDS = -2.0, 8.0
MASS, SQUARES, WRONG, WRONG_SQUARES, SUMS = range(5)
"""Σw and Σw², over all answers and over the wrong ones."""
ALL_TIME, RECENT = range(2)
ASKED, AUDITED = range(2)
"""Among the labels that were asked for: all, with w = 1/P; and the audits, with w = 1/P - 1."""
NO_FAMILIARITY = -1

_KNOWN_BITS, _YOUTH = 2**23, 2.0
_ERRORS_REMEMBERED, _LABELLED_SHARE, _RECENT = 250.0, 0.25, 5000.0


@compiled
def level_of(confidence: float) -> int:
    inner = min(max(confidence, 1e-9), 1.0 - 1e-9)
    level = (math.log(inner / (1.0 - inner)) - LOWEST_ODDS) * LEVELS_PER_ODDS
    return int(min(max(level, 0.0), LEVELS - 1))


@borrowing
def _add(sums: Doubles, weight: float, is_right: bool) -> None:
    sums[MASS] += weight
    sums[SQUARES] += weight * weight
    if not is_right:
        sums[WRONG] += weight
        sums[WRONG_SQUARES] += weight * weight


@borrowing
def _fade(sums: Doubles, kept: float) -> None:
    for i in range(len(sums)):
        faded = sums[i] * (kept * kept if i & 1 else kept)
        sums[i] = faded if faded > 1e-30 else 0.0


class Evidence(Struct):
    accuracy: float = scratch()
    """The spec's, or 0."""
    labels: int
    audits: int
    by_confidence: Doubles
    """`SUMS` for each level."""
    familiar: Doubles
    """The mass of right answers at each level of familiarity: of vectors, and then of words."""
    answers: Doubles
    """`SUMS` for each period, and in it for the `ASKED` and the `AUDITED`."""
    known: Bytes
    """A bit for the key of each word that was learned."""

    def tune(self, accuracy: float) -> None:
        """In Python. A model that never had an `accuracy` keeps nothing here."""
        self.accuracy = accuracy
        if accuracy and not len(self.known):
            self.by_confidence, self.familiar = np.zeros(LEVELS * SUMS), np.zeros(2 * LEVELS)
            self.answers, self.known = np.zeros(4 * SUMS), np.zeros(_KNOWN_BITS // 8, np.uint8)

    @borrowing
    def familiarity(self, example: Example, cosine: float) -> int:
        """A level: of the `cosine` with what was learned or, if that is NaN, of the known words."""
        if not math.isnan(cosine):
            return int(min(max((cosine + 0.5) / 1.5, 0.0), 1.0) * (LEVELS - 1))
        words, known = 0, 0
        for i in range(example.starts[CONTEXT], example.ends[CONTEXT]):
            if example.kinds[i] == WORD:
                bit = example.keys[i] & (_KNOWN_BITS - 1)
                words, known = words + 1, known + (self.known[bit >> 3] >> (bit & 7) & 1)
        return LEVELS + (LEVELS - 1) * known // words if words else NO_FAMILIARITY

    @borrowing
    def learn_words(self, example: Example) -> None:
        for i in range(example.starts[CONTEXT], example.ends[CONTEXT]):
            if example.kinds[i] == WORD:
                bit = example.keys[i] & (_KNOWN_BITS - 1)
                self.known[bit >> 3] |= 1 << (bit & 7)

    @borrowing
    def add_answer(self, confidence: float, weight: float, is_right: bool) -> None:
        """Evidence fades with the answers given, and with the labels: most while they are few."""
        turnover = (weight + 1.0 / _LABELLED_SHARE) * (1.0 - self.accuracy) / _ERRORS_REMEMBERED
        kept = math.exp(-turnover - _YOUTH / (self.labels + 1.0))
        _fade(self.by_confidence, kept)
        _add(self.by_confidence[level_of(confidence) * SUMS :], weight, is_right)
        self.labels += 1

    @borrowing
    def add_familiarity(self, level: int, weight: float) -> None:
        """Of an example that the model would have got right."""
        if level != NO_FAMILIARITY:
            first, kept = level // LEVELS * LEVELS, math.exp(-weight / _RECENT)
            for each in range(first, first + LEVELS):
                self.familiar[each] *= kept * (self.familiar[each] > 1e-30)
            self.familiar[level] += weight
            self.labels += 1

    @borrowing
    def add_asked(self, weight: float, is_right: bool) -> None:
        _fade(self.answers[2 * RECENT * SUMS :], math.exp(-weight / _RECENT))
        self.audits += weight > 1.0
        for period in (ALL_TIME, RECENT):
            _add(self.answers[(2 * period + ASKED) * SUMS :], weight, is_right)
            _add(self.answers[(2 * period + AUDITED) * SUMS :], weight - 1.0, is_right)
