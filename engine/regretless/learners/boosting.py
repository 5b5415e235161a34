"""Online gradient boosting: regression reduced to `stages` regressions, each on what is left over.

A sub-model's score starts at F₀, the best constant so far, and stage n adds rate·fₙ(x). Each stage
learns a Newton step from the score before it. Where targets lie in [0, 1] the loss is logistic, and
for an example of weight h, with p = σ(Fₙ₋₁):

    c = max(p(1 - p), |y - p|/4)        fₙ learns the target (y - p)/c with the weight h·c

The floor on c bounds the target and keeps the gradient. Elsewhere the loss is squared, and fₙ
learns y - Fₙ₋₁ with the weight h. Any online learner can be the base; one that needs targets in
[0, 1] gets them with `targets: unit`, which maps the steps from [-4, 4].

Guarantee: the source proves, for its variant, that a base with no regret against a class of
functions gives no regret against their span, up to a term that falls with the stages. None is
proved for the Newton steps here.
Cost: `stages` base predictions and updates, as one range.
Source: Beygelzimer, Hazan, Kale and Luo, Online Gradient Boosting (2015); Friedman, Hastie and
Tibshirani, Additive Logistic Regression (2000).
"""

import math
from typing import ClassVar

import numpy as np

from regretless.errors import SpecError
from regretless.features.example import Example
from regretless.layer import Demand, Layer, Nested, choice, parameter
from regretless.learners.interface import Regressor
from regretless.learners.losses import sigmoid
from regretless.native import Doubles, grown, scratch

_UNIT = 1
_LONGEST_STEP = 4.0
_NEGLIGIBLE = 1e-3
"""An example whose c is smaller is all but certain, and the stage is spared it."""


class Boosting(Layer):
    nested: ClassVar = Nested("base", "learner", "tree")
    defaults: ClassVar = {"learner": {"name": "linear", "loss": "squared"}}

    stages: int = parameter(20, "How many weak learners are added up.", ge=1, le=1000)
    rate: float = parameter(0.3, "The share of its step that each stage takes.", gt=0, le=1)
    targets: int = choice("signed", "unit", meaning="`unit` is for a base that needs [0, 1].")

    base: Regressor
    is_logistic: bool
    totals: Doubles
    sums: Doubles
    """For each sub-model, Σh and Σhy."""

    outputs: Doubles = scratch()
    steps: Doubles = scratch()
    weights: Doubles = scratch()
    one: Doubles = scratch()

    def setup(self, demand: Demand) -> Demand:
        if demand.residuals:
            raise SpecError("it cannot be its own base: raise `stages` instead")
        self.is_logistic, self.one = demand.probabilities, np.zeros(3)
        striped = demand.striped or demand.count == 1
        count = demand.times(self.stages).count
        return Demand(count, striped, probabilities=self.targets == _UNIT, residuals=True)

    def predict(self, example: Example, instance: int) -> float:
        self.predict_range(example, instance, self.one[:1])
        return self.one[0]

    def learn(self, example: Example, instance: int, target: float, weight: float) -> float:
        one = self.one
        one[0], one[1] = target, weight
        self.learn_range(example, instance, one[:1], one[1:2], one[2:])
        return one[2]

    def predict_range(self, example: Example, first: int, out: Doubles) -> None:
        stages = self.stages
        self.outputs = outputs = grown(self.outputs, len(out) * stages)
        self.base.predict_range(example, first * stages, outputs[: len(out) * stages])
        for k in range(len(out)):
            score = self._start(first + k)
            for at in range(k * stages, (k + 1) * stages):
                score += self._decode(outputs[at])
            out[k] = self._link(score)

    def learn_range(
        self, example: Example, first: int, targets: Doubles, weights: Doubles, out: Doubles
    ) -> None:
        self.predict_range(example, first, out)
        stages, size = self.stages, len(out) * self.stages
        self.steps, self.weights = grown(self.steps, size), grown(self.weights, size)
        outputs, steps, step_weights = self.outputs[:size], self.steps[:size], self.weights[:size]
        for k in range(len(out)):
            score = self._start(first + k)
            for at in range(k * stages, (k + 1) * stages):
                steps[at], step_weights[at] = self._encode(score, targets[k], weights[k])
                score += self._decode(outputs[at])
            self._count(first + k, targets[k], weights[k])
        self.base.learn_range(example, first * stages, steps, step_weights, outputs)

    def predict_actions(self, example: Example, instance: int, out: Doubles) -> None:
        self.outputs = outputs = grown(self.outputs, len(out))
        for action in range(len(out)):
            out[action] = self._start(instance)
        for stage in range(instance * self.stages, (instance + 1) * self.stages):
            self.base.predict_actions(example, stage, outputs[: len(out)])
            for action in range(len(out)):
                out[action] += self._decode(outputs[action])
        for action in range(len(out)):
            out[action] = self._link(out[action])

    def learn_action(
        self, example: Example, instance: int, action: int, target: float, weight: float
    ) -> float:
        score = self._start(instance)
        for stage in range(instance * self.stages, (instance + 1) * self.stages):
            step, step_weight = self._encode(score, target, weight)
            score += self._decode(self.base.learn_action(example, stage, action, step, step_weight))
        self._count(instance, target, weight)
        return self._link(score)

    def _encode(self, score: float, target: float, weight: float) -> tuple[float, float]:
        """The target and the weight for the stage that follows `score`."""
        estimate = self._link(score)
        step = target - estimate
        if self.is_logistic:
            curvature = max(estimate * (1.0 - estimate), abs(step) / _LONGEST_STEP)
            step, weight = step / curvature, weight * curvature if curvature > _NEGLIGIBLE else 0.0
        if self.targets == _UNIT:
            step = min(max(0.5 + step / (2.0 * _LONGEST_STEP), 0.0), 1.0)
        return step, weight

    def _decode(self, output: float) -> float:
        """What a stage adds to the score."""
        step = (output - 0.5) * 2.0 * _LONGEST_STEP if self.targets == _UNIT else output
        return self.rate * step

    def _link(self, score: float) -> float:
        return sigmoid(score) if self.is_logistic else score

    def _start(self, instance: int) -> float:
        """F₀, as if one more example had had the score 0."""
        if instance >= len(self.totals):
            return 0.0
        total, positive = self.totals[instance], self.sums[instance]
        if self.is_logistic:
            return math.log((positive + 0.5) / (max(total - positive, 0.0) + 0.5))
        return positive / (total + 1.0)

    def _count(self, instance: int, target: float, weight: float) -> None:
        self.totals, self.sums = grown(self.totals, instance + 1), grown(self.sums, instance + 1)
        self.totals[instance] += weight
        self.sums[instance] += weight * target
