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

from regretless.files.rows import FileError, Report

STANDARD_INPUT = "-"
BLOCK_BYTES = 1 << 20
LONGEST_LINE = 1 << 26

_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\x00": lzma.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
}
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive or an Excel workbook; unpack it, or save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook; save the sheet as CSV",
    b"PAR1\x15": "a Parquet file; export it as CSV or JSON Lines",
}
_BYTE_ORDER_MARKS = {  # the mark of UTF-32 starts with that of UTF-16
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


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
        for magic, what in _NOT_TEXT.items():
            if first.startswith(magic):
                raise FileError(f"this is {what}", name)
        pieces = chain([first], pieces)
        encoding = encoding or _wide_encoding(first)
        if encoding:
            pieces = _recoded(pieces, encoding)
        guesser = None if encoding else _EncodingGuesser(name, report)
        for text in _whole_lines(pieces):
            if (nul := text.find(b"\0")) >= 0:
                at = line + text.count(b"\n", 0, nul)
                raise FileError("a NUL byte: this is not text, or it needs --encoding", name, at)
            if not text.isascii():
                text = guesser.to_utf8(text, line) if guesser else text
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
            yield piece


def _wide_encoding(start: bytes) -> str | None:
    """UTF-16 or UTF-32, whose lines cannot be found before they are decoded."""
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if start.startswith(mark):
            return encoding
    even, odd = start[0:200:2], start[1:200:2]
    if odd.count(0) > len(odd) / 2 and 0 not in even:
        return "utf-16-le"
    if even.count(0) > len(even) / 2 and 0 not in odd:
        return "utf-16-be"
    return None


def _recoded(pieces: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    b"a".decode(encoding, "replace")  # refuses codecs that are not for text
    return (text.encode() for text in codecs.iterdecode(pieces, encoding))


def _whole_lines(pieces: Iterator[bytes]) -> Iterator[bytes]:
    rest = b""
    for piece in pieces:
        # A carriage return at the very end may be the first half of a line's ending.
        end = max(piece.rfind(b"\n"), piece.rfind(b"\r", 0, -1)) + 1
        if end:
            yield _with_line_feeds(rest + memoryview(piece)[:end])
            rest = piece[end:]
        elif len(rest := rest + piece) > LONGEST_LINE:
            raise OverflowError
    if rest := rest.removesuffix(b"\x1a"):  # the end-of-file mark of DOS
        yield _with_line_feeds(rest + b"\n")


def _with_line_feeds(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


class _EncodingGuesser:
    """Settles a file's encoding at its first block that is not ASCII."""

    def __init__(self, name: str, report: Report) -> None:
        self._name = name
        self._report = report
        self._encoding: str | None = None

    def to_utf8(self, text: bytes, line: int) -> bytes:
        if self._encoding is None:
            self._encoding = self._guess(text, line)
        decoded = text.decode(self._encoding)
        return text if self._encoding == "utf-8" else decoded.encode()

    def _guess(self, text: bytes, line: int) -> str:
        lenient = text.decode(errors="replace")
        broken = lenient.count("\ufffd") - text.count("\ufffd".encode())
        sound = len(lenient) - len(lenient.encode("ascii", "ignore")) - broken
        if sound >= broken:  # UTF-8, and if it is damaged, decoding will say where
            return "utf-8"

        from charset_normalizer import from_bytes  # slow to import, and seldom needed

        evidence = b"\n".join(row for row in text.split(b"\n") if not row.isascii())
        if _reads_as_western(evidence):
            encoding = "cp1252"
        elif best := from_bytes(evidence).best():
            encoding = best.encoding
        else:
            at = line + lenient.count("\n", 0, lenient.index("\ufffd"))
            raise FileError("not UTF-8; name the encoding with --encoding", self._name, at)
        self._report.note(f"{self._name} is not UTF-8: read as {encoding} (see --encoding)")
        return encoding


def _reads_as_western(text: bytes) -> bool:
    """Whether Windows-1252 fits, with accents among plain letters and not words made of them.

    A few accents fit many code pages equally well, and this one is by far the most common.
    """
    try:
        words = text.decode("cp1252")
    except UnicodeDecodeError:
        return False
    foreign = [not letter.isascii() for letter in words[:100_000]]
    runs = sum(map(all, zip(foreign, foreign[1:], foreign[2:])))
    return runs * 10 < sum(foreign)
