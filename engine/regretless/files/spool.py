"""Lines kept in a temporary file, to be read again and again, shuffled, in bounded memory."""

import random
import tempfile
from array import array
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from regretless.files.text import BLOCK_BYTES
from regretless.native import Bytes, Integers

WINDOW_BYTES = 1 << 24
"""Lines are shuffled within this much memory, in pages drawn from all over the file."""
PAGE_BYTES = 1 << 14

_MOST_IN_A_BATCH = 2048


class Lines(NamedTuple):
    """Some lines of a text, in any order."""

    text: Bytes
    starts: Integers
    ends: Integers
    """Each line's line feed."""

    @classmethod
    def of(cls, text: Bytes) -> "Lines":
        ends = np.flatnonzero(text == ord("\n"))
        return cls(text, np.concatenate([[0], ends + 1])[:-1], ends)

    def batches(self) -> Iterator["Lines"]:
        count = len(self.ends)
        step = max(1, min(count * BLOCK_BYTES // max(len(self.text), 1), _MOST_IN_A_BATCH))
        for at in range(0, count, step):
            yield Lines(self.text, self.starts[at : at + step], self.ends[at : at + step])

    def as_bytes(self) -> list[bytes]:
        text = self.text.data
        return [bytes(text[start:end]) for start, end in zip(self.starts.data, self.ends.data)]


class Spool:
    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(prefix="regretless-")  # noqa: SIM115
        self._bounds = array("q", [0])
        self.rows = 0
        """The bodies that were added."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    @property
    def size(self) -> int:
        return self._bounds[-1]

    def add(self, bodies: list[bytes]) -> None:
        """Add bodies, which must hold no line feed."""
        self.add_text(b"\n".join([*bodies, b""]))
        self.rows += len(bodies)

    def add_text(self, text: bytes) -> None:
        """Add whole lines."""
        start, end = self._file.seek(self.size), 0
        self._file.write(text)
        self._file.flush()
        while end < len(text):
            end = text.find(b"\n", end + PAGE_BYTES) + 1 or len(text)
            self._bounds.append(start + end)

    def windows(self, generator: random.Random | None) -> Iterator[Lines]:
        """Every line once: as they were added, or shuffled by `generator`.

        If all fit in one window, their order is uniform, and depends only on how many they are.
        """
        bounds, count = np.array(self._bounds), -(-self.size // WINDOW_BYTES)
        chance = generator and np.random.default_rng(generator.getrandbits(64))
        pages = np.arange(len(bounds) - 1)
        if chance and count > 1:
            chance.shuffle(pages)
        file: Any = self._file.raw
        for chosen in map(np.sort, np.array_split(pages, count) if count else []):
            sizes = bounds[chosen + 1] - bounds[chosen]
            text = np.empty(sizes.sum(), np.uint8)
            room, at = text.data, 0
            for start, size in zip(bounds[chosen].tolist(), sizes.tolist()):
                file.seek(start)
                at += file.readinto(room[at : at + size])
            lines = Lines.of(text)
            order = chance.permutation(len(lines.ends)) if chance else slice(None)
            yield Lines(text, lines.starts[order], lines.ends[order])

    def bodies(self, generator: random.Random | None) -> Iterator[list[bytes]]:
        """The lines of `windows`, in batches."""
        return (part.as_bytes() for lines in self.windows(generator) for part in lines.batches())
