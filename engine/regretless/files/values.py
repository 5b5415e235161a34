"""Labels and numbers as text files spell them. Each function raises ValueError with the cause."""

import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar
from unicodedata import normalize

import msgspec

from regretless.inputs.limits import LARGEST_NUMBER

NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)

_TRUTHS = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "+1", "1.0"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0", "-1", "0.0", "-1.0"], False),
}


def number(text: str, what: str) -> float:
    if not NUMBER.fullmatch(text):
        raise ValueError(f"the {what} {shown(text)} is not a number")
    if abs(value := float(text)) > LARGEST_NUMBER:
        raise ValueError(f"the {what} {shown(text)} is larger than {LARGEST_NUMBER:g}")
    return value


def truth(text: str) -> bool:
    if (value := _TRUTHS.get(text.lower())) is None:
        raise ValueError(
            f"a binary label is true/false, yes/no, 1/0 or 1/-1, not {shown(text)}; "
            "for other labels, name the true one with --positive"
        )
    return value


def same_label(one: str, other: str) -> bool:
    """Whether two labels differ at most in how they are written."""
    if NUMBER.fullmatch(one) and NUMBER.fullmatch(other):
        return float(one) == float(other)
    return normalize("NFKC", one).casefold() == normalize("NFKC", other).casefold()


def as_text(value: object) -> str:
    """A cell of a typed table as a text file would have it."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else msgspec.json.encode(value).decode()


def shown(text: str) -> str:
    """A value, quoted and cut to fit in a message."""
    return repr(text if len(text) <= 40 else text[:40] + "…")


def opening(fields: Mapping[str, Any]) -> bytes:
    """A JSON object with these fields, left open where the value of `features` is to come."""
    return msgspec.json.encode({**fields, "features": 0})[:-2]


K = TypeVar("K")
V = TypeVar("V")


class Memo(dict[K, V]):
    """A function's results, looked up at a dictionary's speed, in bounded memory."""

    def __init__(self, function: Callable[[K], V], capacity: int) -> None:
        self._function = function
        self._capacity = capacity

    def __missing__(self, key: K) -> V:
        if len(self) >= self._capacity:
            self.clear()
        value = self[key] = self._function(key)
        return value
