"""A hash table from keys to row numbers, from which a key can be removed without a trace."""

import numpy as np

from regretless.native import Integers, Struct, borrowing, grown
from regretless.structures.lists import Int32s


class Rows(Struct):
    """Unlike an `Index`, it compares whole keys and never evicts. Keys are well mixed, and odd.

    Linear probing, at most half full. A new key takes the row of a removed one, if there is any.
    """

    size: int
    """How many keys it has."""
    end: int
    """Every row lies below this."""
    keys: Integers
    """By row; 0 for a row that is free."""
    slots: Int32s
    free: Int32s

    def __init__(self) -> None:
        super().__init__(slots=np.zeros(16, np.int32))

    @borrowing
    def find(self, key: int) -> int:
        """The row of `key`, or -1."""
        return self.slots[self._slot(key)] - 1

    def add(self, key: int) -> int:
        """A row for a key that has none."""
        if self.size < self.end:
            row = np.int64(self.free[self.end - self.size - 1])
        else:
            row = np.int64(self.end)
            if 2 * (row + 1) > len(self.slots):
                self._widen()
            self.keys = grown(self.keys, self.end + 1)
            self.end += 1
        self.size += 1
        self.slots[self._slot(key)], self.keys[row] = row + 1, key
        return int(row)

    def remove(self, row: int) -> None:
        slots, mask = self.slots, len(self.slots) - 1
        hole = self._slot(self.keys[row])
        # Move back each later entry whose probe would otherwise stop at the hole.
        at = (hole + 1) & mask
        while slots[at]:
            if (at - (self.keys[slots[at] - 1] >> 1)) & mask >= (at - hole) & mask:
                slots[hole], hole = slots[at], at
            at = (at + 1) & mask
        slots[hole] = self.keys[row] = 0
        self.size -= 1
        self.free = grown(self.free, self.end - self.size)
        self.free[self.end - self.size - 1] = row

    @borrowing
    def _slot(self, key: int) -> int:
        """Where the key is, or would go."""
        slots, mask = self.slots, len(self.slots) - 1
        at = (key >> 1) & mask
        while slots[at] and self.keys[slots[at] - 1] != key:
            at = (at + 1) & mask
        return at

    def _widen(self) -> None:
        self.slots = grown(self.slots[:0], 2 * len(self.slots))
        for row in range(self.end):
            self.slots[self._slot(self.keys[row])] = row + 1
