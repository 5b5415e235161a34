"""The array types that fields and methods are annotated with. All are contiguous."""

from typing import Annotated, Any, TypeVar

import numpy as np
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


@compiled
def grown(vector: Vector, size: int) -> Vector:
    """`vector` if it has `size` elements; otherwise a longer copy, padded with zeros."""
    if size <= len(vector):
        return vector
    longer = np.empty(max(size, len(vector) * 3 // 2, 16), vector.dtype)
    for i in range(len(vector)):
        longer[i] = vector[i]
    for i in range(len(vector), len(longer)):
        longer[i] = 0
    return longer  # type: ignore[return-value]
