"""A table, whatever its format, and which of its columns is the label, a cost or a feature."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from regretless.files.source import Source
from regretless.files.table_layout import plain_name
from regretless.files.values import shown

_USUAL_FIELDS = {
    "bandit": ("action", "probability", "reward", "actions"),
    "cost_sensitive": (),
    "sequence": ("tokens", "label"),
}
_OF_A_QUESTION = ("event_id", "actions", "tokens")
_COST = re.compile(r"cost\s*[:_]\s*(.+)", re.IGNORECASE)
_SPACED_COST = re.compile(r"cost\s+(.+)", re.IGNORECASE)


class Part(NamedTuple):
    """Consecutive rows, column by column."""

    lines: Sequence[int]
    columns: Sequence[Sequence[Any]]

    def row(self, at: int) -> "Part":
        return Part(self.lines[at : at + 1], [column[at : at + 1] for column in self.columns])


class Table(NamedTuple):
    header: list[str]
    sample: Part
    """The first rows, which `parts` has too."""
    parts: Iterable[Part]
    delimiter: str | None = None
    """None if the cells are JSON values, and not text."""
    header_line: int | None = None

    def cells(self, at: int) -> list[tuple[int, Any]]:
        """A column's first cells that are not empty, with their lines."""
        cells = zip(self.sample.lines, self.sample.columns[at])
        return [(line, cell) for line, cell in cells if cell is not None and cell != ""]


def _wanted(source: Source) -> dict[str, str]:
    """The name of the column that holds each field."""
    if not source.task:
        return {}
    usual = (*_USUAL_FIELDS.get(source.task, ("label",)), "event_id")
    if unknown := set(source.options.columns) - {*usual, "weight"}:
        fields = ", ".join([*usual, "weight"])
        raise source.error(f"no column can be {unknown.pop()!r}; this task has {fields}")
    return {field: field for field in usual} | dict(source.options.columns)


def named_as_text(source: Source) -> set[str]:
    """The features that the spec reads as strings, whatever they look like."""
    in_spec = source.spec.get("features") or {}
    return {name for kind in ("text", "categorical", "embed") for name in in_spec.get(kind, ())}


def known_names(source: Source) -> set[str]:
    """Names by which a header can be told from data."""
    names = _wanted(source).values() if source.task else named_as_text(source)
    return {"labels", *(plain_name(name) for name in names if not name.isdecimal())}


class Columns:
    """What each column means. With no task, all are features."""

    def __init__(self, source: Source, table: Table) -> None:
        self._source = source
        self._header = table.header
        self._positions: dict[str, int] = {}
        for at, name in enumerate(table.header):
            key = name if source.options.exact_names else plain_name(name)
            if name and self._positions.setdefault(key, at) != at:
                raise source.error(f"two columns are named {shown(name)}", table.header_line)
        self.fields = self._find_fields()
        """The position of each field's column."""
        self.costs = self._find_costs() if source.task == "cost_sensitive" else {}
        """The class whose cost is at each position."""
        taken = {*self.fields.values(), *self.costs, *map(self._require, source.options.ignore)}
        self.features = self._name([at for at in self._positions.values() if at not in taken])
        """The name of the feature at each position."""
        if source.options.without_labels:
            self.costs = {}
            self.fields = {f: at for f, at in self.fields.items() if f in _OF_A_QUESTION}

    def _find(self, name: str) -> int | None:
        plain = {plain_name(key): at for key, at in self._positions.items()}
        return self._positions.get(name, plain.get(plain_name(name)))

    def _require(self, name: str) -> int:
        at = self._find(name)
        if at is None and name in map(str, range(1, len(self._header) + 1)):
            at = int(name) - 1
            if self._header[at] != f"column_{name}":
                hint = "if the first row is data, give --no-header"
                self._source.note(f"column {name} is {shown(self._header[at])}; {hint}")
        if at is None:
            raise self._source.error(f"there is no column {shown(name)}; {self._listed()}")
        return at

    def _listed(self) -> str:
        names = [name[:40] for name in self._header if name]
        return "there are " + ", ".join(names if len(names) < 13 else [*names[:8], "…", names[-1]])

    def _find_fields(self) -> dict[str, int]:
        source, fields = self._source, {}
        for field, name in _wanted(source).items():
            if field in source.options.columns:
                fields[field] = self._require(name)
                continue
            at = self._find(field)
            if at is None and field == "label":
                at = self._find("labels")
            if at is None and field == "label" and source.options.label_may_be_last:
                at = max(self._positions.values())
                source.note(f"the {field} is the last column, {shown(self._header[at])}")
            if at is not None:
                fields[field] = at
            elif field not in _OF_A_QUESTION and not source.options.without_labels:
                hint = f"name it with --column {field}=NAME; with no header, see --names"
                source.note(f"no column is the {field} ({hint}); {self._listed()}")
        return fields

    def _find_costs(self) -> dict[int, str]:
        """`Cost of goods` is the cost of a class only if no column is more plainly one."""
        for spelling in (_COST, _SPACED_COST):
            matches = enumerate(map(spelling.fullmatch, self._header))
            if costs := {at: match[1] for at, match in matches if match}:
                break
        return costs

    def _name(self, features: list[int]) -> dict[int, str]:
        if self._source.options.exact_names:
            return {at: self._header[at] for at in features}
        spelled = {plain_name(name): name for name in named_as_text(self._source)}
        plain = {at: plain_name(self._header[at]) for at in features}
        names = {at: spelled.get(name, name) for at, name in plain.items()}
        if changed := [at for at in features if names[at] != self._header[at]]:
            self._source.note(
                f"features are named in lower case, without spaces: {names[changed[0]]!r} for "
                f"{self._header[changed[0]]!r}. Use those names in requests, or give --exact-names"
            )
        return names
