"""Softmax, or Boltzmann, exploration. After t examples,

    P(a) ∝ exp(-γ·cost(a)),    γ = gamma·t^exponent,

with costs in units of the usual range of the rewards. Near-best actions share the traffic, and
bad ones get almost none. It cannot tell a bad action from an unlucky one: the floor must do that.

Guarantee: an expected cost within ln(K)/γ of the lowest predicted, apart from the floor.
Cost: one prediction.
Source: Cesa-Bianchi, Gentile, Lugosi and Neu, Boltzmann Exploration Done Right (2017).
"""

import math

from regretless.features.example import Example
from regretless.layer import parameter
from regretless.native import Doubles
from regretless.reductions.bandit.explore.distribution import apply_floor, lowest, probability_floor
from regretless.reductions.bandit.explore.explorer import TimedExplorer


class Softmax(TimedExplorer):
    gamma: float = parameter(1.0, "The inverse of the temperature.", gt=0, le=1e9)
    exponent: float = parameter(0.5, "How fast it cools with time; 0 for never.", ge=0, le=1)
    floor: float = probability_floor(0.02)

    def predict(
        self, example: Example, instance: int, probabilities: Doubles, costs: Doubles
    ) -> None:
        self.base.predict(example, instance, costs)
        sharpness = self.gamma * float(self.learned) ** self.exponent
        best, total = lowest(costs), 0.0
        for action in range(len(costs)):
            probabilities[action] = math.exp(sharpness * (best - costs[action]))
            total += probabilities[action]
        for action in range(len(costs)):
            probabilities[action] /= total
        apply_floor(probabilities, self.floor)
