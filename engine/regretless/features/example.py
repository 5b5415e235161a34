"""What a layer sees of an example: rows of hashed features."""

from regretless.native import Bytes, Doubles, Floats, Integers, Struct, borrowing, grown
from regretless.structures.hashing import key_of

NUMBER = 0
"""A magnitude. Zeros are kept, since they differ from an absent value."""
CATEGORY = 1
"""The value of a string or boolean field."""
WORD = 2
"""A word, an n-gram or a member of a bag. The value counts its occurrences."""
COORDINATE = 5
"""One number of an embedding."""
LIKENESS = 6
"""The cosine of an action's vector and the context's."""
VECTOR = 7
"""First in a row that has a vector. Its value is 0, and its group is the vector's place."""

CONTEXT = 0
"""The row of the example's own features. Action `a` has row `a + 1`."""

ACTION_ID = key_of("action id")
"""The group of the feature that each action has for its id."""


class Features(Struct):
    """A list of features that grows."""

    size: int
    keys: Integers
    values: Doubles
    groups: Integers
    """The key of the field that a feature came from."""
    kinds: Bytes

    @borrowing
    def reserve(self, extra: int) -> None:
        """Make room for `extra` more features."""
        if self.size + extra > len(self.keys):
            self._grow(self.size + extra)

    def _grow(self, size: int) -> None:
        self.keys, self.values = grown(self.keys, size), grown(self.values, size)
        self.groups, self.kinds = grown(self.groups, size), grown(self.kinds, size)

    @borrowing
    def add(self, key: int, value: float, group: int, kind: int) -> None:
        if self.size == len(self.keys):
            self.reserve(1)
        at = self.size
        self.keys[at] = key
        self.values[at] = value
        self.groups[at] = group
        self.kinds[at] = kind
        self.size = at + 1


class Example(Features):
    """A context and any number of actions. Row `r` is the features `starts[r]` to `ends[r]`.

    In an example from a request, the keys of a row are distinct and sorted, and the actions are
    sorted by id, so nothing depends on the order in which they were written. A layer never changes
    the example that it is given: it builds another in a `scratch` field, with `clear`, then `add`
    and `end_row` for the context and each action.
    """

    row_count: int
    starts: Integers
    ends: Integers
    ids: Integers
    """For each row but the context, the key of the action's id."""
    vectors: Floats
    """Of length 1, each after its number of dimensions. A layer's own example has none."""
    vectors_used: int

    def vector_at(self, place: int) -> Floats:
        """Empty for the place 0."""
        size = int(self.vectors[place]) if 0 < place < len(self.vectors) else 0
        return self.vectors[place + 1 : place + 1 + size]

    def vector(self, row: int) -> Floats:
        """Empty if the row has none."""
        first = self.starts[row]
        has_one = first < self.ends[row] and self.kinds[first] == VECTOR
        return self.vector_at(self.groups[first] if has_one else 0)

    def action_count(self) -> int:
        return self.row_count - 1

    def action_id(self, action: int) -> int:
        return self.ids[action + 1]

    def clear(self) -> None:
        self.size = 0
        self.row_count = 0

    def _reserve_rows(self, count: int) -> None:
        self.starts, self.ends = grown(self.starts, count), grown(self.ends, count)
        self.ids = grown(self.ids, count)

    @borrowing
    def add_row(self, start: int, end: int, identity: int) -> None:
        """Make a range of the features the next row."""
        row = self.row_count
        if row == len(self.ids):
            self._reserve_rows(row + 1)
        self.starts[row] = start
        self.ends[row] = end
        self.ids[row] = identity
        self.row_count = row + 1

    @borrowing
    def end_row(self, identity: int) -> None:
        """Make the features added since the last row the next row."""
        start = self.ends[self.row_count - 1] if self.row_count else 0
        self.add_row(start, self.size, identity)

    @borrowing
    def add_from(self, source: "Example", row: int) -> None:
        """Add the features of a row of another example."""
        for i in range(source.starts[row], source.ends[row]):
            self.add(source.keys[i], source.values[i], source.groups[i], source.kinds[i])

    def share(self, source: "Example") -> None:
        """Start with no rows on the features of `source`, for `share_row`. Never `add` after it."""
        self.row_count = 0
        self.keys, self.values = source.keys, source.values
        self.groups, self.kinds = source.groups, source.kinds

    @borrowing
    def share_row(self, source: "Example", row: int) -> None:
        """Make a row of the shared example the next row, copying no feature."""
        self.add_row(source.starts[row], source.ends[row], source.ids[row])
