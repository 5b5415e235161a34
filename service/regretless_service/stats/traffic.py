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

SILENT_CLOSED = 20
SILENT_MADE = 200
"""With no reward ever, this many decisions closed, or made, are a warning."""

MISSED_REWARDS = 20
"""A silence is a warning once, at the usual join rate, it would have had this many rewards."""

REFUSALS = 10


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
    """How long first rewards take, and for how many decisions there has been none."""

    delays: list[int] = field(default_factory=lambda: [0] * (len(DELAYS) + 1))
    last_rewarded: int = 0
    """When the newest decision with a reward was made."""
    silence: int = 0
    """Decisions made after that one, and closed with no reward."""

    def add(self, closed: Closed) -> None:
        made, seen = closed.decision.time, False
        for slot in closed.slots:
            seen = seen or slot.seen
            if slot.reports:
                self.delays[bisect.bisect_left(DELAYS, slot.reports[0].time - made)] += 1
                if made >= self.last_rewarded:
                    self.last_rewarded, self.silence = made, 0
        if seen and made > self.last_rewarded:
            self.silence += 1

    def histogram(self) -> list[dict[str, Any]]:
        bounds = [*(bound / 1000 for bound in DELAYS), None]
        return [{"up_to_seconds": end, "rewards": count} for end, count in zip(bounds, self.delays)]

    def hints(self, counters: Mapping[str, int]) -> list[dict[str, str]]:
        rewarded, expired = counters["rewarded"], counters["expired"]
        if not rewarded:
            if self.silence < SILENT_CLOSED and counters["pending"] < SILENT_MADE:
                return []
            finding = "No decision has had a reward yet."
        else:
            usual_rate = rewarded / (rewarded + max(expired - self.silence, 0))
            if self.silence * usual_rate < MISSED_REWARDS:
                return []
            finding = f"Rewards have stopped: the last {self.silence:,} decisions closed with none."
        fix = "Send each outcome to `/reward`, with this `model` and the decision's `event_id`."
        return [{"code": "no_rewards", "detail": f"{finding} {fix}"}]


def join_rate(counters: Mapping[str, int]) -> float | None:
    """The share of decisions that have had a reward so far, leaving out those cancelled."""
    standing = counters["decisions"] - counters["cancelled"]
    return min(counters["rewarded"] / standing, 1.0) if standing else None


def refused_rewards(counters: Mapping[str, int]) -> dict[str, Any]:
    """These are no part of `stats`, which a refused call must leave as they were."""
    late, unknown = counters["late_rewards"], counters["unknown_rewards"]
    joined, hints = counters["rewarded"], []
    if late >= REFUSALS and late > joined:
        detail = (
            f"Most rewards come too late: {late:,} after their window had closed, against "
            f"{joined:,} in time. Raise `rewards.window_seconds`."
        )
        hints.append({"code": "late_rewards", "detail": detail})
    if unknown >= REFUSALS and unknown > joined:
        detail = (
            f"Most rewards match no decision: {unknown:,} had an unknown id, against {joined:,} "
            "that were joined. Send the `event_id` that `/predict` answered, to the same `model`."
        )
        hints.append({"code": "unknown_rewards", "detail": detail})
    return {"late": late, "unknown": unknown, "hints": hints}
