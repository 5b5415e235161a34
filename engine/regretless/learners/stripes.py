"""The weights of a linear model: a row for each feature, with its sub-models side by side.

A row is the feature's scale, a counter, a stripe of weights and a stripe of summed squared
gradients. Only features that were seen have rows, and stripes widen as sub-models arrive. When
each example uses few of many sub-models, as in a tree, a stripe is one wide and the instance is
part of the row's key instead.
"""

import numpy as np

from regretless.learners.joint import Joint, cross
from regretless.native import (
    Doubles,
    Floats,
    Integers,
    Struct,
    borrowing,
    grown,
    scratch,
    vectorized,
)
from regretless.native.arrays import resized
from regretless.native.lanes import LANES, Lanes, inverse_root, least, load, narrow, store, wide
from regretless.structures.hashing import combine
from regretless.structures.index import BYTES_PER_ROW, MOST_ROWS, Index, find_all

SCALE, QUIET, HEAD = range(3)

_LARGEST_VALUE = 1e30
_LARGEST_RATIO = 1e6
_QUIET_RATIO, _QUIET_RUN = 1e-4, 50
_LOOKUPS = 1024
"""About how many are made together, so that their cache misses overlap."""


@vectorized
def _add_scores(table: Floats, places: Integers, inputs: Floats, out: Floats, zero: Lanes) -> None:
    for j in range(0, len(out), len(zero)):
        store(out, j, zero)
    for i in range(len(places)):
        at, value = places[i], inputs[i]
        if at >= 0:
            for j in range(0, len(out), len(zero)):
                store(out, j, load(out, j, zero) + value * load(table, at + j, zero))


@vectorized
def _add_squares(
    table: Floats, places: Integers, inputs: Floats, squares: Floats, out: Floats, floor: Lanes
) -> None:
    for j in range(len(out)):
        out[j] = 0.0
    for i in range(len(places)):
        at, square = places[i], inputs[i] * inputs[i]
        for j in range(0, len(out), len(floor)):
            total = least(load(table, at + j, floor) + square * load(squares, j, floor), 1e36)
            store(table, at + j, total)
            store(out, j, load(out, j, floor) + square * inverse_root(total + floor))


@vectorized
def _add_steps(
    table: Floats, places: Integers, width: int, inputs: Floats, steps: Floats, floor: Lanes
) -> None:
    for i in range(len(places)):
        weights, squares, value = places[i] - width, places[i], inputs[i]
        for j in range(0, len(steps), len(floor)):
            rate = value * inverse_root(load(table, squares + j, floor) + floor)
            store(
                table, weights + j, load(table, weights + j, floor) + rate * load(steps, j, floor)
            )


class Stripes(Struct):
    """Call `locate`, then `score`; to update, go on with `adapt`, `accumulate` and `move`."""

    budget: int
    is_striped: bool
    width: int
    index: Index
    table: Floats
    column: int = scratch()
    salt: int = scratch()
    places: Integers = scratch()
    """For each feature of the example, where its first sub-model's weight is; -1 if nowhere."""
    inputs: Floats = scratch()
    """Each feature's value divided by its scale."""
    crossed_keys: Integers = scratch()
    crossed_rows: Integers = scratch()

    def setup(self, budget: int, is_striped: bool) -> None:
        self.budget, self.is_striped, self.width = budget, is_striped, 1
        self.index.capacity = min(budget // (4 * (HEAD + 2) + BYTES_PER_ROW), MOST_ROWS)

    def _reserve(self, size: int) -> None:
        self.places, self.inputs = grown(self.places, size), grown(self.inputs, size)
        self.crossed_keys = grown(self.crossed_keys, size + _LOOKUPS)
        self.crossed_rows = grown(self.crossed_rows, size + _LOOKUPS)

    @borrowing
    def locate(self, joint: Joint, start: int, instance: int) -> None:
        """Find the features from `start` on, for the sub-models from `instance` on."""
        if joint.size > len(self.places):
            self._reserve(joint.size)
        self.column = instance if self.is_striped else 0
        self.salt = 0 if self.is_striped or instance == 0 else combine(instance, 0)
        table, keys, values = self.table, joint.keys, joint.values
        places, inputs, salt = self.places, self.inputs, self.salt
        stride, offset = HEAD + 2 * self.width, HEAD + self.column
        find_all(self.index.slots, keys[start : joint.size], salt, places[start : joint.size])
        for i in range(start, joint.size):
            if places[i] >= 0:
                ratio = values[i] / table[places[i] * stride + SCALE]
                inputs[i] = min(max(ratio, -_LARGEST_RATIO), _LARGEST_RATIO)
                places[i] = places[i] * stride + offset

    @borrowing
    def score(self, start: int, end: int, out: Floats) -> None:
        """Σ wᵢxᵢ over some of the located features. A sub-model that never learned scores 0."""
        known = max(min(len(out), self.width - self.column), 0)
        places, inputs = self.places[start:end], self.inputs[start:end]
        if known % LANES:
            _add_scores(self.table, places, inputs, out[:known], narrow())
        else:
            _add_scores(self.table, places, inputs, out[:known], wide())
        for j in range(known, len(out)):
            out[j] = 0.0

    @borrowing
    def total(self, start: int, end: int) -> float:
        """`score` for one sub-model."""
        table, places, inputs, total = self.table, self.places, self.inputs, 0.0
        if self.column < self.width:
            for i in range(start, end):
                if places[i] >= 0:
                    total += inputs[i] * table[places[i]]
        return total

    @borrowing
    def total_crossed(self, joint: Joint, keys: Integers, out: Doubles) -> None:
        """For each key, `total` of the located context's products with that feature at value 1."""
        size, table, values, context = joint.shared, self.table, joint.values, joint.keys
        stride, offset = HEAD + 2 * self.width, HEAD + self.column
        crossed, rows, together = self.crossed_keys, self.crossed_rows, _LOOKUPS // size + 1
        for first in range(0, len(keys), together):
            count = min(together, len(keys) - first)
            for j in range(count):
                for i in range(size):
                    crossed[j * size + i] = cross(context[i], keys[first + j])
            find_all(self.index.slots, crossed[: count * size], self.salt, rows)
            for j in range(count):
                total = 0.0
                for i in range(size):
                    row = rows[j * size + i] * stride
                    if row >= 0 and self.column < self.width:
                        total += values[i] * table[row + offset] / table[row + SCALE]
                out[first + j] = total

    @borrowing
    def padded(self, count: int) -> int:
        """`count` sub-models from the located one, and those after them that fill a register."""
        padded = (count + LANES - 1) // LANES * LANES
        return padded if count > 1 and self.column + padded <= self.width else count

    @borrowing
    def reach(self, start: int, end: int, square: float) -> tuple[float, float]:
        """Σ zᵢ²/√Gᵢ and Σ zᵢ², as one sub-model would have them after a squared gradient."""
        reach, norm = 0.0, 0.0
        for i in range(start, end):
            is_known = self.places[i] >= 0
            value = min(self.inputs[i] ** 2, 1.0) if is_known else 1.0
            has_sum = is_known and self.column < self.width
            total = self.table[self.places[i] + self.width] if has_sum else 0.0
            reach, norm = reach + value / np.sqrt(total + square * value + 1e-30), norm + value
        return reach, norm

    def widen(self, count: int) -> None:
        """Make stripes hold `count` sub-models. At the memory cap, the newest features go."""
        if count <= self.width:
            return
        old, width = self.width, (max(count, self.width * 5 // 4) + LANES - 1) // LANES * LANES
        stride = HEAD + 2 * width
        self.index.restrict(max(self.budget // (4 * stride + BYTES_PER_ROW), 1))
        narrow, table = self.table, grown(self.table[:0], self.index.count * stride)
        for row in range(self.index.count):
            source, target = row * (HEAD + 2 * old), row * stride
            for j in range(HEAD + old):
                table[target + j] = narrow[source + j]
            for j in range(old):
                table[target + HEAD + width + j] = narrow[source + HEAD + old + j]
        self.table, self.width = table, width

    @borrowing
    def adapt(self, joint: Joint) -> float:
        """Give every feature a row and a scale that covers its value. Returns Σ zᵢ².

        A weight is stored times its scale, so a growing scale shrinks the weight by itself. One
        freak value would so silence a feature for good; therefore a feature starts afresh after a
        long run of values far below its scale.
        """
        index, width, stride = self.index, self.width, HEAD + 2 * self.width
        places, inputs, values = self.places, self.inputs, joint.values
        offset, norm = HEAD + self.column, 0.0
        for i in range(joint.size):
            if places[i] < 0:
                places[i] = self._claim(joint.keys[i] ^ self.salt) * stride + offset
        if 2 * index.count > index.capacity:  # Rows are ranked for eviction only once it is near.
            for i in range(joint.size):
                index.credits[places[i] // stride] |= 3
        table = self.table
        for i in range(joint.size):
            row, size = places[i] - offset, abs(values[i])
            if table[row + SCALE] * _QUIET_RATIO <= size <= table[row + SCALE]:
                table[row + QUIET] = 0.0
                value = np.float32(values[i] / table[row + SCALE])
            else:
                self._rescale(row, min(size, _LARGEST_VALUE))
                value = np.float32(min(max(values[i] / table[row + SCALE], -1.0), 1.0))
            inputs[i], places[i] = value, places[i] + width
            norm += float(value * value)
        return norm

    @borrowing
    def _rescale(self, row: int, size: float) -> None:
        """Take note of a value that is above its row's scale, or far below it."""
        table, width = self.table, self.width
        is_quiet = size < table[row + SCALE] * _QUIET_RATIO
        table[row + QUIET] = table[row + QUIET] + 1 if is_quiet else 0
        if table[row + QUIET] >= _QUIET_RUN:
            for j in range(HEAD + 2 * width):
                table[row + j] = 0.0
        if size > table[row + SCALE]:
            shrink = np.float32((table[row + SCALE] / size) ** 2)
            for j in range(width):
                table[row + HEAD + width + j] *= shrink
            table[row + SCALE] = size

    def _claim(self, key: int) -> int:
        row, is_new = self.index.claim(key)
        stride = HEAD + 2 * self.width
        if (row + 1) * stride > len(self.table):
            rows = min(row * 3 // 2 + 16, self.index.capacity)
            self.table = resized(self.table[: row * stride], rows * stride)
        if is_new:
            for j in range(row * stride, (row + 1) * stride):
                self.table[j] = 0.0
        return row

    @borrowing
    def accumulate(self, size: int, squares: Floats, floor: float, out: Floats) -> None:
        """Gᵢ += squares·zᵢ², and `out` = Σ zᵢ²/√Gᵢ, for each sub-model."""
        places = self.places[:size]
        if len(out) % LANES:
            _add_squares(self.table, places, self.inputs, squares, out, narrow() + floor)
        else:
            _add_squares(self.table, places, self.inputs, squares, out, wide() + floor)

    @borrowing
    def move(self, size: int, steps: Floats, floor: float) -> None:
        """wᵢ += steps·zᵢ/√Gᵢ, for each sub-model."""
        places = self.places[:size]
        if len(steps) % LANES:
            _add_steps(self.table, places, self.width, self.inputs, steps, narrow() + floor)
        else:
            _add_steps(self.table, places, self.width, self.inputs, steps, wide() + floor)
