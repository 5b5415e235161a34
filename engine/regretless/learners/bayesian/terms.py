"""A row of features in standard units, whatever units it came in."""

import math

import numpy as np

from regretless.features.example import ACTION_ID, NUMBER, WORD, Example
from regretless.learners.bayesian.units import Units
from regretless.native import Floats, Integers, Struct, grown, scratch
from regretless.structures.feature_stats import FeatureStats
from regretless.structures.hashing import mix

CONSTANT = 3
"""A kind of term, beside the kinds of feature. The first term of every row is the constant 1."""

_GROUPS = 1024
_FREQUENT = 0.01


class Terms(Struct):
    """The terms of the row last read. After the constant, their squares sum to about 1.

    - A number is standardised. One that is often absent also gives a term for its presence.
    - A field of n terms weighs as √n fields of one, so a long vector or text drowns nothing.
    - A number, or a category of the context, counts from its second sighting. So an id that
      never comes again changes nothing.
    """

    census: FeatureStats
    units: Units
    is_context: bool

    size: int = scratch()
    keys: Integers = scratch()
    values: Floats = scratch()
    groups: Integers = scratch()
    kinds: Integers = scratch()
    frequent: Integers = scratch()
    """1 for a number or category that comes often enough to deserve a dense coordinate."""
    group_sizes: Floats = scratch()

    def __init__(self, is_context: bool = False) -> None:
        super().__init__(is_context=is_context, group_sizes=np.zeros(_GROUPS, np.float32))

    def read(self, example: Example, start: int, end: int) -> None:
        """Take the features from `start` to `end`, but for an action's id."""
        room = 1 + 2 * (end - start)
        if room > len(self.keys):
            self.keys, self.groups = grown(self.keys, room), grown(self.groups, room)
            self.kinds, self.frequent = grown(self.kinds, room), grown(self.frequent, room)
            self.values = grown(self.values, room)
        census, self.size = self.census, 0
        self._add(0, 1.0, 0, CONSTANT, False)
        for i in range(start, end):
            key, value, group = example.keys[i], example.values[i], example.groups[i]
            kind = example.kinds[i]
            if kind != NUMBER:
                value = math.copysign(math.sqrt(min(abs(value), 16.0)), value)
            if not self._is_counted(kind):
                if group != ACTION_ID:
                    self._add(key, value, group, kind, False)
                continue
            row = census.index.find(key)
            if row < 0:
                continue
            rate = census.rate(row)
            if kind == NUMBER:
                value = census.standardize(row, value)
                if rate < 0.9:
                    self._add(mix(key), 1.0 - rate, group, WORD, False)
            self._add(key, value, group, kind, rate >= _FREQUENT)
        self._normalize()

    def observe(self, example: Example, row: int, follows_units: bool) -> None:
        """Count the features of a row."""
        for i in range(example.starts[row], example.ends[row]):
            if self._is_counted(example.kinds[i]):
                key, value = example.keys[i], example.values[i]
                counted = self.census.observe(key, value)
                if follows_units and example.kinds[i] == NUMBER:
                    self.units.observe(key, value, self.census, counted)
        self.census.rows_seen += 1

    def _is_counted(self, kind: int) -> bool:
        return kind == NUMBER or (self.is_context and kind != WORD)

    def _add(self, key: int, value: float, group: int, kind: int, is_frequent: bool) -> None:
        if value != 0.0:
            at = self.size
            self.keys[at], self.values[at], self.groups[at] = key, value, group
            self.kinds[at], self.frequent[at], self.size = kind, is_frequent, at + 1

    def _normalize(self) -> None:
        sizes, groups, values, total = self.group_sizes, self.groups, self.values, 0.0
        for i in range(1, self.size):
            sizes[groups[i] & (_GROUPS - 1)] += 1.0
        for i in range(1, self.size):
            share = 1.0 / math.sqrt(sizes[groups[i] & (_GROUPS - 1)])
            values[i] *= math.sqrt(share)
            total += share
        for i in range(1, self.size):
            sizes[groups[i] & (_GROUPS - 1)] = 0.0
            values[i] /= math.sqrt(total)
