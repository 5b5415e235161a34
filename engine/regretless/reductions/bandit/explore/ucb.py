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

If `robust`, three things are added. Where rewards differ in size, each action has its own noise
(`payoffs.py`). After t examples, an action gets 4.5/√t of the decisions, or 0.2 if that is less,
times the hope that an unseen tail makes it the best; hopes count for at most 1.5 in all. And when
the log shows that rewards come late, decisions are shared among the bounds as if those pending had
been tried (`backlog.py`). Over the `bayesian` learner, the model is also guarded against freak
rewards, outages, and changes of unit or sign (`guard/guard.py`).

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
from regretless.native import Doubles, Integers, grown, scratch
from regretless.reductions.bandit.explore.backlog import Backlog, share_out
from regretless.reductions.bandit.explore.distribution import (
    add_to_leaders,
    apply_floor,
    is_tied,
    lowest,
    probability_floor,
)
from regretless.reductions.bandit.explore.explorer import BaseExplorer
from regretless.reductions.bandit.explore.payoffs import Payoffs
from regretless.reductions.bandit.interface import Feedback
from regretless.structures.hashing import combine
from regretless.structures.index import Index

_MOST_ACTIONS = 2**14
"""How many actions have counts. One that is evicted starts again as a newcomer."""
_TAIL_TRIES, _MOST_FOR_TAILS, _MOST_HOPE = 4.5, 0.2, 1.5
_ESTABLISHED = 20.0
"""Below this `due`, the bound alone explores an action well enough."""
_LEAST_PERIOD = 8


class UpperConfidenceBound(BaseExplorer):
    optimism: float = parameter(0.8, "How many deviations an action is given.", ge=0, le=1e3)
    floor: float = probability_floor(0.01)
    robust: bool = parameter(
        True,
        "Whether to allow for rewards that are rare and large, late or faulty.",
        formerly=False,
    )

    actions: Index
    due: Doubles
    taken: Doubles
    learned: int
    payoffs: Payoffs
    backlog: Backlog

    pending: float = scratch()
    """The size of the backlog, where the caller knows it."""
    rows: Integers = scratch()
    work: Doubles = scratch()
    again: Doubles = scratch()

    def setup(self, demand: Demand) -> Demand:
        self.actions.capacity = _MOST_ACTIONS
        return demand

    def predict(
        self, example: Example, instance: int, probabilities: Doubles, costs: Doubles
    ) -> None:
        count = len(costs)
        rows = self._find_rows(example, instance, count)
        deviations = self.work[:count]
        widths, spare = self.work[count : 2 * count], self.work[2 * count : 3 * count]
        self.base.estimate(example, instance, costs, deviations)
        if (self.actions.count == 0 or costs[0] < 0.0) and is_tied(costs):
            self._match_successes(rows, probabilities)
        else:
            self._find_widths(rows, costs, deviations, widths)
            if not self._share_backlog(rows, costs, deviations, widths, spare, probabilities):
                for action in range(count):
                    spare[action], probabilities[action] = costs[action] - widths[action], 0.0
                add_to_leaders(spare, 1.0, probabilities)
            if self.robust:
                self._try_tails(rows, costs, 0.0, spare, probabilities)
        apply_floor(probabilities, self.floor)

    def update(self, example: Example, instance: int, feedback: Feedback) -> None:
        count = example.action_count()
        self.learned += 1
        if self.robust:
            self._measure_backlog(example, instance, feedback)
        for action in range(count):
            row, is_new = self.actions.claim(combine(instance, example.action_id(action)))
            if is_new:
                self.due, self.taken = grown(self.due, row + 1), grown(self.taken, row + 1)
                self.due[row] = self.taken[row] = 0.0
                self.payoffs.clear(row)
            self.due[row] += 1.0 / count
            if action == feedback.action:
                self.taken[row] += 1.0
                self.payoffs.observe(row, feedback)
        self.base.learn(example, instance, feedback, self.nothing)

    def appraise(
        self, example: Example, instance: int, costs: Doubles, deviations: Doubles
    ) -> None:
        self.base.estimate(example, instance, costs, deviations)
        if self.robust:
            for at, row in enumerate(self._find_rows(example, instance, len(costs))):
                costs[at], deviations[at] = self.payoffs.adjust(row, costs[at], deviations[at])

    def hedge(
        self, example: Example, instance: int, costs: Doubles, probabilities: Doubles
    ) -> None:
        """Its examples may have named only the action taken, so `due` is guessed from its age."""
        if self.robust:
            count = len(costs)
            rows = self._find_rows(example, instance, count)
            self._try_tails(rows, costs, self.learned / count, self.work[:count], probabilities)

    def _find_rows(self, example: Example, instance: int, count: int) -> Integers:
        self.rows, self.work = grown(self.rows, count), grown(self.work, 3 * count)
        for action in range(count):
            self.rows[action] = self.actions.find(combine(instance, example.action_id(action)))
        return self.rows[:count]

    def _find_widths(
        self, rows: Integers, costs: Doubles, deviations: Doubles, widths: Doubles
    ) -> None:
        """How far each bound lies from its cost. If `robust`, the costs gain their excesses."""
        fair_share = 0.0
        for deviation in deviations:
            fair_share += 1.0 / (len(costs) * max(deviation * deviation, 1e-100))
        for action, deviation in enumerate(deviations):
            due, taken = self._counts(rows[action])
            neglect = max(due / (1.0 + taken), min(fair_share * deviation**2, 1e12))
            own = deviation
            if self.robust:
                costs[action], own = self.payoffs.adjust(rows[action], costs[action], deviation)
            widths[action] = self.optimism * own * math.sqrt(math.log(2.0 + neglect))

    def _share_backlog(
        self,
        rows: Integers,
        costs: Doubles,
        deviations: Doubles,
        widths: Doubles,
        counts: Doubles,
        out: Doubles,
    ) -> bool:
        """Fill in the probabilities, if decisions are pending."""
        size = max(self.backlog.size if self.robust else 0.0, self.pending)
        if size < 1.0:
            return False
        for action, deviation in enumerate(deviations):
            counts[action] = 1.0 / max(deviation * deviation, 1e-100)
        return share_out(costs, widths, counts, min(size / self._age(rows), 1.0), out)

    def _try_tails(
        self, rows: Integers, costs: Doubles, least_due: float, hopes: Doubles, out: Doubles
    ) -> None:
        least, total = lowest(costs), 0.0
        for action in range(len(costs)):
            due = max(self._counts(rows[action])[0], least_due)
            hope = self.payoffs.hope(rows[action], costs[action], least)
            hopes[action] = hope if due >= _ESTABLISHED and costs[action] > least else 0.0
            total += hopes[action]
        if total > 0.0:
            rate = min(_TAIL_TRIES / math.sqrt(self._age(rows)), _MOST_FOR_TAILS)
            share = rate * min(total, _MOST_HOPE)
            for action in range(len(costs)):
                out[action] += share * (hopes[action] / total - out[action])

    def _measure_backlog(self, example: Example, instance: int, feedback: Feedback) -> None:
        """Decide again for one example in K or so, which costs as much as one action does."""
        count = example.action_count()
        period = max(count, _LEAST_PERIOD)
        if combine(self.learned, 1) % period == 0:
            self.again = grown(self.again, 2 * count)
            pending, self.pending = self.pending, 0.0  # What is learned must not depend on it.
            self.predict(example, instance, self.again[:count], self.again[count : 2 * count])
            self.pending = pending
            current = self.again[feedback.action]
            self.backlog.observe(feedback.probability, current, self.floor, period)

    def _age(self, rows: Integers) -> float:
        """How many examples it has learned. The first release counted them only by action."""
        taken = 0.0
        for row in rows:
            taken += self._counts(row)[1]
        return max(taken, self.learned, 1.0)

    def _match_successes(self, rows: Integers, out: Doubles) -> None:
        total = 0.0
        for action in range(len(out)):
            out[action] = 1.0 + self._counts(rows[action])[1]
            total += out[action]
        for action in range(len(out)):
            out[action] /= total

    def _counts(self, row: int) -> tuple[float, float]:
        """An action's `due` and `taken`."""
        return (self.due[row], self.taken[row]) if row >= 0 else (0.0, 0.0)
