"""Online cover: policies that are good but different, each found by the cost-sensitive oracle.

P(a) is a's share of their votes. The first policy learns in the ordinary way, and its costs f give
the doubly robust estimate ĉ(b) = f(b) + 1[b = a]·(c - f(a))/p. Each later policy learns the costs

    ĉ(b) - psi·μ/max(Q(b), μ),    μ = min(1/K, 1/√(Kt)),

where Q is the vote of the policies before it. So it is paid to cover what they neglect, as long as
that looks nearly as good. Every action keeps a probability of smoothing·μ, and of floor/K.

By default p counts as at least ⅕, a little under one policy's vote. So ĉ is unbiased for an action
that some policy chose, and a rare random choice does not drown the later policies in noise.

Guarantee: the batch algorithm that this follows has regret O(√(KT ln N)) against N policies,
whether or not the learner can represent the costs. None is proved for the online form.
Cost: one prediction for each policy, and an update of every action for each but the first.
Source: Agarwal, Hsu, Kale, Langford, Li and Schapire, Taming the Monster (2014); Beygelzimer,
Daumé, Langford and Mineiro, Learning Reductions that Really Work, §4.2.
"""

import math

from regretless.features.example import Example
from regretless.layer import parameter
from regretless.native import Doubles, grown, scratch
from regretless.reductions.bandit.explore.committee import Committee
from regretless.reductions.bandit.explore.distribution import (
    add_to_leaders,
    apply_floor,
    fill,
    probability_floor,
)
from regretless.reductions.bandit.interface import Feedback
from regretless.reductions.bandit.propensity import least_probability, propensity


class Cover(Committee):
    psi: float = parameter(0.1, "The bonus for covering a neglected action.", ge=0, le=1e3)
    smoothing: float = parameter(0.1, "Uniform exploration, which fades as 1/√t.", ge=0, le=1)
    least_probability: float = least_probability(0.2)
    floor: float = probability_floor(0.01)

    learned: int
    work: Doubles = scratch()

    def predict(
        self, example: Example, instance: int, probabilities: Doubles, costs: Doubles
    ) -> None:
        self.vote(example, instance, probabilities, costs)
        fading = self.smoothing * len(costs) * self._least_share(len(costs))
        apply_floor(probabilities, min(max(self.floor, fading), 1.0))

    def update(self, example: Example, instance: int, feedback: Feedback) -> None:
        count, first, taken = example.action_count(), instance * self.policies, feedback.action
        self.work = grown(self.work, 4 * count)
        estimates, votes = self.work[:count], self.work[count : 2 * count]
        opinion, costs = self.work[2 * count : 3 * count], self.work[3 * count : 4 * count]

        self.base.learn(example, first, feedback, estimates)
        fill(votes, 0.0)
        add_to_leaders(estimates, 1.0, votes)
        probability = propensity(feedback, self.least_probability, count, self.learned)
        estimates[taken] += (feedback.cost - estimates[taken]) / probability

        least = self._least_share(count)
        for policy in range(1, self.policies):
            for action in range(count):
                bonus = self.psi * least / max(votes[action] / policy, least)
                costs[action] = estimates[action] - bonus
            if policy + 1 < self.policies:
                self.base.predict(example, first + policy, opinion)
                add_to_leaders(opinion, 1.0, votes)
            self.base.learn_costs(example, first + policy, costs, feedback.weight)
        self.learned += 1

    def _least_share(self, count: int) -> float:
        return min(1.0 / count, 1.0 / math.sqrt(count * (self.learned + 1.0)))
