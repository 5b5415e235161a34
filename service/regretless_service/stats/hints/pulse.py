"""Notices that rewards have stopped where the log would tell only a window later.

With `learn_at: window_end`, a reward shows at once in nothing but the store's counters. These have
no history, so a worker compares them with what it read when it last described the model.
"""

from typing import Any

from regretless_service.log.specs import Spec
from regretless_service.stats.hints.rewards import SEND
from regretless_service.stats.hints.silence import MISSED, SHORTEST
from regretless_service.stats.hints.wording import DAY, Hint, hint


class Pulse:
    """One worker's last reading at which the count of rewarded decisions had moved."""

    def __init__(self) -> None:
        self._time: int | None = None
        self._decisions = self._rewarded = 0
        self._pause: int | None = None
        """The longest wait for a move in the last two days. Batches of rewards make it long."""
        self._paused_at = 0

    def hints(self, spec: Spec, stats: dict[str, Any], now: int) -> list[Hint]:
        """Take a reading. It adds nothing to a `no_rewards` that `stats` has already."""
        if spec.task != "bandit" or spec.rewards.learn_at != "window_end" or spec.outcomes:
            return []
        decisions, rewarded = stats["decisions"], stats["rewarded"]
        if self._time is None or rewarded > self._rewarded:
            if self._time is not None:
                pause = now - self._time
                if self._pause is None or pause > self._pause or now - self._paused_at > 2 * DAY:
                    self._pause, self._paused_at = pause, now
            self._time, self._decisions, self._rewarded = now, decisions, rewarded
        length = decisions - self._decisions
        if self._pause is None or now - self._time < 1.5 * self._pause or length < SHORTEST:
            return []
        is_told = any(each["code"] == "no_rewards" for each in stats["hints"])
        if is_told or length * rewarded < MISSED * self._decisions:
            return []
        cause = f"Rewards have stopped: {length:,} decisions in a row have had none"
        remedy = f"{SEND} Those that come within their window still count."
        return [hint("no_rewards", cause, remedy, self._time)]
