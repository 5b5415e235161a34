"""What decisions and examples tell a catalogue: who saw which items, and which they liked."""

from typing import NamedTuple

import msgspec
from msgspec import Raw, Struct

from regretless.host import is_success
from regretless.inputs.requests import NO_FEATURES, PLAIN
from regretless_service.log.decisions import Closed, ClosedSlot
from regretless_service.log.outcomes import Step
from regretless_service.log.records import Example, Record
from regretless_service.log.specs import Spec
from regretless_service.store.log import Entry, body_of


class Asked(Struct, gc=False):
    """The part of a logged request that matters here."""

    subject: str | int | None = None
    features: Raw = NO_FEATURES
    action: str | int | None = None
    reward: float | None = None
    outcomes: dict[str, float] | None = None
    weight: float | None = None


class Result(NamedTuple):
    """What came of showing an item."""

    action: str
    liked_at: int | None
    """The time of its first reward above 0, if its reward is above 0 in the end."""
    is_judged: bool = True
    """Whether it counts for the item's rate of rewards. Otherwise it is only a like."""


_decode = msgspec.json.Decoder(Asked).decode


def asked_in(payload: bytes) -> Asked:
    return _decode(body_of(payload))


def results_in(entry: Entry, record: Record, asked: Asked, spec: Spec) -> list[Result]:
    """That of an example, or of each slot that has a reward."""
    if isinstance(record, Step):
        return _results_of(record, entry.time)
    if isinstance(record, Closed):
        rewarded = (slot for slot in record.slots if slot.reward is not None)
        return [Result(slot.pick.action, _liked_at(slot)) for slot in rewarded]
    if isinstance(record, Example) and asked.action is not None and asked.weight != 0:
        is_liked = is_success(spec.engine, asked.outcomes or {PLAIN: asked.reward})
        return [Result(str(asked.action), entry.time if is_liked else None)]
    return []


def unseen_in(record: Record) -> list[str]:
    """The actions of a closing decision that nobody saw."""
    if isinstance(record, Closed):
        return [slot.pick.action for slot in record.slots if not slot.seen]
    slots = record.waiting.slots if isinstance(record, Step) and record.waiting.closed_by else []
    return [shown.action for shown in slots if shown.is_cancelled or not shown.is_seen]


def _results_of(step: Step, time: int) -> list[Result]:
    """A slot is judged when the quickest outcome that is worth something is first learned.

    Any report above 0 of such an outcome is a like at once.
    """
    waiting = step.waiting
    worthy = {terms.name: terms.window for terms in waiting.terms if terms.worth > 0}
    quickest = min(worthy, key=worthy.__getitem__, default=None)
    judged = {lesson.place for lesson in step.lessons if quickest in lesson.outcomes}
    gained = {gain.place for gain in step.gains if gain.outcome in worthy and gain.value > 0}
    results = []
    for place in sorted(judged | gained):
        shown = waiting.slots[place]
        tallies = zip(waiting.terms, shown.tallies)
        is_liked = any(terms.name in worthy and (tally.value or 0) > 0 for terms, tally in tallies)
        results.append(Result(shown.action, time if is_liked else None, place in judged))
    return results


def _liked_at(slot: ClosedSlot) -> int | None:
    times = (each.time for each in slot.reports if (each.reward or 0) > 0)
    return next(times, None) if (slot.reward or 0) > 0 else None
