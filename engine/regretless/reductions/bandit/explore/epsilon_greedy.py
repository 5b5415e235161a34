"""Epsilon-greedy: each of K actions gets ε/K, and those of lowest cost share the remaining 1 - ε.

Guarantee: regret O(T^(2/3)) for the best ε; every action keeps a probability of at least ε/K.
Cost: one prediction.
Source: Langford and Zhang, The Epoch-Greedy Algorithm (2007).
"""

from typing import ClassVar

from regretless.features.example import Example
from regretless.layer import parameter
from regretless.native import Doubles
from regretless.reductions.bandit.explore.distribution import add_to_leaders
from regretless.reductions.bandit.explore.explorer import BaseExplorer


class EpsilonGreedy(BaseExplorer):
    defaults: ClassVar = {"reduction": "mtr"}

    epsilon: float = parameter(0.05, "The share of decisions made at random.", ge=0, le=1)

    def predict(
        self, example: Example, instance: int, probabilities: Doubles, costs: Doubles
    ) -> None:
        self.base.predict(example, instance, costs)
        for action in range(len(costs)):
            probabilities[action] = self.epsilon / len(costs)
        add_to_leaders(costs, 1.0 - self.epsilon, probabilities)
