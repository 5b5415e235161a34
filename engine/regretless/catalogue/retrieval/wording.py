"""Candidates as the JSON of `actions`: each item's stored features, with its signals among them."""

import numpy as np

from regretless.catalogue.items import Items
from regretless.catalogue.retrieval.retriever import Retriever
from regretless.inputs.retrieval import NAMESPACE, SCORE, SIGNALS
from regretless.native import Bytes, Doubles, Integers, Struct, borrowing, compiled, grown

_PHRASES = [
    *(f'{"," if position else ""}"{name}":' for position, name in enumerate(SIGNALS)),
    '{"id":',
    f',"features":{{"{NAMESPACE}":{{',
]
_ID, _FEATURES = len(SIGNALS), len(SIGNALS) + 1
_ROOM = sum(map(len, _PHRASES)) + 8 * len(SIGNALS) + 8
_LINE, _COMMA, _POINT, _MINUS, _ZERO, _BRACE, _OPEN, _CLOSE = b"\n,.-0}[]"


class Wording(Struct):
    phrases: Bytes
    ends: Integers
    text: Bytes
    size: int

    def __init__(self) -> None:
        phrases = np.frombuffer("".join(_PHRASES).encode(), np.uint8)
        super().__init__(phrases=phrases, ends=np.cumsum([0, *map(len, _PHRASES)]))

    @compiled
    def write(self, items: Items, retriever: Retriever) -> Bytes:
        """A view, which lasts until the next call."""
        self.text, self.size = grown(self.text, 2), 0
        self._put(_OPEN)
        for place in retriever.chosen[: retriever.count]:
            stored = items.texts.text(retriever.shortlist.rows[place])
            self.text = grown(self.text, self.size + len(stored) + _ROOM)
            if self.size > 1:
                self._put(_COMMA)
            self._put_action(stored, retriever.signals[place])
        self._put(_CLOSE)
        return self.text[: self.size]

    @borrowing
    def _put_action(self, stored: Bytes, signals: Doubles) -> None:
        self._put_phrase(_ID)
        features = self._put_line(stored, 0)
        self._put_phrase(_FEATURES)
        for position in range(len(signals)):
            thousandths = round(1000.0 * min(max(signals[position], -9.0), 9.0))
            if thousandths or position == SCORE:
                self._put_phrase(position)
                self._put_number(thousandths)
        self._put(_BRACE)
        if stored[features + 1] != _BRACE:
            self._put(_COMMA)
        self._put_line(stored, features + 1)
        self._put(_BRACE)

    @borrowing
    def _put(self, unit: int) -> None:
        self.text[self.size] = unit
        self.size += 1

    @borrowing
    def _put_line(self, stored: Bytes, at: int) -> int:
        """Gives the start of the next line."""
        text, size = self.text, self.size
        while stored[at] != _LINE:
            text[size], size, at = stored[at], size + 1, at + 1
        self.size = size
        return at + 1

    @borrowing
    def _put_phrase(self, phrase: int) -> None:
        for at in range(self.ends[phrase], self.ends[phrase + 1]):
            self._put(self.phrases[at])

    @borrowing
    def _put_number(self, thousandths: int) -> None:
        if thousandths < 0:
            self._put(_MINUS)
        rest, unit = abs(thousandths), 1000
        while rest or unit == 1000:
            if unit == 100:
                self._put(_POINT)
            self._put(_ZERO + rest // unit)
            rest, unit = rest % unit, unit // 10
