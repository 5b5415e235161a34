"""What filters and likeness see of features: each scalar, under the dotted path of its field.

A string or boolean is one key, of its path and itself, and a string with spaces also gives a key
for each of its first words. A number is the key of its path, with the number as an *ordinal*: an
integer that sorts as the numbers do. Stored catalogues depend on every bit of these.
"""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from regretless.errors import ExampleError, LimitError, pointer_to
from regretless.native import Integers

NO_NUMBER = -(2**63)
"""The ordinal of an attribute that is not a number."""
LONGEST_LIST = 64
"""A longer list of numbers is a vector, and gives no attributes."""
MOST_WORDS = 24
MOST_FILTER_FIELDS, MOST_FILTER_VALUES = 30, 1000

_EXACT = 2**53
_WORD = re.compile(r"\w{2,}")
_SHAPES = 'give a value, a list of values, or {"min": …, "max": …}'


def key_of(name: object) -> int:
    """The key of an item, a subject or an attribute: positive and odd. 7 and "7" are the same."""
    return xxh3_64_intdigest(str(name).encode()) >> 1 | 1


def keys_of(names: Iterable[object]) -> Integers:
    return np.array([key_of(name) for name in names], np.int64)


def ordinals_of(numbers: list[float]) -> Integers:
    """NaN gives `NO_NUMBER`."""
    values = np.array(numbers, np.float64) + 0.0
    bits = values.view(np.int64)
    return np.where(np.isnan(values), NO_NUMBER, bits ^ (bits >> 63 & 2**63 - 1))


class Attributes:
    """Those of any number of objects, one after the other."""

    def __init__(self) -> None:
        self.keys: list[int] = []
        self.numbers: list[float] = []

    def add(self, value: Any, path: str = "") -> None:
        kind = type(value)
        if kind is dict:
            for name, inner in value.items():
                self.add(inner, f"{path}.{name}")
        elif kind is list:
            if len(value) <= LONGEST_LIST or type(value[0]) not in (int, float):
                for inner in value:
                    self.add(inner, path)
        elif value is not None:
            self.add_scalar(value, path)
            if kind is str and " " in value:
                words = _WORD.findall(value[: 16 * MOST_WORDS].casefold())[:MOST_WORDS]
                self.keys += [key_of(f"{path}\0w{word}") for word in words]
                self.numbers += [math.nan] * len(words)

    def add_scalar(self, value: str | float, path: str) -> None:
        kind = type(value)
        is_number = kind is float or (kind is int and abs(value) <= _EXACT)  # type: ignore[arg-type]
        self.keys.append(key_of(path if is_number else f"{path}\0{kind.__name__}:{value}"))
        self.numbers.append(value if is_number else math.nan)  # type: ignore[arg-type]


class Conditions(NamedTuple):
    """A filter. An item passes if, for each field, it meets one of that field's conditions."""

    fields: Integers
    """For each condition, the position of its field in the filter."""
    keys: Integers
    lows: Integers
    highs: Integers
    """Ordinals, both included; `NO_NUMBER` for a condition that is not about a number."""


def conditions_of(given: Mapping[str, Any]) -> Conditions:
    """A request's `filter`, or an error that points into it."""
    if len(given) > MOST_FILTER_FIELDS:
        raise LimitError(f"a filter may name at most {MOST_FILTER_FIELDS} fields", "/filter")
    lows, fields = Attributes(), []
    highs: list[float] = []
    for position, (name, wanted) in enumerate(given.items()):
        pointer = pointer_to("filter", name)
        values = wanted if isinstance(wanted, list) else [wanted]
        if len(highs) + len(values) > MOST_FILTER_VALUES:
            raise LimitError(f"a filter may have at most {MOST_FILTER_VALUES} values", pointer)
        if not values:
            raise ExampleError("no item has a value from an empty list", pointer)
        for value in values:
            if isinstance(wanted, dict):
                low, high = _ends(wanted, pointer)
                lows.add_scalar(low, f".{name}")
            elif isinstance(value, str | int | float):
                lows.add_scalar(value, f".{name}")
                high = lows.numbers[-1]
            else:
                raise ExampleError(_SHAPES, pointer)
            fields.append(position)
            highs.append(high)
    keys, ends = np.array(lows.keys, np.int64), map(ordinals_of, (lows.numbers, highs))
    return Conditions(np.array(fields, np.int64), keys, *ends)


def _ends(wanted: dict[str, Any], pointer: str) -> tuple[float, float]:
    if not wanted or wanted.keys() - {"min", "max"}:
        raise ExampleError(f'{_SHAPES}; name an inner field by its path, as "size.eu"', pointer)
    ends = []
    for name, widest in (("min", -math.inf), ("max", math.inf)):
        if (end := wanted.get(name)) is None:
            end = widest
        elif type(end) not in (int, float) or abs(end) > 1e308:
            raise ExampleError(f"`{name}` must be a number", f"{pointer}/{name}")
        ends.append(float(end))
    if ends[0] > ends[1]:
        raise ExampleError("`min` must not be above `max`", pointer)
    return ends[0], ends[1]
