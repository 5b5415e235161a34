"""The decision that an application would have made without us."""

from collections.abc import Mapping
from typing import Any

from regretless_client.answers import Decision, FilledSlot

UNLOGGED = "fallback:"
"""Starts the id of a fallback, so that its reward cannot be joined with the unused decision."""


def baseline_of(question: Mapping[str, Any]) -> Decision:
    """The first eligible action; for each slot, the first that no earlier slot has."""
    listed = question["actions"] or question["baseline"]
    actions = _without([_id_of(action) for action in listed], question)
    slots = question.get("slots") or 1
    if isinstance(slots, int):
        slots = [{"id": position} for position in range(slots)]
    allowed = [_without(actions, slot) for slot in slots]
    holders: dict[str, int] = {}

    def fill(slot: int, tried: set[str]) -> bool:
        """Take a free action, or else one whose holder can move (Kuhn's matching)."""
        for action in sorted(allowed[slot], key=holders.__contains__):
            if action not in tried:
                tried.add(action)
                if action not in holders or fill(holders[action], tried):
                    holders[action] = slot
                    return True
        return False

    if not all(fill(slot, set()) for slot in range(len(slots))):
        raise ValueError("too few actions are left to choose from")
    chosen = sorted(holders, key=holders.__getitem__)
    filled = tuple(FilledSlot(_id_of(slot), action, 1.0) for slot, action in zip(slots, chosen))
    return Decision(
        event_id=UNLOGGED + question["event_id"],
        action=chosen[0],
        probability=1.0,
        slots=filled if question.get("slots") else (),
        fallback=True,
    )


def _id_of(named: Any) -> str:
    return str(named["id"] if isinstance(named, Mapping) else named)


def _without(actions: list[str], owner: Mapping[str, Any]) -> list[str]:
    excluded = set(map(str, owner.get("exclude") or ()))
    return [action for action in actions if action not in excluded]
