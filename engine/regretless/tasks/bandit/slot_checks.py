"""The checks on a request that has `slots`."""

from collections.abc import Sequence

from regretless.errors import ExampleError, pointer_to
from regretless.inputs.limits import Limits
from regretless.inputs.requests import LearnRequest, Request, Slot, id_of
from regretless.tasks.task import check_ids


def slot_ids(slots: int | Sequence[Slot]) -> list[str]:
    if isinstance(slots, int):
        return [str(position) for position in range(slots)]
    return [str(slot.id) for slot in slots]


def check_slots(request: Request, eligible: set[str], limits: Limits) -> None:
    """Refuse slots that `eligible` cannot fill, and an example that no slate could have shown."""
    if request.slots is None:
        for field in ("slot", "earlier"):
            if getattr(request, field, None) is not None:
                raise ExampleError(f"`{field}` needs the decision's `slots`", f"/{field}")
        return
    ids = slot_ids(request.slots)
    if len(ids) > len(eligible):
        detail = f"{len(ids)} slots need as many actions, but only {len(eligible)} may be chosen"
        raise ExampleError(detail, "/slots")
    allowed = [eligible] * len(ids)
    if not isinstance(request.slots, int):
        check_ids("slots", ids, len(ids), limits)
        for position, slot in enumerate(request.slots):
            if ids.index(ids[position]) < position:
                detail = f"the id `{slot.id}` is repeated: give each slot its own"
                raise ExampleError(detail, pointer_to("slots", position, "id"))
            if slot.exclude:
                field = f"slots/{position}/exclude"
                barred = _check_exclusions(field, slot.exclude, limits)
                allowed[position] = eligible.difference(barred)
    if (stuck := _unfillable(allowed)) is not None:
        detail = f"the exclusions leave no action for the slot `{ids[stuck]}`: exclude fewer"
        raise ExampleError(detail, pointer_to("slots", stuck))
    if isinstance(request, LearnRequest):
        _check_shown(request, ids, allowed)


def _check_exclusions(field: str, exclude: Sequence[str | int], limits: Limits) -> list[str]:
    try:
        return check_ids(field, exclude, limits.actions, limits)
    except ExampleError as error:
        raise type(error)(error.detail, f"/{field}") from None


def _check_shown(request: LearnRequest, ids: list[str], allowed: list[set[str]]) -> None:
    if request.slot is None or str(request.slot) not in ids:
        raise ExampleError("a slate is learned one slot at a time: give its id as `slot`", "/slot")
    position, earlier = ids.index(str(request.slot)), request.earlier or []
    if len(earlier) != position:
        detail = f"`earlier` must list the actions of the {position} slots before `{request.slot}`"
        raise ExampleError(detail, "/earlier")
    shown = [*map(id_of, earlier), str(request.action)]
    for place, action in enumerate(shown):
        if action not in allowed[place] or shown.index(action) < place:
            detail = (
                f"the slot `{ids[place]}` cannot have shown `{action}`: it must be one of "
                "`actions`, not excluded, and in no earlier slot"
            )
            pointer = pointer_to("earlier", place) if place < position else "/action"
            raise ExampleError(detail, pointer)
    if _unfillable([{action} for action in shown] + allowed[len(shown) :]) is not None:
        raise ExampleError("these actions leave none for a later slot", "/action")


def _unfillable(allowed: Sequence[set[str]]) -> int | None:
    """The first slot that cannot be filled along with those before it (Kuhn's matching)."""
    holders: dict[str, int] = {}

    def fill(slot: int, tried: set[str]) -> bool:
        if (
            free := next((each for each in allowed[slot] if each not in holders), None)
        ) is not None:
            holders[free] = slot
            return True
        untried = allowed[slot] - tried
        tried |= untried
        for action in untried:
            if fill(holders[action], tried):
                holders[action] = slot
                return True
        return False

    # A slot that allows as many actions as there are slots always finds one.
    tight = (slot for slot, actions in enumerate(allowed) if len(actions) < len(allowed))
    return next((slot for slot in tight if not fill(slot, set())), None)
