"""Parquet, through pyarrow, which is an extra. Where a message names a line, it counts rows."""

import os
from collections.abc import Iterator
from itertools import chain
from typing import Any

import msgspec

from regretless.errors import RegretlessError
from regretless.files import table
from regretless.files.columns import Part, Table
from regretless.files.rows import Rows
from regretless.files.source import Source
from regretless.files.text import BLOCK_BYTES
from regretless.inputs.limits import LARGEST_NUMBER
from regretless.inputs.subject import LearnAbout

MAGIC = b"PAR1"
_MOST_ROWS = 4096


def arrow() -> Any:
    """The module `pyarrow`, with the parts that are used here."""
    try:
        import pyarrow.compute
        import pyarrow.parquet
    except ImportError:
        raise RegretlessError("Parquet needs pyarrow: pip install 'regretless[parquet]'") from None
    return pyarrow


def is_parquet(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        start = file.read(len(MAGIC) + 1)
    return start[:-1] == MAGIC and not start[-1:].decode("latin-1").isprintable()


def read(source: Source) -> Iterator[Rows]:
    """The examples of a table. If its columns are the fields of `/learn`, each row is a body."""
    for one in tables(source):
        cells = one.cells(one.header.index("features")) if "features" in one.header else []
        is_nested = any(isinstance(cell, dict) for _, cell in cells)
        if is_nested and set(one.header) <= set(LearnAbout.__struct_fields__):
            for lines, columns in one.parts:
                rows = (dict(zip(one.header, row)) for row in zip(*columns))
                yield Rows(source.name, [msgspec.json.encode(_present(r)) for r in rows], lines)
        else:
            yield from table.examples(source, one)


def _present(value: Any) -> Any:
    """An object without the nulls with which Parquet fills what other rows have."""
    if not isinstance(value, dict):
        return value
    return {name: _present(each) for name, each in value.items() if each is not None}


def tables(source: Source) -> Iterator[Table]:
    parts = _parts(source)
    if first := next(parts, None):
        header, sample = first
        yield Table(header, sample, chain([sample], (part for _, part in parts)))
    else:
        source.note("the file is empty")


def _parts(source: Source) -> Iterator[tuple[list[str], Part]]:
    pa, report = arrow(), source.report
    if not os.path.isfile(source.path):
        raise source.error("Parquet cannot be read through a pipe; give the file's path")
    try:
        with (
            open(source.path, "rb") as stored,
            pa.parquet.ParquetFile(stored, buffer_size=BLOCK_BYTES, pre_buffer=False) as file,
        ):
            header = [field.name for field in file.schema_arrow if _is_read(source, field)]
            count, size, line = file.metadata.num_rows, os.path.getsize(source.path), 1
            rows = min(max(BLOCK_BYTES * count // size, 64), _MOST_ROWS)
            for batch in file.iter_batches(rows, columns=header, use_threads=False):
                lines = range(line, line := line + len(batch))
                report.bytes_read += size * len(batch) // count
                yield header, Part(lines, [_values(column) for column in batch.columns])
    except (pa.ArrowException, OSError, ValueError) as error:
        raise source.error(f"it cannot be read as Parquet: {error}") from None


def _is_read(source: Source, field: Any) -> bool:
    if "binary" in str(field.type):
        source.note(f"{field.name!r} holds bytes, so it is left out")
        return False
    return not field.name.startswith("__index_level_")  # where pandas keeps its rows' numbers


def _values(column: Any) -> list[Any]:
    """A column as JSON values, which are what the same table gives when saved as CSV."""
    pa = arrow()
    if pa.types.is_floating(column.type) or pa.types.is_decimal(column.type):
        column = column.cast(pa.float64())
        column = pa.compute.if_else(pa.compute.is_finite(column), column, None)
    elif pa.types.is_duration(column.type):
        column = column.cast(pa.int64())
    elif pa.types.is_temporal(column.type):
        column = column.cast(pa.string())
    elif pa.types.is_nested(column.type):
        return msgspec.to_builtins(column.to_pylist(maps_as_pydicts="lossy"), str_keys=True)
    values = column.to_pylist()
    if pa.types.is_integer(column.type) and max(filter(None, values), default=0) >= LARGEST_NUMBER:
        return [str(each) if each and each >= LARGEST_NUMBER else each for each in values]
    return values
