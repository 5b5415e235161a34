"""Stores decisions that have outcomes: each is logged whole, and waits in a small cell."""

from collections.abc import Callable

from regretless.host import Choice, Pick
from regretless_service.joining.packing import (
    WAITING,
    Dictionary,
    cell_of,
    early_cancels_in,
    key_for,
    short_request,
)
from regretless_service.joining.rules import Joining, waiting_for
from regretless_service.joining.transaction import Cells, Transaction
from regretless_service.log.decisions import Decision
from regretless_service.log.outcomes import OPENED
from regretless_service.log.spec_fields import Rewards
from regretless_service.log.versions import encode
from regretless_service.log.writer import OwnEvent
from regretless_service.store.cells import Cell
from regretless_service.store.log import input_of
from regretless_service.store.operations import Event, Outcome


class Opening:
    """The writer's `Opener`. It answers as the store does to `Decide` and `Probe`."""

    def __init__(
        self, cells: Cells, may_hold_plain: Callable[[], bool], trimmed: Callable[[bytes], bytes]
    ) -> None:
        """`trimmed` takes from a short request the embeddings that it does not need."""
        self._cells, self._may_hold_plain, self._trimmed = cells, may_hold_plain, trimmed
        self._dictionary: Dictionary | None = None
        self._shape: object = None

    async def probe(self, events: list[Event]) -> Outcome:
        transaction = await self._cells.begin()
        await transaction.read(map(_key_of, events))
        heads, mismatches = await self._known(transaction, events)
        fresh = len({event.id for event in events} - heads.keys())
        return Outcome("mismatch", mismatches) if mismatches else Outcome("done", [fresh])

    async def open(self, events: list[Event], cap: int) -> Outcome:
        """The first try takes every id to be new, and so needs one round trip."""
        joinings, keys = list(map(self._joining_for, events)), list(map(_key_of, events))
        dictionary, is_first_try = self._dictionary_for(joinings[0]), True
        while True:
            transaction = await self._cells.begin()
            if is_first_try:
                transaction.assume([dictionary.cell, *map(Cell, keys)])
            await transaction.read([dictionary.cell.key, *keys])
            transaction.require(dictionary.cell)
            heads, mismatches = await self._known(transaction, events)
            if mismatches:
                return Outcome("mismatch", mismatches)
            items = []
            for event, key, joining in zip(events, keys, joinings):
                items.append(heads.get(event.id, b""))
                if event.id not in heads:
                    heads[event.id] = event.head
                    _open(transaction, event, transaction.cell(key), joining, dictionary)
            if (status := await transaction.commit(cap)) != "stale":
                return Outcome("done", items) if status == "done" else Outcome("full", [])
            joinings, is_first_try = list(map(self._joining_for, events)), False

    def _joining_for(self, event: Event) -> Joining:
        assert isinstance(event, OwnEvent)
        assert isinstance(event.record, Decision)
        joining = opened(event.record, event.fingerprint, event.payload, event.owner)
        joining.request = self._trimmed(joining.request)
        return joining

    def _dictionary_for(self, joining: Joining) -> Dictionary:
        if self._dictionary is None or self._shape != joining.waiting.terms:
            self._dictionary = Dictionary.like(joining.waiting, joining.request)
            self._shape = joining.waiting.terms
        return self._dictionary

    async def _known(
        self, transaction: Transaction, events: list[Event]
    ) -> tuple[dict[bytes, bytes], list[list[object]]]:
        """The heads stored under the events' ids, and those that have another fingerprint."""
        store, key = self._cells.store, self._cells.key
        heads: dict[bytes, bytes] = {}
        if self._may_hold_plain():
            ids = [event.id for event in events]
            heads = {each: head for each, head in zip(ids, await store.heads(key, ids)) if head}
        mismatches: list[list[object]] = []
        for position, event in enumerate(events):
            if joining := await transaction.joining(_key_of(event)):
                waiting, entries = (
                    joining.waiting,
                    await store.bulk.entries(key, [joining.sequence]),
                )
                heads[event.id] = entries[0].head if entries else encode(decision_left_in(joining))
                if (fingerprint := waiting.fingerprint.hex().encode()) != event.fingerprint:
                    mismatches.append(
                        [position, fingerprint, entries[0].payload if entries else b""]
                    )
        return heads, mismatches


def opened(decision: Decision, fingerprint: bytes, payload: bytes, owner: str) -> Joining:
    """A decision as it begins to wait."""
    request = short_request(input_of(payload), {pick.action for pick in decision.picks})
    return Joining(waiting_for(decision, fingerprint), decision.uptime, 0, 0, request, owner)


def decision_left_in(joining: Joining) -> Decision:
    """What is known of a decision whose own entry is trimmed. It ranks only its action."""
    waiting = joining.waiting
    picks = [
        Pick(each.action, each.probability, each.baseline, waiting.odds.eligible, each.slot)
        for each in waiting.slots
    ]
    return Decision(
        event_id=waiting.event_id,
        time=waiting.time,
        uptime=joining.uptime,
        mode=waiting.mode,
        model_version=waiting.model_version,
        rewards=Rewards(window_seconds=waiting.window / 1000),
        choice=Choice(picks, [picks[0].action], [picks[0].probability], [0.0]),
        outcomes=waiting.terms,
        group=waiting.group,
    )


def _key_of(event: Event) -> bytes:
    return key_for(WAITING, event.id.decode())


def _open(
    transaction: Transaction, event: Event, early: Cell, joining: Joining, dictionary: Dictionary
) -> None:
    joining.sequence = transaction.log(OPENED, event.head, event.payload, event.digest)
    transaction.counts["decisions"] += 1
    for slot in early_cancels_in(early):
        if (place := joining.place_of(slot)) is not None or slot is None:
            joining.cancel(None if slot is None else place)
    if joining.has_news:
        transaction.settle(joining, dictionary)
    else:
        transaction.put(cell_of(joining, dictionary))
