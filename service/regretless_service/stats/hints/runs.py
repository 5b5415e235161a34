"""Tells a run of odd observations from chance, and dates it."""

import math

from msgspec import Struct

from regretless_service.stats.hints.wording import DAY

NEW_NORMAL = DAY
"""A change that has lasted this long is taken to be meant."""

RARE = 0.2
MEMORY = 500
"""Observations that a usual share spans."""


class Incident(Struct):
    """A period in which something was wrong."""

    cause: str
    since: int
    until: int


class Run(Struct):
    """A cumulative sum, which odd observations raise and the others lower.

    It is `raised` from when it has the evidence that is needed until it has none left.
    """

    evidence: float = 0.0
    since: int = 0
    last: int = 0
    raised: bool = False

    def odd(self, time: int, needed: float) -> None:
        if not self.evidence:
            self.since = self.last = time
        self.since, self.last = min(self.since, time), max(self.last, time)
        self.evidence = min(self.evidence + 1, 1.5 * needed)
        self.raised = self.raised or self.evidence >= needed

    def usual(self, weight: float) -> None:
        if self.evidence > weight:
            self.evidence -= weight
        elif self.evidence:
            self.clear()

    def clear(self) -> None:
        self.evidence, self.raised = 0.0, False

    @property
    def is_new_normal(self) -> bool:
        return self.raised and self.last - self.since > NEW_NORMAL


class Rarity(Run):
    """Notices that something rare has become the rule: three observations in four, or more."""

    count: int = 0
    share: float = 0.0
    before: float = 0.0
    """The share when the run began."""
    calm: int = 0
    """The time of the newest usual observation. An odd one that is older only came late."""

    def add(self, happened: bool, time: int, needed: int, may_begin: bool = True) -> None:
        """A run counts only after as many observations as it needs."""
        if not happened or (time < self.calm and not self.raised):
            if time > self.calm:
                self.calm = time
            if self.evidence:
                self.usual(3)
        elif self.evidence:
            self.odd(time, needed)
            if self.raised:
                self.share = self.before
            if self.is_new_normal:
                self.clear()
                self.count = 0
        elif self.share <= RARE and self.count >= needed and may_begin:
            self.before = self.share
            self.odd(time, needed)
        if not self.raised:
            if self.count < MEMORY:
                self.count += 1
            self.share += (happened - self.share) / self.count


class Size(Struct):
    """The usual magnitude of numbers other than 0: the mean and variance of their logarithms."""

    count: int = 0
    mean: float = 0.0
    variance: float = 0.0

    def limit(self, least: float) -> float:
        """How far from the mean a logarithm is odd."""
        return max(least, 3 * math.sqrt(self.variance))

    def add(self, logarithm: float, memory: int) -> None:
        if self.count < memory:
            self.count += 1
        step = logarithm - self.mean
        self.mean += step / self.count
        self.variance += (step * (logarithm - self.mean) - self.variance) / self.count


class Rescaling(Run):
    """Notices a run of numbers of an odd size."""

    shift: float = 0.0
    """The logarithm of their usual ratio to what came before."""

    def judge(self, size: Size, logarithm: float, time: int, least: float, needed: int) -> float:
        """Gives the logarithm to learn: one that is odd is pulled in, lest it hide the next."""
        step = logarithm - size.mean
        if -least <= step <= least or abs(step) <= (limit := size.limit(least)):
            self.usual(0.5)
            return logarithm
        self.shift += (step - self.shift) / (self.evidence + 1)
        self.odd(time, needed)
        return size.mean + math.copysign(limit, step)

    @property
    def is_calm(self) -> bool:
        """Whether what comes now may be learned as usual."""
        return self.evidence <= 3 and not self.raised

    @property
    def change(self) -> str:
        factor = float(f"{math.exp(min(abs(self.shift), 100)):.1g}")
        return f"about {factor:,.0f} times {'larger' if self.shift > 0 else 'smaller'}"
