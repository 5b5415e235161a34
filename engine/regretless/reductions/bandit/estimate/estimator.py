"""What the cost estimates share: they turn feedback into a cost and a weight for each action."""

from typing import ClassVar

from regretless.features.example import Example
from regretless.layer import Layer, Nested
from regretless.native import Doubles, grown, scratch
from regretless.reductions.bandit.interface import Feedback
from regretless.reductions.cost_sensitive.interface import CostOracle


class Estimator(Layer):
    """A subclass defines `encode`."""

    nested: ClassVar = Nested("oracle", "cost_sensitive", "regression")

    base: CostOracle
    learned: int
    costs: Doubles = scratch()
    weights: Doubles = scratch()

    def encode(
        self, example: Example, instance: int, feedback: Feedback, costs: Doubles, weights: Doubles
    ) -> None:
        """Fill in what the oracle is to learn. Both arrays start as zeros."""

    def policy(self, instance: int) -> int:
        """The oracle's sub-model that predicts for `instance`."""
        return instance

    def predict(self, example: Example, instance: int, out: Doubles) -> None:
        self.base.predict(example, self.policy(instance), out)

    def learn(self, example: Example, instance: int, feedback: Feedback, out: Doubles) -> None:
        if len(out):
            self.predict(example, instance, out)
        if feedback.weight == 0.0:
            return
        count = example.action_count()
        self.costs, self.weights = grown(self.costs, count), grown(self.weights, count)
        costs, weights = self.costs[:count], self.weights[:count]
        for action in range(count):
            costs[action] = weights[action] = 0.0
        self.encode(example, instance, feedback, costs, weights)
        self.base.learn(example, self.policy(instance), costs, weights, out[:0])
        self.learned += 1

    def learn_costs(self, example: Example, instance: int, costs: Doubles, weight: float) -> None:
        self.weights = grown(self.weights, len(costs))
        weights = self.weights[: len(costs)]
        for action in range(len(costs)):
            weights[action] = weight
        self.base.learn(example, self.policy(instance), costs, weights, costs[:0])

    def estimate(
        self, example: Example, instance: int, means: Doubles, deviations: Doubles
    ) -> None:
        self.base.estimate(example, self.policy(instance), means, deviations)
