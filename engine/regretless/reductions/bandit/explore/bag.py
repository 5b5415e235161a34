"""Bagging: several policies learn from resamples of the data, and P(a) is a's share of their votes.

Online, a resample gives each example a Poisson(1) weight. The policies disagree where data are
scarce, so this imitates Thompson sampling with any learner. The first policy learns each example
exactly once, which explores a little less and does better.

Guarantee: none on regret; each policy's resample tends to a bootstrap sample.
Cost: one prediction for each policy, and an update for about two in three.
Source: Eckles and Kaptein, Thompson Sampling with the Online Bootstrap (2014); Bietti, Agarwal and
Langford, A Contextual Bandit Bake-off (2021).
"""

import math

from regretless.features.example import Example
from regretless.layer import Demand
from regretless.native import Doubles, scratch
from regretless.reductions.bandit.explore.committee import Committee
from regretless.reductions.bandit.explore.distribution import apply_floor, probability_floor
from regretless.reductions.bandit.interface import Feedback
from regretless.structures.random import Random


class Bag(Committee):
    floor: float = probability_floor(0.02)

    random: Random
    resampled: Feedback = scratch()

    def setup(self, demand: Demand) -> Demand:
        self.random.seed = demand.seed
        return super().setup(demand)

    def predict(
        self, example: Example, instance: int, probabilities: Doubles, costs: Doubles
    ) -> None:
        self.vote(example, instance, probabilities, costs)
        apply_floor(probabilities, self.floor)

    def update(self, example: Example, instance: int, feedback: Feedback) -> None:
        resampled = self.resampled
        resampled.action, resampled.cost = feedback.action, feedback.cost
        resampled.probability = feedback.probability
        for policy in range(self.policies):
            resampled.weight = feedback.weight * (self._poisson() if policy else 1)
            self.base.learn(example, instance * self.policies + policy, resampled, self.nothing)

    def _poisson(self) -> int:
        count, product = 0, self.random.uniform()
        while product > math.exp(-1.0):
            count, product = count + 1, product * self.random.uniform()
        return count
