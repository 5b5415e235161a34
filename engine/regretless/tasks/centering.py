"""Help for a gradient learner with numbers that lie far from zero, such as years or temperatures.

Such a number is nearly a multiple of the constant, so a threshold on it needs two large weights
that cancel, and gradient steps take very long to find them. Here it gains a second feature, its
z-score. The number itself stays, so the model does not jump, and an absent number still differs
from an average one. A number is *far*, for good, once it has had n ≥ 8 values and

    share of examples that have it · |mean| > (1 + 4/√n) · deviation > 0

Sparse counts and numbers around zero never are, and cost next to nothing. Moments settle early, so
after the first examples only one in eight is counted.
"""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

from regretless import registry
from regretless.errors import SpecError
from regretless.features.batch import WEIGHT, Batch
from regretless.features.example import CONTEXT, NUMBER, Example
from regretless.layer import parameter
from regretless.native import Bytes, Integers, Struct, borrowing, grown, scratch
from regretless.structures.feature_stats import FeatureStats
from regretless.structures.hashing import combine, key_of, mix
from regretless.structures.index import find_all
from regretless.tasks.task import Task

_Z_SCORE = key_of("z-score")
_MOST_NUMBERS = 16_384
_FEWEST_VALUES = 8
_ALL_COUNTED = 256


class Centering(Struct):
    census: FeatureStats
    examples: int
    is_far: Bytes
    """For each row of the census. It is empty until some number is far."""
    rows: Integers = scratch()
    extended: Example = scratch()

    def __init__(self) -> None:
        super().__init__()
        self.census.index.capacity = _MOST_NUMBERS

    @borrowing
    def apply(self, example: Example, learning: bool) -> None:
        """Give an example, which has no actions, its z-scores from before it is counted."""
        is_extended = len(self.is_far) > 0
        if is_extended:
            self._extend(example)
        if learning:
            self.examples += 1
            if self.examples <= _ALL_COUNTED or mix(self.examples) & 7 == 0:
                self._count(example)
        if is_extended:
            example.share(self.extended)
            example.share_row(self.extended, CONTEXT)

    @borrowing
    def _extend(self, example: Example) -> None:
        start, end = example.starts[CONTEXT], example.ends[CONTEXT]
        if end - start > len(self.rows):
            self._reserve(end - start)
        find_all(self.census.index.slots, example.keys[start:end], 0, self.rows)
        self.extended.clear()
        self.extended.add_from(example, CONTEXT)
        for i in range(start, end):
            row = self.rows[i - start]
            if 0 <= row < len(self.is_far) and self.is_far[row]:
                score = self.census.z_score(row, example.values[i])
                key = combine(_Z_SCORE, example.keys[i])
                self.extended.add(key, score, example.groups[i], NUMBER)
        self.extended.end_row(0)

    def _reserve(self, size: int) -> None:
        self.rows = grown(self.rows, size)

    @borrowing
    def _count(self, example: Example) -> None:
        census = self.census
        for i in range(example.starts[CONTEXT], example.ends[CONTEXT]):
            if example.kinds[i] == NUMBER:
                row = census.observe(example.keys[i], example.values[i])
                if row < len(self.is_far) and census.count(row) == 1:  # The row was another's.
                    self.is_far[row] = 0
                elif self._lies_far(row):
                    self._mark_far(row)
        census.rows_seen += 1

    def _mark_far(self, row: int) -> None:
        self.is_far = grown(self.is_far, row + 1)
        self.is_far[row] = 1

    @borrowing
    def _lies_far(self, row: int) -> bool:
        count, deviation = self.census.count(row), self.census.deviation(row)
        if count < _FEWEST_VALUES or deviation == 0.0:
            return False
        distance = min(self.census.rate(row), 1.0) * abs(self.census.mean(row))
        return distance > (1.0 + 4.0 / math.sqrt(count)) * deviation


class CenteringTask(Task):
    """A task with the option `center`. Its `run_item` begins with `apply_centering`."""

    options: ClassVar[tuple[str, ...]] = ("center",)

    center: bool = parameter(False, "Whether numbers far from zero also give their z-scores.")
    centering: Centering

    @classmethod
    def settle(cls, given: Mapping[str, Any], spec: Mapping[str, Any]) -> Mapping[str, Any]:
        learner = registry.load("learner", spec["learner"]["name"])
        if not isinstance(center := given.get("center", learner.needs_centering), bool):
            raise SpecError("give true or false", "/center")
        return {"center": center}

    @borrowing
    def apply_centering(self, batch: Batch, item: int, learning: bool) -> None:
        if self.center:
            self.centering.apply(self.example, learning and batch.numbers[item, WEIGHT] > 0.0)
