"""A row of features in standard units, whatever units it came in."""

import math

import numpy as np

from regretless.features.example import (
    ACTION_ID,
    CONTEXT,
    COORDINATE,
    LIKENESS,
    NUMBER,
    WORD,
    Example,
)
from regretless.learners.bayesian.topics import TOPICS, Topics
from regretless.learners.bayesian.units import Units
from regretless.learners.joint import cross
from regretless.native import Floats, Integers, Struct, grown, scratch
from regretless.structures.feature_stats import FeatureStats
from regretless.structures.hashing import combine, key_of, mix

CONSTANT = 3
"""A kind of term, beside the kinds of feature. The first term of every row is the constant 1."""

_TOPIC = key_of("topic")
_GROUPS = 1024
_FREQUENT = 0.01


class Terms(Struct):
    """The terms of the row last read. After the constant, their squares sum to about 1.

    - A number is standardised. One that is often absent also gives a term for its presence.
    - A field of n terms weighs as √n fields of one, so a long vector or text drowns nothing.
    - A number, or a category of the context, counts from its second sighting. So an id that
      never comes again changes nothing.
    - A context's vector gives its `topics`. Its own numbers never take a dense coordinate.
    """

    census: FeatureStats
    units: Units
    topics: Topics
    is_context: bool

    size: int = scratch()
    crossed: int = scratch()
    """How many of them, from the first, meet an action's features. A vector's numbers do not."""
    keys: Integers = scratch()
    values: Floats = scratch()
    groups: Integers = scratch()
    kinds: Integers = scratch()
    frequent: Integers = scratch()
    """1 for a number or category that comes often enough to deserve a dense coordinate."""
    group_sizes: Floats = scratch()
    crossing: Integers = scratch()
    """`cross(key, other)` is this ^ `other`."""
    rows: Integers = scratch()
    """Room for the `tail` to note a number for each term."""

    def __init__(self, is_context: bool = False) -> None:
        super().__init__(is_context=is_context, group_sizes=np.zeros(_GROUPS, np.float32))

    def start(self, room: int) -> None:
        """Begin a row of at most so many terms."""
        self.size = 0
        if room > len(self.keys):
            self.keys, self.groups = grown(self.keys, room), grown(self.groups, room)
            self.kinds, self.frequent = grown(self.kinds, room), grown(self.frequent, room)
            self.values, self.rows = grown(self.values, room), grown(self.rows, room)
            self.crossing = grown(self.crossing, room)

    def read(self, example: Example, start: int, end: int) -> None:
        """Take the features from `start` to `end`, but for an action's id and its vector."""
        self.start(1 + TOPICS + 2 * (end - start))
        census = self.census
        self.add(0, 1.0, 0, CONSTANT, False)
        if self.is_context and len(example.vectors):
            self._add_topics(example)
        for i in range(start, end):
            key, value, group = example.keys[i], example.values[i], example.groups[i]
            kind = example.kinds[i]
            if kind >= COORDINATE:
                continue
            if kind != NUMBER:
                value = math.copysign(math.sqrt(min(abs(value), 16.0)), value)
            if not self._is_counted(kind):
                if group != ACTION_ID:
                    self.add(key, value, group, kind, False)
                continue
            row = census.index.find(key)
            if row < 0:
                continue
            rate = census.rate(row)
            if kind == NUMBER:
                value = census.standardize(row, value)
                if rate < 0.9:
                    self.add(mix(key), 1.0 - rate, group, WORD, False)
            self.add(key, value, group, kind, rate >= _FREQUENT)
        self.crossed = self.size
        for i in range(start, end if len(example.vectors) else 0):
            row = census.index.find(example.keys[i]) if example.kinds[i] == COORDINATE else -1
            if row >= 0:
                value = census.standardize(row, example.values[i])
                self.add(example.keys[i], value, example.groups[i], COORDINATE, False)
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
        if self.is_context and len(example.vectors) and len(example.vector(row)):
            self.topics.observe(example.vector(row))

    def _add_topics(self, example: Example) -> None:
        topics, vector = self.topics, example.vector(CONTEXT)
        if len(vector):
            topics.read(vector)
            for topic in range(topics.count):
                self.add(combine(_TOPIC, topic), topics.values[topic], _TOPIC, NUMBER, True)

    def _is_counted(self, kind: int) -> bool:
        return kind == NUMBER or (self.is_context and kind != WORD and kind < LIKENESS)

    def add(self, key: int, value: float, group: int, kind: int, is_frequent: bool) -> None:
        if value != 0.0:
            at = self.size
            self.keys[at], self.values[at], self.groups[at] = key, value, group
            self.crossing[at] = cross(key, 0)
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
