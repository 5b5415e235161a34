"""Every stored JSON object says which format it has.

Formats are permanent. A new field needs a default, and readers ignore fields that they do not know.
Whatever an earlier release would misread needs a higher `FORMAT`: that release then stops at it,
and changes nothing.

| Format | Release | Added |
|---|---|---|
| 1 | 0.1.0 | |
| 2 | 0.2.0 | decisions logged when made; forgetting; outcomes; holdouts; catalogues |
"""

from typing import TypeVar

import msgspec
from msgspec import Struct, field

from regretless_service.errors import DamagedError, NewerStateError

FORMAT = 2


class Versioned(Struct, kw_only=True):
    """A stored JSON object."""

    format: int = field(default_factory=lambda: FORMAT)
    """Made by a factory, so that a subclass which omits its defaults still writes it."""


V = TypeVar("V", bound=Versioned)

encode = msgspec.json.encode


def load(kind: type[V], data: bytes) -> V:
    """Decode a stored object, unless a later release wrote it."""
    try:
        try:
            value = msgspec.json.decode(data, type=kind)
        except msgspec.ValidationError:
            _refuse_newer(msgspec.json.decode(data, type=Versioned))
            raise
    except msgspec.DecodeError as error:
        raise DamagedError(f"a stored {kind.__name__} cannot be read: {error}") from None
    _refuse_newer(value)
    return value


def _refuse_newer(value: Versioned) -> None:
    if value.format > FORMAT:
        raise NewerStateError("a part of this model")
