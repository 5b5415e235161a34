"""The direct method: regress on the cost of the action taken, and ignore its probability.

It has the least variance, and suits explorers that rely on a regression oracle. What the model
cannot fit is biased towards the actions that were taken most.

Guarantee: consistent when the learner can represent the true costs.
Cost: one update.
Source: Dudík, Langford and Li, Doubly Robust Policy Evaluation and Learning (2011).
"""

from regretless.features.example import Example
from regretless.native import Doubles
from regretless.reductions.bandit.estimate.estimator import Estimator
from regretless.reductions.bandit.interface import Feedback


class DirectMethod(Estimator):
    def encode(
        self, example: Example, instance: int, feedback: Feedback, costs: Doubles, weights: Doubles
    ) -> None:
        costs[feedback.action] = feedback.cost
        weights[feedback.action] = feedback.weight
