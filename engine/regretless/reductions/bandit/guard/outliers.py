"""Which rewards to believe. The more extraordinary one is, the more witnesses it needs.

The *believed range* starts as the usual range. A reward outside it is a witness, and the range
grows to a value that is d widths away once max(3, 1/2 + 2·log₁₀ d) recent witnesses reach it: five
for a hundredfold jackpot, and nineteen for a billionfold one. Until then, a reward

- within 10 widths is learned as it is;
- beyond 2,000 is taken for an error, and not learned;
- in between counts for at most 200 widths, and for 1/(1 + (s/5)²) of that if its action has paid s
  times before: a first sale may be of any size, but hardly the thousandth. What then lies beyond
  10 widths is its *excess*. That is credited to the action over all contexts, where it can bend no
  weight and is diluted by each further try.
"""

import math

import numpy as np

from regretless.native import Doubles, Integers, Struct

_FENCE, _MOST_CREDIT, ABSURD = 10.0, 200.0, 2000.0
_FAMILIAR = 5.0
_FEWEST_WITNESSES, _MOST_WITNESSES = 3, 32
_RECENT = 200_000
"""A witness counts for this many rewards, so that errors do not add up over a lifetime."""


class Outliers(Struct):
    low: float
    high: float
    seen: int
    count: int
    witnesses: Doubles
    times: Integers
    """With `witnesses`, a ring of the last few."""

    def __init__(self) -> None:
        times = np.zeros(2 * _MOST_WITNESSES, np.int64)
        super().__init__(witnesses=np.zeros(len(times)), times=times)

    def is_absurd(self, value: float) -> bool:
        return self._distance(value) > ABSURD

    def split(self, value: float, payoffs: float) -> tuple[float, float]:
        """What to learn, and the excess, for an action that has had so many `payoffs`."""
        distance = self._distance(value)
        if distance <= _FENCE:
            return value, 0.0
        counted = min(distance, _MOST_CREDIT) / (1.0 + (payoffs / _FAMILIAR) ** 2)
        end = self.high if value > self.high else self.low
        width = math.copysign(self.high - self.low, value - end)
        return end + width * min(counted, _FENCE), width * max(counted - _FENCE, 0.0)

    def observe(self, value: float) -> None:
        self.seen += 1
        if self.low <= value <= self.high:
            return
        place = self.count % len(self.times)
        self.witnesses[place], self.times[place] = value, self.seen
        self.count += 1
        for each in self.witnesses[: self.count]:
            if not self.low <= each <= self.high and self._is_borne_out(each):
                self.low, self.high = min(self.low, each), max(self.high, each)

    def _distance(self, value: float) -> float:
        """From the believed range, in its widths."""
        beyond = max(value - self.high, self.low - value)
        return beyond / (self.high - self.low) if beyond > 0.0 else 0.0

    def _is_borne_out(self, value: float) -> bool:
        side, found = 1.0 if value > self.high else -1.0, 0
        for i in range(min(self.count, len(self.times))):
            is_recent = self.seen - self.times[i] < _RECENT
            found += is_recent and side * self.witnesses[i] >= side * value
        needed = 0.5 + 2.0 * math.log10(self._distance(value))
        return found >= min(max(needed, _FEWEST_WITNESSES), _MOST_WITNESSES)
