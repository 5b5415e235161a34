"""The common form of a learner that serves a range of sub-models from one row of features."""

import numpy as np

from regretless.features.example import Example
from regretless.layer import Demand, Layer
from regretless.learners.joint import NO_ACTION, Joint
from regretless.native import Doubles, scratch


class Ranged(Layer):
    """A subclass defines `estimate` and `update`, which read the features in `joint`."""

    joint: Joint = scratch()
    one: Doubles = scratch()

    def setup(self, demand: Demand) -> Demand:
        self.one = np.zeros(3)
        return demand

    def estimate(self, first: int, out: Doubles) -> None:
        """Predict with the `len(out)` sub-models from `first` on."""

    def update(self, first: int, targets: Doubles, weights: Doubles, predicted: Doubles) -> None:
        """Teach the sub-models for which `estimate` has just given `predicted`."""

    def predict(self, example: Example, instance: int) -> float:
        self.predict_range(example, instance, self.one[:1])
        return self.one[0]

    def learn(self, example: Example, instance: int, target: float, weight: float) -> float:
        return self.learn_action(example, instance, NO_ACTION, target, weight)

    def predict_range(self, example: Example, first: int, out: Doubles) -> None:
        self.joint.collect(example, NO_ACTION)
        self.estimate(first, out)

    def learn_range(
        self, example: Example, first: int, targets: Doubles, weights: Doubles, out: Doubles
    ) -> None:
        self.predict_range(example, first, out)
        self.update(first, targets, weights, out)

    def predict_actions(self, example: Example, instance: int, out: Doubles) -> None:
        self.joint.collect(example, NO_ACTION)
        for action in range(len(out)):
            self.joint.choose(example, action)
            self.estimate(instance, out[action : action + 1])

    def learn_action(
        self, example: Example, instance: int, action: int, target: float, weight: float
    ) -> float:
        one = self.one
        one[0], one[1] = target, weight
        self.joint.collect(example, action)
        self.estimate(instance, one[2:])
        self.update(instance, one[:1], one[1:2], one[2:])
        return one[2]
