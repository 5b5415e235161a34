"""What each kind of JSON value means as features.

A number is a magnitude, a string or boolean a category, an object a namespace, null absent. A list
of strings or objects is a bag, and in any other list the position is part of the name. A feature's
key is a hash of the names on its path, so no character is special. An embedded text or a list
that is an embedding also counts towards the row's vector (`vectors.py`).
"""

import numpy as np

from regretless.features.example import CATEGORY, COORDINATE, NUMBER, WORD, Example
from regretless.features.feature_spec import (
    AS_VECTOR,
    CATEGORICAL,
    EMBEDDED,
    EVERY_FIELD,
    IN_BAG,
    LONGEST_CROSS,
    TEXT,
    FeatureRules,
)
from regretless.features.json_scan import (
    LIST,
    MIXED_LIST,
    NOT_AN_OBJECT,
    NULL,
    NUMERAL,
    OBJECT,
    STRING,
    TOO_LARGE,
    TOO_MANY,
    TOO_MANY_CROSSED,
    TOO_MUCH_TEXT,
    JsonScan,
)
from regretless.features.row_builder import RowBuilder
from regretless.features.text import (
    FULL,
    SPLIT_UNSPACED,
    WEIGHS_LONG,
    Words,
    has_space,
    is_ascii,
    is_unspaced_text,
)
from regretless.features.vectors import SHORTEST_FOUND, Vectors, is_embedding
from regretless.inputs.limits import LARGEST_NUMBER, TEXT_BYTES_PER_FEATURE
from regretless.native import Bytes, IntegerMatrix, Integers, Struct, borrowing, compiled, grown
from regretless.structures.hashing import EMPTY_TEXT, combine, extend, hash_text, key_of, mix

CONTEXT_ROOT, ACTION_ROOT = key_of("context"), key_of("action")

_NAMESPACE, _POSITION = key_of("namespace"), key_of("position")
_DOT = ord(".")

_KEPT_BYTES, _KEPT_ENTRIES = 2**20, 2**16
"""A reader that has held more text, or more nodes or features, is not kept for the next request."""

RESERVED_FEATURES = 2**18
"""The most features that a batch has room for before any is read."""


@compiled
def member_key(parent: int, name: int) -> int:
    """The key of an object's member, from the object's key and that of the member's name."""
    return combine(parent ^ _NAMESPACE, name)


class Foreign(Struct):
    """Texts that need Unicode's tables, which only Python has.

    A first reading notes where they are. If there are any, Python normalises them, and a second
    reading takes them from here in the same order.
    """

    count: int
    spans: Integers
    is_ready: bool
    text: Bytes
    offsets: Integers

    def note(self, at: int, start: int, end: int) -> None:
        self.spans = grown(self.spans, 2 * at + 2)
        self.spans[2 * at], self.spans[2 * at + 1] = start, end


class FieldReader(Struct):
    """Turns scanned objects into rows of an example."""

    scan: JsonScan
    builder: RowBuilder
    foreign: Foreign
    words: Words
    vectors: Vectors
    pending: IntegerMatrix
    """A stack of values to visit: node, key, group, dotted path and marks."""
    seen: Integers
    features_left: int
    crosses_left: int
    text_left: int
    is_large: bool
    """Whether it holds more memory than usual requests need."""

    @borrowing
    def scan_item(self, start: int, end: int, limits: tuple[int, int, int]) -> None:
        """Scan one body, within the limits on nesting, features and crossed features."""
        self.scan.read(start, end, limits[0])
        self.vectors.start_item()
        self.features_left, self.crosses_left = limits[1], limits[2]
        self.text_left = TEXT_BYTES_PER_FEATURE * limits[1]

    def note_size(self) -> None:
        entries = max(
            len(self.scan.kinds), len(self.builder.features.keys), len(self.vectors.texts)
        )
        self.is_large = entries > _KEPT_ENTRIES or len(self.scan.text) > _KEPT_BYTES

    @borrowing
    def read_row(
        self,
        node: int,
        root: int,
        rules: FeatureRules,
        first: int,
        out: Example,
        identity: int,
    ) -> None:
        """Read the object at `node` (0: none). Its row is what was built from `first` on."""
        scan, builder = self.scan, self.builder
        if node and scan.kinds[node] != OBJECT:
            scan.fail(NOT_AN_OBJECT, node)
        elif node:
            self._walk(node, root, rules, first + self.features_left)
        end = builder.features.size
        self.features_left -= end - first
        if self.features_left < 0:
            scan.fail(TOO_MANY, node)
        for at in range(0, len(rules.crosses), LONGEST_CROSS):
            if not scan.fault:
                fields = rules.crosses[at : at + LONGEST_CROSS]
                self.crosses_left -= builder.cross(fields, first, end, self.crosses_left)
                if self.crosses_left < 0:
                    scan.fail(TOO_MANY_CROSSED, node)
        if self.vectors.size and not scan.fault:
            self._finish_vector(root, out)
        if not scan.fault:
            builder.finish(first, out, identity)
        builder.features.size = end

    def _finish_vector(self, root: int, out: Example) -> None:
        if root == CONTEXT_ROOT:
            self.vectors.finish_context(self.builder.features, out)
        elif root == ACTION_ROOT:
            self.vectors.finish_action(self.builder.features, out)
        else:
            self.vectors.discard()

    @borrowing
    def _walk(self, top: int, root: int, rules: FeatureRules, most: int) -> None:
        """Add the features of an object, until the builder has more than `most`."""
        scan, features = self.scan, self.builder.features
        if scan.count > len(self.pending):
            self._reserve_nodes(scan.count + scan.count // 2)
        pending, kinds, numbers = self.pending, scan.kinds, scan.numbers
        has_crosses = len(rules.crosses) > 0
        depth = self._push(0, top, root, root, EMPTY_TEXT, EVERY_FIELD)
        while depth and not scan.fault and features.size <= most:
            depth -= 1
            node, key, group = pending[depth, 0], pending[depth, 1], pending[depth, 2]
            path, marks, kind, before = (
                pending[depth, 3],
                pending[depth, 4],
                kinds[node],
                features.size,
            )
            if kind == OBJECT:
                depth = self._open_object(depth, node, key, group, path, marks, rules)
            elif kind == LIST and self._is_vector(node, root, marks, rules):
                self._add_vector(node, root, key, group)
            elif kind == LIST:
                depth = self._open_list(depth, node, key, group, path, marks)
            elif kind == NUMERAL and not marks & (CATEGORICAL | TEXT):
                if not abs(numbers[node]) <= LARGEST_NUMBER:
                    scan.fail(TOO_LARGE, node)
                features.add(key, numbers[node], group, NUMBER)
            elif kind != NULL:
                if marks & EMBEDDED and kind == STRING:
                    marks |= self._embed(node, root, rules)
                self._add_name(node, key, group, marks, most, rules)
            if has_crosses:
                self.builder.mark(before, marks)

    @borrowing
    def _is_vector(self, node: int, root: int, marks: int, rules: FeatureRules) -> bool:
        scan = self.scan
        if marks & CATEGORICAL or (root != CONTEXT_ROOT and root != ACTION_ROOT):
            return False
        if not marks & AS_VECTOR:
            may_be = rules.hashing > 1 and not marks & TEXT and scan.sizes[node] >= SHORTEST_FOUND
            return may_be and is_embedding(scan, node)
        for child in range(node + 1, scan.nexts[node]):
            if scan.kinds[child] != NUMERAL or not abs(scan.numbers[child]) <= LARGEST_NUMBER:
                return False
        return True

    def _add_vector(self, node: int, root: int, key: int, group: int) -> None:
        """An action's numbers are no features: each would be crossed with all of the context."""
        scan = self.scan
        self.vectors.add_list(scan, node)
        if root == ACTION_ROOT:
            self.features_left -= scan.sizes[node]
            return
        for position in range(scan.sizes[node]):
            element, value = combine(key ^ _POSITION, position), scan.numbers[node + 1 + position]
            self.builder.features.add(element, value, group, COORDINATE)

    @borrowing
    def _embed(self, node: int, root: int, rules: FeatureRules) -> int:
        """Take a string's embedding, and give its further marks. Only a context needs n-grams."""
        is_empty = self.scan.starts[node] == self.scan.ends[node]
        if (root == CONTEXT_ROOT or root == ACTION_ROOT) and not is_empty:
            self.vectors.add_text(self.scan, node, rules.salt, False)
        return TEXT if root == CONTEXT_ROOT else 0

    def _reserve_nodes(self, count: int) -> None:
        self.pending = np.empty((count, 5), np.int64)
        self.seen = np.empty(2 * count + 4, np.int64)

    @borrowing
    def _push(self, depth: int, node: int, key: int, group: int, path: int, marks: int) -> int:
        pending = self.pending
        pending[depth, 0], pending[depth, 1], pending[depth, 2] = node, key, group
        pending[depth, 3], pending[depth, 4] = path, marks
        return depth + 1

    @borrowing
    def _open_object(
        self,
        depth: int,
        node: int,
        key: int,
        group: int,
        path: int,
        marks: int,
        rules: FeatureRules,
    ) -> int:
        """Push an object's members. Of those with the same name, the last one counts."""
        scan, size = self.scan, 4
        while size < scan.sizes[node]:
            size *= 2
        seen, hashes, nexts, pending = self.seen, scan.hashes, scan.nexts, self.pending
        for slot in range(size):
            seen[slot] = -1
        child = node + 1
        while child < nexts[node]:
            member = member_key(key, hashes[child])
            slot = member & (size - 1)
            while seen[slot] >= 0 and pending[seen[slot], 1] != member:
                slot = (slot + 1) & (size - 1)
            if seen[slot] >= 0:
                pending[seen[slot], 0] = child + 1
            else:
                field = member if group == key else member_key(group, hashes[child])
                inner, own = path, 0
                if len(rules.paths):
                    start, end = scan.starts[child], scan.ends[child]
                    inner = hash_text(extend(path, _DOT), scan.text, start, end)
                    own = rules.marks_of(inner)
                # A field's own handling wins over that of the object around it.
                kept = marks & ~(TEXT | CATEGORICAL) if own & (TEXT | CATEGORICAL) else marks
                kept &= ~(EMBEDDED if own & CATEGORICAL else CATEGORICAL if own & AS_VECTOR else 0)
                seen[slot] = depth
                depth = self._push(depth, child + 1, member, field, inner, kept | own)
            child = nexts[child + 1]
        return depth

    @borrowing
    def _open_list(self, depth: int, node: int, key: int, group: int, path: int, marks: int) -> int:
        scan = self.scan
        kinds, nexts = scan.kinds, scan.nexts
        child, common = node + 1, NULL
        for position in range(scan.sizes[node]):
            kind = kinds[child]
            if kind != NULL:
                if common != NULL and common != kind:
                    scan.fail(MIXED_LIST, node)
                common = kind
                is_bag = (kind == STRING or kind == OBJECT) or marks & (TEXT | CATEGORICAL) != 0
                element = key if is_bag else combine(key ^ _POSITION, position)
                bagged = marks | (IN_BAG if is_bag and kind != OBJECT else 0)
                depth = self._push(depth, child, element, group, path, bagged)
            child = nexts[child]
        return depth

    @borrowing
    def _add_name(
        self, node: int, key: int, group: int, marks: int, most: int, rules: FeatureRules
    ) -> None:
        """Add a scalar as a category, and its words if it has any."""
        scan, features, foreign = self.scan, self.builder.features, self.foreign
        name, words, ways = scan.name(node), self.words, WEIGHS_LONG if rules.hashing > 1 else 0
        text, start, end = scan.text, scan.starts[node], scan.ends[node]
        if not marks & TEXT:
            features.add(combine(key, name), 1.0, group, WORD if marks & IN_BAG else CATEGORY)
            if marks & CATEGORICAL:
                return
            if rules.hashing > 1 and is_unspaced_text(text, start, end):
                words.add(features, key, mix(group), text, start, end, ways | SPLIT_UNSPACED, most)
            elif has_space(text, start, end):
                words.add(features, key, mix(group), text, start, end, ways, most)
        elif is_ascii(text, start, end):
            words.add(features, key, group, text, start, end, ways | FULL, most)
        else:
            at = foreign.count
            foreign.count += 1
            if foreign.is_ready:
                start, end = foreign.offsets[at], foreign.offsets[at + 1]
                words.add(features, key, group, foreign.text, start, end, ways | FULL, most)
            else:
                foreign.note(at, start, end)
            self.text_left -= max(end - start, TEXT_BYTES_PER_FEATURE)
            if self.text_left < 0:
                scan.fail(TOO_MUCH_TEXT, node)
