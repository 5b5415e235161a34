"""Thompson sampling: each action is chosen with the probability that it is the best.

The costs are taken as independent and normal, with the learner's means μ and σ = `scale` times its
deviations, so

    P(a) = ∫ density_a(x) · Π_{b≠a} S_b(x) dx,    S_b(x) = P(cost_b > x).

Drawing costs would give an action but not its probability, so the integral is computed, and the
decision drawn from the result. The axis is cut into cells a quarter as wide as the narrowest σ that
reaches them. The lowest cost falls in a cell with probability ΔΠS, which the actions share in
proportion to their hazards -Δln S there. That treats equal actions equally, and is within 0.002 of
the integral however much the deviations differ. When all means are tied, so are the probabilities.

Guarantee: Bayesian regret O(√(KT ln T)) for independent actions, if that is their true posterior.
Cost: one prediction with uncertainty, and some 40 normal tails for each action that could be best.
Source: Thompson, On the Likelihood that One Unknown Probability Exceeds Another (1933); Russo and
Van Roy, Learning to Optimize via Posterior Sampling (2014).
"""

import math

from regretless.features.example import Example
from regretless.layer import parameter
from regretless.native import Doubles, compiled, grown, scratch
from regretless.reductions.bandit.explore.distribution import (
    apply_floor,
    fill,
    is_tied,
    probability_floor,
)
from regretless.reductions.bandit.explore.explorer import BaseExplorer

_REACH = 5.0
"""In deviations. Beyond it, a normal has no mass that matters."""
_CELL = 0.25
_NEGLIGIBLE = 1e-7
_NARROWEST = 1e-9
"""A deviation is at least this share of its mean, so that a cell is wider than rounding."""


@compiled
def chances_of_lowest(means: Doubles, deviations: Doubles, work: Doubles, out: Doubles) -> None:
    """The chance that each normal is the lowest. `work` has two elements for each."""
    count = len(means)
    hazards, rises = work[:count], work[count:]
    for a in range(count):
        deviations[a] = max(deviations[a], _NARROWEST * (1.0 + abs(means[a])))
        hazards[a] = out[a] = 0.0
    edge, survival = -math.inf, 1.0
    while survival > _NEGLIGIBLE:
        start, edge = edge, math.inf
        for a in range(count):
            edge = min(edge, max(start, means[a] - _REACH * deviations[a]) + _CELL * deviations[a])
        total = 0.0
        for a in range(count):
            z = (edge - means[a]) / deviations[a]
            hazard = -math.log(0.5 * math.erfc(z / math.sqrt(2.0))) if z > -_REACH else 0.0
            rises[a], hazards[a] = hazard - hazards[a], hazard
            total += rises[a]
        mass = -survival * math.expm1(-total)
        survival -= mass
        for a in range(count):
            out[a] += mass * rises[a] / max(total, 1e-300)
    for a in range(count):
        out[a] /= 1.0 - survival


class Thompson(BaseExplorer):
    scale: float = parameter(0.5, "Multiplies each deviation; less explores less.", ge=0, le=1e6)
    floor: float = probability_floor(0.01)

    work: Doubles = scratch()

    def predict(
        self, example: Example, instance: int, probabilities: Doubles, costs: Doubles
    ) -> None:
        count = len(costs)
        self.work = grown(self.work, 3 * count)
        deviations = self.work[:count]
        self.base.estimate(example, instance, costs, deviations)
        if is_tied(costs):
            fill(probabilities, 1.0 / count)
            return
        for action in range(count):
            deviations[action] *= self.scale
        chances_of_lowest(costs, deviations, self.work[count:], probabilities)
        apply_floor(probabilities, self.floor)
