"""Bodies and answers that are too large to hold, and pass between a file and the network."""

import os
from collections.abc import Callable, Iterator
from typing import BinaryIO

Progress = Callable[[int, int | None], object]
"""Is told how many bytes have passed, and of how many, if that is known."""

PIECE_BYTES = 1 << 20


class Source:
    """The rest of a file, as a body that each attempt reads anew."""

    def __init__(self, file: BinaryIO, progress: Progress | None) -> None:
        self._file, self._progress, self._start = file, progress, file.tell()
        self.size = file.seek(0, os.SEEK_END) - self._start

    def __iter__(self) -> Iterator[bytes]:
        self._file.seek(self._start)
        while piece := self._file.read(PIECE_BYTES):
            yield piece
            if self._progress:
                self._progress(self._file.tell() - self._start, self.size)


class Sink:
    """Writes a successful answer to a file, and counts it."""

    def __init__(self, file: BinaryIO, progress: Progress | None) -> None:
        self._file, self._progress = file, progress
        self.size = self.lines = 0

    def write(self, piece: bytes, declared_size: str | None) -> None:
        self._file.write(piece)
        self.size, self.lines = self.size + len(piece), self.lines + piece.count(b"\n")
        if self._progress:
            self._progress(self.size, int(declared_size) if declared_size else None)

    def is_empty(self) -> bool:
        """Until then, another attempt can start over."""
        return self.size == 0
