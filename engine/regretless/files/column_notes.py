"""Notes on columns that teach less than they seem to, or that give the label away."""

import re
from itertools import pairwise

from regretless.files.cells import ABSENT
from regretless.files.columns import Columns, Table, named_as_text
from regretless.files.source import Source
from regretless.files.table_layout import plain_name
from regretless.files.values import as_text, shown

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    r"\d{4}[-/.年]\d\d?[-/.月]\d\d?日?|\d{4}-\d\d|\d\d?[-/]\d\d?[-/]\d{2,4}|\d\d?\.\d\d?\.\d{4}"
    rf"|\d\d?[- .]+{_MONTH}[- ,]+\d{{2,4}}|{_MONTH} \d\d?(,? \d{{4}})?"
)
_TIME = r"\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[ap]m)?( ?(z|[a-z]{3,4}|[-+]\d\d(:?\d\d)?))?( \d{4})?"
_MOMENT = re.compile(rf"([a-z]{{3,9}},? )?({_DATE})([t ,]+{_TIME})?|{_TIME}", re.IGNORECASE)
_ENOUGH_ROWS = 20


def note_columns(source: Source, table: Table, columns: Columns) -> None:
    """Judge each feature by the table's first rows."""
    strings, label = named_as_text(source), columns.fields.get("label")
    labels = [] if label is None else list(map(as_text, table.sample.columns[label]))
    for at, name in columns.features.items():
        cells = list(map(as_text, table.sample.columns[at]))
        filled = list(filter(None, cells))[:_ENOUGH_ROWS]
        if name not in strings and 2 * sum(bool(_MOMENT.fullmatch(c)) for c in filled) > len(
            filled
        ):
            source.note(
                f"{name!r} holds dates or times, which are read as categories, so a new one "
                "teaches nothing. Add columns such as the hour and the weekday, and --ignore it"
            )
        if label is None or len(labels) < _ENOUGH_ROWS:
            continue
        if _counts_rows(cells) and _is_sorted(labels):
            source.note(
                f"{name!r} numbers rows that seem sorted by label, so it gives the label away, "
                "and flatters the figures; see --ignore"
            )
        is_namesake = plain_name(table.header[label]) in name.lower()
        if (cells == labels and len(set(labels)) > 1) or (is_namesake and _pairs_up(cells, labels)):
            source.note(
                f"{name!r} seems to repeat the label, which flatters the figures; see --ignore"
            )
        if (only := _filled_only_for(cells, labels)) is not None:
            source.note(
                f"{name!r} is filled just where the label is {shown(only)}. If it was filled in "
                "afterwards, it gives the label away, and flatters the figures; see --ignore"
            )


def _filled_only_for(cells: list[str], labels: list[str]) -> str | None:
    filled = {label for cell, label in zip(cells, labels) if cell not in ABSENT}
    empty = {label for cell, label in zip(cells, labels) if cell in ABSENT}
    return min(filled) if len(filled) == 1 and empty and not filled & empty else None


def _counts_rows(cells: list[str]) -> bool:
    is_whole = all(cell.isdecimal() and len(cell) < 16 for cell in cells)
    return is_whole and all(int(one) < int(next_) for one, next_ in pairwise(cells))


def _is_sorted(labels: list[str]) -> bool:
    runs = 1 + sum(one != next_ for one, next_ in pairwise(labels))
    return runs == len(set(labels)) <= len(labels) // 4


def _pairs_up(cells: list[str], labels: list[str]) -> bool:
    return len(set(cells)) == len(set(labels)) == len(set(zip(cells, labels))) <= len(cells) // 2
