"""A request's filter, exactly: whether one item passes it, or all the items that do."""

from regretless.catalogue.attributes import NO_NUMBER
from regretless.catalogue.items import BAND_BITS, Items, band_key, ordinal_at
from regretless.native import Bytes, Integers, Struct, borrowing, compiled, grown
from regretless.structures.lists import Int32s


class Sieve(Struct):
    """Each field of the filter is a bit, which a token may earn an item.

    So a test costs a look-up for each of the item's attributes, and the items that pass are found
    among the postings of the field that has the fewest.
    """

    needed: int
    """The bits of all fields; 0 with no filter."""
    bits: Int32s
    """By token."""
    tokens: Integers
    token_count: int
    """Those that have bits."""
    fields: Integers
    field_tokens: Integers
    lows: Integers
    highs: Integers
    """For each condition. Only one about a number has the token of its field; the rest have -1."""
    narrowest: int
    """The field with the fewest postings."""
    postings: int
    matches: Int32s
    match_count: int
    """-1 until they have been listed."""
    is_match: Bytes

    @compiled
    def open(
        self, items: Items, fields: Integers, keys: Integers, lows: Integers, highs: Integers
    ) -> None:
        """Take up a filter's `Conditions`."""
        for token in self.tokens[: self.token_count]:
            self.bits[token] = 0
        self.bits = grown(self.bits, items.tokens.end)
        self.fields, self.lows, self.highs = fields, lows, highs
        self.field_tokens = grown(self.field_tokens, len(keys))
        self.needed, self.token_count, self.match_count = 0, 0, -1
        self.narrowest, self.postings, postings = -1, items.count, 0
        for i in range(len(keys)):
            self.needed |= 1 << fields[i]
            postings += self._add_condition(items, i, keys[i])
            if i + 1 == len(keys) or fields[i + 1] != fields[i]:
                if self.narrowest < 0 or postings < self.postings:
                    self.narrowest, self.postings = fields[i], postings
                postings = 0

    @borrowing
    def passes(self, items: Items, row: int) -> bool:
        """An item that is not listed never does."""
        if self.needed == 0:
            return items.is_listed(row)
        attributes, earned = items.attributes, 0
        cells, size = attributes.cells, attributes.size(row)
        at = attributes.starts[row] if size else 0
        end = at + size
        while at < end:
            if cells[at] >= 0:
                earned |= self.bits[cells[at]]
                at += 1
                continue
            if self.bits[~cells[at]]:
                earned |= self._earned_by(items.fields[~cells[at]], ordinal_at(cells, at))
            at += 3
        return earned == self.needed

    def list_matches(self, items: Items) -> None:
        """Fill `matches`. It needs a filter."""
        self.is_match, count = grown(self.is_match, items.rows.end), 0
        matches, is_match = grown(self.matches, self.postings), self.is_match
        for token in self.tokens[: self.token_count]:
            if self.bits[token] >> self.narrowest & 1:
                for row in items.postings.of(token):
                    if not is_match[row] and self.passes(items, row):
                        matches[count], is_match[row] = row, 1
                        count += 1
        for row in matches[:count]:
            is_match[row] = 0
        self.matches, self.match_count = matches, count

    @borrowing
    def _earned_by(self, field: int, ordinal: int) -> int:
        earned = 0
        for i in range(len(self.fields)):
            if self.field_tokens[i] == field and self.lows[i] <= ordinal <= self.highs[i]:
                earned |= 1 << self.fields[i]
        return earned

    def _add_condition(self, items: Items, i: int, key: int) -> int:
        """Give its bit to the tokens that may meet it, and count their postings."""
        token, bit, low, high = items.tokens.find(key), self.fields[i], self.lows[i], self.highs[i]
        self.field_tokens[i] = -1 if low == NO_NUMBER else token
        if token < 0 or low == NO_NUMBER:
            return self._add_token(items, token, bit)
        if low == high:
            return self._add_token(items, items.tokens.find(band_key(key, low)), bit)
        postings = 0
        for band in items.postings.of(token):
            if low >> BAND_BITS <= items.bands[band] <= high >> BAND_BITS:
                postings += self._add_token(items, band, bit)
        return postings

    def _add_token(self, items: Items, token: int, bit: int) -> int:
        if token < 0 or self.bits[token] >> bit & 1:
            return 0
        if self.bits[token] == 0:
            if self.token_count == len(self.tokens):
                self.tokens = grown(self.tokens, self.token_count + 1)
            self.tokens[self.token_count] = token
            self.token_count += 1
        self.bits[token] |= 1 << bit
        return items.postings.size(token)
