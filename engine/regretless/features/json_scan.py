"""JSON as a flat list of nodes, read in one pass with no Python object.

Requests are scanned after msgspec has checked their syntax, so it looks only for what it needs
to stay within its arrays.
"""

import numpy as np

from regretless.native import Bytes, Doubles, Integers, Struct, borrowing, compiled
from regretless.structures.hashing import EMPTY_TEXT, extend, hash_text

NULL, BOOLEAN, NUMERAL, STRING, LIST, OBJECT = range(6)

# Why reading stopped. `parser.py` words them.
MALFORMED, TOO_DEEP, NOT_AN_OBJECT, MIXED_LIST, TOO_LARGE, TOO_MANY, TOO_MANY_CROSSED = range(1, 8)
TOO_MUCH_TEXT = 8

_QUOTE, _BACKSLASH, _COMMA, _COLON, _MINUS, _PLUS, _POINT, _ZERO, _NINE = b'"\\,:-+.09'
_OPEN_LIST, _CLOSE_LIST, _OPEN_OBJECT, _CLOSE_OBJECT, _SPACE = b"[]{} "
_A, _E, _N, _T, _U, _Z = b"aentuz"
_LOWER_CASE = 0x20
_FEW_NODES = 2**14
"""Room for so many is made with no counting."""
_POWERS_OF_TEN = np.array([float(f"1e{power}") for power in range(309)])
_ESCAPED = np.arange(256, dtype=np.uint8)
_ESCAPED[list(b"bfnrt")] = list(b"\b\f\n\r\t")


@borrowing
def read_number(text: Bytes, at: int, end: int) -> tuple[float, int]:
    """A JSON number, and where it ends. Exact up to 15 digits, and within 1e-15 of it beyond."""
    negative = text[at] == _MINUS
    at += negative
    digits, exponent, in_fraction = 0, 0, False
    while at < end:
        if _ZERO <= text[at] <= _NINE:
            if digits < 10**17:
                digits = 10 * digits + (text[at] - _ZERO)
                exponent -= in_fraction
            else:
                exponent += not in_fraction
        elif text[at] == _POINT:
            in_fraction = True
        else:
            break
        at += 1
    if at + 1 < end and text[at] | _LOWER_CASE == _E:
        sign = -1 if text[at + 1] == _MINUS else 1
        at += 2 if text[at + 1] == _MINUS or text[at + 1] == _PLUS else 1
        power = 0
        while at < end and _ZERO <= text[at] <= _NINE:
            power = min(10 * power + (text[at] - _ZERO), 10**9)
            at += 1
        exponent += sign * power
    value = float(digits)
    if exponent < -308:
        value, exponent = value / _POWERS_OF_TEN[308], max(exponent + 308, -308)
    if exponent < 0:
        value /= _POWERS_OF_TEN[-exponent]
    elif digits:
        value = value * _POWERS_OF_TEN[exponent] if exponent <= 308 else np.inf
    return -value if negative else value, at


@borrowing
def _read_hexadecimal(text: Bytes, at: int) -> int:
    code = 0
    for i in range(at, at + 4):
        code = 16 * code + (text[i] & 15) + (9 if text[i] > _NINE else 0)
    return code


@borrowing
def _unescape(text: Bytes, at: int, end: int) -> tuple[int, int]:
    """Rewrite the rest of a string as UTF-8, in place. Gives its new end and its closing quote."""
    out = at
    while at < end and text[at] != _QUOTE:
        if text[at] != _BACKSLASH or at + 1 == end:
            text[out] = text[at]
            at, out = at + 1, out + 1
        elif text[at + 1] != _U or at + 6 > end:
            text[out] = _ESCAPED[text[at + 1]]
            at, out = at + 2, out + 1
        else:
            code = _read_hexadecimal(text, at + 2)
            at += 6
            if code >> 10 == 0x36 and at + 6 <= end and text[at] == _BACKSLASH:
                code = 0x10000 + ((code & 0x3FF) << 10) + (_read_hexadecimal(text, at + 2) & 0x3FF)
                at += 6
            more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
            text[out] = (code >> 6 * more) | ((0xFF80 >> more) & 0xFF if more else 0)
            for i in range(1, more + 1):
                text[out + i] = 0x80 | ((code >> 6 * (more - i)) & 0x3F)
            out += more + 1
    return out, at


@borrowing
def _most_nodes(text: Bytes, start: int, end: int) -> int:
    """In well-formed JSON, each node but the first follows one of four marks."""
    count = 1
    for at in range(start, end):
        byte = text[at]
        count += (byte == _COMMA) | (byte == _COLON) | (byte == _OPEN_LIST) | (byte == _OPEN_OBJECT)
    return count


@compiled
def _name_of_number(value: float) -> int:
    """The key of a number that was written with a point or an exponent."""
    if not abs(value) < 1e18 or value != int(value):
        return np.float64(value).view(np.int64)  # type: ignore[return-value]
    state, whole, power = (
        extend(EMPTY_TEXT, _MINUS) if value < 0 else EMPTY_TEXT,
        int(abs(value)),
        1,
    )
    while power <= whole // 10:
        power *= 10
    while power:
        state, power = extend(state, _ZERO + whole // power % 10), power // 10
    return state


class JsonScan(Struct):
    """One JSON value, as nodes in the order of the text. Node 0 is the whole.

    A container is followed by its children, and an object's are keys and values in turn.
    """

    text: Bytes
    count: int
    kinds: Bytes
    starts: Integers
    ends: Integers
    """With `starts`, the bytes of a scalar; a string's are unescaped and have no quotes."""
    sizes: Integers
    """How many children a container has."""
    nexts: Integers
    """The node after this one and all its descendants."""
    hashes: Integers
    """The key of a string, or of a boolean's name."""
    numbers: Doubles
    fault: int
    culprit: int

    def fail(self, fault: int, node: int) -> None:
        if not self.fault:
            self.fault, self.culprit = fault, node

    def _reserve(self, nodes: int) -> None:
        self.kinds = np.empty(nodes, np.uint8)
        self.starts = np.empty(nodes, np.int64)
        self.ends = np.empty(nodes, np.int64)
        self.sizes = np.empty(nodes, np.int64)
        self.nexts = np.empty(nodes, np.int64)
        self.hashes = np.empty(nodes, np.int64)
        self.numbers = np.empty(nodes, np.float64)

    @borrowing
    def read(self, at: int, end: int, deepest: int) -> None:
        """Read an object from `text`, whose strings it unescapes in place."""
        most = (end - at) // 2 + 1
        if most > len(self.kinds):
            most = min(most, _most_nodes(self.text, at, end)) if most > _FEW_NODES else most
        if most > len(self.kinds):
            self._reserve(most + min(most, _FEW_NODES))
        text, kinds, sizes, nexts = self.text, self.kinds, self.sizes, self.nexts
        starts, ends, hashes, numbers = self.starts, self.ends, self.hashes, self.numbers
        # While a container is open, `nexts` holds its parent.
        node, parent, depth, fault = 0, -1, 0, 0
        while at < end and not fault:
            byte = text[at]
            if byte <= _SPACE or byte == _COMMA or byte == _COLON:
                at += 1
                continue
            if byte == _CLOSE_LIST or byte == _CLOSE_OBJECT:
                if parent < 0 or (kinds[parent] == OBJECT and sizes[parent] & 1):
                    fault = MALFORMED
                    break
                closed, parent = parent, nexts[parent]
                nexts[closed] = node
                at, depth = at + 1, depth - 1
                continue
            if node == most or (parent < 0 and (node > 0 or byte != _OPEN_OBJECT)):
                fault = MALFORMED
                break
            if parent >= 0:
                if byte != _QUOTE and kinds[parent] == OBJECT and not sizes[parent] & 1:
                    fault = MALFORMED
                sizes[parent] += 1
            starts[node], nexts[node], sizes[node] = at, node + 1, 0
            if byte == _QUOTE:
                at += 1
                kinds[node], starts[node], state = STRING, at, EMPTY_TEXT
                while at < end:
                    byte = text[at]
                    if byte == _QUOTE or byte == _BACKSLASH:
                        break
                    state = extend(state, byte)
                    at += 1
                ends[node] = at
                if at < end and text[at] == _BACKSLASH:
                    ends[node], closing = _unescape(text, at, end)
                    state, at = hash_text(state, text, at, ends[node]), closing
                hashes[node] = state
                at += 1
            elif byte == _OPEN_LIST or byte == _OPEN_OBJECT:
                kinds[node] = LIST if byte == _OPEN_LIST else OBJECT
                nexts[node], parent = parent, node
                at, depth = at + 1, depth + 1
                if depth > deepest:
                    fault = TOO_DEEP
            elif byte == _MINUS or _ZERO <= byte <= _NINE:
                numbers[node], at = read_number(text, at, end)
                kinds[node], ends[node] = NUMERAL, at
            elif _A <= byte <= _Z:
                while at < end and _A <= text[at] <= _Z:
                    at += 1
                kinds[node], ends[node] = NULL if byte == _N else BOOLEAN, at
                hashes[node] = hash_text(EMPTY_TEXT, text, starts[node], at)
                numbers[node] = byte == _T
            else:
                fault = MALFORMED
            node += 1
        self.count, self.culprit = node, 0
        self.fault = fault if fault or (parent < 0 and node > 0) else MALFORMED

    @borrowing
    def member(self, node: int, key: int) -> int:
        """The last value under `key` in an object; 0 if there is none, or it is null."""
        found, child = 0, node + 1
        while child < self.nexts[node]:
            if self.hashes[child] == key:
                found = child + 1
            child = self.nexts[child + 1]
        return found if self.kinds[found] != NULL else 0

    @borrowing
    def name(self, node: int) -> int:
        """The key of a scalar that serves as a name. A whole number is its decimal string."""
        if self.kinds[node] != NUMERAL:
            return self.hashes[node]
        value, is_plain = self.numbers[node], True
        for at in range(self.starts[node] + 1, self.ends[node]):
            is_plain &= _ZERO <= self.text[at] <= _NINE
        if not is_plain:
            return _name_of_number(value)
        self.starts[node] += value == 0 and self.text[self.starts[node]] == _MINUS
        return hash_text(EMPTY_TEXT, self.text, self.starts[node], self.ends[node])
