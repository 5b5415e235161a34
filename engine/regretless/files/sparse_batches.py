"""From lines of VW or libsvm text straight to a batch, with no JSON in between.

A *plain* line has only names, numbers and namespaces, and its features are hashed here, to the
keys that the same row has as a `/learn` body. All else takes the usual way, as the lines of a short
text: one for each distinct label, with no features, and each line that is not plain, whole.
"""

from collections.abc import Callable

import numpy as np

from regretless.features import batch as columns
from regretless.features.batch import Batch
from regretless.features.example import NUMBER
from regretless.features.fields import CONTEXT_ROOT, member_key
from regretless.features.json_scan import read_number
from regretless.features.row_builder import RowBuilder
from regretless.files.examples import Checker
from regretless.files.numerals import respell
from regretless.files.rows import Rows
from regretless.files.sparse_scan import libsvm_head, vw_head
from regretless.files.spool import Lines
from regretless.inputs.limits import LARGEST_NUMBER
from regretless.native import Bytes, Integers, Struct, borrowing, compiled, grown
from regretless.structures.hashing import EMPTY_TEXT, extend, hash_text, mix

_NEWLINE, _SPACE, _BAR, _COLON, _HASH, _MINUS, _POINT, _ZERO, _NINE = b"\n |:#-.09"
_EXACT_DIGITS = 15
_POWERS_OF_TEN = np.array([float(10**power) for power in range(_EXACT_DIGITS + 1)])
_MOST_NAMESPACES = 64
_BLANK, _UNLABELLED = -1, -2


class LineReader(Struct):
    """Working memory for one thread."""

    is_vw: bool
    most_features: int
    builder: RowBuilder
    namespaces: Integers
    numeral: Bytes
    rest: Bytes
    rest_size: int
    """The text that takes the usual way."""
    owners: Integers
    """For each line, the line of `rest` that has its label."""
    is_plain: Bytes
    heads: Integers
    """A hash table of the labels met, in pairs: a label's key, and its line of `rest` from 1."""

    def __init__(self, is_vw: bool, most_features: int) -> None:
        namespaces = np.zeros(_MOST_NAMESPACES, np.int64)
        super().__init__(is_vw=is_vw, most_features=most_features, namespaces=namespaces)

    def batch(
        self, lines: Lines, rows_of: Callable[[bytes], Rows], checker: Checker
    ) -> tuple[Batch, int]:
        """The labelled lines, and how many have no label. `rows_of` numbers lines from 0."""
        batch = Batch()
        count = self._read(*lines, batch)
        rows = rows_of(self.rest[: self.rest_size].tobytes())
        checked, labels = checker.to_learn(rows)
        items = np.full(count, _BLANK)
        items[list(rows.lines)] = _UNLABELLED
        items[list(checked.lines)] = np.arange(len(labels))
        return batch, self._label(len(lines.ends), items, labels, batch)

    @compiled
    def _read(self, text: Bytes, starts: Integers, ends: Integers, batch: Batch) -> int:
        """Give `batch` a row for each line, and fill `rest`. Returns the lines of that."""
        count, size, longest, slots = len(starts), 0, 0, 2
        for line in range(count):
            size += ends[line] - starts[line] + 1
            longest = max(longest, ends[line] - starts[line] + 8)
        while slots < 2 * count:
            slots *= 2
        self.heads = np.zeros(2 * slots, np.int64)
        self.owners, self.is_plain = grown(self.owners, count), grown(self.is_plain, count)
        self.rest, self.numeral = grown(self.rest, size), grown(self.numeral, longest)
        self.builder.features.size = 0
        self.builder.features.reserve(longest)
        # Lines lie all over a large text. Copying them in a tight loop lets cache misses overlap.
        gathered, at = np.empty(size, np.uint8), 0
        for line in range(count):
            at = _copy(text[starts[line] : ends[line] + 1], gathered, at)
        rows, room = batch.rows, size // 8  # more than most need, and it is not filled with zeros
        rows.keys, rows.groups = np.empty(room, np.int64), np.empty(room, np.int64)
        rows.values, rows.kinds = np.empty(room, np.float64), np.empty(room, np.uint8)
        return self._read_lines(gathered, starts, ends, batch)

    @borrowing
    def _read_lines(self, text: Bytes, starts: Integers, ends: Integers, batch: Batch) -> int:
        heads, mask = self.heads, len(self.heads) // 2 - 1
        others, end = 0, -1
        self.rest_size = 0
        for line in range(len(starts)):
            start, end = end + 1, end + 1 + ends[line] - starts[line]
            while text[start] <= _SPACE and start < end:
                start += 1
            head_end, at = vw_head(text, start) if self.is_vw else libsvm_head(text, start)
            is_plain = text[at] == _BAR if self.is_vw else at > start
            is_plain = is_plain and self._features(text, at, end)
            self.is_plain[line], self.owners[line] = is_plain, others
            if is_plain:
                self.builder.finish(0, batch.rows, 0)
                key = hash_text(EMPTY_TEXT, text, start, head_end)
                slot = mix(key) & mask
                while heads[2 * slot + 1] and heads[2 * slot] != key:
                    slot = (slot + 1) & mask
                if heads[2 * slot + 1]:
                    self.owners[line] = heads[2 * slot + 1] - 1
                    continue
                heads[2 * slot], heads[2 * slot + 1] = key, others + 1
            else:
                batch.rows.end_row(0)
            kept = at + self.is_vw if is_plain else end
            size = _copy(text[start:kept], self.rest, self.rest_size)
            self.rest[size] = _NEWLINE
            self.rest_size, others = size + 1, others + 1
        return others

    @borrowing
    def _features(self, text: Bytes, at: int, end: int) -> bool:
        """Gather the features of the rest of a line, if it is plain."""
        features, is_vw, namespaces = self.builder.features, self.is_vw, self.namespaces
        keys, values = features.keys, features.values
        groups, kinds = features.groups, features.kinds
        size, opened, parent, total, has_top = 0, 0, CONTEXT_ROOT, 0.0, False
        while at < end:
            byte = text[at]
            if byte <= _SPACE:
                at += 1
                continue
            opens = byte == _BAR
            if not is_vw and not _ZERO <= byte <= _NINE:
                return False
            at += opens
            name, state, byte = at, EMPTY_TEXT, text[at]
            while byte > _SPACE and byte != _COLON and byte != _BAR:
                state = extend(state, byte)
                at += 1
                byte = text[at]
            value = 1.0
            if byte == _COLON:
                if opens or at == name:
                    return False
                value, at = self._number(text, at + 1)
                if at < 0:
                    return False
            elif not is_vw:
                return False
            if opens:
                parent = member_key(CONTEXT_ROOT, state) if at > name else CONTEXT_ROOT
                if opened == _MOST_NAMESPACES:
                    return False
                namespaces[opened] = parent
                opened += 1
            else:
                keys[size] = groups[size] = member_key(parent, state)
                values[size], kinds[size] = value, NUMBER
                size, total = size + 1, total + abs(value)
                has_top |= parent == CONTEXT_ROOT
        for namespace in range(opened if has_top else 0):
            if namespaces[namespace] != CONTEXT_ROOT:
                for i in range(size):
                    if keys[i] == namespaces[namespace]:  # One name stands for both.
                        return False
        features.size = size
        return total <= LARGEST_NUMBER and size <= self.most_features

    @borrowing
    def _number(self, text: Bytes, start: int) -> tuple[float, int]:
        """A number and where it ends, or -1 if it is none."""
        is_negative = text[start] == _MINUS
        first = at = start + is_negative
        whole, decimals = 0, 0
        while _ZERO <= text[at] <= _NINE:
            whole, at = 10 * whole + (text[at] - _ZERO), at + 1
        digits = at - first
        if text[at] == _POINT:
            first = at = at + 1
            while _ZERO <= text[at] <= _NINE:
                whole, at = 10 * whole + (text[at] - _ZERO), at + 1
            decimals = at - first
        if text[at] <= _SPACE and 0 < digits + decimals <= _EXACT_DIGITS:
            return (1 - 2 * is_negative) * (whole / _POWERS_OF_TEN[decimals]), at
        at, size = respell(text, start, self.numeral, 0)
        return (read_number(self.numeral, 0, size)[0], at) if size >= 0 else (0.0, -1)

    @compiled
    def _label(self, count: int, items: Integers, labels: Batch, batch: Batch) -> int:
        """Make each line whose owner has an item in `labels` an item. Returns the unlabelled."""
        rows, others, names = batch.rows, labels.rows, labels.names
        batch.allocate(count)
        batch.text = labels.text
        size, unlabelled = 0, 0
        for line in range(count):
            item = items[self.owners[line]]
            unlabelled += item == _UNLABELLED
            if item < 0:
                continue
            start, end = rows.starts[line], rows.ends[line]
            if not self.is_plain[line]:
                start = rows.size
                rows.add_from(others, labels.places[item, columns.ROWS])
                end = rows.size
            rows.starts[size], rows.ends[size] = start, end
            for column in range(labels.numbers.shape[1]):
                batch.numbers[size, column] = labels.numbers[item, column]
            for column in range(columns.PLACES):
                batch.places[size, column] = labels.places[item, column]
            (first, middle), (_, last) = labels.labels(item), labels.candidates(item)
            batch.places[size, columns.ROWS] = size
            batch.places[size, columns.LABELS] = batch.names.size
            batch.places[size, columns.CANDIDATES] = batch.names.size + middle - first
            for i in range(first, last):
                batch.names.add(names.keys[i], names.starts[i], names.ends[i], names.costs[i])
            size += 1
        batch.count = rows.row_count = size
        batch.places[size, columns.ROWS], batch.places[size, columns.SLOTS] = size, 0
        batch.places[size, columns.LABELS] = batch.names.size
        return unlabelled


@borrowing
def _copy(source: Bytes, target: Bytes, at: int) -> int:
    target = target[at:]
    for i in range(len(source)):
        target[i] = source[i]
    return at + len(source)
