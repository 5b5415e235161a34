"""A row's vector: the mean direction of its embedded texts and of the vectors that it was sent.

A text's embedding comes with the body, in the member `embeddings`, which no client can send. That
maps a text's key, as 16 hexadecimal digits and in rising order, to a signed byte for each number,
in base64. The reader notes every text that should have one, so that Python can add what is missing.
"""

import math
import string

import numpy as np

from regretless.features.example import COORDINATE, LIKENESS, VECTOR, Example, Features
from regretless.features.json_scan import NUMERAL, OBJECT, STRING, JsonScan
from regretless.native import Floats, Integers, Struct, borrowing, grown
from regretless.structures.hashing import combine, key_of

MEMBER = "embeddings"
LONGEST = 4096
"""The numbers of a longer vector are added onto these."""
SHORTEST_FOUND = 64
"""A list that the spec does not name is a vector if it is this long, and looks like one."""

_MEMBER, _OF_TEXTS, _LIKENESS, _NAME = map(key_of, [MEMBER, "of texts", "likeness", "name"])
_FIRST_KEY = -(2**63)
_PADDING, _NINE = b"=9"
_SEXTETS = np.zeros(256, np.int64)
_SEXTETS[list(f"{string.ascii_uppercase}{string.ascii_lowercase}{string.digits}+/".encode())] = (
    range(64)
)


@borrowing
def is_embedding(scan: JsonScan, node: int) -> bool:
    """Whether a list is numbers of both signs whose squares sum to 1, as embeddings are sent."""
    squares, lowest, highest = 0.0, 0.0, 0.0
    for child in range(node + 1, scan.nexts[node]):
        if scan.kinds[child] != NUMERAL:
            return False
        value = scan.numbers[child]
        squares, lowest, highest = squares + value * value, min(lowest, value), max(highest, value)
    return abs(squares - 1.0) < 0.02 and lowest < 0.0 < highest


@borrowing
def _add_direction(vector: Floats, total: Floats) -> bool:
    """total += vector/‖vector‖, unless it has no direction."""
    squares = 0.0
    for value in vector:
        squares += float(value) * value
    if not 1e-60 < squares < math.inf:
        return False
    scale = 1.0 / math.sqrt(squares)
    for i in range(len(vector)):
        total[i] += scale * vector[i]
    return True


class Vectors(Struct):
    """Gathers the vector of the row that is being read."""

    one: Floats
    total: Floats
    of_texts: Floats
    size: int
    text_size: int
    """How much of `total` and of `of_texts` is in use. The rest is zero."""
    context: int
    """Where the item's context has its vector, or 0."""

    item: int
    texts: Integers
    """For each text: its item, its key, its start and end, and whether it is a label's name."""
    text_count: int
    is_lacking: bool
    """Whether one of them came without its embedding."""
    table: int

    def __init__(self) -> None:
        one, total, of_texts = np.zeros((3, LONGEST), np.float32)
        super().__init__(one=one.copy(), total=total.copy(), of_texts=of_texts.copy())

    @borrowing
    def start_batch(self) -> None:
        self.item, self.text_count, self.is_lacking = -1, 0, False
        self._clear()

    @borrowing
    def start_item(self) -> None:
        self.item, self.table, self.context = self.item + 1, -1, 0

    @borrowing
    def _clear(self) -> None:
        for i in range(self.size):
            self.total[i] = self.of_texts[i] = 0.0
        self.size = self.text_size = 0

    def add_list(self, scan: JsonScan, node: int) -> None:
        """Take a list of numbers."""
        size = min(scan.sizes[node], LONGEST)
        for i in range(size):
            self.one[i] = 0.0
        for i in range(scan.sizes[node]):
            self.one[i % LONGEST] += scan.numbers[node + 1 + i]
        if _add_direction(self.one[:size], self.total):
            self.size = max(self.size, size)

    def add_text(self, scan: JsonScan, node: int, salt: int, is_name: bool) -> None:
        """Take a string's embedding. `salt` stands for the model that it must have come from."""
        key = combine(salt ^ (_NAME if is_name else 0), scan.hashes[node])
        at = 5 * self.text_count
        texts = self.texts = grown(self.texts, at + 5)
        texts[at], texts[at + 1], texts[at + 4] = self.item, key, is_name
        texts[at + 2], texts[at + 3] = scan.starts[node], scan.ends[node]
        self.text_count += 1
        size = self._decode(scan, self._find(scan, key))
        self.is_lacking |= size == 0
        if _add_direction(self.one[:size], self.total):
            _add_direction(self.one[:size], self.of_texts)
            self.size, self.text_size = max(self.size, size), max(self.text_size, size)

    @borrowing
    def _find(self, scan: JsonScan, key: int) -> int:
        """The node of an embedding, or 0."""
        if self.table < 0:
            self.table = scan.member(0, _MEMBER)
        if self.table == 0 or scan.kinds[self.table] != OBJECT:
            return 0
        low, high = 0, scan.sizes[self.table] // 2
        while low < high:
            middle, found = (low + high) // 2, 0
            name = self.table + 1 + 2 * middle
            if scan.kinds[name] != STRING or scan.kinds[name + 1] != STRING:
                return 0
            for digit in scan.text[scan.starts[name] : scan.ends[name]]:
                found = (found << 4) | ((digit & 15) + (9 if digit > _NINE else 0))
            if found == key:
                return name + 1
            low, high = (middle + 1, high) if found < key else (low, middle)
        return 0

    @borrowing
    def _decode(self, scan: JsonScan, node: int) -> int:
        """Fill `one`, and say how many numbers that took."""
        size, bits, held = 0, 0, 0
        for at in range(scan.starts[node], scan.ends[node] if node else 0):
            if scan.text[at] == _PADDING or size == LONGEST:
                break
            bits, held = (bits << 6 | _SEXTETS[scan.text[at]]) & 0xFFFF, held + 6
            if held >= 8:
                held -= 8
                self.one[size] = (((bits >> held) & 255) ^ 128) - 128
                size += 1
        return size

    def store(self, out: Example) -> int:
        """Move the vector into an example's `vectors`, and say where it is; 0 if there is none."""
        at, size = max(out.vectors_used, 1), self.size
        out.vectors = grown(out.vectors, at + 1 + size)
        is_stored = _add_direction(self.total[:size], out.vectors[at + 1 :])
        self._clear()
        if not is_stored:
            return 0
        out.vectors[at], out.vectors_used = size, at + 1 + size
        return at

    def finish_context(self, features: Features, out: Example) -> None:
        """The texts' numbers become features too, for the learners that know no vectors."""
        for i in range(self.text_size):
            features.add(combine(_OF_TEXTS, i), self.of_texts[i], _OF_TEXTS, COORDINATE)
        self.context = self.store(out)
        if self.context:
            features.add(_FIRST_KEY, 0.0, self.context, VECTOR)

    def finish_action(self, features: Features, out: Example) -> None:
        """An action's one feature is the cosine of its vector and the context's."""
        at = self.store(out)
        if at:
            features.add(_FIRST_KEY, 0.0, at, VECTOR)
        if at and self.context:
            own, other, cosine = out.vector_at(at), out.vector_at(self.context), 0.0
            for i in range(min(len(own), len(other))):
                cosine += own[i] * other[i]
            features.add(_LIKENESS, cosine, _LIKENESS, LIKENESS)

    def discard(self) -> None:
        self._clear()
