"""Turns a reward into feedback, and keeps what was learned safe from a fault in the rewards.

- One that is far from all others is learned in part or not at all (`outliers`).
- In a `silence`, nothing is learned: the model that comes out is the one that went in.
- A new unit (`conventions`) changes the scale, and nothing below it.
- Rewards of the other sign are taken at their word, but by a second sub-model. If the sign comes
  back, so does the first.

While a change is suspected, learning waits, and a share of decisions is spread evenly: it may be
the favourite action that has failed, and only the others can show that.
"""

import math

from regretless.native import Doubles, Struct, scratch
from regretless.reductions.bandit.guard.conventions import Conventions
from regretless.reductions.bandit.guard.outliers import ABSURD, Outliers
from regretless.reductions.bandit.guard.silence import Silence
from regretless.reductions.bandit.interface import Feedback
from regretless.reductions.bandit.reward_scale import RewardScale

_SUSPICIOUS = 3
"""How many strange payoffs in a row make learning wait."""
_MOST_DOUBT, _DOUBT = 0.3, 3.0
"""After t rewards of a fault, `_DOUBT`/√t of decisions are spread evenly."""
_FINEST = 1e-9
"""A smaller part of a declared range is taken for rounding, and not for a unit."""
_FARTHEST = 1e30
"""In standard units. It keeps squares finite."""


class Guard(Struct):
    outliers: Outliers
    silence: Silence
    conventions: Conventions
    is_settled: bool
    """Whether the scale has settled. From then on it moves only with the unit."""
    flipped: int
    """How many rewards have come since the sign changed."""
    suspected: int
    """How many have come since a run of strange payoffs began."""

    is_on: bool = scratch()
    least: float = scratch()
    most: float = scratch()
    """With `least`, the declared range, or infinities."""

    def __init__(self) -> None:
        super().__init__(least=-math.inf, most=math.inf)

    def instance(self) -> int:
        """The sub-model that decides and learns."""
        return self.conventions.regime if self.is_on else 0

    def spread(self, probabilities: Doubles) -> None:
        """Mix the even share into a distribution."""
        share = self._doubt() if self.is_on else 0.0
        for action in range(len(probabilities) if share > 0.0 else 0):
            probabilities[action] += share * (1.0 / len(probabilities) - probabilities[action])

    def within_range(self, reward: float) -> float:
        return min(max(reward, self.least), self.most)

    def admit(self, scale: RewardScale, action: int, reward: float, feedback: Feedback) -> None:
        """Fill in the feedback for a reward of the action with this id. It may get no weight."""
        feedback.excess, feedback.ceiling, feedback.is_one = 0.0, math.inf, reward == 1.0
        if not self.is_on:
            feedback.cost = -scale.admit(reward)
            return
        self.silence.observe(reward)
        if self.is_settled:
            self._watch(scale, action, reward)
        else:
            self._settle(scale, reward)
        value = min(max(scale.standard(reward), -_FARTHEST), _FARTHEST)
        if self.silence.is_on() or self.conventions.length >= _SUSPICIOUS:
            feedback.weight = 0.0
        elif self.most < math.inf:
            self.outliers.observe(value)
            feedback.cost, feedback.ceiling = -value, scale.standard(self.most)
        else:
            self.outliers.observe(value)
            feedback.weight *= not self.outliers.is_absurd(value)
            learned, feedback.excess = self.outliers.split(value, self.conventions.count(action))
            feedback.cost = -learned

    def _settle(self, scale: RewardScale, reward: float) -> None:
        """Follow the first rewards, but keep the first unit unless it proves to be a freak's."""
        origin, unit, had_range = scale.origin, scale.unit, scale.has_range()
        scale.admit(reward)
        is_plausible = 1.0 / ABSURD <= scale.unit / unit <= ABSURD
        is_declared = unit > _FINEST * (self.most - self.least)
        if had_range and (is_plausible or is_declared):
            scale.origin, scale.unit = origin, unit
        low, high = scale.usual_range()
        self.outliers.low, self.outliers.high = scale.standard(low), scale.standard(high)
        self.is_settled = scale.is_settled()
        if self.is_settled:
            self.conventions.expect((high if high > -low else low) / scale.unit)

    def _watch(self, scale: RewardScale, action: int, reward: float) -> None:
        conventions, payoff = self.conventions, reward / scale.unit
        if 1.0 / _FARTHEST < abs(payoff) < _FARTHEST:
            is_absurd = self.outliers.is_absurd(scale.standard(reward))
            scale.multiply(conventions.observe(action, payoff, is_absurd))
        self.flipped = self.flipped + 1 if conventions.regime else 0
        self.suspected = self.suspected + 1 if conventions.length else 0

    def _doubt(self) -> float:
        if self.conventions.length >= (1 if self.flipped else _SUSPICIOUS):
            lasted = self.suspected
        elif self.silence.is_on():
            lasted = self.silence.length
        else:
            lasted = self.flipped
        return min(_MOST_DOUBT, _DOUBT / math.sqrt(lasted)) if lasted else 0.0
