"""Sorting that compiles quickly and allocates nothing."""

from typing import Any

from numpy.typing import NDArray

from regretless.native import Integers, borrowing


@borrowing
def argsort(values: NDArray[Any], order: Integers) -> None:
    """Fill `order` with the positions below `len(order)`, by rising value, then by position.

    Shell sort, with gaps of 3h + 1.
    """
    count = len(order)
    for i in range(count):
        order[i] = i
    gap = 1
    while gap < count // 9:
        gap = 3 * gap + 1
    while gap > 0:
        for i in range(gap, count):
            moving, j = order[i], i
            while j >= gap and (
                values[order[j - gap]] > values[moving]
                or (values[order[j - gap]] == values[moving] and order[j - gap] > moving)
            ):
                order[j] = order[j - gap]
                j -= gap
            order[j] = moving
        gap //= 3
