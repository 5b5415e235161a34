"""Python values to the JSON that the engine reads."""

import math
from collections.abc import Mapping
from typing import Any

import msgspec

from regretless.errors import ExampleError, pointer_to


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):  # numpy's arrays and scalars
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a {type(value).__name__} is not a JSON value")


_encoder = msgspec.json.Encoder(enc_hook=_plain, decimal_format="number")


def encode(example: Mapping[str, Any]) -> bytes:
    """The example as JSON, or an `ExampleError` if it has no such form."""
    try:
        body = _encoder.encode(example)
    except (TypeError, ValueError, RecursionError) as error:
        raise ExampleError(str(error)) from None
    # NaN and infinity are written as null too.
    if b"null" in body and (pointer := find_non_finite(example)) is not None:
        detail = "NaN and infinity cannot be learned from: give None for a missing value"
        raise ExampleError(detail, pointer)
    return body


def find_non_finite(value: Any) -> str | None:
    """The pointer to the first NaN or infinity in `value`, if it has one."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping | list | tuple):
        for key, each in value.items() if isinstance(value, Mapping) else enumerate(value):
            if (rest := find_non_finite(each)) is not None:
                return pointer_to(key) + rest
    return "" if isinstance(value, float) and not math.isfinite(value) else None
