"""The values of a table's features.

A text cell is a number if it reads as one, `true` and `false` are booleans, an empty cell or `NA`
is absent, and all else is a string. So a row means the same whichever file it stands in.
"""

import re
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import UNSET

from regretless.files.columns import Table
from regretless.files.source import Source
from regretless.files.table_layout import is_number, plain_number
from regretless.files.values import Memo, as_text, shown
from regretless.inputs.limits import LARGEST_NUMBER

ABSENT = frozenset(["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"])

_CODE = re.compile(r"0\d+|\d{16,}")  # such as a postcode or an account: no magnitude
_WITH_UNIT = re.compile(r"[-(]?[$€£¥]\s?-?[\d.,]+\)?|-?[\d.,]+\s?[%$€£¥]|\([\d.,]+\)|[\d.,]+-")
_NUMBERS = msgspec.json.Decoder(list[float])
_CACHED_CELLS = 1 << 18


def is_numeric(table: Table, at: int) -> bool:
    """Whether most of the distinct values at the top of a text column are numbers."""
    cells = {cell for _, cell in table.cells(at)}
    return 2 * sum(map(is_number, cells)) > len(cells)


def has_codes(table: Table, at: int) -> bool:
    """Whether the top of a text column has a value such as `01234`."""
    return any(_CODE.fullmatch(cell) for _, cell in table.cells(at))


def typed_values(cells: Sequence[Any], is_string: bool) -> list[Any]:
    """The values of a column that is not text. An absent one is `UNSET`."""
    if is_string:
        cells = [as_text(cell) if type(cell) in (int, float) else cell for cell in cells]
    return [UNSET if cell is None or cell == "" else cell for cell in cells]


class TextColumn:
    """Reads the cells of one feature."""

    def __init__(
        self, source: Source, table: Table, at: int, name: str, is_string: bool, decimal: str
    ) -> None:
        self._source = source
        self._name = name
        self._is_string = is_string
        self._is_numeric = not is_string and is_numeric(table, at)
        self._decimal = decimal
        self._values = Memo(self._value, _CACHED_CELLS // len(table.header) + 1)
        distinct = len(set(table.sample.columns[at]))
        self._is_varied = self._is_numeric and 4 * distinct > len(table.sample.lines)

    def values(self, cells: Sequence[str]) -> list[Any]:
        """An absent value is `UNSET`. A bad one is a ValueError."""
        if self._is_varied and self._decimal == "." and (numbers := _all_at_once(cells)):
            return numbers
        return list(map(self._values.__getitem__, cells))

    def _value(self, cell: str) -> Any:
        cell, name = cell.strip(), self._name
        if not cell or (cell in ABSENT and not self._is_string):
            return UNSET
        if self._is_string or _CODE.fullmatch(cell):
            return cell
        if (plain := plain_number(cell, self._decimal)) is not None:
            if abs(value := float(plain)) <= LARGEST_NUMBER:
                return int(value) if value.is_integer() else value
            if self._is_numeric:
                raise ValueError(f"{shown(cell)} in {name!r} is larger than {LARGEST_NUMBER:g}")
        if cell.lower() in ("true", "false"):
            return cell.lower() == "true"
        if self._is_numeric and is_number(cell):
            raise ValueError(
                f"{shown(cell)} in {name!r} does not have the decimal mark {self._decimal!r} "
                "of the numbers before it; see --decimal"
            )
        if _WITH_UNIT.fullmatch(cell):
            self._source.note(f"{name!r} has amounts with a sign or unit, read as categories")
        elif self._is_numeric:
            self._source.note(
                f"{name!r} has text among its numbers; that text is read as categories"
            )
        return cell


def _all_at_once(cells: Sequence[str]) -> list[Any] | None:
    """What `TextColumn._value` gives, if every cell is absent or a number as JSON writes it."""
    present = cells if ABSENT.isdisjoint(cells) else [cell for cell in cells if cell not in ABSENT]
    try:
        numbers = _NUMBERS.decode(f"[{','.join(present)}]")
    except msgspec.DecodeError:
        return None
    if len(numbers) != len(present) or max(map(abs, numbers), default=0) >= LARGEST_NUMBER:
        return None
    values = [int(number) if number.is_integer() else number for number in numbers]
    if present is cells:
        return values
    unused = iter(values)
    return [UNSET if cell in ABSENT else next(unused) for cell in cells]
