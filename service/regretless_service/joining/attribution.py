"""Rewards by subject: each goes to the subject's latest open decision that showed the action.

Every one is logged, attributed or not. With a `reward_id` it also leaves a *receipt*, a cell that
says where it went, so that its retry cannot go to a later decision.
"""

import msgspec

from regretless.inputs.requests import PLAIN
from regretless_service.joining.notes import Joined, Note
from regretless_service.joining.packing import WAITING, key_for
from regretless_service.joining.transaction import Transaction
from regretless_service.log.logged_json import subject_in, subject_of
from regretless_service.log.outcomes import REPORT, Report
from regretless_service.log.records import load_decision
from regretless_service.log.versions import encode
from regretless_service.runtime.scheduling import Slices
from regretless_service.store.bulk import Held, listed_pages
from regretless_service.store.cells import Cell, owner_of
from regretless_service.store.interface import END
from regretless_service.store.join import Join
from regretless_service.store.log import salted

MOST_SEARCHED = 1000
"""Of a subject's open decisions, from the latest."""

_RECEIPT = b"r"


def receipt_key(note: Note) -> bytes:
    """One order may be reported for several actions or outcomes. Empty with no `reward_id`."""
    parts = note.subject, note.action, note.slot, sorted(note.values), note.reward_id
    return key_for(_RECEIPT, *parts) if note.reward_id else b""


def receipt_of(report: Report) -> Cell:
    value = msgspec.msgpack.encode((report.event_id, report.slot, report.is_plain))
    return Cell(report.receipt, value, report.forgets)


class Attribution:
    """For the notes of one transaction."""

    def __init__(self, transaction: Transaction, patience: int) -> None:
        self._transaction, self._patience = transaction, patience
        self._slices = Slices()
        self._taken: set[tuple[bytes, str | None]] = set()
        """Slots of plain decisions that an earlier note is about to close."""

    async def join(self, note: Note) -> Joined:
        """Its receipt must have been read."""
        transaction, key = self._transaction, receipt_key(note)
        if key and (receipt := transaction.cell(key).value):
            event_id, slot, is_plain = msgspec.msgpack.decode(receipt)
            return Joined("duplicate", event_id, slot, is_plain=is_plain)
        joined, delay = await self._find(note) or (Joined("unattributed"), None)
        report = Report(
            outcomes=dict(note.values),
            group=note.group,
            event_id=joined.event_id,
            slot=joined.slot,
            delay=delay,
            is_plain=joined.is_plain,
        )
        if key:
            report.receipt, report.forgets = key, transaction.now.uptime + self._patience
            transaction.put(receipt_of(report))
        body = encode({"subject": note.subject, "action": note.action})
        transaction.log(REPORT, encode(report), salted(body))
        return joined

    async def _find(self, note: Note) -> tuple[Joined, int] | None:
        transaction, cells = self._transaction, self._transaction.cells
        searched = 0
        async for page in listed_pages(cells.store, cells.key, owner_of(note.subject or ""), END):
            keys = [key for _, key in page]
            await transaction.read(key for key in keys if key.startswith(WAITING))
            fields = [key for key in keys if not key.startswith(WAITING)]
            plain = await cells.store.bulk.look_up(cells.key, fields) if fields else []
            held = {each.field: each for each in plain}
            for key in keys:
                await self._slices.pause()
                found = (
                    self._try_plain(note, held[key]) if key in held else await self._try(note, key)
                )
                if found:
                    return found
            if (searched := searched + len(keys)) >= MOST_SEARCHED:
                break
        return None

    async def _try(self, note: Note, key: bytes) -> tuple[Joined, int] | None:
        joining = await self._transaction.joining(key)
        if not (joining and joining.request and subject_in(joining.request) == note.subject):
            return None
        for place, shown in enumerate(joining.waiting.slots):
            is_meant = _is_meant(note, shown.action, shown.slot)
            if is_meant and any(joining.takes(place, name) for name in note.values):
                statuses = joining.reward(place, note.values, note.reward_id, by_subject=True)
                return Joined.of(statuses, joining.waiting.event_id, shown.slot), joining.age
        return None

    def _try_plain(self, note: Note, held: Held) -> tuple[Joined, int] | None:
        if PLAIN not in note.values or subject_of(held.payload) != note.subject:
            return None
        join, uptime = msgspec.json.decode(held.state, type=Join), self._transaction.now.uptime
        decision = load_decision(held.head)
        for pick in decision.picks if join.closes > uptime else ():
            kinds, slot = join.slots[pick.slot or ""], (held.field, pick.slot)
            is_rewarded = join.once and ("reward" in kinds or slot in self._taken)
            if _is_meant(note, pick.action, pick.slot) and not (is_rewarded or "cancel" in kinds):
                self._taken.add(slot)
                joined = Joined("accepted", decision.event_id, pick.slot, is_plain=True)
                return joined, self._transaction.now.time - decision.time
        return None


def _is_meant(note: Note, action: str, slot: str | None) -> bool:
    return note.action in (None, action) and note.slot in (None, slot)
