"""Parquet, through pyarrow, which is an extra. Where a message names a line, it counts rows."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import msgspec

from regretless.files import jsonl, log_table, table
from regretless.files.arrow import arrow
from regretless.files.columns import Part, Table
from regretless.files.rows import FileError, Rows
from regretless.files.source import Source
from regretless.files.text import BLOCK_BYTES, name_of
from regretless.inputs.limits import LARGEST_NUMBER
from regretless.inputs.subject import LearnAbout

MAGIC = b"PAR1"
_MOST_ROWS = 4096


def is_parquet(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        start = file.read(len(MAGIC) + 1)
    return start[:-1] == MAGIC and not start[-1:].decode("latin-1").isprintable()


def read(source: Source) -> Iterator[Rows]:
    """The examples of a table. If its columns are the fields of `/learn`, each row is a body."""
    with _opened(source.path) as file:
        if log_table.is_log(file):
            about = log_table.about(file)
            period = source.options.archived if about and about.period else None
            rows = chain.from_iterable(log_table.read(file, period))
            yield from jsonl.bodies(source, enumerate(rows, 1))
            source.report.bytes_read += os.path.getsize(source.path)
            return
    for one in tables(source):
        cells = one.cells(one.header.index("features")) if "features" in one.header else []
        is_nested = any(isinstance(cell, dict) for _, cell in cells)
        if is_nested and set(one.header) <= set(LearnAbout.__struct_fields__):
            for lines, columns in one.parts:
                bodies = (_present(dict(zip(one.header, row))) for row in zip(*columns))
                yield from jsonl.bodies(source, zip(lines, map(msgspec.json.encode, bodies)))
        else:
            yield from table.examples(source, one)


def archived_period(paths: Iterable[str]) -> log_table.Period | None:
    """What the parts of an archive among these files cover together."""
    periods = []
    for path in filter(is_parquet, paths):
        with _opened(path) as file:
            if (about := log_table.about(file)) and about.period:
                periods.append(about.period)
    if not periods:
        return None
    return log_table.Period(min(each.since for each in periods), max(p.until for p in periods))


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


@contextlib.contextmanager
def _opened(path: str) -> Iterator[Any]:
    pa = arrow()
    if not os.path.isfile(path):
        raise FileError(
            "Parquet cannot be read through a pipe; give the file's path", name_of(path)
        )
    try:
        with (
            open(path, "rb") as stored,
            pa.parquet.ParquetFile(stored, buffer_size=BLOCK_BYTES, pre_buffer=False) as file,
        ):
            yield file
    except FileError:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        raise FileError(f"it cannot be read as Parquet: {error}", path) from None


def _parts(source: Source) -> Iterator[tuple[list[str], Part]]:
    with _opened(source.path) as file:
        header = [field.name for field in file.schema_arrow if _is_read(source, field)]
        count, size, line = file.metadata.num_rows, os.path.getsize(source.path), 1
        rows = min(max(BLOCK_BYTES * count // size, 64), _MOST_ROWS)
        for batch in file.iter_batches(rows, columns=header, use_threads=False):
            lines = range(line, line := line + len(batch))
            source.report.bytes_read += size * len(batch) // count
            yield header, Part(lines, [_values(column) for column in batch.columns])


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
