"""What a word's spelling says about it: its lower case, its shape and its affixes.

In a shape a capital is `X`, a small letter `x`, a digit `d`, any other letter stands for its kind
of script, and a symbol for itself: `McCain-2` has the pattern `XxXxxx` and the shape `XxXx-d`.
"""

import numpy as np

from regretless.features.example import CATEGORY, Example
from regretless.native import Bytes, Integers, Struct, grown
from regretless.structures.hashing import EMPTY_TEXT, extend

LONGEST_AFFIX, LONGEST_PATTERN = 5, 6

WORD, LOWER, SHAPE, PATTERN, PREFIX = range(5)
SUFFIX = PREFIX + LONGEST_AFFIX
TRAITS = SUFFIX + LONGEST_AFFIX
"""A word has these traits, in this order. Its affix of n letters is `PREFIX + n - 1`, and so on."""

_KEPT = 8
_CASED, _KANA, _KATAKANA, _TABLED, _FIRST_EMOJI = 0x2000, 0x3040, 0x30A0, 0x3100, 0x1F000
_CAPITAL, _SMALL, _DIGIT, _UNCASED, _HIRAGANA_SIGN, _KATAKANA_SIGN, _EMOJI = b"Xxdahke"


def _sign(character: str) -> int:
    if character.isupper() or character.islower():
        return _CAPITAL if character.isupper() else _SMALL
    return _DIGIT if character.isdecimal() else _UNCASED if character.isalpha() else ord(character)


_LOWERED, _SIGNS = np.arange(_TABLED, dtype=np.int32), np.arange(_TABLED, dtype=np.int32)
_LOWERED[:_CASED] = [ord(chr(code).lower()[0]) for code in range(_CASED)]
_SIGNS[:_CASED] = [_sign(chr(code)) for code in range(_CASED)]
_SIGNS[_KANA:_KATAKANA], _SIGNS[_KATAKANA:] = _HIRAGANA_SIGN, _KATAKANA_SIGN


class Speller(Struct):
    """Working memory for one word."""

    letters: Integers
    """The first `_KEPT` letters, then the latest `_KEPT` in a ring."""

    def add_traits(self, text: Bytes, at: int, end: int, out: Example) -> None:
        """Add the `TRAITS` keys of a UTF-8 word. A word is its own affix when it is too short."""
        if len(self.letters) == 0:
            self.letters = grown(self.letters, 2 * _KEPT)
        letters, length, last_sign = self.letters, 0, -1
        word = lower = shape = pattern = EMPTY_TEXT
        while at < end:
            code, at = text[at] | 0, at + 1
            if code >= 0xC0:
                stop = min(at + 1 + (code >= 0xE0) + (code >= 0xF0), end)
                code &= 0x3F >> (stop - at)
                while at < stop:
                    code, at = (code << 6) | (text[at] & 0x3F), at + 1
            if code < _TABLED:
                letter, sign = _LOWERED[code] | 0, _SIGNS[code] | 0
            else:
                letter, sign = code, _EMOJI if code >= _FIRST_EMOJI else _UNCASED
            word, lower = extend(word, code), extend(lower, letter)
            shape = shape if sign == last_sign else extend(shape, sign)
            pattern = pattern if length >= LONGEST_PATTERN else extend(pattern, sign)
            if length < _KEPT:
                letters[length] = letter
            letters[_KEPT + length % _KEPT], length, last_sign = letter, length + 1, sign

        out.reserve(TRAITS)
        keys, first = out.keys, out.size
        keys[first + WORD], keys[first + LOWER] = word, lower
        keys[first + SHAPE], keys[first + PATTERN] = shape, pattern
        prefix = suffix = EMPTY_TEXT
        for i in range(LONGEST_AFFIX):
            if i < length:
                prefix = extend(prefix, letters[i])
                suffix = extend(suffix, letters[_KEPT + (length - 1 - i) % _KEPT])
            keys[first + PREFIX + i], keys[first + SUFFIX + i] = prefix, suffix
        values, groups, kinds = out.values, out.groups, out.kinds
        for i in range(first, first + TRAITS):
            values[i], groups[i], kinds[i] = 1.0, 0, CATEGORY
        out.size = first + TRAITS
