"""A struct's state as plain numbers and arrays, by dotted name."""

from collections.abc import Iterator
from typing import Any

from regretless.native.interface import Interface
from regretless.native.struct import Field, Struct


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


def read_state(struct: Struct) -> dict[str, Any]:
    """A copy of the state."""
    state = {}
    for name, holder, field in stored_fields(struct):
        value = getattr(holder, field.name)
        state[name] = value.copy() if field.is_array else value
    return state


def write_state(struct: Struct, state: dict[str, Any]) -> None:
    """Take over `state`. A field that it lacks keeps its value; an unknown one is a KeyError."""
    places = {name: (holder, field) for name, holder, field in stored_fields(struct)}
    for name, value in state.items():
        holder, field = places[name]
        setattr(holder, field.name, value)


def size_of(struct: Struct) -> int:
    """The bytes in all arrays, working memory included."""
    fields = stored_fields(struct, everything=True)
    return sum(getattr(holder, field.name).nbytes for _, holder, field in fields if field.is_array)
