"""A model's retained log as one Parquet file, which is made in temporary files and then sent."""

import asyncio
import tempfile
from collections.abc import Iterator
from typing import BinaryIO

from regretless.errors import ExampleError, RegretlessError
from regretless.host import arrow, log_table
from regretless_service.admin import export
from regretless_service.admin.span import Span
from regretless_service.store.bulk import log_pages
from regretless_service.store.interface import Store
from regretless_service.store.log import Entry

_PIECE_BYTES = 2**20


async def pieces_of(store: Store, span: Span, after: int) -> Iterator[bytes]:
    """The file's bytes. Its columns depend on all the rows, so none can be sent sooner."""
    try:
        await asyncio.to_thread(arrow)
    except RegretlessError as error:
        raise ExampleError(f"on the server, {error.detail}") from None
    with tempfile.TemporaryFile(prefix="regretless-") as lines:

        def add(entries: list[Entry]) -> None:
            # Outside a string, where JSON has none, a line feed is only spacing.
            lines.writelines(r.replace(b"\n", b" ") + b"\n" for r in export.rows_of(entries, span))

        def rows() -> Iterator[bytes]:
            lines.seek(0)
            return iter(lines)

        async for entries in log_pages(store, span.key, after, span.last):
            await asyncio.to_thread(add, entries)
        file = tempfile.TemporaryFile(prefix="regretless-")  # noqa: SIM115
        about = log_table.About(log_table.FORMAT, span.task)
        await asyncio.to_thread(log_table.write, rows, file, about)
    return _used_up(file)


def _used_up(file: BinaryIO) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while piece := file.read(_PIECE_BYTES):
            yield piece
