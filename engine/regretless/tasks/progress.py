"""Progressive validation: each example is scored before it is learned, so it is a test example."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from regretless.native import Doubles, Struct

_POINTS = 64
_RECENT = 1000


class Progress(Struct):
    """The weighted mean of a measure: overall, of late, and over time in bounded memory."""

    count: int
    recent_sum: float
    recent_weight: float
    span: int
    """The examples in each point of the history. It doubles when the points run out."""
    sums: Doubles
    weights: Doubles

    def __init__(self) -> None:
        super().__init__(span=16, sums=np.zeros(_POINTS), weights=np.zeros(_POINTS))

    def add(self, value: float, weight: float) -> None:
        sums, weights = self.sums, self.weights
        if self.count == _POINTS * self.span:
            self.span *= 2
            for i in range(_POINTS):
                is_kept = 2 * i < _POINTS
                sums[i] = sums[2 * i] + sums[2 * i + 1] if is_kept else 0.0
                weights[i] = weights[2 * i] + weights[2 * i + 1] if is_kept else 0.0
        sums[self.count // self.span] += weight * value
        weights[self.count // self.span] += weight
        self.recent_sum += weight * value - self.recent_sum / _RECENT
        self.recent_weight += weight - self.recent_weight / _RECENT
        self.count += 1

    def add_to_last(self, value: float, weight: float) -> None:
        """Add to the sums, for an example that was counted before."""
        self.sums[max(self.count - 1, 0) // self.span] += weight * value
        self.recent_sum += weight * value

    def mean(self) -> float | None:
        weight = self.weights.sum()
        return float(self.sums.sum() / weight) if weight > 0 else None

    def report(self, name: str) -> dict[str, Any]:
        """`progressive_<name>`, `recent_<name>` (the last thousand or so) and `<name>_history`."""
        points = enumerate(zip(self.sums.tolist(), self.weights.tolist()), 1)
        return {
            f"progressive_{name}": self.mean(),
            f"recent_{name}": self.recent_sum / self.recent_weight if self.recent_weight else None,
            f"{name}_history": [
                {"learned": min(point * self.span, self.count), name: total / weight}
                for point, (total, weight) in points
                if weight > 0
            ],
        }


def blend_reports(
    reports: Sequence[dict[str, Any]], worths: Sequence[float], learned: int
) -> dict[str, Any]:
    """The report of a weighted sum of rewards, each of which has its own number of examples."""
    known = [(each, worth) for each, worth in zip(reports, worths) if each["reward_history"]]
    if not known:
        return reports[0]
    histories = [each["reward_history"] for each, _ in known]
    ends = [
        np.array([point["learned"] for point in each]) / each[-1]["learned"] for each in histories
    ]
    longest = max(ends, key=len)
    sums = np.zeros(len(longest))
    for (_, worth), history, own in zip(known, histories, ends):
        sums += worth * np.interp(longest, own, [point["reward"] for point in history])
    points = zip(longest.tolist(), sums.tolist())
    return {
        field: sum(worth * (each[field] or 0.0) for each, worth in known)
        for field in ("progressive_reward", "recent_reward")
    } | {"reward_history": [{"learned": round(at * learned), "reward": y} for at, y in points]}
