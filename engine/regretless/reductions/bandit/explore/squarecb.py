"""SquareCB: inverse gap weighting. After t examples, an action that is not among the best gets

    P(a) = 1/(K + γ·gap(a)),    γ = gamma·t^exponent,

and the best share the rest. The gap to the lowest predicted cost is measured in units of the usual
range of the rewards, so the units of the reward do not matter to it.

Guarantee: regret O(√(KT·R)), where R is the squared-loss regret of the regression below.
Cost: one prediction.
Source: Foster and Rakhlin, Beyond UCB (2020).
"""

from regretless.features.example import Example
from regretless.layer import parameter
from regretless.native import Doubles
from regretless.reductions.bandit.explore.distribution import (
    add_to_leaders,
    apply_floor,
    lowest,
    probability_floor,
)
from regretless.reductions.bandit.explore.explorer import TimedExplorer


class SquareCB(TimedExplorer):
    gamma: float = parameter(10.0, "How sharply a worse action loses probability.", gt=0, le=1e9)
    exponent: float = parameter(0.5, "How fast that sharpness grows with time.", ge=0, le=1)
    floor: float = probability_floor(0.01)

    def predict(
        self, example: Example, instance: int, probabilities: Doubles, costs: Doubles
    ) -> None:
        self.base.predict(example, instance, costs)
        sharpness = self.gamma * float(self.learned) ** self.exponent
        best, rest = lowest(costs), 1.0
        for action in range(len(costs)):
            probabilities[action] = 1.0 / (len(costs) + sharpness * (costs[action] - best))
            rest -= probabilities[action]
        add_to_leaders(costs, max(rest, 0.0), probabilities)
        apply_floor(probabilities, self.floor)
