"""The context as a dense vector of 256: up to 96 linear coordinates, and random Fourier features.

A frequent number or category owns a linear coordinate, first come first served, until it falls out
of use. Numbers that find none free are added onto the others with a random sign (a count sketch),
so a wide vector is still seen whole. With z for those coordinates, the rest of the vector is
cos(ω·z + b) for standard normal ω. A linear model of such waves approximates a Gaussian process
with the kernel exp(-‖z - z'‖²/2) (Rahimi and Recht, Random Features for Large-Scale Kernel
Machines, 2007).
"""

import math

import numpy as np

from regretless.features.example import NUMBER
from regretless.learners.bayesian.priors import (
    OWN,
    WAVE_FIELD,
    WAVE_KIND,
    field_factor,
    kind_factor,
)
from regretless.learners.bayesian.terms import Terms
from regretless.native import FloatMatrix, Floats, Integers, Struct, grown, scratch, vectorized
from regretless.structures.index import Index

SIZE, SLOTS = 256, 96
"""Slot s is the coordinate SIZE - 1 - s. A slot that has no owner yet is one more wave."""
ABSENT, SKETCHED = -1, -2
"""In place of a slot, for a term that is not in the vector or shares a coordinate."""
WAVE_POWER = 1.0 / 224
"""The mean square of one wave."""

_IDLE = 10_000
"""A coordinate that this many updates in a row have not used may go to another feature."""
_COSINE = tuple(
    np.float32(math.sqrt(2 * WAVE_POWER) * (-4 * math.pi**2) ** n / math.factorial(2 * n))
    for n in range(8)
)


class Basis(Struct):
    frequencies: FloatMatrix
    """In turns. The last row holds the phases. Files leave them out: they follow from the seed."""
    owners: Index
    """Its rows are the slots."""
    last_used: Integers
    kind_factors: Integers
    field_factors: Integers
    """For each coordinate, where the factors of its prior variance are."""

    vector: Floats = scratch()
    is_empty: bool = scratch()
    slots: Integers = scratch()
    """For each term, the slot that it owns, `SKETCHED` or `ABSENT`."""

    def setup(self, seed: int) -> None:
        # Unlike `Generator`, `RandomState` gives the same numbers in every version of numpy.
        generator = np.random.RandomState(seed % 2**32)
        turns = generator.normal(size=(SLOTS, SIZE)) / (2 * math.pi)
        self.frequencies = np.vstack([turns, generator.uniform(size=SIZE)]).astype(np.float32)
        self.owners.capacity = SLOTS
        self.last_used = np.zeros(SLOTS, np.int64)
        self.kind_factors, self.field_factors = np.full(SIZE, WAVE_KIND), np.full(SIZE, WAVE_FIELD)
        self.vector = np.zeros(SIZE, np.float32)

    def project(self, terms: Terms) -> None:
        self.slots = grown(self.slots, terms.size)
        vector, slots, keys, values = self.vector, self.slots, terms.keys, terms.values
        self.clear()
        self.is_empty, is_full = True, self.owners.count == SLOTS
        for i in range(terms.size):
            slots[i] = self.owners.find(keys[i])
            if slots[i] >= 0:
                vector[SIZE - 1 - slots[i]] += values[i]
            elif is_full and terms.frequent[i] and terms.kinds[i] == NUMBER:
                slots[i] = SKETCHED
                vector[SIZE - 1 - (keys[i] >> 1) % SLOTS] += values[i] * (1 - 2 * (keys[i] & 1))
            self.is_empty &= slots[i] == ABSENT
        if not self.is_empty:
            self.fill_waves(self.owners.count)

    def clear(self) -> None:
        vector = self.vector
        for j in range(SIZE):
            vector[j] = 0.0

    @vectorized
    def fill_waves(self, owned: int) -> None:
        """Complete the vector from its `owned` linear coordinates."""
        vector, frequencies = self.vector, self.frequencies
        waves = vector[: SIZE - owned]
        for j in range(len(waves)):
            waves[j] = frequencies[SLOTS, j]
        for slot in range(owned):
            value = vector[SIZE - 1 - slot]
            if value != 0.0:
                for j in range(len(waves)):
                    waves[j] += value * frequencies[slot, j]
        for j in range(len(waves)):
            # A Taylor series runs in SIMD lanes, which a call to `cos` does not.
            turn = waves[j] - np.rint(waves[j])
            square, c = turn * turn, _COSINE
            rest = c[4] + square * (c[5] + square * (c[6] + square * c[7]))
            waves[j] = c[0] + square * (c[1] + square * (c[2] + square * (c[3] + square * rest)))

    def admit(self, terms: Terms, now: int) -> tuple[int, int]:
        """Give slots to the terms last projected. Returns the coordinates that changed meaning."""
        owners, last_used, stalest, owned = self.owners, self.last_used, 0, self.owners.count
        for i in range(terms.size):
            if self.slots[i] >= 0:
                last_used[self.slots[i]] = now
        for slot in range(SLOTS):
            if last_used[slot] < last_used[stalest]:
                stalest = slot
        recycles = owned == SLOTS and now - last_used[stalest] >= _IDLE
        for i in range(terms.size):
            if self.slots[i] >= 0 or not terms.frequent[i]:
                continue
            if recycles:
                # The index evicts the first row from its hand on that has no credit.
                owners.hand, owners.credits[stalest] = stalest, 0
            elif owners.count == SLOTS:
                break
            slot = owners.claim(terms.keys[i])[0]
            last_used[slot] = now
            self.kind_factors[SIZE - 1 - slot] = kind_factor(terms.kinds[i], OWN)
            self.field_factors[SIZE - 1 - slot] = field_factor(terms.groups[i], OWN, 0)
            if recycles:
                return SIZE - 1 - slot, SIZE - slot
        return SIZE - owners.count, SIZE - owned
