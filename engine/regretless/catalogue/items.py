"""The items: each one's JSON and attributes, and for each attribute the items that have it."""

import numpy as np

from regretless.catalogue.attributes import NO_NUMBER
from regretless.native import Bytes, Integers, Struct, borrowing, compiled, grown, scratch
from regretless.structures.hashing import combine
from regretless.structures.lists import Int32s, Lists, Texts
from regretless.structures.rows import Rows

BAND_BITS = 42
"""Numbers whose ordinals differ only in these bits, so by under 0.1%, are in the same *band*."""

_ANY_LENGTH = 2**31


@compiled
def band_key(field_key: int, ordinal: int) -> int:
    return combine(field_key, ordinal >> BAND_BITS) | 1


@borrowing
def ordinal_at(cells: Int32s, at: int) -> int:
    """Of the number whose three cells start there."""
    return int(np.int64(cells[at + 1]) << 32 | np.int64(cells[at + 2]) & 0xFFFFFFFF)


@borrowing
def token_at(cells: Int32s, at: int) -> tuple[int, int]:
    """The token of the attribute that starts there, and where the next one starts."""
    cell = np.int64(cells[at])
    return (int(cell), at + 1) if cell >= 0 else (int(~cell), at + 3)


class Items(Struct):
    """An item has a row from its first mention, and is *listed* while it has a text.

    A *token* is a row for a category, a word, a band of numbers, or a field that has such bands.
    """

    rows: Rows
    count: int
    """Of the listed."""
    texts: Texts
    """The JSON of the id and of the features, a line each, and then of any value."""
    attributes: Lists
    """A token, or for a number three cells: ~token, and the halves of its ordinal."""
    tokens: Rows
    postings: Lists
    """By token: the items that have it or had it, oldest first. For a field, its bands."""
    stale: int
    """How many of the postings no longer hold."""
    fields: Int32s
    bands: Int32s
    """By the token of a band: that of its field, and the leading bits of its ordinals."""

    former: Bytes = scratch()
    """By token, whether the item that is being replaced had it."""

    @borrowing
    def is_listed(self, row: int) -> bool:
        return self.texts.size(row) > 0

    def put(self, row: int, text: Bytes, keys: Integers, ordinals: Integers) -> None:
        """List an item, or replace it. With no text and no attributes, unlist it."""
        self.count += (len(text) > 0) - self.is_listed(row)
        self.texts.store(row, text)
        before, size = self.attributes.of(row).copy(), len(keys)
        for ordinal in ordinals:
            size += 2 * (ordinal != NO_NUMBER)
        self.attributes.resize(row, size)
        cells, at = self.attributes.of(row), 0
        for i in range(len(keys)):
            if ordinals[i] == NO_NUMBER:
                cells[at], at = self._token(keys[i]), at + 1
            else:
                cells[at] = ~self._band(keys[i], ordinals[i])
                cells[at + 1], cells[at + 2], at = ordinals[i] >> 32, ordinals[i], at + 3
        self.former = grown(self.former, self.tokens.end)
        self.stale += self._mark(before, 1)
        self.stale -= self._post(row)
        self._mark(before, 0)
        if 2 * self.stale > self.postings.total + 1024:
            self._post_afresh()

    def _token(self, key: int) -> int:
        token = self.tokens.find(key)
        return token if token >= 0 else self.tokens.add(key)

    def _band(self, field_key: int, ordinal: int) -> int:
        field, token = self._token(field_key), self._token(band_key(field_key, ordinal))
        self.fields, self.bands = grown(self.fields, token + 1), grown(self.bands, token + 1)
        self.fields[token], self.bands[token] = field, ordinal >> BAND_BITS
        return token

    def _mark(self, cells: Int32s, mark: int) -> int:
        """Set `former` for these attributes, and say for how many tokens that changed it."""
        at = changed = 0
        while at < len(cells):
            token, at = token_at(cells, at)
            changed += self.former[token] != mark
            self.former[token] = mark
        return changed

    def _post(self, row: int) -> int:
        """Add an item to the postings of its tokens but the `former`, and count those."""
        cells, postings = self.attributes.of(row), self.postings
        at = kept = 0
        while at < len(cells):
            is_number = cells[at] < 0
            token, at = token_at(cells, at)
            if self.former[token]:
                kept += self.former[token] == 1
            else:
                if is_number and postings.size(token) == 0:
                    postings.append(self.fields[token], token, _ANY_LENGTH)
                postings.append(token, row, _ANY_LENGTH)
            self.former[token] = 2
        self._mark(cells, 0)
        return kept

    def _post_afresh(self) -> None:
        """Drop the stale postings, and the tokens that no item has."""
        for token in range(self.tokens.end):
            self.postings.resize(token, 0)
        for row in range(self.rows.end):
            self._post(row)
        for token in range(self.tokens.end):
            if self.tokens.keys[token] and self.postings.size(token) == 0:
                self.tokens.remove(token)
        self.stale = 0
