"""The examples of one pass, in bounded memory."""

import math

import numpy as np

from regretless.native import Doubles, Integers, Struct, compiled, grown
from regretless.structures.random import Random

_HEAD = 3
_BYTES_PER_CELL = 24
"""Two words, and the room that a growing array keeps."""


class Sample(Struct):
    """Examples one after another, in cells that each have an integer and a number.

    An example's integers start with its feature count, its first column and its column count, and
    its numbers with its weight in all later columns, where its target is 0. Then come a cell for
    each feature (row, value) and two for each column (target; weight). When the cells run out, a
    random half of the examples go, and later ones are let in half as often.
    """

    capacity: int
    size: int
    halvings: int
    """Each example that is kept stands for 2 to this power."""
    random: Random
    integers: Integers
    numbers: Doubles

    def setup(self, budget: int, seed: int) -> None:
        self.capacity, self.random.seed = budget // _BYTES_PER_CELL, seed

    def clear(self) -> None:
        self.size = self.halvings = 0
        self.integers, self.numbers = np.empty(0, np.int64), np.empty(0)

    def add(
        self,
        rows: Integers,
        values: Doubles,
        first: int,
        targets: Doubles,
        weights: Doubles,
        later: float,
    ) -> None:
        length = _HEAD + len(rows) + 2 * len(targets)
        if length > self.capacity or self.random.uniform() >= 0.5**self.halvings:
            return
        while self.size + length > self.capacity:
            self._halve()
            if self.random.uniform() < 0.5:
                return
        at, self.size = self.size, self.size + length
        self.integers = integers = grown(self.integers, self.size)
        self.numbers = numbers = grown(self.numbers, self.size)
        integers[at], integers[at + 1], integers[at + 2] = len(rows), first, len(targets)
        numbers[at] = later
        for i in range(len(rows)):
            integers[at + _HEAD + i], numbers[at + _HEAD + i] = rows[i], values[i]
        at += _HEAD + len(rows)
        for k in range(len(targets)):
            numbers[at + 2 * k], numbers[at + 2 * k + 1] = targets[k], weights[k]

    def _halve(self) -> None:
        integers, numbers, at, size = self.integers, self.numbers, 0, 0
        while at < self.size:
            length = _HEAD + integers[at] + 2 * integers[at + 2]
            if self.random.uniform() < 0.5:
                for i in range(length):
                    integers[size + i], numbers[size + i] = integers[at + i], numbers[at + i]
                size += length
            at += length
        self.size = size
        self.halvings += 1

    def _unpack(self, at: int, targets: Doubles, weights: Doubles) -> int:
        """Copy out the targets and weights of the example at `at`, and count its columns."""
        integers, numbers = self.integers, self.numbers
        end, first, own = at + _HEAD + integers[at], integers[at + 1], integers[at + 2]
        count = len(targets) - first if numbers[at] > 0.0 else own
        for k in range(own):
            targets[k], weights[k] = numbers[end + 2 * k], numbers[end + 2 * k + 1]
        for k in range(own, count):
            targets[k], weights[k] = 0.0, numbers[at]
        return int(count)

    @compiled
    def survey(self, scales: Doubles, squares: Doubles, width: int) -> None:
        """For each row, its largest magnitude; for each row and column, Σ weight·value²."""
        integers, numbers, at = self.integers, self.numbers, 0
        targets, weights = np.empty(width), np.empty(width)
        while at < self.size:
            end, first = at + _HEAD + integers[at], integers[at + 1]
            count = self._unpack(at, targets, weights)
            for i in range(at + _HEAD, end):
                row, value = integers[i], numbers[i]
                if row < len(scales):
                    scales[row] = max(scales[row], abs(value))
                    for k in range(count):
                        squares[row * width + first + k] += weights[k] * value**2
            at = end + 2 * integers[at + 2]

    @compiled
    def loss(self, table: Doubles, width: int, is_logistic: bool, gradient: Doubles) -> float:
        """The summed loss of a linear model with a row of `width` weights for each feature."""
        integers, numbers, at, total = self.integers, self.numbers, 0, 0.0
        errors, targets, weights = np.empty(width), np.empty(width), np.empty(width)
        while at < self.size:
            end, first = at + _HEAD + integers[at], integers[at + 1]
            count = self._unpack(at, targets, weights)
            for k in range(count):
                errors[k] = 0.0
            for i in range(at + _HEAD, end):
                place, value = np.uint64(integers[i] * width + first), numbers[i]
                if place < len(table):
                    for j in range(np.uint64(count)):
                        errors[j] += table[place + j] * value
            for k in range(count):
                score, target, weight = errors[k], targets[k], weights[k]
                if is_logistic:
                    odds = math.exp(-abs(score))
                    total += weight * (max(score, 0.0) + math.log1p(odds) - target * score)
                    errors[k] = weight * ((1.0 if score > 0.0 else odds) / (1.0 + odds) - target)
                else:
                    total += weight * (score - target) ** 2 / 2.0
                    errors[k] = weight * (score - target)
            for i in range(at + _HEAD, end):
                place, value = np.uint64(integers[i] * width + first), numbers[i]
                if place < len(table):
                    for j in range(np.uint64(count)):
                        gradient[place + j] += errors[j] * value
            at = end + 2 * integers[at + 2]
        return total
