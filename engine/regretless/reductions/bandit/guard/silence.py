"""Notices that rewards have stopped: every decision takes the same low value, the default.

If failures come independently, in runs of mean length m, a run of 10·m has a chance under e⁻¹⁰.
They need not: a job may report all of a day's successes and then all of its failures. So a run
must also outlast the longest of late, and nothing is judged before there have been 16 runs.
"""

from regretless.native import Struct

_LENGTHS, _RECORDS = 10.0, 1.5
_FEWEST_RUNS, _MEMORY = 16, 100


class Silence(Struct):
    last: float
    length: int
    """Of the run of `last`."""
    is_low: bool
    """Whether the run began with a fall."""
    runs: int
    mean_length: float
    longest: float

    def is_on(self) -> bool:
        return self.is_low and self.runs >= _FEWEST_RUNS and self.length > self._limit()

    def observe(self, reward: float) -> None:
        if reward == self.last:
            self.length += 1
            return
        if self.is_low:
            length = min(self.length, self._limit()) if self.is_on() else self.length
            self.runs += 1
            self.mean_length += (length - self.mean_length) / min(self.runs, _MEMORY)
            self.longest = max(self.longest * (1.0 - 2.0 / _MEMORY), self.length)
        self.last, self.length, self.is_low = reward, 1, reward < self.last

    def _limit(self) -> float:
        return max(_LENGTHS * self.mean_length, _RECORDS * self.longest)
