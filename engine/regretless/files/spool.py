"""Rows kept in a temporary file, to be read again and again, shuffled, in bounded memory."""

import random
import tempfile
from collections.abc import Iterator
from typing import Self

from regretless.files.text import BLOCK_BYTES

WINDOW_BYTES = 1 << 26
"""Rows are shuffled within this much memory, drawn from all over the file."""

_PAGE_ROWS = 256


class Spool:
    """Bodies, which must hold no line feed, in pages that can be read in any order."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(prefix="regretless-")  # noqa: SIM115
        self._pages: list[tuple[int, int]] = []
        self.size = 0
        self.rows = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def add(self, bodies: list[bytes]) -> None:
        self._file.seek(self.size)
        for start in range(0, len(bodies), _PAGE_ROWS):
            length = self._file.write(b"\n".join(bodies[start : start + _PAGE_ROWS]))
            self._pages.append((self.size, length))
            self.size += length
        self.rows += len(bodies)

    def _read(self, offset: int, length: int) -> list[bytes]:
        self._file.seek(offset)
        return self._file.read(length).split(b"\n")

    def in_order(self) -> Iterator[list[bytes]]:
        """Every body once, in batches, as they were added."""
        return (self._read(offset, length) for offset, length in self._pages)

    def shuffled(self, generator: random.Random) -> Iterator[list[bytes]]:
        """Every body once, in batches. The order is uniform if all fit in the window."""
        window: list[bytes] = []
        size = 0
        pages = generator.sample(self._pages, len(self._pages))
        for count, (offset, length) in enumerate(pages, 1):
            window += self._read(offset, length)
            size += length
            if size >= WINDOW_BYTES or count == len(pages):
                generator.shuffle(window)
                step = max(1, min(len(window) * BLOCK_BYTES // size, 4096))
                for start in range(0, len(window), step):
                    yield window[start : start + step]
                window, size = [], 0
