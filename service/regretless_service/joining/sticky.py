"""A subject's last decisions, kept so that they can be given again.

A decision is recorded first, and then claims its subject's cell. So the cell never names one that
is not stored, and of two that race, the loser is cancelled and answers as the winner. An id that a
client gave to a repeat becomes an *alias* of the decision's own.
"""

from collections.abc import Sequence

import msgspec
from msgspec import Struct

from regretless.host import Choice, Pick
from regretless_service.joining.packing import key_for
from regretless_service.joining.transaction import Cells, Transaction
from regretless_service.log.decisions import Decision, Group
from regretless_service.store.cells import Cell

MOST_STUCK = 16
"""Of one subject, who may be asked about several products, each with actions of its own."""

_STICKY, _ALIAS = b"s", b"a"


class Stuck(Struct, array_like=True, gc=False):
    """What is answered again."""

    event_id: str
    time: int
    model_version: int
    group: Group | None
    picks: list[Pick]
    score: float
    outcomes: dict[str, list[float]]
    is_deferred: bool

    @classmethod
    def of(cls, decision: Decision) -> "Stuck":
        choice = decision.choice
        assert choice is not None
        picks = [msgspec.structs.replace(pick, chances=None) for pick in choice.picks]
        outcomes = {name: estimates[:1] for name, estimates in choice.outcomes.items()}
        facts = decision.event_id, decision.time, decision.model_version, decision.group
        return cls(*facts, picks, choice.scores[0], outcomes, bool(decision.shown_by))

    @property
    def choice(self) -> Choice:
        """It ranks only the action that it gives."""
        first = self.picks[0]
        return Choice(
            self.picks, [first.action], [first.probability], [self.score], "", self.outcomes
        )


_decode_stuck = msgspec.msgpack.Decoder(list[Stuck]).decode
_decode_alias = msgspec.msgpack.Decoder(tuple[Stuck, bytes]).decode


def sticky_key(subject: str) -> bytes:
    return key_for(_STICKY, subject)


def stuck_in(transaction: Transaction, subject: str) -> list[Stuck]:
    """Newest first. Its cell must have been read."""
    cell = transaction.cell(sticky_key(subject))
    is_current = cell.value and cell.due > transaction.now.uptime
    return _decode_stuck(cell.value) if is_current else []


def stick(transaction: Transaction, subject: str, stuck: Stuck, milliseconds: int) -> None:
    now = transaction.now
    others = [
        each
        for each in stuck_in(transaction, subject)
        if each.event_id != stuck.event_id and now.time < each.time + milliseconds
    ]
    kept = sorted([stuck, *others], key=lambda each: -each.time)[:MOST_STUCK]
    due = now.uptime + milliseconds - (now.time - kept[0].time)
    transaction.put(Cell(sticky_key(subject), msgspec.msgpack.encode(kept), due))


def alias_key(event_id: str) -> bytes:
    return key_for(_ALIAS, event_id)


def alias_in(cell: Cell) -> tuple[Stuck, bytes] | None:
    """What was answered under it, and the `meaning_of` the request."""
    return _decode_alias(cell.value) if cell.value else None


def add_alias(transaction: Transaction, alias: str, meaning: bytes, stuck: Stuck, due: int) -> None:
    """Its cell must have been read."""
    if not transaction.cell(key := alias_key(alias)).value:
        transaction.put(Cell(key, msgspec.msgpack.encode((stuck, meaning)), due))


async def originals(cells: Cells, event_ids: Sequence[str]) -> list[str]:
    """Each id, or the one that it is an alias of."""
    found = await cells.store.cells(cells.key, list(map(alias_key, event_ids)))
    aliases = zip(map(alias_in, found), event_ids)
    return [alias[0].event_id if alias else event_id for alias, event_id in aliases]


async def unstick(cells: Cells, subject: str) -> None:
    async def plan(transaction: Transaction) -> None:
        await transaction.read([key := sticky_key(subject)])
        if transaction.cell(key).value:
            transaction.put(Cell(key))

    await cells.transact(plan)
