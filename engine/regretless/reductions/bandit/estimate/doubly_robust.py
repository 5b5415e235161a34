"""The doubly robust estimate: after action a of probability p cost c, every action b learns

    ĉ(b) = f(b) + 1[b = a]·(c - f(a))/p,

where f is a second sub-model, which regresses on the costs seen. The better f, the less variance.

Guarantee: unbiased, whatever f is, for actions whose probability is at least `least_probability`
and, at the t-th example, 1/(K√t).
Cost: one prediction and one update for each action, and one more update.
Source: Dudík, Langford and Li, Doubly Robust Policy Evaluation and Learning (2011).
"""

from regretless.features.example import Example
from regretless.layer import Demand
from regretless.native import Doubles
from regretless.reductions.bandit.estimate.estimator import Estimator
from regretless.reductions.bandit.interface import Feedback
from regretless.reductions.bandit.propensity import least_probability, propensity


class DoublyRobust(Estimator):
    least_probability: float = least_probability()

    def setup(self, demand: Demand) -> Demand:
        return demand.times(2)

    def policy(self, instance: int) -> int:
        return 2 * instance

    def encode(
        self, example: Example, instance: int, feedback: Feedback, costs: Doubles, weights: Doubles
    ) -> None:
        taken, guesser = feedback.action, 2 * instance + 1
        self.base.predict(example, guesser, costs)
        guess = costs[taken]
        costs[taken], weights[taken] = feedback.cost, feedback.weight
        self.base.learn(example, guesser, costs, weights, costs[:0])

        probability = propensity(feedback, self.least_probability, len(costs), self.learned)
        costs[taken] = guess + (feedback.cost - guess) / probability
        for action in range(len(weights)):
            weights[action] = feedback.weight
