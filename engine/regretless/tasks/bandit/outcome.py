"""One outcome's sub-model: a whole bandit, whose estimates a blend reads in place of its choices.

Its stored fields have the names of a plain bandit's, so each can become the other.

An *increment* d adds to a value that was learned before, such as a purchase that follows a 0. It is
learned as the target μ + d, where μ is the estimate now. That adds d to the sum of the errors and
nothing else, so the estimates settle where they would have if the total had been learned once.
"""

import math
from collections.abc import Mapping
from typing import Any

from regretless.features.example import Example
from regretless.layer import Layer
from regretless.native import Doubles, grown, scratch
from regretless.reductions.bandit.interface import Feedback
from regretless.structures.index import Index
from regretless.tasks.bandit.single import SingleAction

_MOST_ACTIONS = 2**14
_TRIES, _LOWEST, _HIGHEST, _WIDTH = range(4)


class Outcome(SingleAction):
    """An `OutcomeModel`."""

    actions: Index
    seen: Doubles
    """For each of `actions`, its tries and the extremes of its values."""
    is_budgeted: bool = scratch()
    work: Doubles = scratch()

    def tune(self, spec: Mapping[str, Any], learner: Layer) -> None:
        super().tune(spec, learner)
        self.actions.capacity = _MOST_ACTIONS
        if hasattr(learner, "expects_runs"):
            learner.expects_runs = "late" in spec["rewards"]

    def unit(self) -> float:
        return self.scale.unit if self.scale.count else 0.0

    def predict(self, example: Example, instance: int, values: Doubles) -> None:
        self.base.forecast(example, instance + self.guard.instance(), values)
        self._to_values(example, values)

    def estimate(
        self, example: Example, instance: int, values: Doubles, deviations: Doubles
    ) -> None:
        self.base.appraise(example, instance + self.guard.instance(), values, deviations)
        self._to_values(example, values)
        for action in range(len(values)):
            if not self.scale.has_range():  # The learner has no noise to measure yet.
                row = self.actions.find(example.action_id(action))
                tries = self.seen[row * _WIDTH + _TRIES] if row >= 0 else 0.0
                deviations[action] = 1.0 / math.sqrt(1.0 + tries)
            deviations[action] *= self.scale.unit

    def hedge(self, example: Example, values: Doubles, probabilities: Doubles) -> None:
        for action in range(len(values)):
            values[action] = -self.scale.standard(values[action])
        self.base.hedge(example, self.guard.instance(), values, probabilities)
        self.guard.spread(probabilities)

    def teach(self, example: Example, taken: Feedback, value: float, is_increment: bool) -> None:
        feedback, scale, guard = self.feedback, self.scale, self.guard
        feedback.action, feedback.probability = taken.action, taken.probability
        feedback.weight, feedback.cost = taken.weight, 0.0
        key, count = example.action_id(taken.action), example.action_count()
        self.work = grown(self.work, 2 * count)
        self.learned += not is_increment
        if is_increment:
            self.progress.add_to_last(value, taken.weight)
        else:
            self.progress.add(value, taken.weight)
        if taken.weight == 0.0:
            return
        if is_increment:
            costs = self.work[count : 2 * count]
            self.base.predict(example, guard.instance(), self.work[:count], costs)
            estimate = scale.origin - scale.unit * costs[taken.action]
            guard.admit(scale, key, value, feedback)
            feedback.cost -= estimate / scale.unit
            self._note(key, value, 0.0)
            self._note(key, estimate + value, 0.0)
        else:
            guard.admit(scale, key, guard.within_range(value), feedback)
            self._note(key, value, 1.0)
        self.base.learn(example, guard.instance(), feedback, self.work[:0], self.work[:0])

    def _note(self, key: int, value: float, tries: float) -> None:
        row, is_new = self.actions.claim(key)
        self.seen = grown(self.seen, (row + 1) * _WIDTH)
        own = self.seen[row * _WIDTH :]
        if is_new:
            own[_TRIES], own[_LOWEST], own[_HIGHEST] = 0.0, value, value
        own[_TRIES] += tries
        own[_LOWEST], own[_HIGHEST] = min(own[_LOWEST], value), max(own[_HIGHEST], value)

    def _to_values(self, example: Example, costs: Doubles) -> None:
        """A budgeted estimate stays within what the action itself has spent.

        Actions may differ a thousandfold, and a dear one's noise would swamp a cheap one's
        estimate. One that is untried, and has no features to go by, counts as free.
        """
        for action in range(len(costs)):
            costs[action] = self.scale.origin - self.scale.unit * costs[action]
            if self.is_budgeted:
                row = self.actions.find(example.action_id(action))
                if row >= 0:
                    own = self.seen[row * _WIDTH :]
                    costs[action] = min(max(costs[action], own[_LOWEST]), own[_HIGHEST])
                elif example.starts[action + 1] + 1 >= example.ends[action + 1]:
                    costs[action] = 0.0
