"""An online linear model whose updates are adaptive, normalised and importance-invariant.

Each feature is divided by the largest magnitude that it has had, zᵢ = xᵢ/sᵢ, so its units do not
matter. For an example of weight h whose loss has the gradient g at the score p = Σ wᵢzᵢ:

    Gᵢ += h·g²·zᵢ²                    adaptive: a feature's steps shrink as it is trained
    m   = √(Σh / Σ h‖z‖²)             normalised: nor does the number of features matter
    Q   = m·Σ zᵢ²/√Gᵢ                 how far a unit step moves p
    wᵢ += (Δ/Q)·m·zᵢ/√Gᵢ              invariant: Δ is `losses`' step of p for k = rate·h·Q

Under the squared loss, p is first clipped to the range of the targets seen, so a score that is
beyond an extreme target is not pulled back. With `scaling: squared_norm`, m has no root, so a
first step moves p equally far for any number of features. That suits a loss that is given only by
its gradients, where nothing else stops a step from overshooting.

Guarantee: regret O(√T) against the best linear model, whatever the scales of the features.
Cost: O(features) for each sub-model; O(context × action features) for an action.
Source: Ross, Mineiro and Langford, Normalized Online Learning (2013); Duchi, Hazan and Singer,
Adaptive Subgradient Methods (2011); the combination is Vowpal Wabbit's.
"""

import math
from typing import ClassVar

import numpy as np

from regretless.errors import SpecError
from regretless.features.example import Example
from regretless.layer import Demand, Layer, choice, parameter
from regretless.learners.distinct import Distinct
from regretless.learners.joint import NO_ACTION, Joint
from regretless.learners.losses import LOGISTIC, logistic_step, sigmoid, squared_step
from regretless.learners.stripes import Stripes
from regretless.native import Doubles, Floats, borrowing, grown, scratch
from regretless.native.lanes import LANES

_TINY, _HUGE = 1e-30, 1e30
_SQUARED_NORM = 1


class Linear(Layer):
    needs_centering: ClassVar = True

    rate: float = parameter(0.5, "The learning rate.", gt=0, le=1e6)
    loss: int = choice("squared", "logistic", meaning="`logistic` needs targets in [0, 1].")
    damping: float = parameter(0.0, "Where each G starts; it shortens first steps.", ge=0, le=1e6)
    scaling: int = choice(
        "norm", "squared_norm", meaning="What of a typical example the steps are divided by."
    )
    memory_mb: int = parameter(256, "At this size, rare features are evicted.", ge=1, le=16384)

    stripes: Stripes
    lowest: float
    highest: float
    """The range of the targets seen."""
    totals: Doubles
    norms: Doubles
    """For each sub-model, Σh and Σ h‖z‖²."""

    joint: Joint = scratch()
    distinct: Distinct = scratch()
    scores: Floats = scratch()
    squares: Floats = scratch()
    steps: Floats = scratch()
    one: Doubles = scratch()

    def setup(self, demand: Demand) -> Demand:
        if self.loss == LOGISTIC and not demand.probabilities:
            raise SpecError("the logistic loss needs targets in [0, 1]: use the squared loss here")
        self.stripes.setup(self.memory_mb * 2**20, demand.striped)
        self.one = np.zeros(3)
        return demand

    @borrowing
    def predict(self, example: Example, instance: int) -> float:
        self.joint.collect(example, NO_ACTION)
        self.stripes.locate(self.joint, 0, instance)
        return self._link(self.stripes.total(0, self.joint.size))

    def learn(self, example: Example, instance: int, target: float, weight: float) -> float:
        return self.learn_action(example, instance, NO_ACTION, target, weight)

    @borrowing
    def predict_range(self, example: Example, first: int, out: Doubles) -> None:
        self.score_range(example, first, out)
        for j in range(len(out)):
            out[j] = self._link(out[j])

    @borrowing
    def learn_range(
        self, example: Example, first: int, targets: Doubles, weights: Doubles, out: Doubles
    ) -> None:
        self.joint.collect(example, NO_ACTION)
        span = self._span(first, len(out))
        for j in range(0, len(out), span):
            self._score(first + j, out[j : j + span])
            for i in range(j, j + span):
                out[i] = self._link(out[i])
            self._update(first + j, targets[j : j + span], weights[j:], out[j:])

    @borrowing
    def predict_actions(self, example: Example, instance: int, out: Doubles) -> None:
        """An action scores Σⱼ vⱼ·Sⱼ over its features, and actions that share one share its Sⱼ."""
        joint, stripes, distinct = self.joint, self.stripes, self.distinct
        joint.collect(example, NO_ACTION)
        stripes.locate(joint, 0, instance)
        shared = stripes.total(0, joint.shared)
        distinct.collect(example)
        stripes.total_crossed(joint, distinct.keys[: distinct.size], distinct.totals)
        numbers, totals, seen = distinct.numbers, distinct.totals, 0
        for action in range(len(out)):
            score = shared
            for j in range(example.starts[action + 1], example.ends[action + 1]):
                score += example.values[j] * totals[numbers[seen]]
                seen += 1
            out[action] = self._link(score)

    @borrowing
    def learn_action(
        self, example: Example, instance: int, action: int, target: float, weight: float
    ) -> float:
        joint, stripes, one = self.joint, self.stripes, self.one
        joint.collect(example, action)
        self._span(instance, 1)
        stripes.locate(joint, 0, instance)
        score = stripes.total(0, joint.shared) + stripes.total(joint.shared, joint.size)
        one[0], one[1], one[2] = target, weight, self._link(score)
        self._update(instance, one[:1], one[1:], one[2:])
        return one[2]

    @borrowing
    def score_range(self, example: Example, first: int, out: Doubles) -> None:
        self.joint.collect(example, NO_ACTION)
        span = max(len(out), 1) if self.stripes.is_striped else 1
        for j in range(0, len(out), span):
            self._score(first + j, out[j : j + span])

    @borrowing
    def descend_range(
        self, example: Example, first: int, gradients: Doubles, weight: float
    ) -> None:
        self.joint.collect(example, NO_ACTION)
        span = self._span(first, len(gradients))
        for j in range(0, len(gradients), span):
            if weight == 0.0 or (span == 1 and gradients[j] == 0.0):
                continue
            self.stripes.locate(self.joint, 0, first + j)
            self._reserve(span)
            for i in range(span):
                self.squares[i] = min(weight * gradients[j + i] ** 2, _HUGE)
            norm = self._accumulate(first + j, span)
            for i in range(span):
                # With no loss to integrate, a heavy example's step is capped: G only cancels √h.
                step = -self.rate * min(weight, 4.0 * math.sqrt(weight)) * gradients[j + i]
                self.steps[i] = step * self._normalizer(first + j + i, weight, norm)
            self._move(span)

    def uncertainty(self, example: Example, instance: int) -> float:
        self.joint.collect(example, NO_ACTION)
        self.stripes.locate(self.joint, 0, instance)
        return self._deviation(instance)

    @borrowing
    def estimate_actions(
        self, example: Example, instance: int, means: Doubles, deviations: Doubles
    ) -> None:
        self.predict_actions(example, instance, means)
        for action in range(len(deviations)):
            self.joint.choose(example, action)
            self.stripes.locate(self.joint, self.joint.shared, instance)
            deviations[action] = self._deviation(instance)

    def _link(self, score: float) -> float:
        return sigmoid(score) if self.loss == LOGISTIC else score

    def _deviation(self, instance: int) -> float:
        """How far one more example, wrong by the whole range of targets, would move the score."""
        spread = self.highest - self.lowest if self.highest > self.lowest else 1.0
        reach, norm = self.stripes.reach(0, self.joint.size, min(4.0 * spread**2, _HUGE))
        is_trained = instance < len(self.totals) and self.totals[instance] > 0.0
        scale = self.totals[instance] / self.norms[instance] if is_trained else 1.0 / norm
        return squared_step(0.0, spread, self.rate * self._scaled(scale) * reach)

    def _span(self, first: int, count: int) -> int:
        """Make room for sub-models, and say how many of them one pass over the features serves."""
        if not self.stripes.is_striped:
            return 1
        self.stripes.widen(first + count)
        return max(count, 1)

    def _reserve(self, count: int) -> None:
        if count + LANES > len(self.scores):
            self.scores = grown(self.scores, count + LANES)
            self.squares = grown(self.squares, count + LANES)
            self.steps = grown(self.steps, count + LANES)

    def _add_sub_models(self, count: int) -> None:
        self.totals, self.norms = grown(self.totals, count), grown(self.norms, count)

    @borrowing
    def _score(self, first: int, out: Doubles) -> None:
        self._reserve(len(out))
        self.stripes.locate(self.joint, 0, first)
        scores = self.scores[: self.stripes.padded(len(out))]
        self.stripes.score(0, self.joint.size, scores)
        for j in range(len(out)):
            out[j] = scores[j]

    @borrowing
    def _accumulate(self, first: int, count: int) -> float:
        """Add `squares` to G, and leave Q/m in `steps`. Returns ‖z‖²."""
        if first + count > len(self.totals):
            self._add_sub_models(first + count)
        norm = self.stripes.adapt(self.joint)
        floor, padded = self.damping + _TINY, self.stripes.padded(count)
        for j in range(count, padded):
            self.squares[j] = 0.0
        self.stripes.accumulate(self.joint.size, self.squares, floor, self.steps[:padded])
        return norm

    @borrowing
    def _move(self, count: int) -> None:
        padded = self.stripes.padded(count)
        for j in range(count, padded):
            self.steps[j] = 0.0
        self.stripes.move(self.joint.size, self.steps[:padded], self.damping + _TINY)

    @borrowing
    def _normalizer(self, instance: int, weight: float, norm: float) -> float:
        self.totals[instance] += weight
        self.norms[instance] += weight * norm
        return self._scaled(self.totals[instance] / self.norms[instance])

    def _scaled(self, inverse_square: float) -> float:
        return inverse_square if self.scaling == _SQUARED_NORM else math.sqrt(inverse_square)

    @borrowing
    def _update(self, first: int, targets: Doubles, weights: Doubles, predicted: Doubles) -> None:
        """Update the located sub-models, which gave the predictions `predicted`."""
        count, is_logistic = len(targets), self.loss == LOGISTIC
        self._reserve(count)
        squares, steps, lowest, highest = self.squares, self.steps, self.lowest, self.highest
        for j in range(count):
            if weights[j] > 0.0:
                lowest, highest = min(lowest, targets[j]), max(highest, targets[j])
        self.lowest, self.highest = lowest, highest
        if is_logistic:
            lowest, highest = 0.0, 1.0
        is_wrong = False
        for j in range(count):
            error = min(max(predicted[j], lowest), highest) - targets[j]
            squares[j] = min(weights[j] * (error if is_logistic else 2.0 * error) ** 2, _HUGE)
            is_wrong |= squares[j] > 0.0
        if not is_wrong:
            return
        norm = self._accumulate(first, count)
        for j in range(count):
            if squares[j] == 0.0:
                steps[j] = 0.0
                continue
            reach = (
                self.rate * weights[j] * self._normalizer(first + j, weights[j], norm) * steps[j]
            )
            if is_logistic:
                change = logistic_step(predicted[j], targets[j], reach)
            else:
                change = squared_step(min(max(predicted[j], lowest), highest), targets[j], reach)
            steps[j] = min(max(change / steps[j], -_HUGE), _HUGE)
        self._move(count)
