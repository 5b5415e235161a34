"""RegCB: explore only among the actions that could still be the best.

After t examples, the regressors whose squared loss is within β = mellowness·ln(K(t + 1)) of the
least give each cost the interval μ ± √β·σ, where σ is the learner's uncertainty. For least squares
that is exact. The actions whose lower end is at most the lowest upper end share the probability
equally. The optimistic form gives it all to the lowest lower end. When all means are tied, so are
the probabilities.

Guarantee: regret O(√T), up to logarithms, when the learner can represent the true costs and its
class has a bounded disagreement coefficient.
Cost: one prediction with uncertainty.
Source: Foster, Agarwal, Dudík, Luo and Schapire, Practical Contextual Bandits with Regression
Oracles (2018).
"""

import math

from regretless.features.example import Example
from regretless.layer import parameter
from regretless.native import Doubles, grown, scratch
from regretless.reductions.bandit.explore.distribution import (
    add_to_leaders,
    apply_floor,
    fill,
    is_tied,
    probability_floor,
)
from regretless.reductions.bandit.explore.explorer import TimedExplorer


class RegCB(TimedExplorer):
    mellowness: float = parameter(0.02, "Widens the intervals; more explores more.", ge=0, le=1e6)
    optimistic: bool = parameter(False, "Choose the best bound, not any plausible action.")
    floor: float = probability_floor(0.01)

    bounds: Doubles = scratch()

    def predict(
        self, example: Example, instance: int, probabilities: Doubles, costs: Doubles
    ) -> None:
        count = len(costs)
        self.bounds = grown(self.bounds, count)
        bounds = self.bounds[:count]
        self.base.estimate(example, instance, costs, bounds)
        width = math.sqrt(self.mellowness * math.log(count * (self.learned + 1.0)))
        if is_tied(costs):
            width = 0.0
        ceiling = math.inf
        for action in range(count):
            ceiling = min(ceiling, costs[action] + width * bounds[action])
            bounds[action] = costs[action] - width * bounds[action]
        if not self.optimistic:
            # Raised to the lowest upper end, the lower ends of all plausible actions tie.
            for action in range(count):
                bounds[action] = max(bounds[action], ceiling)
        fill(probabilities, 0.0)
        add_to_leaders(bounds, 1.0, probabilities)
        apply_floor(probabilities, self.floor)
