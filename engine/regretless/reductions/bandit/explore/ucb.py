"""The upper confidence bound: choose the action that could plausibly be the best.

    bound(a) = reward(a) + optimism · deviation(a) · √ln(2 + neglect(a))

The learner gives the reward and its deviation. The logarithm is that of the MOSS index: `neglect`
is how many times fewer examples an action has had than its fair share. It grows without end for an
action that began with bad luck, so that one is tried again, and it stays small for a leader and
for a newcomer to a large catalogue. It is the larger of two measures:

- over all contexts, due/(1 + taken), where each example that offers it among K adds 1/K to `due`;
- in this context, the same with 1/deviation² standing for each action's count.

The highest bound gets all the probability, but for the floor.

An application reports its successes long before the windows of its failures close. While all that
was learned is the same success, the estimates tie, and the highest bound would be that of whatever
has succeeded least. Until they differ, therefore, P(a) ∝ 1 + taken(a).

Guarantee: regret Õ(√T) if the rewards are linear in the learner's features and its deviations
are wide enough, plus the floor's share of random choices.
Cost: one prediction, with uncertainties.
Source: Li, Chu, Langford and Schapire, A Contextual-Bandit Approach to Personalized News Article
Recommendation (2010); Audibert and Bubeck, Minimax Policies for Adversarial and Stochastic Bandits
(2009).
"""

import math

from regretless.features.example import Example
from regretless.layer import Demand, parameter
from regretless.native import Doubles, grown, scratch
from regretless.reductions.bandit.explore.distribution import (
    add_to_leaders,
    apply_floor,
    is_tied,
    probability_floor,
)
from regretless.reductions.bandit.explore.explorer import BaseExplorer
from regretless.reductions.bandit.interface import Feedback
from regretless.structures.hashing import combine
from regretless.structures.index import Index

_MOST_ACTIONS = 2**14
"""How many actions have counts. One that is evicted starts again as a newcomer."""


class UpperConfidenceBound(BaseExplorer):
    optimism: float = parameter(0.8, "How many deviations an action is given.", ge=0, le=1e3)
    floor: float = probability_floor(0.01)

    actions: Index
    due: Doubles
    taken: Doubles
    deviations: Doubles = scratch()
    bounds: Doubles = scratch()
    """As costs: the lowest wins."""

    def setup(self, demand: Demand) -> Demand:
        self.actions.capacity = _MOST_ACTIONS
        return demand

    def predict(
        self, example: Example, instance: int, probabilities: Doubles, costs: Doubles
    ) -> None:
        self.deviations = grown(self.deviations, len(costs))
        deviations = self.deviations[: len(costs)]
        self.base.estimate(example, instance, costs, deviations)
        if self.actions.count == 0 or (costs[0] < 0.0 and is_tied(costs)):
            self._match_successes(example, instance, probabilities)
        else:
            self._favour_best_bound(example, instance, costs, deviations, probabilities)
        apply_floor(probabilities, self.floor)

    def update(self, example: Example, instance: int, feedback: Feedback) -> None:
        count = example.action_count()
        for action in range(count):
            row, is_new = self.actions.claim(combine(instance, example.action_id(action)))
            if is_new:
                self.due, self.taken = grown(self.due, row + 1), grown(self.taken, row + 1)
                self.due[row] = self.taken[row] = 0.0
            self.due[row] += 1.0 / count
            self.taken[row] += action == feedback.action
        self.base.learn(example, instance, feedback, self.nothing)

    def _favour_best_bound(
        self, example: Example, instance: int, costs: Doubles, deviations: Doubles, out: Doubles
    ) -> None:
        self.bounds = grown(self.bounds, len(costs))
        bounds, fair_share = self.bounds[: len(costs)], 0.0
        for deviation in deviations:
            fair_share += 1.0 / (len(costs) * max(deviation * deviation, 1e-100))
        for action, deviation in enumerate(deviations):
            due, taken = self._counts(example, instance, action)
            neglect = max(due / (1.0 + taken), min(fair_share * deviation**2, 1e12))
            width = self.optimism * deviation * math.sqrt(math.log(2.0 + neglect))
            bounds[action], out[action] = costs[action] - width, 0.0
        add_to_leaders(bounds, 1.0, out)

    def _match_successes(self, example: Example, instance: int, out: Doubles) -> None:
        total = 0.0
        for action in range(len(out)):
            out[action] = 1.0 + self._counts(example, instance, action)[1]
            total += out[action]
        for action in range(len(out)):
            out[action] /= total

    def _counts(self, example: Example, instance: int, action: int) -> tuple[float, float]:
        """An action's `due` and `taken`."""
        row = self.actions.find(combine(instance, example.action_id(action)))
        return (self.due[row], self.taken[row]) if row >= 0 else (0.0, 0.0)
