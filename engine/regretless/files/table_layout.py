"""Finding the table in a file as spreadsheets save it: delimiter, header and decimal mark."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

from regretless.files.source import Source
from regretless.files.values import NUMBER, shown

_DELIMITERS = "\t;,|"  # a tie goes to the one that is least likely to be part of a value
_TITLE_ROWS = 30
_ROWS_OF_A_TABLE = 4


def _spelling(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands}'’ \u00a0\u202f]\d{{3}})+"
    mantissa = rf"(?:{grouped}|\d+)(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"[-+−]?(?:{mantissa})(?:[eE][-+]?\d+)?", re.ASCII)


_SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}
_PLAIN = {
    ".": str.maketrans("−", "-", ",'’ \u00a0\u202f"),
    ",": str.maketrans("−,", "-.", ".'’ \u00a0\u202f"),
}


class Layout(NamedTuple):
    delimiter: str
    header: list[str]
    header_line: int
    """The last line before the rows."""
    sample: list[tuple[int, list[str]]]
    """The first rows after it, with their lines."""


def plain_name(name: str) -> str:
    """A column's name whatever its letter case and spacing."""
    return "_".join(name.lower().split())


def plain_number(cell: str, decimal: str) -> str | None:
    """A cell with a decimal point and no grouping, or None if it is not a number."""
    return cell.translate(_PLAIN[decimal]) if _SPELLINGS[decimal].fullmatch(cell) else None


def is_number(cell: str) -> bool:
    """Whether a cell is a number with either decimal mark."""
    return any(spelling.fullmatch(cell) for spelling in _SPELLINGS.values())


def find_layout(source: Source, known_names: Collection[str]) -> Layout:
    """The header is the first row that has a known name, or else that fills the table's width."""
    declared = re.fullmatch(r'"?sep=(.)"?\s*', source.sample[0])  # Excel's hint
    lines = ["", *source.sample[1:]] if declared else source.sample
    delimiter = source.options.delimiter or (declared[1] if declared else None)
    delimiter = delimiter or max(_DELIMITERS, key=lambda mark: _fit(lines[:100], mark, known_names))
    rows = _rows(lines, delimiter)
    if not rows:
        raise source.error("there is no header row")
    width = Counter(len(cells) for _, cells in reversed(rows)).most_common(1)[0][0]
    top = [(at, sum(map(bool, cells)), cells) for at, (_, cells) in enumerate(rows[:_TITLE_ROWS])]
    widest = min(width, max(filled for _, filled, _ in top))
    wide = [at for at, filled, _ in top if filled >= max(widest - 1, min(widest, 2))]
    named = [
        at
        for at, filled, cells in top
        if filled >= min(widest, 2)
        and any(plain_name(cell) in known_names for cell in cells)
        and not _is_within_table(at, rows, wide)
    ]
    at = named[0] if named else wide[0]
    line, header = rows[at]
    has_header = False if source.options.names else source.options.header
    if has_header is None:
        below = [cells for _, cells in rows[at + 1 :]]
        has_header = bool(named) or _is_numbered(source, header) or not _is_data(header, below)
    if not has_header:
        return Layout(delimiter, _names(source, width), bool(declared), rows)
    if at:
        source.note(f"the header is on line {line}; the text above it is not data")
    return Layout(delimiter, header, line, rows[at + 1 :])


def _is_numbered(source: Source, first: list[str]) -> bool:
    """Whether a row names columns by numbers, as years or pandas do, and an option uses one."""
    used = [
        int(name) for name in source.options.columns.values() if name.isdecimal() and name in first
    ]
    counts = any(first == [str(start + at) for at in range(len(first))] for start in (0, 1))
    if used and counts:
        source.note("the first row is taken to name the columns; if it is data, give --no-header")
    return any(counts or not 0 < number <= len(first) for number in used)


def _is_data(first: list[str], below: list[list[str]]) -> bool:
    """Whether a first row is like the rows below it, and so no header."""
    if all(is_number(cell) for cell in first if cell):
        return True
    others = [cells for cells in below if cells != first and len(cells) == len(first)]
    pairs = [(cell, set(column) - {""}) for cell, *column in zip(first, *others) if cell]
    pairs = [(cell, column) for cell, column in pairs if cell not in ("NA", "?")]
    if any(
        not is_number(cell) and column and all(map(is_number, column)) for cell, column in pairs
    ):
        return False
    return any(cell in column or ("." in cell and is_number(cell)) for cell, column in pairs)


def _names(source: Source, width: int) -> list[str]:
    """What the columns of a table with no header are called."""
    options = source.options
    if options.names:
        if len(options.names) != width:
            raise source.error(f"--names has {len(options.names)} names for {width} columns")
        return list(options.names)
    is_numbered = any(name.isdecimal() for name in options.columns.values())
    can_do_without = options.without_labels or options.label_may_be_last or is_numbered
    if options.header is None and not can_do_without:
        raise source.error(
            "the table has no header, since its first row looks like data. Give the label's "
            f"column by number, as in --label {width}, or name every column with --names; "
            "if that row does name the columns, give --header"
        )
    source.note("the table has no header: its columns are called column_1, column_2…; see --names")
    return [f"column_{number}" for number in range(1, width + 1)]


def _is_within_table(at: int, rows: list[tuple[int, list[str]]], wide: list[int]) -> bool:
    """Whether a row is data, though one of its values may be the name of a column."""
    line, cells = rows[at]
    last = max(column for column, cell in enumerate(cells) if cell)
    above = sum(
        other < at and rows[other][0] == line - (at - other) and any(rows[other][1][last:])
        for other in wide
    )
    return above >= (1 if any(map(is_number, cells)) else _ROWS_OF_A_TABLE)


def _rows(lines: list[str], delimiter: str) -> list[tuple[int, list[str]]]:
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    rows = []
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                rows.append((reader.line_num, stripped))
    except csv.Error:
        pass  # reading the file proper reports it
    return rows


def _fit(lines: list[str], delimiter: str, known_names: Collection[str]) -> tuple[bool, float]:
    rows = [cells for _, cells in _rows(lines, delimiter) if len(cells) > 1]
    if not rows:
        return False, 0.1 * (delimiter == ",")
    named = any(plain_name(cell) in known_names for row in rows[:_TITLE_ROWS] for cell in row)
    return named, Counter(map(len, rows)).most_common(1)[0][1]


def find_decimal(source: Source, delimiter: str, cells: Iterable[tuple[int, str]]) -> str:
    """The decimal mark that the numeric `cells` prove. `1,234` alone proves nothing."""
    if source.options.decimal:
        return source.options.decimal
    doubtful = guessed = None
    for line, cell in cells:
        if "," in cell or "." in cell:
            fitting = [mark for mark, spelling in _SPELLINGS.items() if spelling.fullmatch(cell)]
            if len(fitting) == 1:
                return fitting[0]
            if fitting and (delimiter == ";" or not NUMBER.fullmatch(cell)):
                doubtful = doubtful or (line, cell)
            elif fitting and delimiter != ",":
                guessed = guessed or cell
    if doubtful:
        line, cell = doubtful
        detail = f"{shown(cell)} may have decimals or thousands; give --decimal . or --decimal ,"
        raise source.error(detail, line)
    if guessed:
        source.note(f"{shown(guessed)} is read with decimals; if thousands, give --decimal ,")
    return "."
