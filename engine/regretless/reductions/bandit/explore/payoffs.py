"""What each action has paid, over all contexts: for rewards that are rare, large and unequal.

A *gain* is a reward above the origin, in standard units. Two things follow from them.

**An action's own noise.** The learner has one noise variance for all actions. A reward that is 0
or else of size s has a variance of about mean·s, so an action's deviation is scaled by
√(its size / the size over all actions), with size = Σ gain² / Σ gain. Where gains are common, the
variance is mean·(s - mean), or mean·s·(share of failures). Then the ratio is that of the action's
variance, in the second form, to the one over all actions, if that is more. It is scaled down only
as gains accumulate, since a few small ones do not show that the next will be small. Such rewards
are skewed, so the deviation also takes a part of what one more gain would add to the estimate,
deviation²/mean, as Bernstein's inequality does. Neither applies while all gains are equal.

**The tail not yet seen.** No interval from a sample holds for a mean whose tail is unknown
(Bahadur and Savage, 1956): n tries will often have missed a jackpot that comes once in n. One of
size gap·n would make the action the best. Its *hope* is how plausible that is:

- min(1, 6·reach/(gap·n))². The reach is how much further the declared ceiling lies above the best
  mean than the lowest reward lies below it, so light tails have none. With no ceiling, the
  action's largest reward stands for it, and its hope fades as its gains show their sizes.
- For an action that has never paid, and so has shown nothing of its size, 3/(k + 1) or 1, where k
  actions have paid: thrice the chance that it pays more than each of them. Gains that are all
  equal may be mere marks of success, the more so if many actions give them, and often. Then that
  hope is multiplied by (share of failures)^(2k - 2), or by 4⁻ᵏ if they are all exactly 1.
"""

import math

from regretless.native import Doubles, Struct, borrowing, compiled, grown
from regretless.reductions.bandit.interface import Feedback

_TRIES, _PAID, _SUM, _SQUARES, _LOWEST, _HIGHEST, _EXCESS, _EXCESS_SQUARES, _WIDTH = range(9)
_OWN_MEMORY, _POOLED_MEMORY = 200.0, 2000.0
"""In gains, and in examples as the learner's noise is."""
_JACKPOTS = 6.0
_EQUAL = 1.5
_FAMILIAR, _SIZE_IS_KNOWN = 5.0, 40.0
"""In gains."""
_SKEW = 0.35
_LEAST_SPREAD = 1e-3


class Payoffs(Struct):
    """An action is a row of the explorer's index, or -1 if it has none."""

    table: Doubles
    examples: float
    failures: float
    gains: float
    squares: float
    """With the three before, sums over the recent examples of all actions."""
    lowest: float
    least_gain: float
    largest_gain: float
    payers: int
    ceiling: float
    are_ones: bool

    def clear(self, row: int) -> None:
        self.table = grown(self.table, (row + 1) * _WIDTH)
        for column in range(_WIDTH):
            self.table[row * _WIDTH + column] = 0.0

    def observe(self, row: int, feedback: Feedback) -> None:
        self.table = grown(self.table, (row + 1) * _WIDTH)
        own, gain = self.table[row * _WIDTH :], max(-feedback.cost, 0.0)
        reward = feedback.excess - feedback.cost
        if own[_TRIES] == 0.0:
            own[_LOWEST] = own[_HIGHEST] = reward
        own[_TRIES] += 1.0
        own[_LOWEST], own[_HIGHEST] = min(own[_LOWEST], reward), max(own[_HIGHEST], reward)
        own[_EXCESS] += feedback.excess
        own[_EXCESS_SQUARES] += feedback.excess**2
        self.lowest, self.ceiling = min(self.lowest, reward), feedback.ceiling
        kept = 1.0 - 1.0 / _POOLED_MEMORY
        self.gains, self.squares = kept * self.gains + gain, kept * self.squares + gain * gain
        self.examples = kept * self.examples + 1.0
        self.failures = kept * self.failures + (gain == 0.0)
        if gain > 0.0:
            self.are_ones = feedback.is_one and (self.are_ones or self.payers == 0)
            self.least_gain = min(self.least_gain, gain) if self.payers else gain
            self.largest_gain = max(self.largest_gain, gain)
            self.payers += own[_PAID] == 0.0
            own[_PAID] += 1.0
            kept = 1.0 - 1.0 / _OWN_MEMORY
            own[_SUM], own[_SQUARES] = kept * own[_SUM] + gain, kept * own[_SQUARES] + gain * gain

    @borrowing
    def adjust(self, row: int, cost: float, deviation: float) -> tuple[float, float]:
        """The learner's estimate, with the action's own noise and its excess."""
        if not self._is_tried(row):
            return cost, deviation
        own = self.table[row * _WIDTH :]
        if not self._are_equal() and self.squares > 1e-200:
            if own[_SQUARES] > 0.0:
                size, pooled = own[_SQUARES] / own[_SUM], self.squares / self.gains
                spread = max(pooled - self.gains / self.examples, _LEAST_SPREAD * pooled)
                ratio = max(size / pooled, size * (1.0 - own[_PAID] / own[_TRIES]) / spread)
                trust = 1.0 if ratio > 1.0 else own[_PAID] / (own[_PAID] + _SIZE_IS_KNOWN)
                deviation *= ratio ** (0.5 * trust)
            one_more = deviation**2 * self.examples / self.gains
            deviation += _SKEW * min(one_more, 2.0 * deviation) * self._sparsity()
        if own[_EXCESS_SQUARES] > 0.0:
            cost -= own[_EXCESS] / own[_TRIES]
            deviation = math.sqrt(deviation**2 + own[_EXCESS_SQUARES] / own[_TRIES] ** 2)
        return cost, deviation

    @borrowing
    def hope(self, row: int, cost: float, least_cost: float) -> float:
        """In [0, 1]: that an unseen tail makes up for the gap between two costs."""
        if not self._is_tried(row) or self.payers == 0:
            return 0.0
        own, best = self.table[row * _WIDTH :], -least_cost
        needed = (cost - least_cost) * own[_TRIES] / _JACKPOTS
        if self.ceiling < math.inf and self.ceiling > _EQUAL * max(own[_HIGHEST], self.least_gain):
            return _chance(self.ceiling - 2.0 * best + self.lowest, needed)
        hope = 0.0
        if own[_LOWEST] == own[_HIGHEST] <= 0.0 and self.ceiling == math.inf:
            hope = min(3.0 / (self.payers + 1.0), 1.0)
        if self._are_equal():
            return hope * self._chance_of_prices() if hope > 0.0 else 0.0
        surprise = 1.0 / (1.0 + (own[_PAID] / _FAMILIAR) ** 2)
        return max(hope, surprise * _chance(own[_HIGHEST] - 2.0 * best + self.lowest, needed))

    @borrowing
    def _is_tried(self, row: int) -> bool:
        return 0 <= row < len(self.table) // _WIDTH and bool(self.table[row * _WIDTH] > 0.0)

    def _chance_of_prices(self) -> float:
        """That gains which have all been equal are prices, and not marks of success."""
        if self.are_ones:
            return float(0.25**self.payers)
        return float(self._sparsity() ** (2 * (self.payers - 1)))

    def _sparsity(self) -> float:
        return self.failures / self.examples

    def _are_equal(self) -> bool:
        return self.largest_gain <= _EQUAL * self.least_gain


@compiled
def _chance(reach: float, needed: float) -> float:
    return 0.0 if reach <= 0.0 else (reach / max(reach, needed)) ** 2
