"""The values of a table's columns that are no features: labels, costs, actions and the like."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import msgspec
from msgspec import UNSET

from regretless.files.cells import ABSENT
from regretless.files.columns import Columns, Part, Table
from regretless.files.source import Source
from regretless.files.table_layout import is_number, plain_number
from regretless.files.values import Memo, as_text, number, shown

_CACHED_CELLS = 1 << 14


class TableLabels:
    """Gives the fields of a part's bodies, but for `features`."""

    def __init__(self, source: Source, table: Table, columns: Columns, decimal: str) -> None:
        self._source = source
        self._table = table
        self._columns = columns
        self._decimal = decimal
        has_lists = source.task in ("multilabel", "sequence")
        self._fields = {
            "labels" if has_lists and field == "label" else field: at
            for field, at in columns.fields.items()
        }
        self._marks = {
            field: self._list_mark(at)
            for field, at in self._fields.items()
            if field in ("labels", "actions")
        }
        self._readers = {
            field: Memo(partial(self._value, field), _CACHED_CELLS)
            for field in (*self._fields, "cost")
        }

    def values(self, part: Part) -> dict[str, list[Any]]:
        """For each field its values, `UNSET` where absent. A bad one is a ValueError."""
        source = self._source
        fields: dict[str, list[Any]] = {}
        given = list(source.options.actions) if source.task == "bandit" else []
        if given:
            fields["actions"] = [given] * len(part.lines)
        for field, at in self._fields.items():
            values = self._read(field, part.columns[at])
            if field == "actions" and given:
                values = [given if value is UNSET else value for value in values]
            fields[field] = values
        if costs := self._columns.costs:
            rows = zip(*(self._read("cost", part.columns[at]) for at in costs))
            fields["costs"] = [
                {name: cost for name, cost in zip(costs.values(), row) if cost is not UNSET}
                or UNSET
                for row in rows
            ]
        if source.task == "bandit" and UNSET in fields.get("actions", [UNSET]):
            raise ValueError("the row lists no actions; add a column `actions`, or give --actions")
        return fields

    def _read(self, field: str, cells: Sequence[Any]) -> list[Any]:
        known = self._readers[field]
        if self._table.delimiter:
            return list(map(known.__getitem__, cells))
        return [
            UNSET if cell is None else cell if isinstance(cell, list) else known[as_text(cell)]
            for cell in cells
        ]

    def _value(self, field: str, cell: str) -> Any:
        task, cell = self._source.task, cell.strip()
        if task == "sequence" and field in ("tokens", "labels"):
            return cell.split()
        if not cell and field != "labels":
            return UNSET
        if field in self._marks:
            return _list(cell, self._marks[field])
        if field == "label" and task == "binary":
            if cell in ABSENT and self._source.options.positive not in (None, cell):
                return UNSET
            return self._source.truth(cell)
        if field in ("action", "event_id") or (field == "label" and task != "regression"):
            if cell in ABSENT:
                self._source.note(f"the {field} {cell!r} is read as a name, not as missing")
            return cell
        if (plain := plain_number(cell, self._decimal)) is None:
            hint = f" with the decimal mark {self._decimal!r}" if is_number(cell) else ""
            raise ValueError(f"the {field} {shown(cell)} is not a number{hint}")
        return number(plain, field)

    def _list_mark(self, at: int) -> str | None:
        """What parts the names in a column's cells, if its first rows show that."""
        texts = (as_text(cell) for _, cell in self._table.cells(at))
        cells = [cell for cell in texts if not cell.startswith("[")]
        counts = {mark: sum(mark in cell for cell in cells) for mark in "|;,"}
        marks = [mark for mark, count in counts.items() if count]
        if len(marks) < 2 or any(marks[0] in cell and marks[1] in cell for cell in cells):
            return marks[0] if marks and marks != [","] else None
        chosen = max(marks, key=counts.__getitem__)
        name = self._table.header[at]
        self._source.note(f"{name!r} mixes marks; its lists are split at {chosen!r}")
        return chosen


def _list(cell: str, mark: str | None) -> list[str]:
    """The names in `a|b`, `a;b`, `a,b`, `["a", "b"]` or `['a', 'b']`."""
    if cell.startswith("[") and cell.endswith("]"):
        try:
            names = list(map(str, msgspec.json.decode(cell, type=list[str | int])))
        except msgspec.DecodeError:
            names = [name.strip(" '") for name in cell[1:-1].split(",")]
    else:
        names = cell.split(mark or next((each for each in "|;" if each in cell), ","))
    return list(dict.fromkeys(filter(None, map(str.strip, names))))
