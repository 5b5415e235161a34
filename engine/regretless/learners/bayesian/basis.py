"""The context as a short dense vector: 160 random Fourier features, then 96 linear coordinates.

A frequent number or category owns a coordinate, first come first served, until it falls out of
use. Numbers that find none free are added onto the others with a random sign (a count sketch), so
a wide vector is still seen whole. With z for those coordinates, the Fourier features are
cos(ω·z + b) for standard normal ω. A linear model of them approximates a Gaussian process with
the kernel exp(-‖z - z'‖²/2) (Rahimi and Recht, Random Features for Large-Scale Kernel Machines).
"""

import math

import numpy as np

from regretless.features.example import NUMBER
from regretless.learners.bayesian.priors import OWN, WAVE, factors_of
from regretless.learners.bayesian.terms import Terms
from regretless.native import FloatMatrix, Floats, Integers, Struct, grown, scratch, vectorized
from regretless.structures.index import Index

WAVES, SLOTS = 160, 96
SIZE = WAVES + SLOTS

_IDLE = 10_000
"""A coordinate that this many examples in a row have not used may go to another feature."""
_AMPLITUDE = np.float32(math.sqrt(2.0 / WAVES))
_COSINE = tuple(np.float32((-4 * math.pi**2) ** n / math.factorial(2 * n)) for n in range(8))


@vectorized
def _fill_waves(vector: Floats, frequencies: FloatMatrix) -> None:
    """The frequencies are in turns, and their last row holds the phases."""
    for j in range(WAVES):
        vector[j] = frequencies[SLOTS, j]
    for slot in range(SLOTS):
        value = vector[WAVES + slot]
        if value != 0.0:
            for j in range(WAVES):
                vector[j] += value * frequencies[slot, j]
    for j in range(WAVES):
        # A Taylor series runs in SIMD lanes, which a call to `cos` does not.
        turn = vector[j] - np.rint(vector[j])
        square, c = turn * turn, _COSINE
        high = c[4] + square * (c[5] + square * (c[6] + square * c[7]))
        vector[j] = _AMPLITUDE * (
            c[0] + square * (c[1] + square * (c[2] + square * (c[3] + square * high)))
        )


class Basis(Struct):
    frequencies: FloatMatrix
    owners: Index
    """Its rows are the linear coordinates."""
    last_used: Integers
    kind_factors: Integers
    field_factors: Integers
    """For each of the vector's elements, where the factors of its prior variance are."""

    vector: Floats = scratch()
    is_empty: bool = scratch()
    slots: Integers = scratch()
    """For each term, the coordinate that it owns, or -1."""

    def setup(self, seed: int) -> None:
        # Unlike `Generator`, `RandomState` gives the same numbers in every version of numpy.
        generator = np.random.RandomState(seed % 2**32)
        turns = generator.normal(size=(SLOTS, WAVES)) / (2 * math.pi)
        self.frequencies = np.vstack([turns, generator.uniform(size=WAVES)]).astype(np.float32)
        self.owners.capacity = SLOTS
        self.last_used = np.zeros(SLOTS, np.int64)
        waves, unowned = (factors_of.py_func(kind, kind, OWN, 0) for kind in (WAVE, NUMBER))  # type: ignore[attr-defined]
        self.kind_factors = np.repeat([waves[0], unowned[0]], [WAVES, SLOTS])
        self.field_factors = np.repeat([waves[1], unowned[1]], [WAVES, SLOTS])
        self.vector = np.zeros(SIZE, np.float32)

    def project(self, terms: Terms) -> None:
        self.slots = grown(self.slots, terms.size)
        vector, slots, keys, values = self.vector, self.slots, terms.keys, terms.values
        for j in range(SIZE):
            vector[j] = 0.0
        self.is_empty = True
        for i in range(terms.size):
            slot = slots[i] = self.owners.find(keys[i])
            if slot >= 0:
                vector[WAVES + slot] += values[i]
                self.is_empty = False
            elif terms.frequent[i] and terms.kinds[i] == NUMBER and self.owners.count == SLOTS:
                vector[WAVES + (keys[i] >> 1) % SLOTS] += values[i] if keys[i] & 1 else -values[i]
                self.is_empty = False
        if not self.is_empty:
            _fill_waves(vector, self.frequencies)

    def admit(self, terms: Terms, now: int) -> int:
        """Give coordinates to the terms last projected. Returns one that changed hands, or -1."""
        owners, last_used, stalest = self.owners, self.last_used, 0
        for i in range(terms.size):
            if self.slots[i] >= 0:
                last_used[self.slots[i]] = now
        for slot in range(SLOTS):
            if last_used[slot] < last_used[stalest]:
                stalest = slot
        for i in range(terms.size):
            is_full = owners.count == SLOTS
            if self.slots[i] >= 0 or not terms.frequent[i]:
                continue
            if is_full and now - last_used[stalest] < _IDLE:
                break
            if is_full:
                # The index evicts the first row from its hand on that has no credit.
                owners.hand, owners.credits[stalest] = stalest, 0
            slot = owners.claim(terms.keys[i])[0]
            last_used[slot] = now
            kind, field = factors_of(terms.kinds[i], terms.groups[i], OWN, 0)
            self.kind_factors[WAVES + slot], self.field_factors[WAVES + slot] = kind, field
            if is_full:
                return WAVES + slot
        return -1
