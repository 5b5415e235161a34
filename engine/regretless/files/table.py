"""CSV and TSV: a header, then an example on each row.

A cell is a number if it reads as one, `true` and `false` are booleans, an empty cell or `NA` is
absent, and all else is a string. So a row means the same whichever file it stands in.
"""

import csv
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from operator import getitem
from typing import Any

import msgspec

from regretless.files.rows import Rows
from regretless.files.source import Source
from regretless.files.table_layout import (
    Layout,
    find_decimal,
    find_layout,
    is_number,
    plain_name,
    plain_number,
)
from regretless.files.text import LONGEST_LINE
from regretless.files.values import Memo, number, opening, shown, truth
from regretless.inputs.limits import LARGEST_NUMBER

_USUAL_FIELDS = {
    "bandit": ("action", "probability", "reward", "actions"),
    "cost_sensitive": (),
}
_OF_A_QUESTION = ("event_id", "actions")
_COST = re.compile(r"cost\s*[:_]\s*(.+)", re.IGNORECASE)
_SPACED_COST = re.compile(r"cost\s+(.+)", re.IGNORECASE)
_CODE = re.compile(r"0\d+|\d{16,}")  # such as a postcode or an account: no magnitude
_WITH_UNIT = re.compile(r"[-(]?[$€£¥]\s?-?[\d.,]+\)?|-?[\d.,]+\s?[%$€£¥]|\([\d.,]+\)|[\d.,]+-")
_ABSENT = frozenset(["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"])
_TOTAL = re.compile(r"\s*((grand )?totals?|sum):?\s*", re.IGNORECASE)
_CACHED_CELLS = 1 << 18


def recognises(lines: list[str]) -> bool:
    return any(mark in line for line in lines[:30] for mark in ",;\t|")


def read(source: Source) -> Iterator[Rows]:
    if source.task == "sequence":
        raise source.error("a table cannot hold sequences; use CoNLL or JSON Lines")
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    usual = (*_USUAL_FIELDS.get(source.task, ("label",)), "event_id")
    if unknown := set(source.options.columns) - {*usual, "weight"}:
        fields = ", ".join([*usual, "weight"])
        raise source.error(f"no column can be {unknown.pop()!r}; this task has {fields}")
    wanted = {field: field for field in usual} | dict(source.options.columns)
    layout = find_layout(source, {"labels", *map(plain_name, wanted.values())})
    return source.transcode(_records(source, layout), _Table(source, layout, wanted).body_of)


def _records(source: Source, layout: Layout) -> Iterator[tuple[int, list[str]]]:
    lines = (text.decode() + "\n" for _, text in islice(source.lines(), layout.header_line, None))
    # Tab-separated files are often written with no quoting at all, and then a quote is text.
    unquoted = [line.split("\t") for line in source.sample[layout.header_line :] if line.strip()]
    has_stray_quotes = (
        layout.delimiter == "\t"
        and all(len(row) == len(layout.header) for row in unquoted)
        and any(cell[:1] == '"' != cell.rstrip()[-1:] for row in unquoted for cell in row)
    )
    reader = csv.reader(
        lines,
        delimiter=layout.delimiter,
        skipinitialspace=True,
        strict=True,
        quoting=csv.QUOTE_NONE if has_stray_quotes else csv.QUOTE_MINIMAL,
    )
    line, last = layout.header_line + 1, [""]
    try:
        for cells in reader:
            yield line, cells
            last = cells if any(cells) else last
            line = layout.header_line + reader.line_num + 1
    except csv.Error as error:
        detail = f'a quoted value is not closed properly ({error}); write a quote in one as ""'
        raise source.error(detail, line) from None
    if _TOTAL.fullmatch(last[0]):
        source.note(f"the last row starts with {shown(last[0])}; if it holds totals, remove it")


class _Table:
    """What each column means, and so the body of each row."""

    def __init__(self, source: Source, layout: Layout, wanted: dict[str, str]) -> None:
        self._source = source
        self._layout = layout
        self._header = header = layout.header
        self._positions: dict[str, int] = {}
        for at, name in enumerate(header):
            key = name if source.options.exact_names else plain_name(name)
            if name and self._positions.setdefault(key, at) != at:
                raise source.error(f"two columns are named {shown(name)}", layout.header_line)
        self._fields = self._find_fields(wanted)
        self._costs = self._find_costs() if source.task == "cost_sensitive" else {}
        taken = {*self._fields.values(), *self._costs, *map(self._require, source.options.ignore)}
        features = [at for at in self._positions.values() if at not in taken]
        if source.options.without_labels:
            self._costs = {}
            self._fields = {f: at for f, at in self._fields.items() if f in _OF_A_QUESTION}
        lists = ("label", "actions") if source.task == "multilabel" else ("actions",)
        self._marks = {at: self._list_mark(at) for f, at in self._fields.items() if f in lists}

        in_spec = source.spec.get("features") or {}
        strings = {*in_spec.get("text", ()), *in_spec.get("categorical", ())}
        names = self._feature_names(features, strings)
        measured = [at for at in features if names[at] not in strings and self._is_numeric(at)]
        numeric = {"weight", "probability", "reward", "label" * (source.task == "regression")}
        numbers = [*measured, *self._costs, *(at for f, at in self._fields.items() if f in numeric)]
        cells = ((line, cell) for at in numbers for line, cell in self._sample(at))
        self._decimal = find_decimal(source, layout.delimiter, cells)

        readers: list[Callable[[str], bytes]] = [
            partial(self._member, names[at], names[at] in strings, at in measured)
            if at in names
            else partial(self._left_out, at)
            for at in range(len(header))
        ]
        self._members = [Memo(reader, _CACHED_CELLS // len(header) + 1) for reader in readers]

    def _find(self, name: str) -> int | None:
        plain = {plain_name(key): at for key, at in self._positions.items()}
        return self._positions.get(name, plain.get(plain_name(name)))

    def _require(self, name: str) -> int:
        if (at := self._find(name)) is None:
            raise self._source.error(f"there is no column {shown(name)}; {self._columns()}")
        return at

    def _columns(self) -> str:
        names = [name for name in self._header if name]
        return "there are " + ", ".join(names if len(names) < 13 else [*names[:8], "…", names[-1]])

    def _find_fields(self, wanted: dict[str, str]) -> dict[str, int]:
        fields = {}
        for field, name in wanted.items():
            if field in self._source.options.columns:
                fields[field] = self._require(name)
                continue
            at = self._find(field)
            if at is None and field == "label":
                at = self._find("labels")
            if at is None and field == "label" and self._source.options.label_may_be_last:
                at = max(self._positions.values())
                self._source.note(f"the {field} is the last column, {shown(self._header[at])}")
            if at is not None:
                fields[field] = at
            elif field not in _OF_A_QUESTION and not self._source.options.without_labels:
                hint = f"name it with --column {field}=NAME"
                self._source.note(f"no column is the {field} ({hint}); {self._columns()}")
        return fields

    def _find_costs(self) -> dict[int, str]:
        """`Cost of goods` is the cost of a class only if no column is more plainly one."""
        for spelling in (_COST, _SPACED_COST):
            matches = enumerate(map(spelling.fullmatch, self._header))
            if costs := {at: match[1] for at, match in matches if match}:
                break
        return costs

    def _list_mark(self, at: int) -> str | None:
        """What parts the names in a column's cells, if its first rows show that."""
        cells = [cell for _, cell in self._sample(at) if not cell.startswith("[")]
        counts = {mark: sum(mark in cell for cell in cells) for mark in "|;,"}
        marks = [mark for mark, count in counts.items() if count]
        if len(marks) < 2 or any(marks[0] in cell and marks[1] in cell for cell in cells):
            return marks[0] if marks and marks != [","] else None
        chosen = max(marks, key=counts.__getitem__)
        self._source.note(f"{self._header[at]!r} mixes marks; its lists are split at {chosen!r}")
        return chosen

    def _feature_names(self, features: list[int], in_spec: set[str]) -> dict[int, str]:
        if self._source.options.exact_names:
            return {at: self._header[at] for at in features}
        spelled = {plain_name(name): name for name in in_spec}
        plain = {at: plain_name(self._header[at]) for at in features}
        names = {at: spelled.get(name, name) for at, name in plain.items()}
        if changed := [at for at in features if names[at] != self._header[at]]:
            self._source.note(
                f"features are named in lower case, without spaces: {names[changed[0]]!r} for "
                f"{self._header[changed[0]]!r}. Use those names in requests, or give --exact-names"
            )
        return names

    def _sample(self, at: int) -> list[tuple[int, str]]:
        return [(line, row[at]) for line, row in self._layout.sample if any(row[at : at + 1])]

    def _is_numeric(self, at: int) -> bool:
        cells = {cell for _, cell in self._sample(at)}
        return 2 * sum(map(is_number, cells)) > len(cells)

    def _left_out(self, at: int, cell: str) -> bytes:
        if cell.strip() and not self._header[at]:
            self._source.note(f"column {at + 1} has no name, so it is left out")
        return b""

    def _member(self, name: str, is_string: bool, is_numeric: bool, cell: str) -> bytes:
        """A cell as `,"name":value`."""
        cell = cell.strip()
        if not cell or (cell in _ABSENT and not is_string):
            return b""
        value = cell if is_string else self._value(name, is_numeric, cell)
        return b"," + msgspec.json.encode({name: value})[1:-1]

    def _value(self, name: str, is_numeric: bool, cell: str) -> bool | float | str:
        if _CODE.fullmatch(cell):
            return cell
        if (plain := plain_number(cell, self._decimal)) is not None:
            if abs(value := float(plain)) <= LARGEST_NUMBER:
                return int(value) if value.is_integer() else value
            if is_numeric:
                raise ValueError(f"{shown(cell)} in {name!r} is larger than {LARGEST_NUMBER:g}")
        if cell.lower() in ("true", "false"):
            return cell.lower() == "true"
        if is_numeric and is_number(cell):
            raise ValueError(
                f"{shown(cell)} in {name!r} does not have the decimal mark {self._decimal!r} "
                "of the numbers before it; see --decimal"
            )
        if _WITH_UNIT.fullmatch(cell):
            self._source.note(f"{name!r} has amounts with a sign or unit, read as categories")
        elif is_numeric:
            self._source.note(f"{name!r} has text among its numbers, read as categories")
        return cell

    def body_of(self, cells: list[str]) -> bytes | None:
        width = len(self._header)
        if not any(map(str.strip, cells)):
            return None
        if len(cells) != width:
            if any(map(str.strip, cells[width:])) or any(self._header[len(cells) :]):
                raise ValueError(f"{len(cells)} values, where the header has {width}")
            cells = (cells + [""] * width)[:width]
        if cells[0].strip() == self._header[0] and list(map(str.strip, cells)) == self._header:
            self._source.note("the header is repeated further down, and skipped there")
            return None
        members = b"".join(map(getitem, self._members, cells))
        return b"%b{%b}}" % (opening(self._labels(cells)), members[1:])

    def _labels(self, cells: list[str]) -> dict[str, Any]:
        task = self._source.task
        fields: dict[str, Any] = {}
        if task == "bandit" and self._source.options.actions:
            fields["actions"] = list(self._source.options.actions)
        for field, at in self._fields.items():
            cell = cells[at].strip()
            if field == "label" and task == "multilabel":
                fields["labels"] = _list(cell, self._marks[at])
            elif not cell:
                continue
            elif field == "actions":
                fields[field] = _list(cell, self._marks[at])
            elif field == "label" and task == "binary":
                fields[field] = truth(cell)
            elif field in ("action", "event_id") or (field == "label" and task != "regression"):
                fields[field] = cell
                if cell in _ABSENT:
                    self._source.note(f"the {field} {cell!r} is read as a name, not as missing")
            else:
                fields[field] = self._number(cell, field)
        known = {name: cell for at, name in self._costs.items() if (cell := cells[at].strip())}
        if known:
            fields["costs"] = {name: self._number(cell, "cost") for name, cell in known.items()}
        if task == "bandit" and "actions" not in fields:
            raise ValueError("the row lists no actions; add a column `actions`, or give --actions")
        return fields

    def _number(self, cell: str, what: str) -> float:
        if (plain := plain_number(cell, self._decimal)) is None:
            hint = f" with the decimal mark {self._decimal!r}" if is_number(cell) else ""
            raise ValueError(f"the {what} {shown(cell)} is not a number{hint}")
        return number(plain, what)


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
