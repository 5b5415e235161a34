"""Reading cells, changing them, and committing that as one swap if nobody else has."""

from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

from regretless_service.errors import DamagedError
from regretless_service.joining.packing import (
    DICTIONARY,
    NO_DICTIONARY,
    Dictionary,
    cell_of,
    dictionary_id_of,
    joining_of,
)
from regretless_service.joining.rules import Joining
from regretless_service.log.outcomes import STEP
from regretless_service.log.versions import encode
from regretless_service.runtime.context import Context
from regretless_service.store.cells import Cell
from regretless_service.store.interface import END, ModelKey, Moment
from regretless_service.store.log import Entry, digest_of, salted
from regretless_service.store.operations import Operation, Outcome, Swap

MOST_DICTIONARIES = 64
"""That a worker keeps for one model."""

T = TypeVar("T")
Write = Callable[[Operation, int, int], Awaitable[Outcome]]
"""Commits an operation of so many items and bytes."""


class Cells:
    """A worker's way to one model's cells."""

    def __init__(self, context: Context, key: ModelKey, write: Write | None = None) -> None:
        """With no `write` it commits by itself, so the model need not be loaded."""
        self.context, self.store, self.key = context, context.store, key
        self.write = write or self._write_alone
        self.dictionaries: dict[bytes, Dictionary] = {}

    async def _write_alone(self, operation: Operation, items: int, size: int) -> Outcome:
        now = await self.context.clock.now()
        return (await self.store.commit(self.key, [operation], now, after=END, sweep=0)).outcomes[0]

    async def begin(self) -> "Transaction":
        return Transaction(self, await self.context.clock.now())

    async def transact(self, plan: Callable[["Transaction"], Awaitable[T]]) -> T:
        """Commit what `plan` does, and plan again if a cell that it changes has changed."""
        while True:
            transaction = await self.begin()
            result = await plan(transaction)
            if await transaction.commit() == "done":
                return result

    async def dictionary(self, identity: bytes) -> Dictionary:
        if identity == NO_DICTIONARY.id:
            return NO_DICTIONARY
        if (found := self.dictionaries.get(identity)) is None:
            (cell,) = await self.store.cells(self.key, [DICTIONARY + identity])
            if not cell.value:
                raise DamagedError("the store has lost a dictionary of its pending decisions")
            if len(self.dictionaries) >= MOST_DICTIONARIES:
                self.dictionaries.clear()
            found = self.dictionaries[identity] = Dictionary.of(cell.value)
        return found


class Transaction:
    """It sees its own changes."""

    def __init__(self, cells: Cells, now: Moment) -> None:
        self.now, self.counts, self.late_rewards = now, Counter[str](), 0
        self.cells = cells
        self._read: dict[bytes, Cell] = {}
        self._changed: dict[bytes, Cell] = {}
        self._required: set[bytes] = set()
        self._joinings: dict[bytes, tuple[Joining, Dictionary, int]] = {}
        self._entries: list[Entry] = []

    async def read(self, keys: Iterable[bytes]) -> None:
        """Fetch those of these cells that it does not have."""
        if missing := list(dict.fromkeys(key for key in keys if key not in self._read)):
            self.assume(await self.cells.store.cells(self.cells.key, missing))

    def assume(self, cells: Iterable[Cell]) -> None:
        """Take these to be what the store has. The commit finds out, for those that it changes."""
        self._read = {cell.key: cell for cell in cells} | self._read

    def cell(self, key: bytes) -> Cell:
        return self._changed.get(key) or self._read[key]

    def put(self, cell: Cell) -> None:
        """Its key must have been read."""
        self._changed[cell.key] = cell

    def require(self, cell: Cell) -> None:
        """Have the store hold this cell, and write it only if it does not."""
        self._required.add(cell.key)
        if self.cell(cell.key).value != cell.value:
            self.put(cell)

    def log(self, kind: bytes, head: bytes, payload: bytes, digest: bytes = b"") -> int:
        """Gives what stands for its sequence number in a cell."""
        self._entries.append(
            Entry(0, 0, kind, head, b"", digest or digest_of(payload), b"", payload)
        )
        return -len(self._entries)

    async def joining(self, key: bytes) -> Joining | None:
        """The decision in a cell that was read. The commit settles it, if it then has news."""
        if key not in self._joinings:
            if (identity := dictionary_id_of(cell := self.cell(key))) is None:
                return None
            dictionary = await self.cells.dictionary(identity)
            joining = joining_of(cell, dictionary, self.now.uptime)
            self._joinings[key] = joining, dictionary, joining.waiting.rewards
        return self._joinings[key][0]

    def settle(self, joining: Joining, dictionary: Dictionary, earlier_rewards: int = 0) -> None:
        """Log a step of a decision, and keep what is left of it."""
        step, waiting = joining.settle(), joining.waiting
        step.sequence = max(step.sequence, 0)
        self.log(STEP, encode(step), salted(joining.request))
        self.put(cell_of(joining, dictionary))
        self.counts["rewarded"] += waiting.rewards > 0 == earlier_rewards
        if waiting.closed_by == "cancel":
            self.counts["cancelled"] += 1
        elif waiting.closed_by and not waiting.rewards:
            self.counts["expired"] += 1

    async def commit(self, cap: int | None = None) -> str:
        """The status of its swap. Give a `cap` if, and only if, it opens decisions."""
        for joining, dictionary, earlier_rewards in self._joinings.values():
            if joining.has_news:
                self.settle(joining, dictionary, earlier_rewards)
        if not (self._changed or self._entries or self.late_rewards):
            return "done"
        expected = {key: self._read[key].value for key in (*self._changed, *self._required)}
        cells, counts = list(self._changed.values()), dict(+self.counts)
        swap = Swap(expected, self._entries, cells, counts, self.late_rewards, cap)
        size = sum([len(entry.head) + len(entry.payload) for entry in self._entries])
        return (await self.cells.write(swap, len(cells), size)).status
