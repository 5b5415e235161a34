"""A neural network with one hidden layer, which all of a reduction's sub-models share.

Each feature is divided by the largest magnitude that it has had, zᵢ = xᵢ/sᵢ. Then

    aⱼ = clip(Σᵢ Wᵢⱼzᵢ, 0, 8)        the hidden units, computed once for a range of sub-models
    pₖ = bₖ + Σⱼ Vₖⱼaⱼ               the score of sub-model k

so what one label teaches W serves every other. Where targets lie in [0, 1] the loss is logistic,
and elsewhere squared. Both layers descend by AdaGrad. A feature's row of W starts at random when
the feature first appears; that row and its steps are divided by the length of a typical z, so the
number of features matters little.

Guarantee: none; the loss is not convex.
Cost: O(units × (features + sub-models)).
Source: Caruana, Multitask Learning (1997); Duchi, Hazan and Singer, Adaptive Subgradient Methods
(2011).
"""

import math
from typing import ClassVar

import numpy as np

from regretless.features.example import Example
from regretless.layer import Demand, parameter
from regretless.learners.joint import NO_ACTION
from regretless.learners.losses import sigmoid
from regretless.learners.ranged import Ranged
from regretless.learners.stripes import Stripes
from regretless.native import Bytes, Doubles, Floats, grown, scratch, vectorized
from regretless.structures.dense import dot
from regretless.structures.index import BYTES_PER_ROW, Index
from regretless.structures.random import Random

_CEILING = 8.0
_DAMPING = 1e-3
"""Where each sum of squared gradients starts."""
_SMALLEST_GRADIENT, _LARGEST_GRADIENT = 1e-6, 1e4


@vectorized
def _move_output(
    row: Floats, activations: Floats, gradient: float, square: float, step: float, blame: Floats
) -> None:
    """Pass a gradient back to the hidden units, then step along one row of V."""
    values, sums = row[: len(activations)], row[len(activations) :]
    back, added, length = np.float32(gradient), np.float32(square), np.float32(step)
    for j in range(len(activations)):
        blame[j] += back * values[j]
        sums[j] += added * activations[j] * activations[j]
        values[j] += length * activations[j] / np.sqrt(sums[j] + np.float32(_DAMPING))


class Network(Ranged):
    needs_centering: ClassVar = True

    units: int = parameter(64, "The size of the hidden layer.", ge=1, le=4096)
    rate: float = parameter(0.5, "The learning rate.", gt=0, le=100)
    memory_mb: int = parameter(256, "At this size, rare features are evicted.", ge=1, le=16384)

    is_logistic: bool
    random: Random
    hidden: Stripes
    sub_models: Index
    outputs: Floats
    """For each sub-model, its row of V, then b, then their sums of squared gradients."""
    updates: float
    norms: float
    """Σ‖z‖² over the updates."""

    activations: Floats = scratch()
    """a, then a constant 1."""
    blame: Floats = scratch()
    squares: Floats = scratch()
    reaches: Floats = scratch()
    is_new: Bytes = scratch()
    gradients: Doubles = scratch()

    def setup(self, demand: Demand) -> Demand:
        self.is_logistic, self.random.seed = demand.probabilities, demand.seed
        budget, size = self.memory_mb * 2**20, self.units + 1
        self.hidden.setup(budget * 3 // 4, True)
        self.sub_models.capacity = budget // 4 // (8 * size + BYTES_PER_ROW)
        self.activations = np.ones(size, np.float32)
        self.blame, self.squares, self.reaches = (np.zeros(size, np.float32) for _ in range(3))
        return super().setup(demand)

    def estimate(self, first: int, out: Doubles) -> None:
        self._score(first, out)
        if self.is_logistic:
            for k in range(len(out)):
                out[k] = sigmoid(out[k])

    def update(self, first: int, targets: Doubles, weights: Doubles, predicted: Doubles) -> None:
        self.gradients = grown(self.gradients, len(predicted))
        gradients, heaviest = self.gradients[: len(predicted)], 0.0
        for k in range(len(predicted)):
            heaviest = max(heaviest, weights[k])
        if heaviest > 0.0:
            for k in range(len(predicted)):
                gradients[k] = (predicted[k] - targets[k]) * (weights[k] / heaviest)
            self._descend(first, gradients, heaviest)

    def score_range(self, example: Example, first: int, out: Doubles) -> None:
        self.joint.collect(example, NO_ACTION)
        self._score(first, out)

    def descend_range(
        self, example: Example, first: int, gradients: Doubles, weight: float
    ) -> None:
        if weight > 0.0:
            self.score_range(example, first, gradients[:0])
            self._descend(first, gradients, weight)

    def _score(self, first: int, out: Doubles) -> None:
        activations, outputs, stride = self.activations, self.outputs, 2 * (self.units + 1)
        self.hidden.locate(self.joint, 0, 0)
        self.hidden.score(0, self.joint.size, activations[: self.units])
        for j in range(self.units):
            activations[j] = min(max(activations[j], 0.0), _CEILING)
        for k in range(len(out)):
            row = self.sub_models.find(first + k)
            out[k] = dot(activations, outputs[row * stride :]) if row >= 0 else 0.0

    def _descend(self, first: int, gradients: Doubles, weight: float) -> None:
        """Update both layers, after `_score`."""
        activations, blame, stride = self.activations, self.blame, 2 * (self.units + 1)
        # A heavy example's step is capped, since AdaGrad cancels only the root of its weight.
        step = -self.rate * min(weight, 4.0 * math.sqrt(weight))
        output_step = step / math.sqrt(self.units)
        for j in range(len(blame)):
            blame[j] = 0.0
        for k in range(len(gradients)):
            gradient = min(max(gradients[k], -_LARGEST_GRADIENT), _LARGEST_GRADIENT)
            if abs(gradient) > _SMALLEST_GRADIENT:
                at = self._claim_output(first + k) * stride
                row, square = self.outputs[at : at + stride], weight * gradient**2
                _move_output(row, activations, gradient, square, output_step * gradient, blame)

        step *= self._admit_features()
        for j in range(self.units):
            gradient = blame[j] if 0.0 < activations[j] < _CEILING else 0.0
            self.squares[j], blame[j] = weight * gradient**2, step * gradient
        self.hidden.accumulate(self.joint.size, self.squares, _DAMPING, self.reaches[: self.units])
        self.hidden.move(self.joint.size, blame[: self.units], _DAMPING)

    def _claim_output(self, instance: int) -> int:
        row, is_new = self.sub_models.claim(instance)
        if is_new:
            stride = 2 * (self.units + 1)
            self.outputs = grown(self.outputs, (row + 1) * stride)
            for j in range(row * stride, (row + 1) * stride):
                self.outputs[j] = 0.0
        return row

    def _admit_features(self) -> float:
        """Give new features random rows of W. Returns 1 over the length of a typical z."""
        hidden, size = self.hidden, self.joint.size
        hidden.widen(self.units)
        self.is_new = grown(self.is_new, size)
        is_new, places = self.is_new, hidden.places
        for i in range(size):
            is_new[i] = places[i] < 0
        self.norms += hidden.adapt(self.joint)
        self.updates += 1.0
        scale = math.sqrt(self.updates / self.norms)
        for i in range(size):
            if is_new[i]:
                first = places[i] - hidden.width
                for j in range(self.units):
                    hidden.table[first + j] = scale * (2 * self.random.uniform() - 1)
        return scale
