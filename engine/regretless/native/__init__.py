"""What lets a layer be written as a plain class and run as native code."""

from regretless.native.arrays import (
    Bytes,
    DoubleMatrix,
    Doubles,
    FloatMatrix,
    Floats,
    IntegerMatrix,
    Integers,
    grown,
)
from regretless.native.compiler import borrowing, compiled, vectorized
from regretless.native.interface import Interface
from regretless.native.struct import Struct, scratch

__all__ = [
    "Bytes",
    "DoubleMatrix",
    "Doubles",
    "FloatMatrix",
    "Floats",
    "IntegerMatrix",
    "Integers",
    "Interface",
    "Struct",
    "borrowing",
    "compiled",
    "grown",
    "scratch",
    "vectorized",
]
