"""A logged decision with several slots, as the examples that teach it: one for each slot."""

from collections.abc import Sequence
from typing import Any, NamedTuple


class Slot(NamedTuple):
    """One position, and what it showed and earned if the log says so."""

    features: dict[str, Any]
    allowed: Sequence[str] = ()
    """Empty if it allows every action."""
    action: str | None = None
    probability: float | None = None
    reward: float | None = None


def slot_examples(request: dict[str, Any], slots: Sequence[Slot]) -> list[dict[str, Any]]:
    """`request` has the features and the actions. With no reward, it is the one row, unlabelled."""
    if not slots:
        raise ValueError("the example has no slot")
    ids = [action["id"] for action in request["actions"]]
    listed = [
        {"id": str(position), "features": slot.features}
        | ({"exclude": [each for each in ids if each not in slot.allowed]} if slot.allowed else {})
        for position, slot in enumerate(slots)
    ]
    request = request | {"slots": listed}
    rows: list[dict[str, Any]] = []
    for position, slot in enumerate(slots):
        if slot.reward is None:
            continue
        earlier = [each.action for each in slots[:position]]
        if None in earlier:
            raise ValueError("a slot has a cost, and one before it does not say what it showed")
        outcome = {"action": slot.action, "probability": slot.probability, "reward": slot.reward}
        rows.append(request | {"slot": str(position), "earlier": earlier} | outcome)
        if "event_id" in request:
            rows[-1]["event_id"] += f"/{position}"
    return rows or [request]
