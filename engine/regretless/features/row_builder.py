"""The features of a row as they are found, before they are crossed, sorted and merged."""

from regretless.features.example import CATEGORY, NUMBER, WORD, Example, Features
from regretless.features.feature_spec import LONGEST_CROSS
from regretless.inputs.limits import LARGEST_NUMBER
from regretless.native import Integers, Struct, borrowing, grown
from regretless.structures.hashing import mix


class RowBuilder(Struct):
    """The context's features stay at the front, so that an action's can be crossed with them."""

    features: Features
    marks: Integers
    """The marks of each feature's field; kept only when the spec has crosses."""
    members: Integers
    bounds: Integers
    counts: Integers
    order: Integers

    def mark(self, start: int, marks: int) -> None:
        """Give `marks` to the features from `start` on."""
        self.marks = grown(self.marks, self.features.size)
        for i in range(start, self.features.size):
            self.marks[i] = marks

    def cross(self, fields: Integers, first: int, end: int, most: int) -> int:
        """Add each product of one feature before `end` from every field, with one from `first` on.

        Returns how many products there are, and adds none if that is above `most`.
        """
        self.members = grown(self.members, LONGEST_CROSS * end)
        self.bounds = grown(self.bounds, LONGEST_CROSS + 1)
        members, bounds, features = self.members, self.bounds, self.features
        arity, products, earlier = 0, 1.0, 1.0
        while arity < LONGEST_CROSS and fields[arity]:
            count, before = bounds[arity], 0
            for i in range(end):
                if self.marks[i] & fields[arity] and features.values[i] != 0.0:
                    members[count] = i
                    count, before = count + 1, before + (i < first)
            products, earlier = products * (count - bounds[arity]), earlier * before
            arity += 1
            bounds[arity] = count
        if products == earlier:
            return 0
        if products > most:
            return most + 1
        for product in range(int(products)):
            # Keys are joined by a sum, so that x·y and y·x are one feature.
            key, group, value, kind, latest, rest = 0, 0, 1.0, CATEGORY, 0, product
            for field in range(arity):
                count = bounds[field + 1] - bounds[field]
                i = members[bounds[field] + rest % count]
                rest //= count
                key += mix(features.keys[i]) >> 2
                group += mix(features.groups[i]) >> 2
                value *= features.values[i]
                kind = kind if features.kinds[i] == CATEGORY else WORD if kind == WORD else NUMBER
                kind = WORD if features.kinds[i] == WORD else kind
                latest = max(latest, i)
            if latest >= first:
                value = min(max(value, -(LARGEST_NUMBER**2)), LARGEST_NUMBER**2)
                features.add(mix(key), value, mix(group), kind)
        return int(products)

    def _reserve(self, size: int) -> None:
        self.counts, self.order = grown(self.counts, size), grown(self.order, size)

    @borrowing
    def finish(self, first: int, out: Example, identity: int) -> None:
        """Make the features from `first` on a row of `out`: sorted by key, with repeats summed."""
        features = self.features
        count = features.size - first
        bits = 1
        while 1 << bits < count:
            bits += 1
        buckets = 1 << bits
        if buckets >= len(self.counts):
            self._reserve(buckets + 1)
        out.reserve(count)
        keys, values, counts, order = features.keys, features.values, self.counts, self.order

        # Keys are uniform, so a counting sort on their top bits leaves little to insertion sort.
        for bucket in range(buckets + 1):
            counts[bucket] = 0
        for i in range(first, first + count):
            counts[(keys[i] >> (64 - bits)) + (buckets >> 1) + 1] += 1
        for bucket in range(buckets):
            counts[bucket + 1] += counts[bucket]
        for i in range(first, first + count):
            bucket = (keys[i] >> (64 - bits)) + (buckets >> 1)
            order[counts[bucket]] = i
            counts[bucket] += 1
        for place in range(1, count):
            moving = order[place]
            while place > 0 and keys[order[place - 1]] > keys[moving]:
                order[place] = order[place - 1]
                place -= 1
            order[place] = moving

        out_keys, out_values, out_groups, out_kinds = out.keys, out.values, out.groups, out.kinds
        groups, kinds, size = features.groups, features.kinds, out.size
        for place in range(count):
            i = order[place]
            if place > 0 and keys[i] == out_keys[size - 1]:
                out_values[size - 1] += values[i]
                out_kinds[size - 1] = max(out_kinds[size - 1], kinds[i])
            else:
                out_keys[size], out_values[size] = keys[i], values[i]
                out_groups[size], out_kinds[size] = groups[i], kinds[i]
                size += 1
        out.size = size
        out.end_row(identity)
