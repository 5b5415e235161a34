"""Finds what a model must be rebuilt from, if it is never to have learned some periods.

Its weights come from the last reset, upload, rollback or promotion, and from the log since. Going
back along that line, the first state that omits just those periods is the place to start.
"""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from regretless_service.admin.span import Span
from regretless_service.log.changes import Change, Periods, Snapshot
from regretless_service.log.versions import load
from regretless_service.store.bulk import pages_back
from regretless_service.store.interface import ModelKey, Store

_OF_A_CHANGE = b'"engine":'
"""In the head of every change, which makes the search quick."""


class Stretch(NamedTuple):
    """The entries after `after`, up to `last`."""

    after: int
    last: int
    with_changes: bool = True


class Lineage(NamedTuple):
    """Weights to start from, and the parts of the log to teach them, in order."""

    start: Change
    stretches: list[Stretch]


async def lineage_of(
    store: Store, span: Span, snapshots: Iterable[Snapshot], forgotten: Periods
) -> Lineage | None:
    """None if the retained log does not reach back to such a state."""
    usable = [
        each
        for each in snapshots
        if each.sequence >= max(span.first - 1, 1) and each.origin.omits_just(forgotten)
    ]
    stretches: list[Stretch] = []
    last = span.last
    while True:
        earlier = (each for each in usable if each.sequence <= last)
        snapshot = max(earlier, key=lambda each: each.sequence, default=None)
        found = await _last_start(
            store, span.key, snapshot.sequence if snapshot else 0, last, forgotten
        )
        if found is None:
            if snapshot is None:
                return None
            start = Change(snapshot.spec, snapshot.file)
            return Lineage(start, [Stretch(snapshot.sequence, last), *stretches])
        sequence, change = found
        origin = change.origin
        if origin is None or origin.omits_just(forgotten):
            after = origin.sequence if origin and origin.kind == "forgetting" else sequence
            return (
                Lineage(change, [Stretch(after, last), *stretches])
                if after >= span.first - 1
                else None
            )
        stretches.insert(0, Stretch(sequence - 1, last))
        if origin.kind == "promotion":  # The candidate is trained again, on the same entries.
            if origin.first < span.first:
                return None
            start = Change(msgspec.structs.replace(change.spec, mode="online"))
            return Lineage(
                start, [Stretch(origin.first - 1, sequence - 1, with_changes=False), *stretches]
            )
        last = origin.sequence


async def _last_start(
    store: Store, key: ModelKey, after: int, last: int, forgotten: Periods
) -> tuple[int, Change] | None:
    """The last entry that replaced the weights. An earlier forgetting counts only if it will do."""
    async for entries in pages_back(store, key, last + 1, _OF_A_CHANGE, after=after):
        for entry in entries:
            if entry.kind in (b"create", b"reset", b"load"):
                change = load(Change, entry.head)
                origin = change.origin
                if not origin or origin.kind != "forgetting" or origin.omits_just(forgotten):
                    return entry.sequence, change
    return None
