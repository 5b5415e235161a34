"""Reads request bodies into a batch: the features, actions and labels of each."""

import numpy as np

from regretless.features import batch as columns
from regretless.features.batch import Batch, Names
from regretless.features.example import ACTION_ID, CATEGORY
from regretless.features.feature_spec import FeatureRules
from regretless.features.fields import ACTION_ROOT, CONTEXT_ROOT, RESERVED_FEATURES, FieldReader
from regretless.features.json_scan import (
    BOOLEAN,
    LIST,
    MALFORMED,
    NUMERAL,
    OBJECT,
    STRING,
    TOO_MANY_CROSSED,
)
from regretless.native import Bytes, Integers, borrowing, compiled, grown
from regretless.structures.hashing import EMPTY_TEXT, combine, extend, key_of
from regretless.structures.sorting import argsort

SLOT_ROOT = key_of("slot")
SLOT_ID, SLOT_POSITION = key_of("slot id"), key_of("slot position")

_FEATURES, _ACTIONS, _EXCLUDE, _ID = map(key_of, ["features", "actions", "exclude", "id"])
_LABEL, _LABELS, _COSTS, _CANDIDATES = map(key_of, ["label", "labels", "costs", "candidates"])
_ACTION, _REWARD, _PROBABILITY = map(key_of, ["action", "reward", "probability"])
_WEIGHT, _K, _THRESHOLD = map(key_of, ["weight", "k", "threshold"])
_SLOTS, _SLOT, _EARLIER = map(key_of, ["slots", "slot", "earlier"])
_ASKED = key_of("asked")
_ZERO, _FIRST_LETTER = b"0A"
_MOST_NAMES = 16
"""Of an example's labels, so many are read by meaning."""


@compiled
def _key_of_count(count: int) -> int:
    """The key of a count's decimal string."""
    key, power = EMPTY_TEXT, 1
    while 10 * power <= count:
        power *= 10
    while power:
        key, power = extend(key, _ZERO + count // power % 10), power // 10
    return key


class Reader(FieldReader):
    """Working memory for reading. One thread uses one, for all models."""

    keys: Integers
    nodes: Integers
    order: Integers
    excluded: Integers

    @compiled
    def read(
        self,
        text: Bytes,
        offsets: Integers,
        rules: FeatureRules,
        limits: tuple[int, int, int],
        batch: Batch,
    ) -> int:
        """Read the bodies between `offsets`. Returns the first bad item, or -1."""
        scan, count = self.scan, len(offsets) - 1
        scan.text = batch.text = text
        self.foreign.count = 0
        self.vectors.start_batch()
        batch.allocate(count)
        # Most features take at least a dozen bytes to write.
        batch.rows.reserve(min(len(text) // 12, RESERVED_FEATURES))
        for item in range(count + 1):
            batch.places[item, columns.ROWS] = batch.rows.row_count
            batch.places[item, columns.LABELS] = batch.names.size
            batch.places[item, columns.SLOTS] = batch.slots.rows.row_count
            if item < count:
                self.scan_item(offsets[item], offsets[item + 1], limits)
                if not scan.fault:
                    self._read_item(item, rules, batch)
                self.note_size()
                if scan.fault:
                    return item
        return -1

    @borrowing
    def _read_item(self, item: int, rules: FeatureRules, batch: Batch) -> None:
        scan, numbers, places = self.scan, batch.numbers, batch.places
        self.builder.features.size = 0
        self.read_row(scan.member(0, _FEATURES), CONTEXT_ROOT, rules, 0, batch.rows, 0)
        places[item, columns.CHOSEN], places[item, columns.ELIGIBLE] = -1, 0
        places[item, columns.DRAW] = places[item, columns.SLOT] = 0
        actions = scan.member(0, _ACTIONS)
        if actions:
            self._read_actions(actions, item, rules, batch)
            slots = scan.member(0, _SLOTS)
            if slots and not scan.fault:
                self._read_slots(slots, item, rules, batch)

        label = scan.member(0, _LABEL)
        numbers[item, columns.TARGET] = self._number(label or scan.member(0, _REWARD), np.nan)
        numbers[item, columns.PROBABILITY] = self._number(scan.member(0, _PROBABILITY), np.nan)
        numbers[item, columns.WEIGHT] = self._number(scan.member(0, _WEIGHT), 1.0)
        numbers[item, columns.K] = self._number(scan.member(0, _K), np.nan)
        numbers[item, columns.THRESHOLD] = self._number(scan.member(0, _THRESHOLD), np.nan)
        asked = scan.member(0, _ASKED)
        for i in range(3):
            is_given = scan.kinds[asked] == LIST and scan.sizes[asked] == 3
            numbers[item, columns.ASKED + i] = self._number((asked + 1 + i) * is_given, np.nan)
        labels = label or scan.member(0, _LABELS)
        self._read_names(labels or scan.member(0, _COSTS), batch.names)
        if labels and rules.salt and not scan.fault:
            self._embed_names(labels, places[item, columns.LABELS], rules, batch)
        candidates = scan.member(0, _CANDIDATES)
        places[item, columns.HAS_CANDIDATES] = candidates > 0
        places[item, columns.CANDIDATES] = batch.names.size
        self._read_names(candidates, batch.names)

    @borrowing
    def _number(self, node: int, otherwise: float) -> float:
        return (
            self.scan.numbers[node]
            if (self.scan.kinds[node] == NUMERAL or self.scan.kinds[node] == BOOLEAN)
            else otherwise
        )

    def _reserve_ids(self, count: int) -> None:
        self.keys, self.nodes = grown(self.keys, count), grown(self.nodes, count)
        self.order, self.excluded = grown(self.order, count), grown(self.excluded, count)

    @borrowing
    def _sort_ids(self, node: int) -> int:
        """Fill `nodes`, `keys` and `order` with the ids in a list, a map or a scalar (0: none)."""
        scan = self.scan
        kind = scan.kinds[node]
        step = 2 if kind == OBJECT else 1
        count = (
            0 if node == 0 else scan.sizes[node] // step if (kind == LIST or kind == OBJECT) else 1
        )
        if count > len(self.keys):
            self._reserve_ids(count)
        child = node + 1 if (kind == LIST or kind == OBJECT) else node
        for i in range(count):
            name = scan.member(child, _ID) if scan.kinds[child] == OBJECT else child
            if not BOOLEAN <= scan.kinds[name] <= STRING:
                scan.fail(MALFORMED, child)
                return 0
            self.nodes[i], self.keys[i] = child, scan.name(name)
            child = scan.nexts[child + step - 1]
        argsort(self.keys, self.order[:count])
        return count

    @borrowing
    def _read_names(self, node: int, names: Names) -> None:
        scan, count = self.scan, self._sort_ids(node)
        for place in range(count):
            i = self.order[place]
            if place + 1 == count or self.keys[self.order[place + 1]] != self.keys[i]:
                name = self.nodes[i]
                if scan.kinds[name] == OBJECT:
                    scan.fail(MALFORMED, name)
                cost = self._number(name + 1, 0.0) if scan.kinds[node] == OBJECT else 0.0
                names.add(self.keys[i], scan.starts[name], scan.ends[name], cost)

    def _embed_names(self, node: int, first: int, rules: FeatureRules, batch: Batch) -> None:
        """Give the labels that were just read their embeddings, if they have any letters."""
        scan, names = self.scan, batch.names
        batch.name_vectors = grown(batch.name_vectors, names.size)
        for child in range(node, min(scan.nexts[node], node + 1 + _MOST_NAMES)):
            letters = 0
            for at in range(scan.starts[child], scan.ends[child] * (scan.kinds[child] == STRING)):
                letters += scan.text[at] >= _FIRST_LETTER
            if letters > 1:
                self.vectors.add_text(scan, child, rules.salt, True)
                place = self.vectors.store(batch.rows)
                for name in range(first, names.size):
                    if names.keys[name] == scan.hashes[child]:
                        batch.name_vectors[name] = place

    @borrowing
    def _read_actions(self, node: int, item: int, rules: FeatureRules, batch: Batch) -> None:
        scan, builder, rows = self.scan, self.builder, batch.rows
        excluded = self._sort_ids(scan.member(0, _EXCLUDE))
        for place in range(excluded):
            self.excluded[place] = self.keys[self.order[place]]
        has_chosen = self._sort_ids(scan.member(0, _ACTION)) == 1
        chosen = self.keys[0] if has_chosen else 0
        count = self._sort_ids(node)
        batch.reserve_positions(count)
        context, first_row = builder.features.size, rows.row_count
        for wants_excluded in range(2 if excluded else 1):
            passed = 0
            for place in range(count):
                position = self.order[place]
                identity, action = self.keys[position], self.nodes[position]
                while passed < excluded and self.excluded[passed] < identity:
                    passed += 1
                if (passed < excluded and self.excluded[passed] == identity) != wants_excluded:
                    continue
                if not wants_excluded:
                    if has_chosen and identity == chosen:
                        batch.places[item, columns.CHOSEN] = rows.row_count - first_row
                    batch.places[item, columns.ELIGIBLE] += 1
                batch.positions[rows.row_count] = position
                builder.features.add(combine(ACTION_ID, identity), 1.0, ACTION_ID, CATEGORY)
                if len(rules.crosses):
                    builder.mark(context, 0)
                features = scan.member(action, _FEATURES) if scan.kinds[action] == OBJECT else 0
                self.read_row(features, ACTION_ROOT, rules, context, rows, identity)
                # A learner crosses the context with each action by itself.
                self.crosses_left -= context * (builder.features.size - context)
                if self.crosses_left < 0:
                    scan.fail(TOO_MANY_CROSSED, node)
                if scan.fault:
                    return
                builder.features.size = context

    def _read_slots(self, node: int, item: int, rules: FeatureRules, batch: Batch) -> None:
        scan, builder, slots = self.scan, self.builder, batch.slots
        is_list = scan.kinds[node] == LIST
        count = scan.sizes[node] if is_list else int(min(self._number(node, 0.0), 2.0**31))
        has_taught = self._sort_ids(scan.member(0, _SLOT)) == 1
        taught = self.keys[0] if has_taught else 0
        first, earlier = slots.rows.row_count, self._sort_ids(scan.member(0, _EARLIER))
        slots.shown = grown(slots.shown, first + max(earlier, count))
        for position in range(earlier):
            slots.shown[first + position] = self.keys[position]

        context, child = builder.features.size, node + 1
        of_actions = batch.rows.size - batch.rows.ends[batch.places[item, columns.ROWS]]
        for position in range(count):
            identity, features, exclude = _key_of_count(position), 0, 0
            if is_list:
                name = scan.member(child, _ID) if scan.kinds[child] == OBJECT else 0
                if not BOOLEAN <= scan.kinds[name] <= STRING:
                    scan.fail(MALFORMED, child)
                    return
                identity, features = scan.name(name), scan.member(child, _FEATURES)
                exclude, child = scan.member(child, _EXCLUDE), scan.nexts[child]
            if has_taught and identity == taught and position <= earlier:
                batch.places[item, columns.SLOT] = position
            self._read_names(exclude, slots.barred)
            slots.barred_ends = grown(slots.barred_ends, first + position + 1)
            slots.barred_ends[first + position] = slots.barred.size
            builder.features.add(combine(SLOT_ID, identity), 1.0, SLOT_ID, CATEGORY)
            builder.features.add(combine(SLOT_POSITION, position), 1.0, SLOT_POSITION, CATEGORY)
            if len(rules.crosses):
                builder.mark(context, 0)
            self.read_row(features, SLOT_ROOT, rules, context, slots.rows, identity)
            # Each slot is a decision of its own. The first one's context is paid for.
            self.crosses_left -= (builder.features.size - (0 if position else context)) * of_actions
            if self.crosses_left < 0:
                scan.fail(TOO_MANY_CROSSED, node)
            if scan.fault:
                return
            builder.features.size = context
