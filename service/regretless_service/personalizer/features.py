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
    values: dict[str, list[Any]] = {}
    for features in objects or ():
        for name, value in features.items():
            if value is not None and not name.startswith("_"):
                values.setdefault(name, []).append(value)
    return {name: _combined(given, depth + 1) for name, given in values.items()}


def _combined(values: list[Any], depth: int) -> Any:
    """Under one name, namespaces merge, strings make a bag, and the rest are told by position."""
    if all(isinstance(value, dict) for value in values):
        return merged(values, depth)
    if len(values) == 1:
        return values[0]
    if all(isinstance(value, str) for value in values):
        return values
    return merged([{str(position): value for position, value in enumerate(values)}], depth)
