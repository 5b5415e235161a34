"""Notices that a number has changed its unit, as from metres to millimetres.

That shifts log |x| and keeps its spread, whatever the shape of x: so it shows even in a number with
heavy tails or many zeros, where 32 values say little of the variance. A run of 32 values other
than 0 is *shifted* if the mean of its logarithms is off by more than log 8 and by two of their
usual deviations, and their spread is much as it was. The second such run in a row holds no value
in the old unit, so the number's moments start again from it, and its z-scores mean what they did.
"""

import math

from regretless.native import Doubles, Struct, grown
from regretless.structures.feature_stats import FeatureStats
from regretless.structures.index import BYTES_PER_ROW, Index

_VALUES, _SUM, _SQUARES, _SIZES, _SIZE_SUM, _SIZE_SQUARES = range(6)
"""Of the run under way. A size is log |x|."""
_RUNS, _USUAL_SIZE, _USUAL_SPREAD, _SUSPECTED, _WIDTH = range(6, 11)
BYTES_PER_NUMBER = BYTES_PER_ROW + 12 * _WIDTH

_RUN, _MEMORY = 32, 32
_LEAST_RATIO, _DEVIATIONS, _SAME_SPREAD = math.log(8.0), 2.0, 3.0


class Units(Struct):
    index: Index
    table: Doubles

    def observe(self, key: int, value: float, census: FeatureStats, census_row: int) -> None:
        row = self.index.find(key)
        if row < 0:
            row = self._add(key)
        table, at = self.table, row * _WIDTH
        table[at + _VALUES] += 1.0
        if value != 0.0:
            size = math.log(abs(value))
            table[at + _SUM] += value
            table[at + _SQUARES] += value * value
            table[at + _SIZES] += 1.0
            table[at + _SIZE_SUM] += size
            table[at + _SIZE_SQUARES] += size * size
        self.index.touch(row)
        if table[at + _SIZES] == _RUN:
            self._end_run(table[at:], census, census_row)

    def _add(self, key: int) -> int:
        row = self.index.claim(key)[0]
        self.table = grown(self.table, (row + 1) * _WIDTH)
        for column in range(_WIDTH):
            self.table[row * _WIDTH + column] = 0.0
        return row

    def _end_run(self, own: Doubles, census: FeatureStats, census_row: int) -> None:
        size = own[_SIZE_SUM] / _RUN
        spread = math.sqrt(max(own[_SIZE_SQUARES] / _RUN - size * size, 0.0))
        shift, usual = size - own[_USUAL_SIZE], own[_USUAL_SPREAD]
        is_far = own[_RUNS] > 0.0 and abs(shift) > max(_LEAST_RATIO, _DEVIATIONS * usual)
        is_alike = max(usual / _SAME_SPREAD, 1e-6) < spread < usual * _SAME_SPREAD
        if is_far and is_alike and shift * own[_SUSPECTED] > 0.0:
            mean = own[_SUM] / own[_VALUES]
            variance = max(own[_SQUARES] / own[_VALUES] - mean * mean, 0.0)
            census.restart(census_row, own[_VALUES], mean, variance)
            own[_USUAL_SIZE], own[_SUSPECTED] = size, 0.0
        elif is_far:
            own[_SUSPECTED] = shift
        else:
            runs = own[_RUNS] = min(own[_RUNS] + 1.0, _MEMORY)
            own[_USUAL_SIZE] += shift / runs
            own[_USUAL_SPREAD] += (spread - usual) / runs
            own[_SUSPECTED] = 0.0
        for column in range(_RUNS):
            own[column] = 0.0
