"""The cost-sensitive oracle by regression: predict each action's cost, and choose the lowest.

One regressor f(x, a) sees the context together with an action's id and features, so actions may
come and go, and a new one starts from what its features have earned.

Guarantee: consistent; a mean squared-loss regret r over K actions costs at most √(2Kr).
Cost: one base call for each action.
Source: Beygelzimer, Daumé, Langford and Mineiro, Learning Reductions that Really Work, §2.2.
"""

from regretless.features.example import Example
from regretless.layer import Layer
from regretless.learners.interface import Regressor
from regretless.native import Doubles


class CostRegression(Layer):
    base: Regressor

    def predict(self, example: Example, instance: int, out: Doubles) -> None:
        self.base.predict_actions(example, instance, out)

    def learn(
        self, example: Example, instance: int, costs: Doubles, weights: Doubles, out: Doubles
    ) -> None:
        if len(out):
            self.predict(example, instance, out)
        for action in range(len(costs)):
            if weights[action] > 0.0:
                self.base.learn_action(example, instance, action, costs[action], weights[action])

    def estimate(
        self, example: Example, instance: int, means: Doubles, deviations: Doubles
    ) -> None:
        self.base.estimate_actions(example, instance, means, deviations)
