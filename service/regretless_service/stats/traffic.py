"""What a bandit chooses and how its rewards arrive, in bounded memory."""

import bisect
from collections.abc import Mapping
from typing import Any

from msgspec import Struct, field

from regretless_service.log.decisions import Closed

HALF_LIFE = 1000
"""Choices after which all earlier ones count half."""

KEPT_ACTIONS = 100
REPORTED_ACTIONS = 20

DELAYS = (100, 300, 1000, 3000, 10_000, 30_000, 60_000, 180_000, 600_000, 3_600_000, 86_400_000)
"""The upper bounds of the histogram, in milliseconds. Checkpoints depend on them."""


class Shares(Struct):
    """Recent choices by action. The rarest are forgotten, so a share may be a little too low."""

    counts: dict[str, float] = field(default_factory=dict)
    total: float = 0.0

    def add(self, action: str) -> None:
        counts = self.counts
        counts[action] = counts.get(action, 0.0) + 1
        self.total += 1
        if self.total >= 2 * HALF_LIFE:
            self.counts = {each: count / 2 for each, count in counts.items()}
            self.total /= 2
        if len(counts) > 2 * KEPT_ACTIONS:
            self.counts = dict(self._commonest(KEPT_ACTIONS))

    def report(self) -> list[dict[str, Any]]:
        commonest = self._commonest(REPORTED_ACTIONS)
        return [{"id": action, "share": count / self.total} for action, count in commonest]

    def _commonest(self, most: int) -> list[tuple[str, float]]:
        return sorted(self.counts.items(), key=lambda each: -each[1])[:most]


class Arrivals(Struct):
    """How long first rewards take."""

    delays: list[int] = field(default_factory=lambda: [0] * (len(DELAYS) + 1))

    def add(self, closed: Closed) -> None:
        for slot in closed.slots:
            if slot.reports:
                self.add_delay(slot.reports[0].time - closed.decision.time)

    def add_delay(self, delay: int) -> None:
        self.delays[bisect.bisect_left(DELAYS, delay)] += 1

    def histogram(self) -> list[dict[str, Any]]:
        bounds = [*(bound / 1000 for bound in DELAYS), None]
        return [{"up_to_seconds": end, "rewards": count} for end, count in zip(bounds, self.delays)]


def join_rate(counters: Mapping[str, int]) -> float | None:
    """The share of decisions that have had a reward so far, leaving out those cancelled."""
    standing = counters["decisions"] - counters["cancelled"]
    return min(counters["rewarded"] / standing, 1.0) if standing else None
