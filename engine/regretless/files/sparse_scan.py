"""The compiled half of the VW and libsvm readers: `name:value` features become JSON objects.

Numbers are respelled, not converted, so they reach the model with every digit that they had.
A name that is repeated is written again with the sum so far, since in JSON the last one counts.
"""

from regretless.files.numerals import respell, value_of, write_float, write_integer
from regretless.native import Bytes, IntegerMatrix
from regretless.native.compiler import borrowing

GROWTH = 16
"""No byte of text gives more bytes of JSON than this."""

FAULT = ord("!")
"""Starts a line of output that holds, in place of JSON, the word that could not be read."""

TANGLED = ord("+")
"""Stands for the first brace where a namespace, or a name with a word for a value, is repeated."""

SLOT_FIELDS = 4
_WORD, _NAME_HASH, _VALUE, _VALUE_END = range(SLOT_FIELDS)
_FNV_PRIME = 0x100000001B3

_NEWLINE, _SPACE, _BAR, _COLON, _COMMA, _HASH, _QUOTE, _APOSTROPHE, _BACKSLASH = b"\n |:,#\"'\\"
_OPEN, _CLOSE, _PLUS, _ZERO, _ONE, _NINE = b"{}+019"
_SHARED = tuple(b"shared")
_NOT_FINITE = tuple(int.from_bytes(word) for word in (b"nan", b"inf", b"infinity"))
_LOWER_CASE = 0x20


@borrowing
def scan(
    text: Bytes, is_vw: bool, heads: Bytes, bodies: Bytes, seen: IntegerMatrix
) -> tuple[int, int, int]:
    """Write a line to `heads` and one to `bodies` for each line of `text`, which ends with one.

    The head is the text of the label. The body is the features as a JSON object followed by the
    brace that closes the example, or empty for a blank line, or a `FAULT`. Returns the bytes
    written to each, and the number of lines that are blank, faulty or `TANGLED`. `seen` is a
    table of zeros to work in, with two rows for each byte of text.
    """
    at = head_size = size = irregular = 0
    while at < len(text):
        while text[at] <= _SPACE and text[at] != _NEWLINE:
            at += 1
        start, end, body_start = at, at, size
        while text[end] != _NEWLINE:
            end += 1
        if text[at] == _NEWLINE or (text[at] == _HASH and not is_vw):
            irregular += 1
        else:
            head_end, at = vw_head(text, at) if is_vw else libsvm_head(text, at)
            for position in range(start, head_end):
                heads[head_size] = text[position]
                head_size += 1
            if is_vw and text[at] != _BAR:
                size = -1
            else:
                at, size = _features(text, at, end, is_vw, bodies, size, seen)
                irregular += size >= 0 and bodies[body_start] == TANGLED
            if size < 0:
                irregular += 1
                bodies[body_start] = FAULT
                size = body_start + 1
                for position in range(at, _word_end(text, at)):
                    bodies[size] = text[position]
                    size += 1
        heads[head_size] = bodies[size] = _NEWLINE
        at, head_size, size = end + 1, head_size + 1, size + 1
    return head_size, size, irregular


@borrowing
def vw_head(text: Bytes, start: int) -> tuple[int, int]:
    """Where the label ends, and where the first bar is. A tag lies between the two."""
    bar = start
    while text[bar] != _BAR and text[bar] != _NEWLINE:
        bar += 1
    end = bar
    while end > start and text[end - 1] <= _SPACE:
        end -= 1
    word = end
    while word > start and text[word - 1] > _SPACE:
        word -= 1
    is_shared = end - start == len(_SHARED)
    for offset in range(len(_SHARED)):
        is_shared = is_shared and text[start + offset] == _SHARED[offset]
    is_tag = text[word] == _APOSTROPHE or (end == bar and not is_shared)
    return word if is_tag else end, bar


@borrowing
def libsvm_head(text: Bytes, start: int) -> tuple[int, int]:
    """Where the labels end and the features start: at the first word with a colon."""
    at = word = start
    while text[at] != _COLON:
        if text[at] == _NEWLINE or text[at] == _HASH:
            return at, at
        at += 1
        if text[at - 1] <= _SPACE:
            word = at
    return word, word


@borrowing
def _features(
    text: Bytes, at: int, end: int, is_vw: bool, out: Bytes, size: int, seen: IntegerMatrix
) -> tuple[int, int]:
    """Transcode the rest of a line. Returns both positions, or a bad word's and -1."""
    first_word, brace, mask = at, size, 1
    while mask < end - at:
        mask = 2 * mask + 1
    out[size] = _OPEN
    size += 1
    namespace, scale, nameless = 0, 1.0, 0  # a namespace is known by its position; 0 is the top
    while at < end and (is_vw or text[at] != _HASH):
        if text[at] <= _SPACE:
            at += 1
            continue
        word = at
        opens_namespace = text[at] == _BAR
        if opens_namespace:
            if not is_vw:
                return word, -1
            if namespace:
                size = _close(out, size)
                out[size] = _COMMA
                size += 1
            namespace, scale, nameless = 0, 1.0, 0
            at += 1

        key, name, name_hash = size, at, (namespace + 1) * _FNV_PRIME
        out[size] = _QUOTE
        size += 1
        while text[at] > _SPACE and text[at] != _COLON and text[at] != _BAR:
            if text[at] == _QUOTE or text[at] == _BACKSLASH:
                out[size] = _BACKSLASH
                size += 1
            out[size] = text[at]
            name_hash = (name_hash ^ text[at]) * _FNV_PRIME
            at, size = at + 1, size + 1
        has_name, has_value = at > name, text[at] == _COLON
        if not is_vw and not (has_value and _ZERO <= text[name] <= _NINE):
            return word, -1
        if not has_name:
            size = write_integer(nameless, out, size)
            nameless += not opens_namespace
            for position in range(key + 1, size):
                name_hash = (name_hash ^ out[position]) * _FNV_PRIME
        out[size], out[size + 1] = _QUOTE, _COLON
        size += 2

        value = size
        if has_value:
            start = at + 1
            at, size = respell(text, start, out, size)
            if size < 0:
                if opens_namespace or not is_vw or not _is_category(text, start):
                    return word, -1
                at, size = _string(text, start, out, value)
        else:
            out[size] = _ONE
            size += 1

        if opens_namespace:
            scale = value_of(out, value, size) if has_value else 1.0
            if not abs(scale) < 1e100:
                return word, -1
            if not has_name:
                size = key
                continue
            out[value] = _OPEN
            namespace, size = at, value + 1
        elif scale != 1.0 and out[value] != _QUOTE:
            scaled = scale * value_of(out, value, size)
            if not abs(scaled) < 1e100:
                return word, -1
            size = write_float(scaled, out, value)

        # Slots that were filled for an earlier line count as empty.
        slot = (name_hash ^ name_hash >> 29) & mask
        while seen[slot, _WORD] > first_word and seen[slot, _NAME_HASH] != name_hash:
            slot = (slot + 1) & mask
        if seen[slot, _WORD] > first_word:
            earlier = seen[slot, _VALUE]
            if out[earlier] in (_QUOTE, _OPEN) or out[value] in (_QUOTE, _OPEN):
                out[brace] = TANGLED
            else:
                total = value_of(out, earlier, seen[slot, _VALUE_END])
                total += value_of(out, value, size)
                if not abs(total) < 1e100:
                    return word, -1
                size = write_float(total, out, value)
        if seen[slot, _WORD] <= first_word or out[value] not in (_QUOTE, _OPEN):
            seen[slot, _WORD], seen[slot, _NAME_HASH] = word + 1, name_hash
            seen[slot, _VALUE], seen[slot, _VALUE_END] = value, size
        if not opens_namespace:
            out[size] = _COMMA
            size += 1
    for _ in range(3 if namespace else 2):
        size = _close(out, size)
    return at, size


@borrowing
def _close(out: Bytes, size: int) -> int:
    if out[size - 1] == _COMMA:
        size -= 1
    out[size] = _CLOSE
    return size + 1


@borrowing
def _word_end(text: Bytes, at: int) -> int:
    while text[at] > _SPACE:
        at += 1
    return at


@borrowing
def _is_category(text: Bytes, at: int) -> bool:
    """Whether a value is a word, and not a number gone wrong, such as `1x`, `nan` or nothing."""
    first = text[at]
    if first <= _SPACE or first == _BAR or _PLUS <= first <= _COLON:
        return first == ord("/")
    letters, start = 0, at
    while text[at] > _SPACE and text[at] != _BAR:
        letters = letters << 8 | text[at] | _LOWER_CASE
        at += 1
    return at - start > 8 or letters not in _NOT_FINITE


@borrowing
def _string(text: Bytes, at: int, out: Bytes, size: int) -> tuple[int, int]:
    out[size] = _QUOTE
    size += 1
    while text[at] > _SPACE and text[at] != _BAR:
        if text[at] == _QUOTE or text[at] == _BACKSLASH:
            out[size] = _BACKSLASH
            size += 1
        out[size] = text[at]
        at, size = at + 1, size + 1
    out[size] = _QUOTE
    return at, size + 1
