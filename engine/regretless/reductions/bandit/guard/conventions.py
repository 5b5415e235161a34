"""Notices that rewards have changed their unit or their sign.

A *payoff* is a reward other than 0. Each action has a usual sign, and a mean of log |payoff|. A
payoff is *strange* if it has the other sign, or if its logarithm is off by 1.5 of its usual
deviations and it is 8 times larger or 20 times smaller. (A lesser fall may be the world's, and is
left to the learner.) Comparing an action with itself tells a new unit from a policy that has moved
on to a dearer action. One that has never paid is compared with all the others.

Ten payoffs in a row that are strange in the same way prove a change, and five that the first sign
is back. It takes three times as many if all come from one action, whose own price may be what
changed. The new unit is their geometric mean ratio, or a power of ten if one lies within three
standard errors of that.
"""

import math

import numpy as np

from regretless.native import Doubles, Integers, Struct, grown
from regretless.structures.hashing import combine
from regretless.structures.index import Index

USUAL, LARGER, SMALLER, OPPOSITE = range(4)

_COUNT, _SIGN, _SIZE, _WIDTH = range(4)
_MOST_ACTIONS = 2**14
_PROOF, _PROOF_OF_RETURN, _BY_ONE = 10, 5, 3
_LONGEST_RUN = _BY_ONE * _PROOF
_LEAST_RISE, _LEAST_FALL, _DEVIATIONS = math.log(8.0), math.log(20.0), 1.5
_ONE_SIDED = 0.9
_MEMORY = 32


class Conventions(Struct):
    """Sizes are logarithms, in standard units. The payoffs of a run are learned when it ends."""

    regime: int
    """0, or 1 while the sign is not the one that it began as. Each has its own records."""
    index: Index
    table: Doubles
    payoffs: int
    variance: float
    """Of a size, about its action's mean."""

    kind: int
    length: int
    actions: Integers
    values: Doubles
    offsets: Doubles
    """With `actions` and `values`, the run of strange payoffs."""

    def __init__(self) -> None:
        super().__init__(
            index=Index(_MOST_ACTIONS),
            actions=np.zeros(_LONGEST_RUN, np.int64),
            values=np.zeros(_LONGEST_RUN),
            offsets=np.zeros(_LONGEST_RUN),
        )

    def observe(self, action: int, payoff: float, is_absurd: bool) -> float:
        """Take a payoff. Gives how many times larger the unit has become, which is mostly 1."""
        kind, offset = self._judge(action, payoff)
        if kind != self.kind:
            self._end_run(1.0)
            kind, offset = self._judge(action, payoff)
        if kind == USUAL:
            if not is_absurd:
                self._record(action, payoff)
            return 1.0
        at, self.kind, self.length = self.length, kind, self.length + 1
        self.actions[at], self.values[at], self.offsets[at] = action, payoff, offset
        if not self._is_proved():
            return 1.0
        ratio = 1.0 if kind == OPPOSITE else self._ratio()
        self.regime ^= kind == OPPOSITE
        self._end_run(ratio)
        return ratio

    def count(self, action: int) -> float:
        """How many payoffs an action has had, but for those of the run."""
        row = self.index.find(combine(self.regime, action))
        return float(self.table[row * _WIDTH + _COUNT]) if row >= 0 else 0.0

    def expect(self, payoff: float) -> None:
        """Start from one payoff that stands for all actions."""
        self._update(self._claim(0), payoff)

    def _judge(self, action: int, payoff: float) -> tuple[int, float]:
        """Its kind, and how far its size is from the usual."""
        row = self.index.find(combine(self.regime, action))
        if row < 0 and not self._is_in_run(action):
            row = self.index.find(combine(self.regime, 0))
        if row < 0:
            return USUAL, 0.0
        usual = self.table[row * _WIDTH :]
        offset = math.log(abs(payoff)) - usual[_SIZE]
        if usual[_SIGN] * math.copysign(1.0, payoff) < -_ONE_SIDED:
            return OPPOSITE, offset
        if abs(offset) > self._tolerance() and not -_LEAST_FALL < offset < 0.0:
            return LARGER if offset > 0.0 else SMALLER, offset
        return USUAL, offset

    def _tolerance(self) -> float:
        return max(_LEAST_RISE, _DEVIATIONS * math.sqrt(self.variance))

    def _is_in_run(self, action: int) -> bool:
        found = False
        for i in range(self.length):
            found |= self.actions[i] == action
        return found

    def _is_proved(self) -> bool:
        others = 0
        for i in range(self.length):
            others += self.actions[i] != self.actions[0]
        proof = _PROOF_OF_RETURN if self.regime and self.kind == OPPOSITE else _PROOF
        return self.length >= (proof if others else _BY_ONE * proof)

    def _ratio(self) -> float:
        mean = 0.0
        for i in range(self.length):
            mean += self.offsets[i] / self.length
        power = float(np.rint(mean / math.log(10.0)))
        error = math.sqrt(self.variance / self.length)
        is_decimal = abs(mean - power * math.log(10.0)) <= 3.0 * error + 1e-9
        return float(10.0**power) if is_decimal else math.exp(mean)

    def _end_run(self, ratio: float) -> None:
        for i in range(self.length):
            self._record(self.actions[i], self.values[i] / ratio)
        self.kind, self.length = USUAL, 0

    def _record(self, action: int, payoff: float) -> None:
        self._update(self._claim(0), payoff)
        row = self._claim(action)
        is_first = self.table[row * _WIDTH + _COUNT] == 0.0
        offset = self._update(row, payoff)
        if not is_first:
            self.payoffs += 1
            self.variance += (offset * offset - self.variance) / min(self.payoffs, 8 * _MEMORY)

    def _claim(self, action: int) -> int:
        """The row of an action, or for 0, of all."""
        row, is_new = self.index.claim(combine(self.regime, action))
        if is_new:
            self.table = grown(self.table, (row + 1) * _WIDTH)
            for column in range(_WIDTH):
                self.table[row * _WIDTH + column] = 0.0
        return row

    def _update(self, row: int, payoff: float) -> float:
        """Gives the offset, which is bounded so that a freak moves the mean little."""
        usual = self.table[row * _WIDTH :]
        count = usual[_COUNT] = usual[_COUNT] + 1.0
        offset = math.log(abs(payoff)) - usual[_SIZE]
        if count > 1.0:
            offset = math.copysign(min(abs(offset), 2.0 * self._tolerance()), offset)
        usual[_SIZE] += offset / min(count, _MEMORY)
        usual[_SIGN] += (math.copysign(1.0, payoff) - usual[_SIGN]) / min(count, _MEMORY)
        return float(offset)
