"""Strings to words and n-grams.

A word is a run of letters and digits, with ASCII letters in lower case. Full text handling adds
pairs of neighbouring words, and the letter trigrams of each word, which link its inflections and
misspellings. In scripts written without spaces each character counts as a word, so there the pairs
are of characters.

Since hashing 2, a field that the spec does not name has those characters and their pairs too. And
a long text has more rare words and pairs than a learner can see through, so it gives pairs only at
its start, and a further feature each time that a word's count reaches one of `_LEVELS`: what a
text repeats is what it is about.
"""

import numpy as np

from regretless.features.example import WORD, Features
from regretless.native import Bytes, Integers, Struct, borrowing, grown
from regretless.structures.hashing import EMPTY_TEXT, combine, extend, key_of

LETTER, SPACE, PUNCTUATION, UNSPACED = range(4)

_RANGES = [
    (0x00, 0x2F, PUNCTUATION),
    (0x3A, 0x40, PUNCTUATION),
    (0x5B, 0x5E, PUNCTUATION),
    (0x60, 0x60, PUNCTUATION),
    (0x7B, 0xBF, PUNCTUATION),
    (0x0E00, 0x109F, UNSPACED),  # Thai, Lao, Tibetan, Myanmar
    (0x1780, 0x17FF, UNSPACED),  # Khmer
    (0x2010, 0x206F, PUNCTUATION),
    (0x2600, 0x27BF, UNSPACED),  # symbols
    (0x3001, 0x303F, PUNCTUATION),
    (0x3040, 0x9FFF, UNSPACED),  # kana and ideographs
    (0xF900, 0xFAFF, UNSPACED),
]
_SPACES = [*range(9, 14), 32, 0x85, 0xA0, 0x1680, *range(0x2000, 0x200B)]
_SPACES += [0x2028, 0x2029, 0x202F, 0x205F, 0x3000]
_FIRST_EMOJI = 0x1F000
"""From here on there are emoji and more ideographs."""

_SPELLED_BYTES = 1024
"""Only the words that start this early in a text give trigrams: a long text has words enough."""
_TRIGRAM = key_of("trigram")

FULL, SPLIT_UNSPACED, WEIGHS_LONG = 1, 2, 4
"""The ways to read a text, which combine."""

_SENTENCE = 4
"""Fewer characters with no space between them are taken for a name."""
_LONG_BYTES = 1024
_LEVELS = sum(1 << count for count in (2, 3, 4, 5, 6, 7, 8, 10, 12, 16))
_REPEATED = key_of("repeated")

_CLASSES = np.zeros(0x10000, np.uint8)
for _first, _last, _class in _RANGES:
    _CLASSES[_first : _last + 1] = _class
_CLASSES[_SPACES] = SPACE


@borrowing
def read_character(text: Bytes, at: int, end: int) -> tuple[int, int]:
    """The class of the UTF-8 character at `at`, and where it ends."""
    code: int = text[at] | 0
    at += 1
    if code >= 0xC0:
        stop = min(at + 1 + (code >= 0xE0) + (code >= 0xF0), end)
        code &= 0x3F >> (stop - at)
        while at < stop:
            code = (code << 6) | (text[at] & 0x3F)
            at += 1
    if code < 0x10000:
        return _CLASSES[code] | 0, at
    return UNSPACED if code >= _FIRST_EMOJI else LETTER, at


@borrowing
def is_ascii(text: Bytes, start: int, end: int) -> bool:
    bits = 0
    for at in range(start, end):
        bits |= text[at]
    return bits < 0x80


@borrowing
def has_space(text: Bytes, at: int, end: int) -> bool:
    while at < end:
        if 0x20 < text[at] < 0x80:
            at += 1
            continue
        kind, at = read_character(text, at, end)
        if kind == SPACE:
            return True
    return False


@borrowing
def is_unspaced_text(text: Bytes, at: int, end: int) -> bool:
    count = 0
    while at < end and count < _SENTENCE:
        if text[at] < 0x80:
            at += 1
            continue
        kind, at = read_character(text, at, end)
        count += kind == UNSPACED
    return count == _SENTENCE


@borrowing
def _hash_folded(text: Bytes, start: int, end: int) -> int:
    key = EMPTY_TEXT
    for i in range(start, end):
        key = extend(key, text[i] | 0x20 if 0x41 <= text[i] <= 0x5A else text[i] | 0)
    return key


@borrowing
def _add_trigrams(out: Features, field: int, group: int, text: Bytes, at: int, end: int) -> None:
    """Add each letter of a word with its two neighbours. Beyond either end is a blank."""
    field, group = combine(field, _TRIGRAM), combine(group, _TRIGRAM)
    before, letter = 0, 0
    while at < end or letter:
        start, after = at, 0
        if at < end:
            _, at = read_character(text, at, end)
            after = _hash_folded(text, start, at)
        if letter:
            out.add(combine(combine(field ^ before, letter), after), 1.0, group, WORD)
        before, letter = letter, after


class Words(Struct):
    """Working memory for splitting texts."""

    counts: Integers
    """A hash table of a long text's words: a key and a count for each slot."""

    @borrowing
    def add(
        self,
        out: Features,
        field: int,
        group: int,
        text: Bytes,
        at: int,
        end: int,
        ways: int,
        most: int,
    ) -> None:
        """Add the words of a string, and perhaps its n-grams, until `out` has more than `most`."""
        full, splits = ways & FULL != 0, ways & (FULL | SPLIT_UNSPACED) != 0
        previous, spelled_end, paired_end = 0, at + _SPELLED_BYTES if full else at, end
        slots = 0
        if ways & WEIGHS_LONG and end - at > _LONG_BYTES:
            slots, paired_end = self._clear(min((end - at) // 2 + 1, most)), at + _LONG_BYTES
        while at < end and out.size <= most:
            start = at
            kind, at = read_character(text, at, end)
            if kind == SPACE or kind == PUNCTUATION:
                continue
            while at < end and (kind == LETTER or not splits):
                following, after = read_character(text, at, end)
                if following != LETTER and (splits or following != UNSPACED):
                    break
                at = after
            key = combine(field, _hash_folded(text, start, at))
            out.add(key, 1.0, group, WORD)
            if slots:
                count = self._count(key, slots)
                if count < 62 and _LEVELS >> count & 1:
                    out.add(combine(key ^ _REPEATED, count), 1.0, group, WORD)
            is_character = splits and kind == UNSPACED
            if previous and (is_character or (full and start < paired_end)):
                out.add(combine(previous, key), 1.0, group, WORD)
            if kind == LETTER and start < spelled_end:
                _add_trigrams(out, field, group, text, start, min(at, start + _SPELLED_BYTES))
            previous = key if full or is_character else 0

    def _clear(self, words: int) -> int:
        """Make room to count so many, and give the number of slots."""
        slots = 1024
        while slots < 2 * words:
            slots *= 2
        self.counts = grown(self.counts, 2 * slots)
        for slot in range(slots):
            self.counts[2 * slot + 1] = 0
        return slots

    @borrowing
    def _count(self, key: int, slots: int) -> int:
        counts, slot = self.counts, key & (slots - 1)
        while counts[2 * slot + 1] and counts[2 * slot] != key:
            slot = (slot + 1) & (slots - 1)
        counts[2 * slot] = key
        counts[2 * slot + 1] += 1
        return counts[2 * slot + 1]
