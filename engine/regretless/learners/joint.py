"""The features of a context together with one action, for a learner with no use for their parts."""

import numpy as np

from regretless.features.example import CONTEXT, Example
from regretless.native import Doubles, Integers, Struct, borrowing, compiled, grown
from regretless.structures.hashing import GOLDEN, key_of

CONSTANT = key_of("constant")
NO_ACTION = -1
SMALLEST = 1e-30
"""Smaller values count as zero, so that every value has a reciprocal in single precision."""


@compiled
def cross(context_key: int, action_key: int) -> int:
    """The key of the product of two features. Both are well mixed, so little is needed."""
    return np.int64(np.uint64(context_key) * GOLDEN) ^ action_key  # type: ignore[return-value]


class Joint(Struct):
    """A constant, the context, then the action and its product with each feature of the context."""

    size: int
    shared: int
    """How many features come before the action's."""
    keys: Integers
    values: Doubles

    @borrowing
    def collect(self, example: Example, action: int) -> None:
        """Gather the non-zero features of the context, and of `action` unless it is `NO_ACTION`."""
        start, end = example.starts[CONTEXT], example.ends[CONTEXT]
        if 1 + end - start > len(self.keys):
            self._reserve(1 + end - start)
        keys, values = self.keys, self.values
        given_keys, given_values = example.keys[start:end], example.values[start:end]
        keys[0], values[0], size = CONSTANT, 1.0, 1
        for i in range(end - start):
            keys[size], values[size] = given_keys[i], given_values[i]
            size += abs(given_values[i]) >= SMALLEST
        self.size = self.shared = size
        if action != NO_ACTION:
            self.choose(example, action)

    @borrowing
    def choose(self, example: Example, action: int) -> None:
        """Replace the action, keeping the context."""
        start, end, shared = example.starts[action + 1], example.ends[action + 1], self.shared
        if shared * (1 + end - start) > len(self.keys):
            self._reserve(shared * (1 + end - start))
        keys, values, size = self.keys, self.values, shared
        for j in range(start, end):
            key, value = example.keys[j], example.values[j]
            for i in range(shared):
                product = values[i] * value
                keys[size], values[size] = cross(keys[i], key), product
                size += abs(product) >= SMALLEST
        self.size = size

    def _reserve(self, size: int) -> None:
        self.keys, self.values = grown(self.keys, size), grown(self.values, size)
