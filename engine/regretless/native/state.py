"""A struct's state as plain numbers and arrays, by dotted name."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from regretless.native.arrays import Bytes
from regretless.native.interface import Interface
from regretless.native.struct import Field, Struct

_ALIGNMENT, _SLACK = 8, 4096


def stored_fields(
    struct: Struct, prefix: str = "", *, everything: bool = False
) -> Iterator[tuple[str, Struct, Field]]:
    """Each number or array that `struct` and the layers below it keep, with its holder."""
    if isinstance(struct, Interface):
        struct = struct._target
    for name, field in struct._fields.items():
        if not (field.declaration.stored or everything):
            continue
        if field.is_struct:
            yield from stored_fields(
                getattr(struct, name), f"{prefix}{name}.", everything=everything
            )
        else:
            yield prefix + name, struct, field
    for name, part in struct._attached.items():
        yield from stored_fields(part, f"{prefix}{name}.", everything=everything)


def read_state(struct: Struct, room: Bytes | None = None) -> dict[str, Any]:
    """A copy of the state. Its arrays lie in `room`, as far as they fit."""
    state = {}
    for name, holder, field in stored_fields(struct):
        value = state[name] = getattr(holder, field.name)
        if field.is_array and room is not None and value.nbytes <= len(room):
            state[name] = np.ndarray(value.shape, value.dtype, room)
            np.copyto(state[name], value)
            room = room[value.nbytes + -value.nbytes % _ALIGNMENT :]
        elif field.is_array:
            state[name] = value.copy()
    return state


def room_for(size: int) -> Bytes:
    """Memory for `read_state`, mapped ahead: that can take ten times as long as the copy."""
    return np.ones(size + _SLACK, np.uint8)


def write_state(struct: Struct, state: dict[str, Any]) -> None:
    """Take over `state`. A field that it lacks keeps its value; an unknown one is a KeyError."""
    places = {name: (holder, field) for name, holder, field in stored_fields(struct)}
    for name, value in state.items():
        holder, field = places[name]
        setattr(holder, field.name, value)


def size_of(struct: Struct) -> int:
    """The bytes in all arrays, working memory included."""
    fields = stored_fields(struct, everything=True)
    arrays = {(holder, field.name) for _, holder, field in fields if field.is_array}
    return sum(getattr(holder, name).nbytes for holder, name in arrays)
