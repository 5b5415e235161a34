"""What is known of each feature: how often it comes and, for a number, its mean and variance."""

import math

from regretless.native import Doubles, Struct, borrowing, grown
from regretless.structures.index import BYTES_PER_ROW, Index

_COUNT, _BORN, _MEAN, _VARIANCE, _LATELY_MEAN, _LATELY_VARIANCE, _RUNS, _WIDTH = range(8)
BYTES_PER_FEATURE = BYTES_PER_ROW + 12 * _WIDTH

_MEMORY = 20_000.0
"""Older values fade, so that a number that trends stays within a few deviations."""
_LATELY = 32
_EARLY_RUNS = 8
_FARTHEST = 4.0
_WILD = 10.0


class FeatureStats(Struct):
    """Running moments that one wild value cannot spoil.

    A value that is more than ten deviations out counts as ten. One that came before there was a
    deviation to judge it by is dropped later: when 32 values in a row vary a hundred times less
    than all of them do, the moments start again from those 32. Only the first eight runs that vary
    at all can do that. A later one is a quiet spell, such as an idle machine's.
    """

    index: Index
    rows_seen: int
    table: Doubles

    @borrowing
    def count(self, row: int) -> float:
        return float(self.table[row * _WIDTH + _COUNT])

    @borrowing
    def mean(self, row: int) -> float:
        return float(self.table[row * _WIDTH + _MEAN])

    @borrowing
    def deviation(self, row: int) -> float:
        return math.sqrt(self.table[row * _WIDTH + _VARIANCE])

    @borrowing
    def rate(self, row: int) -> float:
        """The share of rows that had the feature, since the first that did."""
        return self.count(row) / float(self.rows_seen - self.table[row * _WIDTH + _BORN])

    @borrowing
    def z_score(self, row: int, value: float) -> float:
        """Of `value`, among the values so far and itself. A wild one counts as ten deviations."""
        table, at = self.table, row * _WIDTH
        share, offset = 1.0 / (table[at + _COUNT] + 1.0), value - table[at + _MEAN]
        variance = (table[at + _VARIANCE] + share * offset * offset) / (1.0 - share)
        if variance == 0.0:
            return 0.0
        return math.copysign(min(abs(offset) / math.sqrt(variance), _WILD), offset)

    @borrowing
    def standardize(self, row: int, value: float) -> float:
        """The z-score with its tails drawn in: the same at 0 and ±1, and like a root beyond."""
        score = self.z_score(row, value)
        size = min(abs(score), _FARTHEST)
        return math.copysign(size * math.sqrt(2.0 / (1.0 + size)), score)

    @borrowing
    def observe(self, key: int, value: float) -> int:
        """Count a value, and give its feature's row."""
        row = self.index.find(key)
        if row < 0:
            row = self._add(key, value)
        else:
            self.index.touch(row)
        table, at = self.table, row * _WIDTH
        count = table[at + _COUNT] = table[at + _COUNT] + 1.0
        lately = (int(count) - 1) % _LATELY + 1
        share, offset = 1.0 / lately, value - table[at + _LATELY_MEAN]
        table[at + _LATELY_MEAN] += share * offset
        recent = (1.0 - share) * (table[at + _LATELY_VARIANCE] + share * offset * offset)
        table[at + _LATELY_VARIANCE] = recent

        variance = table[at + _VARIANCE]
        if lately == _LATELY and recent > 0.0:
            table[at + _RUNS] += 1.0
            if table[at + _RUNS] <= _EARLY_RUNS and recent < 1e-4 * variance:
                table[at + _MEAN], table[at + _VARIANCE] = table[at + _LATELY_MEAN], recent
                return row
        share, offset = 1.0 / min(count, _MEMORY), value - table[at + _MEAN]
        if variance > 0.0:
            offset = math.copysign(min(abs(offset), _WILD * math.sqrt(variance)), offset)
        table[at + _MEAN] += share * offset
        table[at + _VARIANCE] = (1.0 - share) * (variance + share * offset * offset)
        return row

    def restart(self, row: int, count: float, mean: float, variance: float) -> None:
        """Keep only the last `count` values, which had these moments. The rate stays."""
        table, at = self.table, row * _WIDTH
        rate = table[at + _COUNT] / (self.rows_seen + 1 - table[at + _BORN])
        table[at + _COUNT], table[at + _BORN] = count, self.rows_seen + 1 - count / rate
        table[at + _MEAN] = table[at + _LATELY_MEAN] = mean
        table[at + _VARIANCE] = table[at + _LATELY_VARIANCE] = variance

    def _add(self, key: int, value: float) -> int:
        row, _ = self.index.claim(key)
        self.table = grown(self.table, (row + 1) * _WIDTH)
        table, at = self.table, row * _WIDTH
        table[at + _COUNT], table[at + _BORN] = 0.0, self.rows_seen
        table[at + _MEAN] = table[at + _LATELY_MEAN] = value
        table[at + _VARIANCE] = table[at + _LATELY_VARIANCE] = table[at + _RUNS] = 0.0
        return row
