"""Kernels for a symmetric matrix of the basis's size, of which the lower triangle is stored.

Each row runs on to the end of its diagonal tile of 32 × 32, so every loop fills whole SIMD lanes.
"""

import numpy as np

from regretless.learners.bayesian.basis import SIZE
from regretless.native import Floats, borrowing, compiled, vectorized
from regretless.native.lanes import LANES, Lanes, load, store, sum_of, wide

TILE = 32
CELLS = SIZE * (SIZE + TILE) // 2


@compiled
def cell(row: int, column: int) -> int:
    """Where an element is stored. `column` must not be beyond the row's diagonal tile."""
    tile = row // TILE
    return TILE * (tile + 1) * (row - tile * TILE // 2) + column


@borrowing
def _tile(matrix: Floats, at: int, vector: Floats, column: int, part: Lanes) -> Lanes:
    """`part`, plus the products of one row of a tile with the vector."""
    for j in range(0, TILE, LANES):
        part = part + load(matrix, at + j, part) * load(vector, column + j, part)
    return part


@borrowing
def quadratic_form(matrix: Floats, vector: Floats) -> float:
    """xᵀMx. The rows where x is zero are not read."""
    total = zero = wide()
    start = 0
    for row in range(SIZE):
        before = row // TILE * TILE
        if vector[row] != 0.0:
            part = zero
            for j in range(0, before, TILE):
                part = part + _tile(matrix, start + j, vector, j, zero)
            part = 2.0 * part + _tile(matrix, start + before, vector, before, zero)
            total = total + vector[row] * part
        start += before + TILE
    return float(sum_of(total))


@borrowing
def multiply(matrix: Floats, vector: Floats, out: Floats) -> None:
    """out = Mx."""
    zero, start = wide(), 0
    for row in range(SIZE):
        before, value, total = row // TILE * TILE, vector[row], zero
        for j in range(0, before + TILE, TILE):
            total = total + _tile(matrix, start + j, vector, j, zero)
        out[row] = sum_of(total)
        if value != 0.0:
            for tile in range(0, before, TILE):
                for j in range(0, TILE, LANES):
                    at = tile + j
                    store(out, at, load(out, at, zero) + value * load(matrix, start + at, zero))
        start += before + TILE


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
