"""Kernels for a symmetric matrix of the basis's size, of which the lower triangle is stored.

Each row runs on to the end of its diagonal tile of 32 × 32, so every loop fills whole SIMD lanes.
"""

import numpy as np

from regretless.learners.bayesian.basis import SIZE
from regretless.native import Floats, compiled, vectorized

TILE = 32
CELLS = SIZE * (SIZE + TILE) // 2


@compiled
def cell(row: int, column: int) -> int:
    """Where an element is stored. `column` must not be beyond the row's diagonal tile."""
    tile = row // TILE
    return TILE * (tile + 1) * (row - tile * TILE // 2) + column


@vectorized
def quadratic_form(matrix: Floats, vector: Floats) -> float:
    """xᵀMx. The rows where x is zero are not read."""
    total, start, tile = np.float32(0.0), np.uint64(0), np.uint64(TILE)
    for row in range(SIZE):
        before = np.uint64(row // TILE * TILE)
        if vector[row] != 0.0:
            outside = inside = np.float32(0.0)
            for j in range(before):
                outside += matrix[start + j] * vector[j]
            for j in range(tile):
                inside += matrix[start + before + j] * vector[before + j]
            total += vector[row] * (outside + outside + inside)
        start += before + tile
    return float(total)


@vectorized
def multiply(matrix: Floats, vector: Floats, out: Floats) -> None:
    """out = Mx."""
    start, tile = np.uint64(0), np.uint64(TILE)
    for row in range(SIZE):
        before, value, total = np.uint64(row // TILE * TILE), vector[row], np.float32(0.0)
        for j in range(before + tile):
            total += matrix[start + j] * vector[j]
        out[row] = total
        if value != 0.0:
            for j in range(before):
                out[j] += matrix[start + j] * value
        start += before + tile


@vectorized
def subtract_outer(matrix: Floats, vector: Floats, scale: float) -> None:
    """M -= scale·xxᵀ."""
    start = np.uint64(0)
    for row in range(SIZE):
        width, value = np.uint64((row // TILE + 1) * TILE), np.float32(scale * vector[row])
        if value != 0.0:
            for j in range(width):
                matrix[start + j] -= value * vector[j]
        start += width
