"""A bandit spec's `catalogue`, and the stack that suits one."""

from typing import Any

import msgspec

from regretless.errors import SpecError
from regretless.inputs.catalogue import CatalogueSpec
from regretless.inputs.requests import locate

DEFAULTS = {
    # Retrieval gives little-tried items their start, so the ranker need not try every candidate.
    "explore": {"name": "ucb", "optimism": 0.3, "robust": False},
    "learner": "ranker",
}


def settle_catalogue(given: Any) -> dict[str, Any]:
    """What a completed spec holds for this `catalogue`: nothing for None."""
    if given is None:
        return {}
    if not isinstance(given, dict):
        raise SpecError('give an object, such as {} or {"skip": "liked"}', "/catalogue")
    try:
        settings = msgspec.convert(_without_nulls(given), CatalogueSpec)
    except msgspec.ValidationError as error:
        found = locate(str(error))
        hint = "; choose `none`, `liked` or `shown`" if found.pointer == "/skip" else ""
        raise SpecError(found.detail + hint, "/catalogue" + found.pointer) from None
    return {"catalogue": msgspec.to_builtins(settings)}


def _without_nulls(given: dict[str, Any]) -> dict[str, Any]:
    kept = {name: value for name, value in given.items() if value is not None}
    if isinstance(limits := kept.get("limits"), dict):
        kept["limits"] = {name: value for name, value in limits.items() if value is not None}
    return kept
