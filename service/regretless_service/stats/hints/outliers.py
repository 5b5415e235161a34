"""Notices rewards that lie far outside all before."""

from msgspec import Struct

from regretless_service.stats.hints.runs import NEW_NORMAL, Incident
from regretless_service.stats.hints.wording import HOUR

FAR, FAR_AT_FIRST = 1e3, 1e6
"""Ratios to the largest before. A jackpot among small prizes stays well below them."""

SETTLED = 30
"""Rewards other than 0, from which `FAR` applies."""


class Outliers(Struct):
    """Those that come within an hour of each other are one incident."""

    largest: float = 0.0
    seen: int = 0
    count: int = 0
    worst: float = 0.0
    first: int = 0
    """When they began to come at least once a day."""
    since: int = 0
    last: int = 0

    def add(self, reward: float, made: int) -> Incident | None:
        """Gives the incident, if this reward belongs to one."""
        size = abs(reward)
        if self.seen < 3 or size < self.largest * (FAR if self.seen >= SETTLED else FAR_AT_FIRST):
            self.seen += 1
            if size > self.largest:
                self.largest = size
            return None
        if made - self.last > NEW_NORMAL:
            self.first = made
        elif made - self.first > NEW_NORMAL:
            self.largest = size
            return None
        if not self.count or made - self.last > HOUR:
            self.count, self.worst, self.since, self.last = 0, 0.0, made, made
        self.count += 1
        self.worst = max(self.worst, reward, key=abs)
        self.since, self.last = min(self.since, made), max(self.last, made)
        cause = (
            f"Rewards lay far outside all before: {self.count:,} of them, as far as "
            f"{self.worst:g} where none had passed {self.largest:g} in size"
        )
        return Incident(cause, self.since, self.last)
