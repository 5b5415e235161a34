"""A hash table from keys to dense row numbers, with a cap."""

import numpy as np

from regretless.native import Bytes, Integers, Struct, borrowing, compiled, grown
from regretless.structures.hashing import GOLDEN

ROW_BITS = 28
MOST_ROWS = 2**ROW_BITS - 2
BYTES_PER_ROW = 48
"""The most that the index itself spends on a row."""

_ROW_MASK = 2**ROW_BITS - 1
_MOST_CREDIT = 15


@compiled
def _scatter(key: int) -> int:
    return np.int64(np.uint64(key ^ (key >> 32)) * GOLDEN)  # type: ignore[return-value]


@borrowing
def _home(slots: Integers, scattered: int) -> int:
    return (scattered >> 32) & (len(slots) - 1)


@borrowing
def find(slots: Integers, key: int) -> int:
    """`Index.find`, for a hot loop that holds the index's `slots` in a local."""
    scattered = _scatter(key)
    position = _home(slots, scattered)
    while True:
        entry: int = slots[position]
        if entry == 0 or (entry ^ (scattered << ROW_BITS)) >> ROW_BITS == 0:
            return (entry & _ROW_MASK) - 1
        position = (position + 1) & (len(slots) - 1)


@borrowing
def find_all(slots: Integers, keys: Integers, salt: int, rows: Integers) -> None:
    """`find` for each key ^ `salt`. The first loop has no branch, so its cache misses overlap."""
    for i in range(len(keys)):
        rows[i] = slots[_home(slots, _scatter(keys[i] ^ salt))]
    for i in range(len(keys)):
        if rows[i] == 0 or (rows[i] ^ (_scatter(keys[i] ^ salt) << ROW_BITS)) >> ROW_BITS == 0:
            rows[i] = (rows[i] & _ROW_MASK) - 1
        else:
            rows[i] = find(slots, keys[i] ^ salt)


class Index(Struct):
    """Gives keys the rows 0, 1, 2… in order of arrival. Its owner keeps the rows' contents.

    Linear probing, at most half full. A slot packs 36 bits of the key's hash with the row, so a
    look-up touches one word. At `capacity`, a new key takes the row of one that has not been used
    of late (the clock algorithm): a key that was seen once goes first.
    """

    capacity: int
    count: int
    evicted: int
    hand: int
    slots: Integers
    keys: Integers
    credits: Bytes

    def __init__(self, capacity: int = MOST_ROWS) -> None:
        super().__init__(capacity=min(capacity, MOST_ROWS), slots=np.zeros(16, np.int64))

    @borrowing
    def find(self, key: int) -> int:
        """The row of `key`, or -1. Changes nothing."""
        return find(self.slots, key)

    @borrowing
    def touch(self, row: int) -> None:
        """Note a use of `row`, which defers its eviction."""
        self.credits[row] = min(self.credits[row] + 1, _MOST_CREDIT)

    def claim(self, key: int) -> tuple[int, bool]:
        """The row of `key`, and whether it is new, in which case its owner must reset it."""
        row = self.find(key)
        if row >= 0:
            self.touch(row)
            return row, False
        if self.count < self.capacity:
            row = self.count
            if 2 * (row + 1) > len(self.slots):
                self._rebuild(2 * len(self.slots))
            if row == len(self.keys):
                self.keys = grown(self.keys, row + 1)
                self.credits = grown(self.credits, row + 1)
            self.count += 1
        else:
            row = self._evict()
        self.keys[row] = key
        self.credits[row] = 0
        self._insert(row)
        return row, True

    def restrict(self, capacity: int) -> None:
        """Lower the cap, dropping the rows beyond it."""
        self.capacity = capacity
        self.hand = 0
        if self.count > capacity:
            self.evicted += self.count - capacity
            self.count = capacity
            self._rebuild(len(self.slots))

    def _rebuild(self, size: int) -> None:
        self.slots = grown(self.slots[:0], size)
        for row in range(self.count):
            self._insert(row)

    def _insert(self, row: int) -> None:
        slots, scattered = self.slots, _scatter(self.keys[row])
        position = _home(slots, scattered)
        while slots[position] != 0:
            position = (position + 1) & (len(slots) - 1)
        slots[position] = (scattered << ROW_BITS) | (row + 1)

    def _evict(self) -> int:
        while self.credits[self.hand] > 0:
            self.credits[self.hand] >>= 1
            self.hand = (self.hand + 1) % self.count
        row = self.hand
        self.hand = (row + 1) % self.count
        self.evicted += 1

        slots, mask = self.slots, len(self.slots) - 1
        hole = _home(slots, _scatter(self.keys[row]))
        while slots[hole] & _ROW_MASK != row + 1:
            hole = (hole + 1) & mask
        # Move back each later entry whose probe would otherwise stop at the hole.
        position = (hole + 1) & mask
        while slots[position] != 0:
            home = _home(slots, _scatter(self.keys[(slots[position] & _ROW_MASK) - 1]))
            if (position - home) & mask >= (position - hole) & mask:
                slots[hole] = slots[position]
                hole = position
            position = (position + 1) & mask
        slots[hole] = 0
        return row
