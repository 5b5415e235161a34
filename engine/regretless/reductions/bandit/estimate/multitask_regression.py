"""Importance-weighted regression: the action taken learns its cost, with the weight 1/(pK).

In expectation, that is the squared loss averaged over all K actions, as if each had been tried.
The probability enters as a weight and not as a target, which an invariant update bears well.

Guarantee: an unbiased loss for actions whose probability is at least `least_probability`
and, at the t-th example, 1/(K√t).
Cost: one update.
Source: Bietti, Agarwal and Langford, A Contextual Bandit Bake-off (2021).
"""

from regretless.features.example import Example
from regretless.native import Doubles
from regretless.reductions.bandit.estimate.estimator import Estimator
from regretless.reductions.bandit.interface import Feedback
from regretless.reductions.bandit.propensity import least_probability, propensity


class MultitaskRegression(Estimator):
    least_probability: float = least_probability()

    def encode(
        self, example: Example, instance: int, feedback: Feedback, costs: Doubles, weights: Doubles
    ) -> None:
        probability = propensity(feedback, self.least_probability, len(costs), self.learned)
        costs[feedback.action] = feedback.cost
        weights[feedback.action] = feedback.weight / (probability * len(costs))
