"""Python values to the JSON that the engine reads."""

import math
from collections.abc import Mapping
from typing import Any

import msgspec

from regretless.errors import ExampleError, LimitError, pointer_to
from regretless.inputs.limits import Limits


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
        # NaN and infinity are written as null too.
        pointer = _find_non_finite(example) if b"null" in body else None
    except (TypeError, ValueError) as error:
        raise ExampleError(str(error)) from None
    except RecursionError:
        raise LimitError(Limits().too_deep()) from None
    if pointer is not None:
        detail = "NaN and infinity cannot be learned from: give None for a missing value"
        raise ExampleError(detail, pointer)
    return body


def _find_non_finite(value: Any) -> str | None:
    """The pointer to the first NaN or infinity in `value`, if it has one."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping | list | tuple):
        for key, each in value.items() if isinstance(value, Mapping) else enumerate(value):
            if each is not None and (rest := _find_non_finite(each)) is not None:
                return pointer_to(key) + rest
    return "" if isinstance(value, float) and not math.isfinite(value) else None


def with_member(body: bytes, name: str, value: bytes) -> bytes:
    """A JSON object that has some member already, with one more at its end."""
    return b'%b,"%b":%b}' % (bytes(body).rstrip()[:-1], name.encode(), value)
