"""NFKC and case folding, which compiled code asks for when a text is not plain ASCII.

Python's tables hold the GIL, may make a text eleven times as long, and take quadratic time on a run
of combining marks. So a long text is normalised in pieces, cut where that changes nothing.
"""

import unicodedata
from collections.abc import Iterator

_PIECE = 256
"""Characters. A piece goes on to the next safe cut, and is cut anyway at twice this length."""

_JOINING_LETTERS = frozenset(map(chr, [*range(0x1160, 0x1200), 0x16D67]))
"""Besides marks, these compose with what precedes them: Hangul's jamo, and a Kirat Rai vowel."""


def normalize(text: bytes, most: int) -> bytes:
    """The normal form, or a beginning of it that is longer than `most` bytes."""
    whole = text.decode(errors="replace")
    if len(whole) <= _PIECE:
        return _normal(whole)
    normal = bytearray()
    for piece in _pieces(whole):
        normal += _normal(piece)
        if len(normal) > most:
            break
    return bytes(normal)


def _normal(text: str) -> bytes:
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold()).encode()


def _pieces(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end, latest = start + _PIECE, min(start + 2 * _PIECE, len(text))
        while end < latest and _joins_the_previous(text[end]):
            end += 1
        yield text[start:end]
        start = end


def _joins_the_previous(character: str) -> bool:
    first = unicodedata.normalize("NFKD", character)[0]
    return unicodedata.category(first)[0] == "M" or first in _JOINING_LETTERS
