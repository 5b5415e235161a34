"""A linear model that is fitted to a whole pass at once, by L-BFGS.

`learn` only keeps the example. `end_pass` finds, for all sub-models together, the minimum of

    Σ h·ℓ(Σᵢ wᵢxᵢ, y)  +  (l2/2)·Σᵢ (sᵢwᵢ)²

over the examples since the pass before, and then lets them go. h is an example's weight, one xᵢ is
a constant 1, and sᵢ is the largest magnitude of xᵢ in the pass, so a feature's units do not matter.
Where targets lie in [0, 1], ℓ is the logistic loss; elsewhere it is half the squared error. The
search starts from the weights of the pass before. A label's sub-model takes the examples from
before that label arrived as negatives.

Guarantee: it converges to the one minimum, whatever the order of the examples. Of a pass that
exceeds `memory_mb` it fits a uniform sample, weighted to stand for the whole.
Cost: O(features) to predict with a sub-model; that for each example and iteration to end a pass.
Source: Liu and Nocedal, On the Limited Memory BFGS Method for Large Scale Optimization (1989).
"""

import numpy as np

from regretless.errors import SpecError
from regretless.layer import Demand, parameter
from regretless.learners.lbfgs.sample import Sample
from regretless.learners.lbfgs.solver import VECTORS, minimize
from regretless.learners.losses import sigmoid
from regretless.learners.ranged import Ranged
from regretless.native import Doubles, Integers, grown, scratch
from regretless.structures.hashing import combine
from regretless.structures.index import BYTES_PER_ROW, Index


class LBFGS(Ranged):
    l2: float = parameter(0.1, "The penalty on the weights.", ge=1e-9, le=1e9)
    iterations: int = parameter(200, "The most steps at the end of a pass.", ge=1, le=10**6)
    tolerance: float = parameter(
        1e-12, "It stops when a step promises less than this share of the objective.", ge=0, le=1
    )
    memory_mb: int = parameter(
        1024, "Half keeps examples; past the other half, new features are ignored.", ge=1, le=65536
    )

    is_logistic: bool
    is_striped: bool
    """If not, each sub-model has rows of its own, and there is one column."""
    is_per_label: bool = scratch()
    index: Index
    sample: Sample
    columns: int
    """How many the examples have used."""
    width: int
    table: Doubles
    """As last fitted: for each feature, a row of `width` weights."""

    rows: Integers = scratch()
    values: Doubles = scratch()

    def setup(self, demand: Demand) -> Demand:
        if demand.residuals:
            raise SpecError("it learns only at the end of a pass, so it cannot be boosted")
        self.is_logistic, self.is_striped = demand.probabilities, demand.striped
        self.is_per_label = demand.is_per_label
        self.sample.setup(self.memory_mb * 2**19, demand.seed)
        self.index.capacity = self._most_rows(1)
        return super().setup(demand)

    def estimate(self, first: int, out: Doubles) -> None:
        joint, table, width = self.joint, self.table, self.width
        span, column = (max(len(out), 1), first) if self.is_striped else (1, 0)
        for k in range(len(out)):
            out[k] = 0.0
        for start in range(0, len(out), span):
            salt = self._salt(first + start)
            for i in range(joint.size):
                at, value = self.index.find(joint.keys[i] ^ salt) * width, joint.values[i]
                if 0 <= at < len(table):
                    for k in range(min(span, width - column)):
                        out[start + k] += table[at + column + k] * value
        if self.is_logistic:
            for k in range(len(out)):
                out[k] = sigmoid(out[k])

    def update(self, first: int, targets: Doubles, weights: Doubles, predicted: Doubles) -> None:
        span, column = (max(len(predicted), 1), first) if self.is_striped else (1, 0)
        for start in range(0, len(predicted), span):
            end, weight, least = start + span, 0.0, weights[start]
            for k in range(start, end):
                weight, least = weight + weights[k], min(least, weights[k])
            if weight > 0.0:
                self.columns = max(self.columns, column + span)
                size = self._claim_rows(self._salt(first + start))
                rows, values = self.rows[:size], self.values[:size]
                later = least if self.is_per_label and first == 0 else 0.0
                ours = slice(start, end)
                self.sample.add(rows, values, column, targets[ours], weights[ours], later)

    def _salt(self, instance: int) -> int:
        return 0 if self.is_striped else combine(instance, 0)

    def _claim_rows(self, salt: int) -> int:
        """Put the features that have or can get a row in `rows` and `values`, and count them."""
        joint, index, size = self.joint, self.index, 0
        self.rows, self.values = grown(self.rows, joint.size), grown(self.values, joint.size)
        for i in range(joint.size):
            key = joint.keys[i] ^ salt
            row = index.claim(key)[0] if index.count < index.capacity else index.find(key)
            self.rows[size], self.values[size] = row, joint.values[i]
            size += row >= 0
        return size

    def _most_rows(self, width: int) -> int:
        return max(self.memory_mb * 2**19 // (8 * VECTORS * width + BYTES_PER_ROW), 1)

    def end_pass(self) -> list[str]:
        """Fit the examples that were kept. The search is over sᵢwᵢ."""
        sample, width = self.sample, self.columns
        if not sample.size:
            return []
        rows, multiple = min(self.index.count, self._most_rows(width)), 2.0**sample.halvings
        largest, squares = np.zeros(rows), np.zeros(rows * width)
        sample.survey(largest, squares, width)
        scales = np.repeat(largest, width)
        inverses = np.divide(1.0, scales, out=np.zeros_like(scales), where=scales > 0)

        def objective(point: Doubles) -> tuple[float, Doubles]:
            gradient = np.zeros_like(point)
            loss = sample.loss(point * inverses, width, self.is_logistic, gradient)
            value = multiple * loss + self.l2 / 2 * float(point @ point)
            return value, multiple * gradient * inverses + self.l2 * point

        earlier = np.zeros((rows, width))
        if self.width:
            fitted = self.table.reshape(-1, self.width)[:rows]
            earlier[: len(fitted), : self.width] = fitted
        starts = np.zeros_like(scales), earlier.ravel() * scales
        start = min(starts, key=lambda point: objective(point)[0])
        curvature = multiple * (0.25 if self.is_logistic else 1.0)
        diagonal = curvature * squares * inverses**2 + self.l2
        best = minimize(objective, start, diagonal, self.iterations, self.tolerance)
        self.table, self.width = best * inverses, width
        notes = self._shortfalls(rows)
        sample.clear()
        return notes

    def _shortfalls(self, rows: int) -> list[str]:
        found = []
        if self.sample.halvings:
            found.append(f"a sample of one example in {2**self.sample.halvings:,}")
        if rows < self.index.count or rows == self.index.capacity:
            found.append(f"the first {rows:,} features")
        return [f"`lbfgs` fitted only {each}: raise its `memory_mb`" for each in found]
