"""Classes whose annotated fields live in native memory, where Python and numba both see them."""

import ctypes
import math
import typing
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numba import types

from regretless.native.lowering import (
    WORD,
    StructType,
    load_bytes,
    native_type,
    release_arrays,
    store_bytes,
)

# Numba lays an array out as: owner, parent, size, element size, data, shape..., strides...
_SIZE, _ELEMENT_SIZE, _SHAPE = 2, 3, 5


@dataclass(frozen=True)
class Declaration:
    """What a class says of a field, beyond its type."""

    stored: bool = True


def scratch() -> Any:
    """Declare working memory: `predict` may change it, and it is never saved."""
    return Declaration(stored=False)


class Field:
    """A field's place in its struct, and Python's access to it."""

    def __init__(self, name: str, annotation: Any, position: int, declaration: Declaration) -> None:
        self.name, self.annotation, self.position = name, annotation, position
        self.declaration = declaration
        self.type = native_type(annotation)
        self.is_array = isinstance(self.type, types.Array)
        self.is_struct = isinstance(self.type, StructType)
        self.words = _SHAPE + 2 * self.type.ndim if self.is_array else 1
        self.dtype = np.dtype(str(self.type.dtype)) if self.is_array else None

    def __get__(self, struct: "Struct | None", owner: type) -> Any:
        if struct is None:
            return self
        words, position = struct._words, self.position
        if self.is_array:
            shape = words[position + _SHAPE : position + _SHAPE + self.type.ndim]
            if 0 in shape:
                return np.empty(shape, self.dtype)
            return np.ndarray(shape, self.dtype, load_bytes(struct._address + WORD * position))
        if self.is_struct:
            return struct.__dict__[self.name]
        if self.annotation is float:
            return ctypes.c_double.from_buffer(words, WORD * position).value
        return self.annotation(words[position])

    def __set__(self, struct: "Struct", value: Any) -> None:
        words, position = struct._words, self.position
        if self.is_array:
            array = np.require(value, self.dtype, ["C", "A", "W"])
            if array.ndim != self.type.ndim:
                raise ValueError(f"{self.name} has {self.type.ndim} dimensions, not {array.ndim}")
            store_bytes(struct._address, np.array([position]), array.reshape(-1).view(np.uint8))
            shape, item = array.shape, array.itemsize
            strides = [item * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
            words[position + _SIZE], words[position + _ELEMENT_SIZE] = array.size, item
            words[position + _SHAPE : position + self.words] = [*shape, *strides]
        elif self.is_struct:
            if type(value) is not self.annotation:
                raise TypeError(f"{self.name} must be exactly a {self.annotation.__name__}")
            struct.__dict__[self.name] = value
            words[position] = value._address
        elif self.annotation is float:
            ctypes.c_double.from_buffer(words, WORD * position).value = value
        else:
            words[position] = value


class Struct:
    """A record with native methods.

    A field is an `int`, a `float`, a `bool`, an array or another struct, and starts as zero, empty
    or that struct's `()`. Names that start with an underscore stay in Python. A method is compiled,
    for its annotated types, when native code first calls it; methods cannot be recursive. Structs
    are made in Python only, and native code never assigns to a field that holds one.
    """

    _fields: ClassVar[dict[str, Field]] = {}
    _table: ClassVar[dict[str, int]] = {}
    _numba_type_: ClassVar[StructType]
    _memory: ClassVar[Any]
    _arrays: ClassVar[Any]
    _parts: ClassVar[list[Field]]
    _attached: Mapping[str, "Struct"] = {}
    """Further structs whose state is its own, by name."""
    _words: Any
    _address: int

    def __init_subclass__(cls) -> None:
        bases = [base for base in reversed(cls.__bases__) if issubclass(base, Struct)]
        inherited = {name: field for base in bases for name, field in base._fields.items()}
        cls._fields = {}
        cls._numba_type_ = StructType(cls)
        size = len(cls._table) + 1
        for name, annotation in typing.get_type_hints(cls, include_extras=True).items():
            if name.startswith("_") or ClassVar in (annotation, typing.get_origin(annotation)):
                continue
            declared = inherited[name].declaration if name in inherited else Declaration()
            declared = vars(cls).get(name, declared)
            if not isinstance(declared, Declaration):
                raise TypeError(f"{cls.__name__}.{name} cannot have a value: set it when made")
            field = cls._fields[name] = Field(name, annotation, size, declared)
            setattr(cls, name, field)
            size += field.words
        fields = cls._fields.values()
        cls._memory = ctypes.c_int64 * size
        cls._arrays = np.array([field.position for field in fields if field.is_array], np.int64)
        cls._parts = [field for field in fields if field.is_struct]

    def __init__(self, **values: Any) -> None:
        if not release_arrays.overloads:  # type: ignore[attr-defined]
            # Compile the finaliser now: the garbage collector may call it at any moment.
            release_arrays(0, np.empty(0, np.int64))
        self._words = self._memory()
        self._address = ctypes.addressof(self._words)
        for field in self._parts:
            if field.name not in values:
                field.__set__(self, field.annotation())
        for name, value in values.items():
            self._fields[name].__set__(self, value)

    def __del__(self, release: Any = release_arrays) -> None:
        if len(self._arrays) and "_address" in self.__dict__:
            release(self._address, self._arrays)

    def __reduce__(self) -> Any:
        raise TypeError(f"a {type(self).__name__} holds native memory: save the model instead")
