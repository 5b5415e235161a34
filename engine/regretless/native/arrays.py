"""The array types that fields and methods are annotated with. All are contiguous."""

import sys
from typing import Annotated, Any, TypeVar

import numpy as np
from numba import types
from numpy.typing import NDArray

from regretless.native.compiler import compiled

Bytes = Annotated[NDArray[np.uint8], 1]
Integers = Annotated[NDArray[np.int64], 1]
Floats = Annotated[NDArray[np.float32], 1]
Doubles = Annotated[NDArray[np.float64], 1]
IntegerMatrix = Annotated[NDArray[np.int64], 2]
FloatMatrix = Annotated[NDArray[np.float32], 2]
DoubleMatrix = Annotated[NDArray[np.float64], 2]

Vector = TypeVar("Vector", bound=NDArray[Any])

_IS_LINUX = sys.platform == "linux"
_LARGE, _PAGE, _MADV_HUGEPAGE = 2**22, 2**16, 14
_madvise = types.ExternalFunction("madvise", types.intc(types.intp, types.intp, types.intc))


@compiled
def resized(vector: Vector, size: int) -> Vector:
    """A copy of exactly `size` elements, padded with zeros.

    A large one asks for huge pages, as numpy's do, which makes reading it at random much faster.
    """
    copy = np.empty(size, vector.dtype)
    if _IS_LINUX and copy.nbytes >= _LARGE:
        start = (np.int64(copy.ctypes.data) + _PAGE - 1) // _PAGE * _PAGE
        _madvise(start, (copy.nbytes // _PAGE - 1) * _PAGE, _MADV_HUGEPAGE)
    kept = min(len(vector), size)
    for i in range(kept):
        copy[i] = vector[i]
    for i in range(kept, size):
        copy[i] = 0
    return copy  # type: ignore[return-value]


@compiled
def grown(vector: Vector, size: int) -> Vector:
    """`vector` if it has `size` elements; otherwise a longer copy, padded with zeros."""
    if size <= len(vector):
        return vector
    return resized(vector, max(size, len(vector) * 3 // 2, 16))
