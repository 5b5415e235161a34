"""From a table to `/learn` bodies, or to plain rows, a column at a time."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any, TypeVar

import msgspec
from msgspec import UNSET

from regretless.files.cells import TextColumn, has_codes, is_numeric, typed_values
from regretless.files.column_notes import note_columns
from regretless.files.columns import Columns, Part, Table, named_as_text
from regretless.files.rows import Rows
from regretless.files.source import Source
from regretless.files.table_labels import TableLabels
from regretless.files.table_layout import find_decimal

T = TypeVar("T")

_ENCODER = msgspec.json.Encoder()
_NEEDS_ESCAPES = re.compile(r'["\\\0-\x1f]')


def examples(source: Source, table: Table) -> Iterator[Rows]:
    """A body for each row."""
    reader = _Reader(source, table)
    if not source.options.without_labels:
        note_columns(source, table, reader.columns)
    for lines, pairs in reader.each(reader.bodies):
        bodies, outlines = zip(*pairs)
        yield Rows(source.name, list(bodies), lines, list(set(outlines)))


def plain_rows(source: Source, table: Table) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each row's line, and its values by name. A column of codes is all strings, for filters."""
    reader = _Reader(source, table, keeps_codes=True)
    for lines, rows in reader.each(reader.features):
        yield from zip(lines, msgspec.to_builtins(rows))


class _Reader:
    def __init__(self, source: Source, table: Table, *, keeps_codes: bool = False) -> None:
        self._source = source
        self._table = table
        self.columns = columns = Columns(source, table)
        strings = named_as_text(source)
        if keeps_codes and table.delimiter:
            strings |= {name for at, name in columns.features.items() if has_codes(table, at)}
        decimal = self._decimal(strings)
        self._labels = TableLabels(source, table, columns, decimal)
        self._features: dict[int, Callable[[Sequence[Any]], list[Any]]] = {
            at: TextColumn(source, table, at, name, name in strings, decimal).values
            if table.delimiter
            else partial(typed_values, is_string=name in strings)
            for at, name in columns.features.items()
        }

    def _decimal(self, strings: set[str]) -> str:
        table, columns = self._table, self.columns
        if not table.delimiter:
            return "."
        numeric = {"weight", "probability", "reward", "label" * (self._source.task == "regression")}
        numbers = [
            *(
                at
                for at, n in columns.features.items()
                if n not in strings and is_numeric(table, at)
            ),
            *columns.costs,
            *(at for field, at in columns.fields.items() if field in numeric),
        ]
        cells = (cell for at in numbers for cell in table.cells(at))
        return find_decimal(self._source, table.delimiter, cells)

    def each(self, read: Callable[[Part], list[T]]) -> Iterator[tuple[Sequence[int], list[T]]]:
        """What `read` makes of each part, less the rows for which it raises a ValueError."""
        for part in self._table.parts:
            for at, name in enumerate(self._table.header):
                if not name and any(str(cell).strip() for cell in part.columns[at]):
                    self._source.note(f"column {at + 1} has no name, so it is left out")
            try:
                lines, values = part.lines, read(part)
            except ValueError:
                lines, values = [], []
                for at, line in enumerate(part.lines):
                    try:
                        values += read(part.row(at))
                    except ValueError as error:
                        self._source.reject(error, line)
                    else:
                        lines.append(line)
            if values:
                yield lines, values

    def features(self, part: Part) -> list[Any]:
        names = self.columns.features
        values = {names[at]: read(part.columns[at]) for at, read in self._features.items()}
        return _objects(values) if values else [{}] * len(part.lines)

    def bodies(self, part: Part) -> list[tuple[bytes, bytes]]:
        """Each row's body, and the same with no features."""
        features, labels = self.features(part), self._labels.values(part)
        bodies = _objects({**labels, "features": features})
        outlines = _objects({**labels, "features": [{}] * len(features)})
        return list(zip(map(_ENCODER.encode, bodies), map(_ENCODER.encode, outlines)))


def _objects(columns: dict[str, list[Any]]) -> list[Any]:
    """For each row, what is encoded as a JSON object of its values that are not `UNSET`."""
    if any(map(_NEEDS_ESCAPES.search, columns)):  # which no field of a struct can have
        rows = (zip(columns, row) for row in zip(*columns.values()))
        return [{name: value for name, value in row if value is not UNSET} for row in rows]
    return list(map(_shape(tuple(columns)), *columns.values()))


@lru_cache(maxsize=16)
def _shape(names: tuple[str, ...]) -> type[msgspec.Struct]:
    renamed = {f"column_{at}": name for at, name in enumerate(names)}
    return msgspec.defstruct("Row", list(renamed), rename=renamed, gc=False)
