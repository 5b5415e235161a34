"""Numbers as text, in compiled code: from the spellings of VW and libsvm to JSON's, and back."""

import math

from regretless.native import Bytes
from regretless.native.compiler import borrowing

_SPACE, _BAR, _PLUS, _MINUS, _POINT, _ZERO, _ONE, _NINE, _E = b" |+-.019e"
_LOWER_CASE = 0x20


@borrowing
def respell(text: Bytes, at: int, out: Bytes, size: int) -> tuple[int, int]:
    """Respell a number such as `+.5` or `07.` as JSON. The size is -1 if it is no number."""
    if text[at] == _MINUS:
        out[size] = _MINUS
        at, size = at + 1, size + 1
    elif text[at] == _PLUS:
        at += 1
    start = at
    while text[at] == _ZERO:
        at += 1
    if not _ONE <= text[at] <= _NINE:
        out[size] = _ZERO
        size += 1
    at, size = _digits(text, at, out, size)
    digits = at - start
    if text[at] == _POINT:
        start = at + 1
        out[size] = _POINT
        at, end = _digits(text, start, out, size + 1)
        size = end if at > start else size
        digits += at - start
    if digits and text[at] | _LOWER_CASE == _E:
        out[size] = _E
        at, size = at + 1, size + 1
        if text[at] == _MINUS or text[at] == _PLUS:
            out[size] = text[at]
            at, size = at + 1, size + 1
        start = at
        at, size = _digits(text, at, out, size)
        digits = at - start
    return at, size if digits and (text[at] <= _SPACE or text[at] == _BAR) else -1


@borrowing
def _digits(text: Bytes, at: int, out: Bytes, size: int) -> tuple[int, int]:
    while _ZERO <= text[at] <= _NINE:
        out[size] = text[at]
        at, size = at + 1, size + 1
    return at, size


@borrowing
def value_of(json: Bytes, start: int, end: int) -> float:
    """The value of a JSON number. Only scales and repeats make this necessary."""
    mantissa = exponent = decimals = 0.0
    sign = exponent_sign = 1.0
    in_fraction = in_exponent = False
    for at in range(start, end):
        byte = json[at]
        if byte == _POINT:
            in_fraction = True
        elif byte == _E:
            in_exponent = True
        elif in_exponent and byte == _MINUS:
            exponent_sign = -1.0
        elif byte == _MINUS:
            sign = -1.0
        elif in_exponent and byte != _PLUS:
            exponent = exponent * 10 + (byte - _ZERO)
        elif not in_exponent:
            mantissa = mantissa * 10 + (byte - _ZERO)
            decimals += in_fraction
    return sign * mantissa * math.pow(10.0, exponent_sign * exponent - decimals)


@borrowing
def write_float(value: float, out: Bytes, size: int) -> int:
    """Write twelve significant digits, which is more than a model keeps."""
    if abs(value) < 1e-100:
        out[size] = _ZERO
        return size + 1
    if abs(value) < 1e12 and value == round(value):
        return write_integer(round(value), out, size)
    exponent = math.floor(math.log10(abs(value))) - 11
    size = write_integer(round(value / math.pow(10.0, float(exponent))), out, size)
    out[size] = _E
    return write_integer(exponent, out, size + 1)


@borrowing
def write_integer(value: int, out: Bytes, size: int) -> int:
    if value < 0:
        out[size] = _MINUS
        size, value = size + 1, -value
    unit = 1
    while unit * 10 <= value:
        unit *= 10
    while unit:
        out[size] = _ZERO + value // unit % 10
        size, unit = size + 1, unit // 10
    return size
