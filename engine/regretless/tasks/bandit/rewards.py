"""A bandit spec's `rewards`: the range that they are declared to lie in."""

from collections.abc import Mapping
from typing import Any

from regretless.errors import SpecError, pointer_to
from regretless.inputs.limits import LARGEST_NUMBER


def settle_rewards(given: Any) -> dict[str, Any]:
    """What a completed spec holds for these `rewards`: nothing, unless they have a range."""
    if not isinstance(given, Mapping):
        raise SpecError('give an object, such as {"range": [0, 100]}', "/rewards")
    for key in given:
        if key != "range":
            detail = f"`{str(key)[:80]}` is not known here: the library takes only `range`"
            raise SpecError(detail, pointer_to("rewards", key))
    ends = settle_range(given.get("range"), "/rewards/range")
    return {"rewards": {"range": ends}} if ends else {}


def settle_range(ends: Any, pointer: str) -> list[float] | None:
    if ends is None:
        return None
    if not (isinstance(ends, list | tuple) and len(ends) == 2 and all(map(_is_number, ends))):
        detail = f"give [low, high]: two numbers within ±{LARGEST_NUMBER:g}"
        raise SpecError(detail, pointer)
    if not ends[0] < ends[1]:
        raise SpecError("the low end must be below the high end", pointer)
    return [float(each) for each in ends]


def _is_number(value: Any) -> bool:
    is_numeric = isinstance(value, int | float) and not isinstance(value, bool)
    return is_numeric and abs(value) <= LARGEST_NUMBER
