"""Logged requests as Python values.

The engine reads features from the bytes, and takes a number of any size as a category.
"""

import json
import math
from collections.abc import Collection
from typing import Any

import msgspec
from msgspec import Struct

from regretless_service.store.log import body_of


class _About(Struct, gc=False):
    subject: str | int | None = None


_about = msgspec.json.Decoder(_About).decode


def subject_of(payload: bytes) -> str | None:
    """Whose request it is, if it said so and is not erased."""
    return subject_in(body_of(payload)) if payload else None


def subject_in(body: bytes) -> str | None:
    subject = _about(body).subject
    return None if subject is None else str(subject)


def values_of(logged: bytes) -> Any:
    """The JSON of a request that was accepted. A number that no float holds becomes its text."""
    try:
        return msgspec.json.decode(logged)
    except msgspec.ValidationError:
        return json.loads(logged, parse_int=_number, parse_float=_number)


def _number(text: str) -> int | float | str:
    return msgspec.json.decode(text) if math.isfinite(float(text)) else text


def with_categories(request: dict[str, Any], categorical: Collection[str]) -> dict[str, Any]:
    """`request`, changed so that the numbers in its `categorical` fields are strings."""
    if categorical:
        listed = [each for each in map(request.get, ("actions", "slots")) if isinstance(each, list)]
        for owner in (request, *(each for owners in listed for each in owners)):
            if isinstance(owner, dict) and (features := owner.get("features")):
                for name, value in features.items():
                    features[name] = _spelled(value, name, categorical, False)
    return request


def _spelled(value: Any, path: str, categorical: Collection[str], is_category: bool) -> Any:
    is_category = is_category or path in categorical
    if isinstance(value, dict):
        return {
            name: _spelled(inner, f"{path}.{name}", categorical, is_category)
            for name, inner in value.items()
        }
    if isinstance(value, list):
        return [_spelled(inner, path, categorical, is_category) for inner in value]
    if not is_category or type(value) not in (int, float):
        return value
    return str(value).removesuffix(".0")
