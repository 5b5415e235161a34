"""The common form of an explorer."""

from regretless.features.example import Example
from regretless.layer import Layer
from regretless.native import Doubles, scratch
from regretless.reductions.bandit.interface import CostEstimator, Feedback


class BaseExplorer(Layer):
    """A subclass defines `predict`, and `update` if it has state of its own."""

    base: CostEstimator
    nothing: Doubles = scratch()
    """Always empty: it declines a prediction."""

    def predict(
        self, example: Example, instance: int, probabilities: Doubles, costs: Doubles
    ) -> None:
        """Fill in each action's probability and cost."""

    def update(self, example: Example, instance: int, feedback: Feedback) -> None:
        self.base.learn(example, instance, feedback, self.nothing)

    def learn(
        self,
        example: Example,
        instance: int,
        feedback: Feedback,
        probabilities: Doubles,
        costs: Doubles,
    ) -> None:
        if len(probabilities):
            self.predict(example, instance, probabilities, costs)
        if feedback.weight > 0.0:
            self.update(example, instance, feedback)

    def forecast(self, example: Example, instance: int, costs: Doubles) -> None:
        self.base.predict(example, instance, costs)

    def appraise(
        self, example: Example, instance: int, costs: Doubles, deviations: Doubles
    ) -> None:
        self.base.estimate(example, instance, costs, deviations)

    def hedge(
        self, example: Example, instance: int, costs: Doubles, probabilities: Doubles
    ) -> None:
        """Most have none."""


class TimedExplorer(BaseExplorer):
    """An explorer whose formula depends on how many examples it has learned."""

    learned: int

    def update(self, example: Example, instance: int, feedback: Feedback) -> None:
        self.learned += 1
        self.base.learn(example, instance, feedback, self.nothing)
