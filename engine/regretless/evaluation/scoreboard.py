"""The live policy beside the application's baseline and random choice, with a history."""

import itertools
import math
from typing import Any

import numpy as np
from msgspec import Struct, field

from regretless.evaluation.betting import CONFIDENCE
from regretless.evaluation.estimators import Bounded, PolicyValue, Rounds, negated, verdict_on
from regretless.native import DoubleMatrix

MOST_POINTS = 100
BATCH = 512

Outcome = tuple[float, float, float, float, float, float, float, float]
"""Time, reward, the chosen action's probability, 1 if that is the baseline, the baseline's
probability, the number of eligible actions, how many of them had a chance, and the least chance."""

DETAILS = {
    "better": "The model earns more than the baseline would have.",
    "worse": "The model earns less than the baseline would have.",
    "too_early": "Too early to tell whether the model earns more than the baseline would have.",
    "unsupported": "The logs cannot tell: the baseline too often had no chance of being chosen.",
}


class Point(Struct):
    """The estimates over all decisions up to one."""

    time: int
    decisions: int
    live: Bounded
    baseline: Bounded
    random: Bounded
    gain: Bounded


class Scoreboard(Struct):
    """Its state depends only on the outcomes that were added, and is bounded in size."""

    live: PolicyValue = field(default_factory=PolicyValue)
    baseline: PolicyValue = field(default_factory=PolicyValue.with_lead)
    random: PolicyValue = field(default_factory=PolicyValue)
    history: list[Point] = field(default_factory=list)
    step: int = 8
    """Decisions between points. It doubles whenever the history is full."""
    time: int = 0
    waiting: list[Outcome] = field(default_factory=list)

    def add(self, outcome: Outcome) -> None:
        """Count the next decision. Their order must not depend on their actions or rewards."""
        waiting = self.waiting
        waiting.append(outcome)
        if len(waiting) >= BATCH or len(waiting) >= self.step:
            self.flush()

    def flush(self) -> None:
        if self.waiting:
            numbers = np.fromiter(itertools.chain.from_iterable(self.waiting), np.float64)
            self.extend(numbers.reshape(len(self.waiting), -1))
            self.waiting = []

    def extend(self, outcomes: DoubleMatrix) -> None:
        """Count many decisions, one a row, with none waiting before them."""
        while len(outcomes):
            room = self.step - self.live.count % self.step
            self._count(outcomes[:room])
            outcomes = outcomes[room:]
            if self.live.count % self.step == 0:
                self.history.append(self._point())
            if len(self.history) >= MOST_POINTS:
                self.history, self.step = self.history[1::2], 2 * self.step

    def _count(self, outcomes: DoubleMatrix) -> None:
        times, rewards, chosen, took, chance, eligible, possible, least = outcomes.T
        self.time = max(self.time, int(times.max()))
        self.live.add(Rounds.as_logged(rewards))
        with np.errstate(divide="ignore", over="ignore"):
            self.baseline.add(Rounds(rewards, took / chosen, 1 / chance, 1.0 * (chance == 0)))
            ceilings = np.where(possible < eligible, math.inf, 1 / (eligible * least))
            weights = 1 / (eligible * chosen)
        self.random.add(Rounds(rewards, weights, ceilings, 1 - possible / eligible))

    def _point(self) -> Point:
        values = (policy.value() for policy in (self.live, self.baseline, self.random))
        live, baseline, random = values
        gain = negated(self.baseline.lead())
        return Point(self.time, self.live.count, live, baseline, random, gain)

    def report(self) -> dict[str, Any]:
        """The figures so far, without their history. It counts the decisions that were waiting."""
        self.flush()
        gain = negated(self.baseline.lead())
        verdict = verdict_on(gain, self.baseline.unsupported)
        return {
            "verdict": verdict,
            "detail": DETAILS[verdict],
            "decisions": self.live.count,
            "confidence": CONFIDENCE,
            "reward_range": self.live.value_game.reward_range,
            "live": self.live.summary(),
            "baseline": self.baseline.summary(),
            "random": self.random.summary(),
            "gain": gain,
        }

    def points(self) -> list[Point]:
        """The history, which ends with the present."""
        self.flush()
        return [*self.history, self._point()] if self.live.count % self.step else list(self.history)
