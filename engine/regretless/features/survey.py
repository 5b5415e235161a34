"""One pass over a JSON body that builds nothing, to refuse what would be costly to decode.

It does not check syntax: a decoder stops at the first mistake, and so reads no more than was
surveyed.
"""

import json
from typing import NamedTuple

import numpy as np

from regretless.errors import ExampleError, LimitError, MalformedError, pointer_to
from regretless.inputs.limits import Limits
from regretless.native import Bytes, IntegerMatrix, Integers, borrowing

_SOUND, _NOT_FINITE, _TOO_DEEP, _TOO_MANY_VALUES, _TOO_MANY_ITEMS, _TOO_MANY_LISTED = range(6)

_POSITION, _KEY_START, _KEY_END = range(3)
"""What is known of each open container. A list's key is empty."""

_WRAPPING = 16
"""Levels allowed for what lies around features. The reader applies the exact limit."""

_LONGEST_KEY = 2000
"""Bytes of a key that a pointer quotes."""

_QUOTE, _BACKSLASH, _COMMA, _COLON, _SPACE = b'"\\,: '
_OPEN_LIST, _CLOSE_LIST, _OPEN_OBJECT, _CLOSE_OBJECT, _CAPITAL_N, _CAPITAL_I = b"[]{}NI"
_ITEMS, _FEATURES, _NAN, _INFINITY = (
    np.array(list(word), np.uint8) for word in (b'"items"', b'"features"', b"NaN", b"Infinity")
)


class BatchLimits(NamedTuple):
    """Bounds on a body that has its examples in `items`."""

    items: int
    listed: int
    """Values outside `features`, in all items together: each becomes a Python object."""


def survey(body: bytes, limits: Limits, batch: BatchLimits | None = None) -> ExampleError | None:
    """Why a body must be refused, if counting can tell. It releases the GIL."""
    levels = np.zeros((limits.nesting + _WRAPPING + 2, 3), np.int64)
    items, listed = batch or (0, 0)
    fault, depth = _count(np.frombuffer(body, np.uint8), limits.values, items, listed, levels)
    if fault == _SOUND:
        return None
    if fault == _TOO_MANY_ITEMS:
        return LimitError(f"a batch may have at most {items} items; split it", "/items")
    if fault == _TOO_MANY_LISTED:
        detail = f"a batch may hold at most {listed} values outside `features`; split it"
        return LimitError(detail, "/items")
    around = levels[1 : depth + 1].tolist()
    path = [_key(body[start:end]) if end else position for position, start, end in around]
    if fault == _NOT_FINITE:
        detail = "JSON has no NaN or infinity: send a finite number, or null for a missing value"
        return MalformedError(detail, pointer_to(*path))
    item = 2 if batch and path[0] == "items" and depth > 2 else 0
    if fault == _TOO_DEEP:
        return LimitError(limits.too_deep(), pointer_to(*path[:item]))
    longest = max(range(item, depth), key=lambda level: around[level][_POSITION])
    return LimitError(
        f"one request or item may hold at most {limits.values} JSON values, nulls included, "
        f"which is room for {limits.features} features and {limits.actions} actions",
        pointer_to(*path[:longest]),
    )


def item_bounds(body: bytes, most: int) -> list[int]:
    """Where the brackets and commas of a batch's `items` are, if it has at most `most`."""
    bounds = np.empty(most + 1, np.int64)
    return bounds[: _find_bounds(np.frombuffer(body, np.uint8), bounds)].tolist()


def _key(quoted: bytes) -> str:
    try:
        return str(json.loads(quoted[:_LONGEST_KEY]))
    except ValueError:
        return quoted[1:_LONGEST_KEY].decode(errors="replace")


@borrowing
def _starts_with(text: Bytes, at: int, word: Bytes) -> bool:
    same = 0
    while same < len(word) and at + same < len(text) and text[at + same] == word[same]:
        same += 1
    return same == len(word)


@borrowing
def _end_of_string(text: Bytes, at: int) -> int:
    while at < len(text) and text[at] != _QUOTE:
        at += 2 if text[at] == _BACKSLASH else 1
    return at + 1


@borrowing
def _find_bounds(text: Bytes, bounds: Integers) -> int:
    """Gives how many there are: 0 unless the body has one list of `items`, and they fit."""
    at, depth, string_start, count, in_items = 0, 0, 0, 0, False
    while at < len(text):
        byte, is_bound = text[at], False
        at += 1
        if byte == _COMMA:
            is_bound = in_items and depth == 2
        elif byte == _QUOTE:
            string_start, at = at - 1, _end_of_string(text, at)
        elif byte == _OPEN_LIST or byte == _OPEN_OBJECT:
            depth += 1
            if depth == 2 and byte == _OPEN_LIST and _starts_with(text, string_start, _ITEMS):
                if count:
                    return 0
                in_items = is_bound = True
        elif byte == _CLOSE_LIST or byte == _CLOSE_OBJECT:
            depth -= 1
            if in_items and depth == 1:
                in_items, is_bound = False, True
        if is_bound:
            if count == len(bounds):
                return 0
            bounds[count], count = at - 1, count + 1
    return 0 if in_items else count


@borrowing
def _count(
    text: Bytes, most_values: int, most_items: int, most_listed: int, levels: IntegerMatrix
) -> tuple[int, int]:
    """The first fault, and how many of `levels` are open there. `most_items` is 0 for no batch."""
    at, end, depth, string_start, string_end = 0, len(text), 0, 0, 0
    values, outer_values, items, listed = 1, 0, 0, 0
    in_items, features_depth = False, 0
    while at < end:
        byte = text[at]
        at += 1
        if byte == _COMMA:
            levels[depth, _POSITION] += 1
        elif byte == _QUOTE:
            string_start = at - 1
            at = string_end = _end_of_string(text, at)
            continue
        elif byte < _COLON:
            continue
        elif byte == _COLON:
            levels[depth, _KEY_START], levels[depth, _KEY_END] = string_start, string_end
            continue
        elif byte == _OPEN_LIST or byte == _OPEN_OBJECT:
            key = levels[depth, _KEY_START]
            if depth == 1 and most_items and byte == _OPEN_LIST and _starts_with(text, key, _ITEMS):
                in_items, outer_values = True, values
            depth += 1
            if not features_depth and _starts_with(text, key, _FEATURES):
                features_depth = depth
            levels[depth, _POSITION] = levels[depth, _KEY_START] = levels[depth, _KEY_END] = 0
            if depth + 1 == len(levels):
                return _TOO_DEEP, depth
            while at < end and text[at] <= _SPACE:
                at += 1
            if at < end and (text[at] == _CLOSE_LIST or text[at] == _CLOSE_OBJECT):
                continue
        elif byte == _CLOSE_LIST or byte == _CLOSE_OBJECT:
            if depth <= 1:
                break
            if depth == features_depth:
                features_depth = 0
            if in_items and depth == 2:
                in_items, values = False, outer_values
            depth -= 1
            continue
        elif (byte == _CAPITAL_N and _starts_with(text, at - 1, _NAN)) or (
            byte == _CAPITAL_I and _starts_with(text, at - 1, _INFINITY)
        ):
            return _NOT_FINITE, depth
        else:
            continue

        # A value follows: the first of its container, or one after a comma.
        if depth == 0:
            break
        values += 1
        if in_items:
            if depth == 2:
                items, values = items + 1, 1
                if items > most_items:
                    return _TOO_MANY_ITEMS, depth
            listed += not features_depth
            if listed > most_listed and items > 1:
                return _TOO_MANY_LISTED, depth
        if values > most_values:
            return _TOO_MANY_VALUES, depth
    return _SOUND, 0
