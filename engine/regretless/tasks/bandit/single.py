"""Choosing one action, and learning from its reward. A slate does this for each slot."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

from regretless.features.batch import (
    CHOSEN,
    PROBABILITY,
    ROWS,
    TARGET,
    WEIGHT,
    Batch,
)
from regretless.layer import Layer
from regretless.native import Doubles, compiled, scratch
from regretless.reductions.bandit.guard.guard import Guard
from regretless.reductions.bandit.interface import Explorer, Feedback
from regretless.reductions.bandit.reward_scale import RewardScale
from regretless.structures.random import uniform_of
from regretless.tasks.progress import Progress
from regretless.tasks.task import Task


@compiled
def sample(probabilities: Doubles, draw: float) -> int:
    """The action that a uniform `draw` falls on. Rounding never picks one of probability 0."""
    chosen = 0
    for action in range(len(probabilities)):
        if probabilities[action] > 0.0 and draw >= 0.0:
            chosen, draw = action, draw - probabilities[action]
    return chosen


class SingleAction(Task):
    name: ClassVar = "bandit"
    layers: ClassVar = ("explore", "reduction", "learner")

    base: Explorer
    scale: RewardScale
    guard: Guard
    exploration: Progress
    """Of 1 - the logged probability. Its mean is the chance that deciding again would differ."""
    feedback: Feedback = scratch()
    probabilities: Doubles = scratch()
    costs: Doubles = scratch()
    """With `probabilities`, an entry for each row of the batch."""

    def tune(self, spec: Mapping[str, Any], learner: Layer) -> None:
        guard = self.guard
        guard.least, guard.most = spec.get("rewards", {}).get("range", (-math.inf, math.inf))
        # The guard needs a learner that takes any units, and adds sub-models when asked.
        if hasattr(learner, "robust"):
            guard.is_on = learner.robust = spec["explore"].get("robust", False)

    def _run_single(
        self, batch: Batch, item: int, key: int, learning: bool, answering: bool
    ) -> int:
        first, end = batch.places[item, ROWS] + 1, batch.places[item + 1, ROWS]
        eligible = first + self.example.action_count() if answering else first
        probabilities, costs = self.probabilities[first:eligible], self.costs[first:eligible]
        if answering and eligible < end:
            self.example.row_count = 1
            for row in range(eligible, end):
                self.example.share_row(batch.rows, row)
            self._score_only(self.probabilities[eligible:end], self.costs[eligible:end])
            batch.select(item, self.example)
        if learning:
            self._learn(batch, item, batch.places[item, CHOSEN], probabilities, costs)
        else:
            self._predict(probabilities, costs)
        return sample(probabilities, uniform_of(key))

    def _predict(self, probabilities: Doubles, costs: Doubles) -> None:
        self.base.predict(self.example, self.guard.instance(), probabilities, costs)
        self.guard.spread(probabilities)

    def _learn(
        self, batch: Batch, item: int, action: int, probabilities: Doubles, costs: Doubles
    ) -> None:
        feedback, reward = self.feedback, batch.numbers[item, TARGET]
        feedback.action, feedback.weight = action, batch.numbers[item, WEIGHT]
        feedback.probability = batch.numbers[item, PROBABILITY]
        self.progress.add(reward, feedback.weight)
        self.exploration.add(1.0 - feedback.probability, feedback.weight)
        if self.guard.is_on and len(probabilities):  # The reward may change who decides.
            self._predict(probabilities, costs)
            probabilities, costs = probabilities[:0], costs[:0]
        feedback.cost = 0.0
        if feedback.weight > 0.0:
            key = self.example.action_id(action)
            self.guard.admit(self.scale, key, self.guard.within_range(reward), feedback)
        self.base.learn(self.example, self.guard.instance(), feedback, probabilities, costs)

    def _score_only(self, probabilities: Doubles, costs: Doubles) -> None:
        """For actions that may not be chosen."""
        self._predict(probabilities, costs)
        for action in range(len(probabilities)):
            probabilities[action] = 0.0
