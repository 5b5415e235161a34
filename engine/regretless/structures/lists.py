"""Millions of short lists that grow and shrink, in one array."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from regretless.native import Bytes, Integers, Struct, borrowing, compiled, grown
from regretless.native.arrays import resized

Int32s = Annotated[NDArray[np.int32], 1]


@compiled
def _room(size: int) -> int:
    """A size, rounded up to three significant bits."""
    step = 1
    while size > 8 * step:
        step *= 2
    return (size + step - 1) & -step


class Lists(Struct):
    """A list for each owner 0, 1, 2…, empty at first.

    A list that outgrows its room moves to the end of `cells`, and when those run out all are
    packed into a new array. A cell that is not in use is zero, so what was deleted is never saved.
    """

    cells: Int32s
    starts: Integers
    sizes: Int32s
    used: int
    total: int
    """The sum of the sizes."""

    @borrowing
    def size(self, owner: int) -> int:
        return self.sizes[owner] if owner < len(self.sizes) else 0

    def of(self, owner: int) -> Int32s:
        """A view, which lasts until any list grows."""
        start = self.starts[owner] if owner < len(self.sizes) else 0
        return self.cells[start : start + self.size(owner)]

    def resize(self, owner: int, size: int) -> None:
        """Keep the start of a list, and pad it with zeros."""
        old = self.size(owner)
        if size == old:
            return
        if owner >= len(self.sizes):
            self.starts, self.sizes = grown(self.starts, owner + 1), grown(self.sizes, owner + 1)
        if size > _room(old):
            self._move(owner, _room(size))
        cells, start = self.cells, self.starts[owner]
        for i in range(start + size, start + old):
            cells[i] = 0
        self.sizes[owner] = size
        self.total += size - old

    def find(self, owner: int, value: int) -> int:
        """The last place of `value`, or -1."""
        values = self.of(owner)
        for place in range(len(values) - 1, -1, -1):
            if values[place] == value:
                return place
        return -1

    def insert(self, owner: int, place: int, value: int) -> None:
        self.resize(owner, self.size(owner) + 1)
        values = self.of(owner)
        for i in range(len(values) - 1, place, -1):
            values[i] = values[i - 1]
        values[place] = value

    def delete(self, owner: int, place: int) -> None:
        """A place of -1 deletes nothing."""
        if place >= 0:
            values = self.of(owner)
            for i in range(place + 1, len(values)):
                values[i - 1] = values[i]
            self.resize(owner, len(values) - 1)

    def append(self, owner: int, value: int, most: int) -> None:
        """The oldest values give way, so that there are never more than `most`."""
        self.insert(owner, self.size(owner), value)
        while self.size(owner) > most:
            self.delete(owner, 0)

    def _move(self, owner: int, room: int) -> None:
        if self.used + room > len(self.cells):
            self._pack(room)
        cells, start = self.cells, self.starts[owner]
        for i in range(self.sizes[owner]):
            cells[self.used + i], cells[start + i] = cells[start + i], 0
        self.starts[owner] = self.used
        self.used += room

    def _pack(self, extra: int) -> None:
        old, starts, sizes, needed = self.cells, self.starts, self.sizes, extra
        for size in sizes:
            needed += _room(size)
        cells, used = resized(old[:0], needed + (needed + len(sizes)) // 4 + 256), 0
        for owner in range(len(sizes)):
            for i in range(sizes[owner]):
                cells[used + i] = old[starts[owner] + i]
            starts[owner] = used
            used += _room(sizes[owner])
        self.cells, self.used = cells, used


class Texts(Lists):
    """Lists of bytes."""

    cells: Bytes  # type: ignore[assignment]

    def text(self, owner: int) -> Bytes:
        start = self.starts[owner] if owner < len(self.sizes) else 0
        return self.cells[start : start + self.size(owner)]

    def store(self, owner: int, text: Bytes) -> None:
        self.resize(owner, len(text))
        stored = self.text(owner)
        for i in range(len(text)):
            stored[i] = text[i]
