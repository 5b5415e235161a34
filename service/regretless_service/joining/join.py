"""Joins what is reported with the decisions that wait in cells.

Each change of a decision and the entry that teaches it are one swap. So an outcome is learned once,
whichever workers meet it.
"""

from collections.abc import Sequence

from regretless_service.joining.attribution import Attribution, receipt_key
from regretless_service.joining.notes import Joined, Note
from regretless_service.joining.packing import WAITING, early_cancels_in, early_cell, key_for
from regretless_service.joining.rules import Joining
from regretless_service.joining.transaction import Cells, Transaction
from regretless_service.store.operations import MOST_EARLY_CANCELS


async def join(
    cells: Cells, notes: Sequence[Note], patience: int, has_outcomes: bool
) -> list[Joined]:
    """`patience` is for how long a receipt, or a cancellation of an unknown id, is kept."""

    async def plan(transaction: Transaction) -> list[Joined]:
        attribution, results = Attribution(transaction, patience), []
        await transaction.read(filter(None, keys))
        for note, key in zip(notes, keys):
            if note.event_id is None:
                results.append(await attribution.join(note))
            elif joining := await transaction.joining(key):
                results.append(_tell(transaction, joining, note))
            elif (
                note.kind == "cancel" and has_outcomes and not await _is_plain(cells, note.event_id)
            ):
                results.append(_cancel_early(transaction, key, note.slot, patience))
            else:
                results.append(Joined("unknown", note.event_id, note.slot, is_plain=True))
        return results

    keys = [
        key_for(WAITING, each.event_id) if each.event_id else receipt_key(each) for each in notes
    ]
    return await cells.transact(plan)


def _tell(transaction: Transaction, joining: Joining, note: Note) -> Joined:
    place = joining.place_of(note.slot)
    if place is None and (note.slot is not None or note.kind == "reward"):
        return Joined("wrong_slot")
    if note.kind != "reward":
        tell = joining.cancel if note.kind == "cancel" else joining.activate
        return Joined(tell(place))
    assert place is not None
    statuses = joining.reward(place, note.values, note.reward_id, by_subject=False)
    if "late" in statuses.values() and not joining.waiting.slots[place].is_cancelled:
        transaction.late_rewards += 1
    return Joined.of(statuses, joining.waiting.event_id, note.slot)


async def _is_plain(cells: Cells, event_id: str) -> bool:
    return any(await cells.store.heads(cells.key, [event_id.encode()]))


def _cancel_early(transaction: Transaction, key: bytes, slot: str | None, patience: int) -> Joined:
    slots = early_cancels_in(transaction.cell(key))
    if slot in slots or None in slots:
        return Joined("duplicate")
    if slot is not None and len(slots) >= MOST_EARLY_CANCELS:
        return Joined("wrong_slot")
    transaction.put(early_cell(key, [*slots, slot], transaction.now.uptime + patience))
    return Joined("accepted")
