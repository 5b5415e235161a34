"""From a file as it was saved to blocks of whole lines, in UTF-8, each ended by a line feed."""

import bz2
import codecs
import gzip
import io
import lzma
import sys
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from regretless.files.other_formats import binary_format
from regretless.files.rows import FileError, Report

STANDARD_INPUT = "-"
BLOCK_BYTES = 1 << 20
LONGEST_LINE = 1 << 26

_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\x00": lzma.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
}
_GUESSED_FROM = 50
"""Lines that are not ASCII."""
_LEAST_CONFIDENCE = 0.05
"""A few accents fit many code pages equally well, and Windows-1252 is by far the most common."""


class Block(NamedTuple):
    """Whole lines, and the number of the first."""

    line: int
    text: bytes


def name_of(path: str) -> str:
    """What messages call a file."""
    return "standard input" if path == STANDARD_INPUT else path


def read_blocks(path: str, encoding: str | None, report: Report) -> Generator[Block]:
    """The text of a file, which may be compressed and in any encoding."""
    name, line = name_of(path), 1
    try:
        pieces = _stored_bytes(path, report)
        first = next(pieces, b"")
        if what := binary_format(first):
            raise FileError(f"this is {what}", name)
        for text in _whole_lines(_in_utf8(chain([first], pieces), encoding, name, report)):
            if (nul := text.find(b"\0")) >= 0:
                at = line + text.count(b"\n", 0, nul)
                raise FileError("a NUL byte: this is not text, or it needs --encoding", name, at)
            if not text.isascii():
                # Files that were joined keep a mark at the start of each part.
                text = text.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")
            yield Block(line, text)
            # Unlike `bytes.count`, this is vectorised, and lets other threads run.
            line += int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(error.encoding, "replace")
        detail = f"not valid {encoding or error.encoding}; name the right encoding with --encoding"
        raise FileError(detail, name, line + before.count("\n")) from None
    except (UnicodeError, LookupError) as error:
        raise FileError(f"{error}; see --encoding", name) from None
    except OverflowError:
        raise FileError(f"a line is longer than {LONGEST_LINE >> 20} MiB", name, line) from None
    except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
        raise FileError(f"the compressed data is damaged or cut short ({error})", name) from None
    except OSError as error:
        raise FileError(error.strerror or str(error), name) from None


class _Counted(io.RawIOBase):
    """A stream that adds what is read from it to a report."""

    def __init__(self, stream: Any, report: Report) -> None:
        self._stream = stream
        self._report = report

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count: int = self._stream.readinto(buffer)
        self._report.bytes_read += count
        return count


def _stored_bytes(path: str, report: Report) -> Iterator[bytes]:
    with ExitStack() as stack:
        if path == STANDARD_INPUT:
            # Unbuffered: Python aborts at exit if a thread is still waiting inside that buffer.
            file = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
        else:
            file = stack.enter_context(open(path, "rb"))
        stream = io.BufferedReader(_Counted(file, report))
        start = stream.peek(8)
        for magic, decompress in _DECOMPRESSORS.items():
            if start.startswith(magic):
                stream = stack.enter_context(decompress(stream))
        while piece := stream.read(BLOCK_BYTES):
            yield piece + stream.readline(1 << 16)


def _in_utf8(
    pieces: Iterator[bytes], encoding: str | None, name: str, report: Report
) -> Iterator[bytes]:
    for piece in pieces:
        if not encoding and _is_plain(piece):
            yield piece
            continue
        if not encoding:
            encoding = _guess(piece)
            if not encoding.startswith("utf"):
                report.note(f"{name} is not UTF-8: read as {encoding} (see --encoding)")
        b"a".decode(encoding, "replace")  # refuses codecs that are not for text
        yield from (text.encode() for text in codecs.iterdecode(chain([piece], pieces), encoding))


def _is_plain(text: bytes) -> bool:
    return text.isascii() and b"\0" not in text


def _guess(text: bytes) -> str:
    lines = [line for line in text.split(b"\n") if not _is_plain(line)][:_GUESSED_FROM]
    if 2 * sum(map(_is_utf8, lines)) >= len(lines):
        return "utf-8"  # if it is damaged, decoding says where, and a guess would garble it all

    import chardet  # seldom needed

    found = chardet.detect(b"\n".join(lines), encoding_era=chardet.EncodingEra.MODERN_WEB)
    is_sure = found["confidence"] >= _LEAST_CONFIDENCE
    return codecs.lookup((found["encoding"] or "utf-8") if is_sure else "cp1252").name


def _is_utf8(line: bytes) -> bool:
    return line.decode(errors="ignore").encode() == line and b"\0" not in line


def _whole_lines(pieces: Iterator[bytes]) -> Iterator[bytes]:
    rest = b""
    for piece in pieces:
        # A carriage return at the very end may be the first half of a line's ending.
        end = max(piece.rfind(b"\n"), piece.rfind(b"\r", 0, -1)) + 1
        if end:
            yield _with_line_feeds(rest + piece[:end])
            rest = piece[end:]
        elif len(rest := rest + piece) > LONGEST_LINE:
            raise OverflowError
    if rest := rest.removesuffix(b"\x1a"):  # the end-of-file mark of DOS
        yield _with_line_feeds(rest + b"\n")


def _with_line_feeds(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text
