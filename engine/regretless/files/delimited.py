"""CSV and TSV, as a table of text cells."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

from regretless.files import table
from regretless.files.columns import Part, Table, known_names
from regretless.files.rows import Rows
from regretless.files.source import Source
from regretless.files.table_layout import Layout, find_layout
from regretless.files.text import BLOCK_BYTES, LONGEST_LINE
from regretless.files.values import shown

_TOTAL = re.compile(r"\s*((grand )?totals?|sum):?\s*", re.IGNORECASE)


def recognises(lines: list[str]) -> bool:
    return any(mark in line for line in lines[:30] for mark in ",;\t|")


def read(source: Source) -> Iterator[Rows]:
    for one in tables(source):
        yield from table.examples(source, one)


def tables(source: Source) -> Iterator[Table]:
    if source.task == "sequence":
        raise source.error("CSV cannot hold sequences; use CoNLL, JSON Lines or Parquet")
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    layout = find_layout(source, known_names(source))
    width = len(layout.header)
    rows = [(cells + [""] * width)[:width] for _, cells in layout.sample]
    sample = Part([line for line, _ in layout.sample], list(zip(*rows)) or [()] * width)
    yield Table(layout.header, sample, _parts(source, layout), layout.delimiter, layout.header_line)


def _parts(source: Source, layout: Layout) -> Iterator[Part]:
    header, width = layout.header, len(layout.header)
    lines: list[int] = []
    rows: list[list[str]] = []
    size = 0
    for line, cells in _records(source, layout):
        fits = len(cells) == width or not (
            any(map(str.strip, cells[width:])) or any(header[len(cells) :])
        )
        if rows and (size >= BLOCK_BYTES // 4 or not fits):
            yield Part(lines, list(zip(*rows)))
            lines, rows, size = [], [], 0
        if not fits:
            source.reject(f"{len(cells)} values, where the header has {width}", line)
            continue
        if len(cells) != width:
            cells = (cells + [""] * width)[:width]
        if cells[0].strip() == header[0] and list(map(str.strip, cells)) == header:
            source.note("the header is repeated further down, and skipped there")
            continue
        lines.append(line)
        rows.append(cells)
        size += width + len("".join(cells))
    if rows:
        yield Part(lines, list(zip(*rows)))


def _records(source: Source, layout: Layout) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, each with the line on which it starts."""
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
            if any(map(str.strip, cells)):
                yield line, cells
                last = cells
            line = layout.header_line + reader.line_num + 1
    except csv.Error as error:
        detail = f'a quoted value is not closed properly ({error}); write a quote in one as ""'
        raise source.error(detail, line) from None
    if _TOTAL.fullmatch(last[0]):
        source.note(f"the last row starts with {shown(last[0])}; if it holds totals, remove it")
