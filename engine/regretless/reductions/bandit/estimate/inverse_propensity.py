"""Inverse propensity scoring: after action a of probability p cost c, every action b learns

    ĉ(b) = 1[b = a]·c/p.

Guarantee: unbiased for every action whose probability is at least `least_probability`
and, at the t-th example, 1/(K√t).
Cost: one update for each action.
Source: Dudík, Langford and Li, Doubly Robust Policy Evaluation and Learning (2011).
"""

from regretless.features.example import Example
from regretless.native import Doubles
from regretless.reductions.bandit.estimate.estimator import Estimator
from regretless.reductions.bandit.interface import Feedback
from regretless.reductions.bandit.propensity import least_probability, propensity


class InversePropensity(Estimator):
    least_probability: float = least_probability()

    def encode(
        self, example: Example, instance: int, feedback: Feedback, costs: Doubles, weights: Doubles
    ) -> None:
        for action in range(len(weights)):
            weights[action] = feedback.weight
        probability = propensity(feedback, self.least_probability, len(costs), self.learned)
        costs[feedback.action] = feedback.cost / probability
