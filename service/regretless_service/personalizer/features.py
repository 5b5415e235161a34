"""From Personalizer's list of feature objects to our one object."""

from collections.abc import Iterable
from typing import Any

from regretless.errors import LimitError
from regretless.inputs.limits import Limits

Features = list[dict[str, Any]]

DEEPEST = Limits().nesting


def merged(objects: Iterable[dict[str, Any]] | None, depth: int = 0) -> dict[str, Any]:
    """One object with the features of all. A name that starts with an underscore is dropped."""
    if depth > DEEPEST:
        raise LimitError(f"features may be nested at most {DEEPEST} levels deep")
    one: dict[str, Any] = {}
    to_combine: dict[str, list[Any]] = {}
    for features in objects or ():
        for name, value in features.items():
            if value is None or name[:1] == "_":
                continue
            if name in one:
                to_combine.setdefault(name, [one[name]]).append(value)
            else:
                one[name] = value
                if value and type(value) is dict:
                    to_combine[name] = [value]
    for name, values in to_combine.items():
        one[name] = _combined(values, depth + 1)
    return one


def _combined(values: list[Any], depth: int) -> Any:
    """Under one name, namespaces merge, strings make a bag, and the rest are told by position."""
    kinds = set(map(type, values))
    if kinds == {dict}:
        return merged(values, depth)
    if kinds == {str}:
        return values
    return merged([{str(position): value for position, value in enumerate(values)}], depth)
