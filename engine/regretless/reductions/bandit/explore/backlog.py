"""Decisions whose rewards are yet to come: how many there are, and how to share them out.

A decision changes nothing, so a rule that always picks the highest bound would give one action all
the traffic until the next rewards came, be that tomorrow. Had it counted its own choices, that
bound would have fallen. With nₐ = 1/deviationₐ² for an action's count here, and mₐ more tries,

    bound(a) = reward(a) + width(a) · √(nₐ/(nₐ + mₐ)).

The pending decisions fill the bounds down to one level, like water, and P(a) ∝ mₐ. They are as
large a share of the counts here as they are of all examples. With none, this is the highest bound.

Their number is read from the log. With p for an example's logged probability and q for the one that
it would get now, the mean of max(0, 1 - q/p) is the total variation between the two policies: 0 if
rewards come at once. Its cumulative sum, less an allowance, counts decisions that were made in
ignorance, and the backlog is the highest that this has been. It shrinks whenever p = q, or nearly,
for a decision that was in doubt.

Source: Desautels, Krause and Burdick, Parallelizing Exploration-Exploitation Tradeoffs in Gaussian
Process Bandit Optimization (2014), for counting pending choices as if they had been observed.
"""

from regretless.native import Doubles, Struct, compiled
from regretless.reductions.bandit.explore.distribution import lowest

_ALLOWANCE = 0.15
_AGREEMENT, _SHRINKAGE = 0.01, 0.97
_HALVINGS = 24


class Backlog(Struct):
    size: float
    ignorant: float

    def observe(self, logged: float, current: float, floor: float, examples: int) -> None:
        """Take p and q of one example among so many, from an explorer with this `floor`."""
        variation = max(1.0 - current / logged, 0.0)
        self.ignorant = max(self.ignorant + examples * (variation - _ALLOWANCE), 0.0)
        doubt = min(logged - floor, 1.0 - logged)
        if doubt > 0.02 and abs(current - logged) < _AGREEMENT * doubt:
            self.size *= _SHRINKAGE
            self.ignorant *= _SHRINKAGE
        self.size = max(self.size, self.ignorant - examples)


@compiled
def share_out(
    costs: Doubles, widths: Doubles, counts: Doubles, growth: float, probabilities: Doubles
) -> bool:
    """P(a) ∝ mₐ, where Σ mₐ = `growth` · Σ nₐ. False if the bounds have no room to fall."""
    pending, full, empty = 0.0, lowest(costs), lowest(costs)
    for action in range(len(costs)):
        pending += growth * counts[action]
        empty = min(empty, costs[action] - widths[action])
    level = full
    for _ in range(_HALVINGS):
        middle = 0.5 * (empty + full)
        if _fill(costs, widths, counts, middle, probabilities) < pending:
            empty = middle
        else:
            level = full = middle
    total = _fill(costs, widths, counts, level, probabilities)
    for action in range(len(costs)):
        probabilities[action] /= total
    return 0.0 < total < 1e300


@compiled
def _fill(costs: Doubles, widths: Doubles, counts: Doubles, level: float, tries: Doubles) -> float:
    """The tries that bring each bound to a `level` of cost, and their sum."""
    total = 0.0
    for action in range(len(costs)):
        ratio = widths[action] / max(costs[action] - level, 1e-100)
        tries[action] = counts[action] * max(ratio * ratio - 1.0, 0.0)
        total += tries[action]
    return total
