"""A metric that discounts the directions in which the examples of one label differ.

With r for each example's offset from its label's mean, W is a square root of (I + Σ rrᵀ)⁻¹, as in
regularised discriminant analysis (Friedman, 1989). It is kept by Potter's update:

    φ = Wr,    γ = 1/(1 + ‖φ‖² + √(1 + ‖φ‖²)),    W -= γ·φφᵀW

A vector that was mapped by the old W follows by z -= γ·φφᵀz.
"""

import math

import numpy as np

from regretless.native import Floats, Struct, borrowing, grown, scratch
from regretless.structures.dense import blend, dot

_SETTLED = 8192
"""After so many updates it stays as it is: more would only blow up directions that hold noise."""


class Metric(Struct):
    size: int
    matrix: Floats
    updates: int

    direction: Floats = scratch()
    step: float = scratch()
    """φ and γ of the last update."""
    product: Floats = scratch()

    def start(self, size: int) -> None:
        self.size, self.matrix = size, np.zeros(size * size, np.float32)
        for i in range(size):
            self.matrix[i * size + i] = 1.0

    @borrowing
    def apply(self, vector: Floats, out: Floats) -> None:
        for i in range(self.size):
            out[i] = dot(vector, self.matrix[i * self.size :])

    def update(self, offset: Floats) -> bool:
        """Whether it changed, so that what was mapped must `follow`."""
        if self.updates >= _SETTLED:
            return False
        self.updates += 1
        size, matrix = self.size, self.matrix
        self.direction, self.product = grown(self.direction, size), grown(self.product, size)
        direction, product = self.direction[:size], self.product[:size]
        self.apply(offset, direction)
        variance = 1.0 + dot(direction, direction)
        self.step = 1.0 / (variance + math.sqrt(variance))
        for i in range(size):
            blend(product, 1.0 * (i > 0), matrix[i * size :], direction[i])
        for i in range(size):
            blend(matrix[i * size : (i + 1) * size], 1.0, product, -self.step * direction[i])
        return True

    @borrowing
    def follow(self, mapped: Floats) -> None:
        blend(mapped, 1.0, self.direction, -self.step * dot(mapped, self.direction))
