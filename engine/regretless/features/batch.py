"""Parsed requests, in arrays that cross into native code once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regretless.features.example import Example
from regretless.inputs.requests import Request
from regretless.native import (
    Bytes,
    DoubleMatrix,
    Doubles,
    IntegerMatrix,
    Integers,
    Struct,
    compiled,
    grown,
)

# The columns of `Batch.numbers`. An absent weight is 1; any other absent number is NaN.
TARGET, PROBABILITY, WEIGHT, K, THRESHOLD = range(5)
# For a label that triage asked for: the answer's confidence, the chance of asking, and 1 if the
# answer was right.
ASKED, ASKED_CHANCE, ASKED_RIGHT, NUMBERS = range(5, 9)

# The columns of `Batch.places`. Those from `ROWS` on say where an item's part of a list starts,
# and the next item's where it ends.
CHOSEN, ELIGIBLE, HAS_CANDIDATES, DRAW, SLOT, ROWS, SLOTS, LABELS, CANDIDATES, PLACES = range(10)

_ROW_WORK = 32
"""What an action, a token or a label costs before it has any feature."""


class Text(NamedTuple):
    """A string that is read by meaning."""

    item: int
    key: int
    text: str
    is_name: bool
    """Whether it is a label."""


class Names(Struct):
    """Labels as requests gave them: each a key, a span of the batch's text, and perhaps a cost."""

    size: int
    keys: Integers
    starts: Integers
    ends: Integers
    costs: Doubles

    def add(self, key: int, start: int, end: int, cost: float) -> None:
        at = self.size
        if at == len(self.keys):
            self.keys = grown(self.keys, at + 1)
            self.starts = grown(self.starts, at + 1)
            self.ends = grown(self.ends, at + 1)
            self.costs = grown(self.costs, at + 1)
        self.keys[at], self.starts[at], self.ends[at], self.costs[at] = key, start, end, cost
        self.size = at + 1


class Slots(Struct):
    """The slots of all items, each in the order of its request."""

    rows: Example
    """For each slot, the features that it adds to the context."""
    barred: Names
    barred_ends: Integers
    """For each slot, where its own exclusions end in `barred`, and the next one's start."""
    shown: Integers
    """For each slot before the one that an item teaches, the key of the action that it had."""


class Batch(Struct):
    """Requests for one model. What is in a batch depends on the spec, and not on what was learned.

    An item's rows are its context, then its eligible actions, then those excluded, each by id.
    """

    count: int
    text: Bytes
    rows: Example
    positions: Integers
    """For each action's row, its place in the request's list."""
    names: Names
    """For each item its labels, then its candidates, each sorted by key with no repeats."""
    name_vectors: Integers
    """For each of those, the place of its embedding in the rows' vectors. It may end early."""
    slots: Slots
    numbers: DoubleMatrix
    places: IntegerMatrix
    outcomes: DoubleMatrix
    """For a bandit that has some: each item's value of each, then its increment. NaN if absent."""
    _requests: Sequence[Request] = ()

    _texts: Sequence[Text] = ()

    @property
    def texts(self) -> Sequence[Text]:
        """All that its items should have embeddings of; but empty if none of those is missing."""
        return self._texts

    @property
    def requests(self) -> Sequence[Request]:
        """Empty if it was parsed without them."""
        return self._requests

    def __len__(self) -> int:
        return self.count

    def allocate(self, count: int) -> None:
        self.count = count
        self.numbers = np.empty((count, NUMBERS), np.float64)
        self.places = np.empty((count + 1, PLACES), np.int64)

    def reserve_positions(self, extra: int) -> None:
        self.positions = grown(self.positions, self.rows.row_count + extra)

    def select(self, item: int, example: Example) -> None:
        """Make `example` the context and the eligible actions of an item."""
        first = self.places[item, ROWS]
        example.share(self.rows)
        if len(self.rows.vectors) or len(example.vectors):
            example.vectors = self.rows.vectors
        for row in range(first, first + 1 + self.places[item, ELIGIBLE]):
            example.share_row(self.rows, row)

    @compiled
    def measure(self) -> tuple[int, int]:
        """Its features, crossed ones included, and a bound on the work that it takes.

        The work is in units of one feature's, whose time depends on the model.
        """
        rows, features, work = self.rows, 0, 0
        for item in range(self.count):
            first, end = self.places[item, ROWS], self.places[item + 1, ROWS]
            own = rows.ends[end - 1] - rows.starts[first] if end > first else 0
            turns = 1
            if self.places[item, ELIGIBLE]:
                turns = max(self.slot_count(item), 1)
                context = rows.ends[first] - rows.starts[first]
                features += turns * context * (own - context)
            features += own
            names = self.places[item + 1, LABELS] - self.places[item, LABELS]
            work += turns * _ROW_WORK * (end - first) + (own + _ROW_WORK) * names
        return features, features + work

    def slot_count(self, item: int) -> int:
        """0 for an item that is no slate."""
        return self.places[item + 1, SLOTS] - self.places[item, SLOTS]

    def labels(self, item: int) -> tuple[int, int]:
        """The range of an item's labels in `names`."""
        return self.places[item, LABELS], self.places[item, CANDIDATES]

    def candidates(self, item: int) -> tuple[int, int]:
        """The range of an item's candidates in `names`."""
        return self.places[item, CANDIDATES], self.places[item + 1, LABELS]
