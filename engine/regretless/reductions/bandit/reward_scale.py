"""Rewards in standard units, so that neither their units nor a freak value reach the layers below.

The *usual range* runs from the third lowest reward seen to the third highest. Where that is a
single value, as before the third click, it runs from the second, or else the first. Then

    learned = (clip(reward) - origin)/unit,

where `clip` stops at ten usual ranges beyond the usual range. So a lone reward of a million among
ones counts as eleven, while the third such reward shows that they are real, and counts in full.

`origin` and `unit` put the usual range at [0, 1]. They follow it through the first rewards, which
shrinks a freak among those to an ordinary reward in hindsight. Then they stay, since moving them
changes the meaning of all that was learned, unless the range grows a thousandfold.

All of this shifts and scales with the rewards once two of them differ. Until then a reward is
compared with 0, so that an application that has reported only successes is understood.
"""

import numpy as np

from regretless.native import Doubles, Struct, compiled

_WITNESSES = 3
_FENCE = 10.0
_SETTLING = 16
_OUTGROWN = 1000.0
_SMALLEST = 5e-324


@compiled
def _keep_lowest(kept: Doubles, count: int, value: float) -> None:
    """Insert `value` among the lowest few of `count` earlier values, which are in rising order."""
    for place in range(min(count + 1, len(kept))):
        if place == count or value < kept[place]:
            kept[place], value = value, kept[place]


class RewardScale(Struct):
    origin: float
    unit: float
    count: int
    last: float
    changes: int
    """How many rewards differed from the one before. A run of zeros says little about scale."""
    lowest: Doubles
    negated_highest: Doubles

    def __init__(self) -> None:
        super().__init__(
            unit=1.0, lowest=np.zeros(_WITNESSES), negated_highest=np.zeros(_WITNESSES)
        )

    def admit(self, reward: float) -> float:
        """Take note of a reward, and give it in standard units."""
        _keep_lowest(self.lowest, self.count, reward)
        _keep_lowest(self.negated_highest, self.count, -reward)
        self.changes += self.count > 0 and reward != self.last
        self.count, self.last = self.count + 1, reward

        low, high = self.usual_range()
        if low == high:
            self.origin, self.unit = min(reward, 0.0), abs(reward) if reward != 0.0 else 1.0
        elif not self.is_settled() or high - low > _OUTGROWN * self.unit:
            self.unit = high - low
            if self.count <= 2 * _SETTLING or not low <= self.origin <= high:
                self.origin = low
        reach = _FENCE * (high - low)
        return self.standard(min(max(reward, low - reach), high + reach))

    def standard(self, reward: float) -> float:
        return (reward - self.origin) / self.unit

    def usual_range(self) -> tuple[float, float]:
        depth = min(self.count // 4, _WITNESSES - 1)
        while depth > 0 and self.lowest[depth] == -self.negated_highest[depth]:
            depth -= 1
        return self.lowest[depth], -self.negated_highest[depth]

    def has_range(self) -> bool:
        return self.changes > 0

    def is_settled(self) -> bool:
        return self.changes > _SETTLING

    def multiply(self, ratio: float) -> None:
        """From now on, rewards are `ratio` times as large and mean the same."""
        self.origin, self.unit = ratio * self.origin, max(ratio * self.unit, _SMALLEST)
        for place in range(_WITNESSES):
            self.lowest[place] *= ratio
            self.negated_highest[place] *= ratio
