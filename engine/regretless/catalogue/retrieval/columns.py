"""The items that one request touches, numbered densely, so that no work is done for the rest."""

from regretless.native import Bytes, Struct, borrowing, grown
from regretless.structures.lists import Int32s

LIKED, BARRED, SHORTLISTED = 1, 2, 4


class Columns(Struct):
    count: int
    rows: Int32s
    flags: Bytes
    places: Int32s
    """By row, 1 + its column."""

    def clear(self, rows: int) -> None:
        for row in self.rows[: self.count]:
            self.places[row] = 0
        self.count, self.places = 0, grown(self.places, rows)

    @borrowing
    def of(self, row: int) -> int:
        """An item's column, which it gets when first asked for."""
        column = self.places[row] - 1
        if column < 0:
            column = self.count
            if column == len(self.rows):
                self._grow()
            self.rows[column], self.flags[column] = row, 0
            self.places[row] = self.count = column + 1
        return column

    @borrowing
    def has(self, row: int, flags: int) -> bool:
        return self.places[row] > 0 and self.flags[self.places[row] - 1] & flags != 0

    @borrowing
    def flag(self, row: int, flags: int) -> None:
        column = self.of(row)
        self.flags[column] |= flags

    def _grow(self) -> None:
        self.rows, self.flags = grown(self.rows, self.count + 1), grown(self.flags, self.count + 1)
