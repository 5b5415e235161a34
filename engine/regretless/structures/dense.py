"""Kernels for dense vectors. The first argument gives the length."""

import math

import numpy as np

from regretless.native import Floats, borrowing, vectorized
from regretless.native.lanes import LANES, load, sum_of, wide


@borrowing
def dot(first: Floats, second: Floats) -> float:
    a = b = c = d = wide()  # Four sums, so that none waits for another.
    whole = len(first) - len(first) % (4 * LANES)
    for i in range(0, whole, 4 * LANES):
        a = a + load(first, i, a) * load(second, i, a)
        b = b + load(first, i + LANES, b) * load(second, i + LANES, b)
        c = c + load(first, i + 2 * LANES, c) * load(second, i + 2 * LANES, c)
        d = d + load(first, i + 3 * LANES, d) * load(second, i + 3 * LANES, d)
    total = sum_of((a + b) + (c + d))
    for i in range(whole, len(first)):
        total += first[i] * second[i]
    return float(total)


@vectorized
def blend(out: Floats, kept: float, other: Floats, taken: float) -> None:
    """out = kept·out + taken·other."""
    own, added = np.float32(kept), np.float32(taken)
    for i in range(len(out)):
        out[i] = own * out[i] + added * other[i]


@borrowing
def normalize(vector: Floats) -> None:
    """Give it the length 1, unless it has no direction."""
    squares = dot(vector, vector)
    if squares > 1e-20:
        blend(vector, 1.0 / math.sqrt(squares), vector, 0.0)


@borrowing
def fold(out: Floats, vector: Floats) -> None:
    """The direction of a vector of any length, padded with zeros or added onto itself."""
    for i in range(len(out)):
        out[i] = 0.0
    for start in range(0, len(vector), len(out)):
        blend(out[: len(vector) - start], 1.0, vector[start:], 1.0)
    normalize(out)
