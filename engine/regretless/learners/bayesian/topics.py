"""A few numbers that say what a vector is about: its likeness to the centres of some clusters.

Rewards are too noisy to tell soon which of several hundred dimensions matter, but the vectors
alone tell in which few directions they differ most. The centres follow online k-means (MacQueen,
1967), which unlike principal components keeps each number's meaning as it settles.
"""

import math

import numpy as np

from regretless.native import Doubles, Floats, Struct, grown, scratch
from regretless.structures.dense import blend, dot, fold

TOPICS = 16
_MOST_DIMENSIONS, _MEMORY = 2048, 10_000.0
_SCALE = 5.0
"""It gives a topic's likeness a deviation of about 1."""
_SAME = 0.99


class Topics(Struct):
    size: int
    count: int
    seen: float
    mean: Floats
    centres: Floats
    members: Doubles

    vector: Floats = scratch()
    offset: Floats = scratch()
    """The vector last read, less the mean."""
    values: Doubles = scratch()
    """For each topic, the likeness of the vector last read."""

    def spread(self) -> float:
        """The variance of the vectors, summed over their dimensions."""
        return max(1.0 - dot(self.mean, self.mean), 0.01)

    def read(self, vector: Floats) -> None:
        size, mean = self.size, self.mean
        if len(self.vector) != size:
            self.vector, self.values = np.zeros(size, np.float32), np.zeros(TOPICS)
            self.offset = np.zeros(size, np.float32)
        if size:
            own, usual = self.vector, dot(mean, mean)
            fold(own, vector)
            shared, spread = dot(own, mean), self.spread()
            for topic in range(self.count):
                centre = self.centres[topic * size : (topic + 1) * size]
                offset = dot(centre, mean)
                squares = max(dot(centre, centre) - 2.0 * offset + usual, 1e-4) * spread
                product = dot(centre, own) - offset - shared + usual
                self.values[topic] = _SCALE * product / math.sqrt(squares)
            blend(self.offset, 0.0, own, 1.0)
            blend(self.offset, 1.0, mean, -1.0)

    def observe(self, vector: Floats) -> None:
        """The first vectors that differ start the clusters."""
        if self.size == 0:
            self.size = min(len(vector), _MOST_DIMENSIONS)
            self.mean, self.members = grown(self.mean, self.size)[: self.size], np.zeros(TOPICS)
            self.centres = grown(self.centres, TOPICS * self.size)
        self.read(vector)
        size, own, nearest = self.size, self.vector, 0
        for topic in range(self.count):
            nearest = topic if self.values[topic] > self.values[nearest] else nearest
        if self.count < TOPICS and dot(own, self.centres[nearest * size :]) < _SAME:
            nearest, self.count = self.count, self.count + 1
        self.members[nearest] = min(self.members[nearest] + 1.0, _MEMORY)
        share = 1.0 / self.members[nearest]
        blend(self.centres[nearest * size : (nearest + 1) * size], 1.0 - share, own, share)
        self.seen = min(self.seen + 1.0, _MEMORY)
        blend(self.mean, 1.0 - 1.0 / (self.seen + 1.0), own, 1.0 / (self.seen + 1.0))
