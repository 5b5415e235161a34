"""No reduction at all: the learner estimates the label's mean, which for a boolean is P(true).

Guarantee: the learner's own.
Cost: one base call.
Source: Beygelzimer, Daumé, Langford and Mineiro, Learning Reductions that Really Work, §3.2.
"""

from regretless.features.example import Example
from regretless.layer import Layer
from regretless.learners.interface import Regressor


class Direct(Layer):
    base: Regressor

    def predict(self, example: Example, instance: int) -> float:
        return self.base.predict(example, instance)

    def learn(self, example: Example, instance: int, target: float, weight: float) -> float:
        return self.base.learn(example, instance, target, weight)
