"""What decisions and examples tell a catalogue: who saw which items, and which they liked."""

from typing import NamedTuple

import msgspec
from msgspec import Raw, Struct

from regretless.inputs.requests import NO_FEATURES
from regretless_service.log.decisions import Closed, ClosedSlot
from regretless_service.log.records import Example, Record
from regretless_service.store.log import Entry, body_of


class Asked(Struct, gc=False):
    """The part of a logged request that matters here."""

    subject: str | int | None = None
    features: Raw = NO_FEATURES
    action: str | int | None = None
    reward: float | None = None
    weight: float | None = None


class Result(NamedTuple):
    """What came of showing an item."""

    action: str
    liked_at: int | None
    """The time of its first reward above 0, if its reward is above 0 in the end."""


_decode = msgspec.json.Decoder(Asked).decode


def asked_in(payload: bytes) -> Asked:
    return _decode(body_of(payload))


def results_in(entry: Entry, record: Record, asked: Asked) -> list[Result]:
    """That of an example, or of each slot that has a reward."""
    if isinstance(record, Closed):
        rewarded = (slot for slot in record.slots if slot.reward is not None)
        return [Result(slot.pick.action, _liked_at(slot)) for slot in rewarded]
    if isinstance(record, Example) and asked.action is not None and asked.weight != 0:
        return [Result(str(asked.action), entry.time if (asked.reward or 0) > 0 else None)]
    return []


def _liked_at(slot: ClosedSlot) -> int | None:
    times = (each.time for each in slot.reports if (each.reward or 0) > 0)
    return next(times, None) if (slot.reward or 0) > 0 else None
