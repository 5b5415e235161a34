"""A small sample of the examples that a model was taught, to tell when one comes again.

A model is scored too well on an example that it has already learned. Each example's features are
hashed, and the smallest distinct hashes are kept, with a count each. That is a uniform sample of
the distinct examples in which every copy is counted.

Source: Cohen and Kaplan, Summarizing Data Using Bottom-k Sketches (2007).
"""

import math

import numpy as np

from regretless.features.batch import Batch
from regretless.features.example import Example
from regretless.native import Integers, Struct, borrowing, compiled, grown
from regretless.structures.hashing import combine

KEPT = 256
_FEWEST_REPEATS = 4


@borrowing
def _hash_of(example: Example) -> int:
    keys, values, result = example.keys, example.values, 0
    for row in range(example.row_count):
        total = 0
        for i in range(example.starts[row], example.ends[row]):
            bits = int(np.float64(values[i] + 0.0).view(np.int64))  # -0 is 0
            total += keys[i] * (2 * (bits ^ bits >> 32) + 1)
        result = combine(result, total)
    return result


@compiled
def _hashes_of(batch: Batch, example: Example) -> Integers:
    hashes = np.empty(batch.count, np.int64)
    for item in range(batch.count):
        batch.select(item, example)
        hashes[item] = _hash_of(example)
    return hashes


class Taught(Struct):
    size: int
    hashes: Integers
    """In rising order."""
    counts: Integers

    @borrowing
    def add(self, example: Example) -> None:
        key = _hash_of(example)
        if self.size < KEPT or key <= self.hashes[KEPT - 1]:
            self._count(key)

    def _count(self, key: int) -> None:
        at, end = 0, self.size
        while at < end:
            middle = (at + end) // 2
            at, end = (middle + 1, end) if self.hashes[middle] < key else (at, middle)
        if at == self.size or self.hashes[at] != key:
            self.size = size = min(self.size + 1, KEPT)
            self.hashes, self.counts = grown(self.hashes, size), grown(self.counts, size)
            for i in range(size - 1, at, -1):
                self.hashes[i], self.counts[i] = self.hashes[i - 1], self.counts[i - 1]
            self.hashes[at], self.counts[at] = key, 0
        self.counts[at] += 1

    def repeated_share(self) -> float:
        """About what share of the examples had the features of an earlier one."""
        return 1 - self.size / int(self.counts[: self.size].sum()) if self.size else 0.0


class Overlap:
    """Whether test examples were among those taught more often than new ones would be.

    Where features take few values, new examples repeat old ones too. The share that do is about
    that of the taught examples which were not alone (Good, 1953).
    """

    def __init__(self, taught: Taught) -> None:
        self._hashes, counts = taught.hashes[: taught.size].copy(), taught.counts[: taught.size]
        self._highest = self._hashes[-1] if taught.size == KEPT else np.iinfo(np.int64).max
        self._expected = 1 - int((counts == 1).sum()) / max(int(counts.sum()), 1)
        self._sampled = self._repeats = 0

    def add(self, batch: Batch) -> None:
        hashes = _hashes_of(batch, Example())
        hashes = hashes[hashes <= self._highest]
        self._sampled += len(hashes)
        self._repeats += int(np.isin(hashes, self._hashes).sum())

    def share(self) -> float | None:
        """About what share of the test examples were taught, if chance does not explain it."""
        if self._repeats < _FEWEST_REPEATS:
            return None
        share, expected = self._repeats / self._sampled, self._expected
        error = math.sqrt(expected * (1 - expected) * (1 / self._sampled + 1 / len(self._hashes)))
        return share if share > expected + max(0.05, 4 * error) else None
