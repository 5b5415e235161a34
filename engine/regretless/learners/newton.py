"""Online logistic regression by diagonal Newton steps, for many sub-models over sparse features.

Each feature is divided by the largest magnitude that it has had, and the example is then scaled to
about unit length, so a long text counts no more than a short one. A constant 1 is added. Each
weight has a precision Pᵢ, which starts at 1/`variance`. For an example of weight h whose loss has
the gradient g and the curvature c = p(1 - p) at the score Σ wᵢzᵢ:

    q   = Σ zᵢ²/Pᵢ                                       the variance of the score
    wᵢ -= h·g·zᵢ/Pᵢ / (1 + h·q·max(c, |g|/4))            so no score moves by more than 4
    Pᵢ += h·c·zᵢ²·min(1, horizon/Pᵢ)

Steps shrink as 1/t, which averages noise away as a batch solver would; past `horizon` only as 1/√t,
so the model still follows a change. Given gradients alone, c is taken as |g|·(1 - |g|), which is
exact for a binary target. When there is a sub-model for each label, the n-th starts at odds of 1/n:
a label that arrives late is likely to be rare, and must not crowd out the rest.

With `favour_rare`, a few examples suffice. A feature's starting precision in each sub-model is
raised by twice what it has gained over all of them, up to 0.3. So a sub-model that comes late does
not take a word that all share for its own. And the score follows the loss downhill for the time
h·q, as in `linear`, with no bound of 4.

Guarantee: none proved; it is the diagonal Laplace approximation of a Bayesian posterior.
Cost: O(features) for each sub-model.
Source: Spiegelhalter and Lauritzen, Sequential Updating of Conditional Probabilities on Directed
Graphical Structures (1990).
"""

import math
from typing import ClassVar

import numpy as np

from regretless.errors import SpecError
from regretless.features.example import Example
from regretless.layer import Demand, Layer, parameter
from regretless.learners.joint import NO_ACTION, Joint
from regretless.learners.losses import logistic_step, sigmoid
from regretless.learners.stripes import Stripes
from regretless.native import Doubles, Floats, Integers, grown, scratch, vectorized

_MOST_SHARED = 0.3


@vectorized
def _sum_variances(
    table: Floats, places: Integers, inputs: Floats, priors: Floats, out: Floats
) -> None:
    for j in range(len(out)):
        out[j] = 0.0
    for i in range(len(places)):
        at, square, least = np.uint64(places[i]), inputs[i] * inputs[i], priors[i]
        for j in range(np.uint64(len(out))):
            out[j] += square / (table[at + j] + least)


@vectorized
def _move(
    table: Floats,
    places: Integers,
    width: int,
    inputs: Floats,
    steps: Floats,
    curvatures: Floats,
    priors: Floats,
    horizon: float,
) -> None:
    most, one = np.float32(horizon), np.float32(1.0)
    for i in range(len(places)):
        weights, precisions, value = np.uint64(places[i] - width), np.uint64(places[i]), inputs[i]
        least = priors[i]
        for j in range(np.uint64(len(steps))):
            variance = one / (table[precisions + j] + least)
            table[weights + j] += steps[j] * value * variance
            table[precisions + j] += curvatures[j] * value * value * min(one, most * variance)


class Newton(Layer):
    needs_centering: ClassVar = True

    variance: float = parameter(2.0, "A weight's, at first; more is bolder.", ge=1e-6, le=1e6)
    horizon: float = parameter(10.0, "Less follows a change sooner, with more noise.", gt=0, le=1e9)
    favour_rare: bool = parameter(
        False, "Whether a feature learns less boldly once other labels have met it.", formerly=False
    )
    memory_mb: int = parameter(256, "At this size, rare features are evicted.", ge=1, le=16384)

    stripes: Stripes
    is_per_label: bool = scratch()
    offsets: Doubles = scratch()
    joint: Joint = scratch()
    scores: Floats = scratch()
    steps: Floats = scratch()
    curvatures: Floats = scratch()
    priors: Floats = scratch()
    """For each feature, the precision that its weights start at."""
    one: Doubles = scratch()

    def setup(self, demand: Demand) -> Demand:
        if not demand.probabilities:
            raise SpecError("it needs targets in [0, 1]: use `linear` here")
        self.stripes.setup(self.memory_mb * 2**20, demand.striped)
        self.is_per_label = demand.is_per_label
        self.one = np.zeros(3)
        return demand

    def predict(self, example: Example, instance: int) -> float:
        self.predict_range(example, instance, self.one[:1])
        return self.one[0]

    def learn(self, example: Example, instance: int, target: float, weight: float) -> float:
        self.one[1], self.one[2] = target, weight
        self.learn_range(example, instance, self.one[1:2], self.one[2:], self.one[:1])
        return self.one[0]

    def predict_range(self, example: Example, first: int, out: Doubles) -> None:
        self.score_range(example, first, out)
        for j in range(len(out)):
            out[j] = sigmoid(out[j])

    def learn_range(
        self, example: Example, first: int, targets: Doubles, weights: Doubles, out: Doubles
    ) -> None:
        self.predict_range(example, first, out)
        steps, curvatures = self.steps, self.curvatures
        for j in range(len(out)):
            steps[j] = weights[j] * (targets[j] - out[j])
            curvatures[j] = weights[j] * out[j] * (1.0 - out[j])
        self._update(first, len(out))

    def score_range(self, example: Example, first: int, out: Doubles) -> None:
        span = self._begin(example, len(out))
        for j in range(0, len(out), span):
            self.stripes.locate(self.joint, 0, first + j)
            self._normalize()
            self.stripes.score(0, self.joint.size, self.scores[j : j + span])
        scores = self.scores
        for j in range(len(out)):
            out[j] = scores[j]
        if self.is_per_label:
            offsets = self._offsets(first + len(out))
            for j in range(len(out)):
                out[j] += offsets[first + j]

    def descend_range(
        self, example: Example, first: int, gradients: Doubles, weight: float
    ) -> None:
        self._begin(example, len(gradients))
        steps, curvatures = self.steps, self.curvatures
        for j in range(len(gradients)):
            size = abs(gradients[j])
            steps[j] = -weight * gradients[j]
            curvatures[j] = weight * min(size, 1.0) * abs(1.0 - size)
        self._update(first, len(gradients))

    def _begin(self, example: Example, count: int) -> int:
        """Take up an example, and say how many sub-models one pass over its features serves."""
        self.joint.collect(example, NO_ACTION)
        if count > len(self.scores):
            self.scores, self.steps = grown(self.scores, count), grown(self.steps, count)
            self.curvatures = grown(self.curvatures, count)
        return max(count, 1) if self.stripes.is_striped else 1

    def _offsets(self, count: int) -> Doubles:
        if count > len(self.offsets):
            self.offsets = grown(self.offsets, count)
            for label in range(len(self.offsets)):
                self.offsets[label] = -math.log(1.0 + label)
        return self.offsets

    def _normalize(self) -> None:
        """Scale the located features, but not the constant. One that is new counts as 1."""
        places, inputs, total = self.stripes.places, self.stripes.inputs, 1.0
        for i in range(1, self.joint.size):
            total += inputs[i] * inputs[i] if places[i] >= 0 else 1.0
        scale = 1.0 / math.sqrt(total)
        for i in range(1, self.joint.size):
            inputs[i] *= scale

    def _update(self, first: int, count: int) -> None:
        """Apply `steps`, which hold -h·g, and `curvatures`, which hold h·c."""
        stripes, size = self.stripes, self.joint.size
        span = max(count, 1) if stripes.is_striped else 1
        for start in range(0, count, span):
            steps, curvatures = self.steps[start : start + span], self.curvatures[start:]
            is_wrong = False
            for j in range(span):
                is_wrong |= steps[j] != 0.0
            if not is_wrong:
                continue
            if stripes.is_striped:
                stripes.widen(first + count)
            stripes.locate(self.joint, 0, first + start)
            stripes.adapt(self.joint)
            self._normalize()
            table, places, variances = stripes.table, stripes.places[:size], self.scores[:span]
            priors = self._find_priors(places, span)
            _sum_variances(table, places, stripes.inputs, priors, variances)
            for j in range(span):
                steps[j] = self._shortened(steps[j], curvatures[j], variances[j])
            _move(
                table,
                places,
                stripes.width,
                stripes.inputs,
                steps,
                curvatures,
                priors,
                self.horizon,
            )

    def _find_priors(self, places: Integers, span: int) -> Floats:
        priors, table = grown(self.priors, len(places)), self.stripes.table
        self.priors = priors
        for i in range(len(places)):
            gained = 0.0
            for j in range(span if self.favour_rare else 0):
                gained += table[places[i] + j]
            priors[i] = 1.0 / self.variance + min(2.0 * gained, _MOST_SHARED)
        return priors

    def _shortened(self, step: float, curvature: float, variance: float) -> float:
        """-h·g, less what the score's own move takes from it."""
        if self.favour_rare and 0.0 < curvature < abs(step):
            right = curvature / abs(step)  # The chance that it gave a binary target.
            move = logistic_step(right, 1.0, variance * abs(step) / (1.0 - right))
            return math.copysign(move / variance, step)
        return step / (1.0 + variance * max(curvature, abs(step) / 4.0))
