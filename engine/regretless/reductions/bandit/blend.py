"""Several outcomes as one cost: an explorer chooses by their worth, less their prices.

Each outcome j has a sub-model, with an estimate μⱼ(a) and a deviation σⱼ(a) in its own units. With
wⱼ for its worth, λⱼ for the price of its budget, and κ(a) for that of a cap on the action:

    score(a) = Σ wⱼ·μⱼ(a)
    cost(a) = (κ(a) + Σ λⱼ·μⱼ(a) - score(a)) / U,    deviation(a) = √Σ (wⱼ·σⱼ(a))² / U

U = Σ |wⱼ|·unitⱼ keeps costs in standard units. The sub-models never see w, λ or κ, so those can
change at any time. A price gets no optimism: an action is not tried in the hope that it is cheap.

Random tries of a dear action could spend a small budget by themselves. While a price is charged,
they are therefore cut to 2% of the budget, and to half of an action's cap.

Guarantee: for the right prices, the best policy within the budgets and caps minimises this cost.
Cost: one prediction for each outcome.
Source: Agrawal and Devanur, Linear Contextual Bandits with Knapsacks (2016).
"""

import math

from regretless.features.example import Example
from regretless.layer import Layer
from regretless.native import DoubleMatrix, Doubles, Integers, Interface, grown, scratch
from regretless.reductions.bandit.interface import Feedback

WORTH, PRICE, LIMIT = range(3)
"""The columns of `terms` and `caps`."""

_TRIES_OF_BUDGET, _TRIES_OF_CAP = 0.02, 0.5


class OutcomeModel(Interface):
    """One outcome's sub-model. Its values are in the application's units."""

    def unit(self) -> float:
        """That of its standard units, or 0 before it has learned anything."""
        return 0.0

    def predict(self, example: Example, instance: int, values: Doubles) -> None: ...

    def estimate(
        self, example: Example, instance: int, values: Doubles, deviations: Doubles
    ) -> None: ...

    def hedge(self, example: Example, values: Doubles, probabilities: Doubles) -> None:
        """Mix in the tries that this outcome needs, if actions were worth `values` of it."""

    def teach(
        self, example: Example, taken: Feedback, value: float, is_increment: bool
    ) -> None: ...


class Blend(Layer):
    """A `CostEstimator`. Each decision is an `open`, the explorer's questions, and a `close`."""

    base: OutcomeModel = scratch()
    pointer: Integers = scratch()
    addresses: Integers = scratch()
    """Of the sub-models. `base` is whichever of them was last put in `pointer`."""
    terms: DoubleMatrix = scratch()
    capped: Integers = scratch()
    caps: DoubleMatrix = scratch()
    """For each action's key in `capped`."""

    estimates: Doubles = scratch()
    """For each outcome in turn, those of all actions. An explorer that asks often gets a mean."""
    readings: int = scratch()
    values: Doubles = scratch()
    work: Doubles = scratch()

    def open(self, count: int) -> None:
        size = count * len(self.addresses)
        self.estimates, self.readings = grown(self.estimates, size), 0
        self.values, self.work = grown(self.values, count), grown(self.work, count)
        for at in range(size):
            self.estimates[at] = 0.0

    def predict(self, example: Example, instance: int, out: Doubles) -> None:
        unit, values = self._begin(example, out), self.values[: len(out)]
        for outcome in range(len(self.addresses)):
            self.pointer[0] = self.addresses[outcome]
            self.base.predict(example, instance, values)
            self._add(outcome, values, unit, out)

    def estimate(
        self, example: Example, instance: int, means: Doubles, deviations: Doubles
    ) -> None:
        count, unit = len(means), self._begin(example, means)
        values, own, is_known = self.values[:count], self.work[:count], False
        for action in range(count):
            deviations[action] = 0.0
        for outcome in range(len(self.addresses)):
            self.pointer[0] = self.addresses[outcome]
            self.base.estimate(example, instance, values, own)
            self._add(outcome, values, unit, means)
            if self.base.unit() > 0.0 and self.terms[outcome, WORTH] != 0.0:
                is_known = True
                for action in range(count):
                    deviations[action] += (self.terms[outcome, WORTH] * own[action] / unit) ** 2
        for action in range(count):
            deviations[action] = math.sqrt(deviations[action]) if is_known else 1.0

    def learn(self, example: Example, instance: int, feedback: Feedback, out: Doubles) -> None:
        """The explorer only counts examples. Outcomes are learned through `teach`."""

    def teach(
        self, outcome: int, example: Example, taken: Feedback, value: float, is_increment: bool
    ) -> None:
        self.pointer[0] = self.addresses[outcome]
        self.base.teach(example, taken, value, is_increment)

    def close(self, example: Example, probabilities: Doubles, costs: Doubles) -> None:
        """Settle the explorer's distribution, and turn its costs into negated scores."""
        count, unit, leader = len(costs), self._unit(), 0
        for action in range(count):
            leader = action if probabilities[action] > probabilities[leader] else leader
        for at in range(count * len(self.addresses)):
            self.estimates[at] /= self.readings
        for outcome in range(len(self.addresses)):
            if self.terms[outcome, WORTH] > 0.0:
                rate, own = unit / self.terms[outcome, WORTH], self.estimates[outcome * count :]
                for action in range(count):
                    self.values[action] = own[leader] - rate * (costs[action] - costs[leader])
                self.pointer[0] = self.addresses[outcome]
                self.base.hedge(example, self.values[:count], probabilities)
        for action in range(count):
            if action != leader:
                self._restrain(example, action, leader, probabilities)
            costs[action] = 0.0
            for outcome in range(len(self.addresses)):
                worth = self.terms[outcome, WORTH]
                costs[action] -= worth * self.estimates[outcome * count + action]

    def _unit(self) -> float:
        total = 0.0
        for outcome in range(len(self.addresses)):
            self.pointer[0] = self.addresses[outcome]
            total += abs(self.terms[outcome, WORTH]) * self.base.unit()
        return total if total > 1e-100 else 1.0

    def _begin(self, example: Example, costs: Doubles) -> float:
        """Start each cost at the price of the action's cap, and give U."""
        unit = self._unit()
        self.readings += 1
        for action in range(len(costs)):
            cap = self._cap_of(example, action)
            costs[action] = self.caps[cap, PRICE] / unit if cap >= 0 else 0.0
        return unit

    def _add(self, outcome: int, values: Doubles, unit: float, costs: Doubles) -> None:
        rate = (self.terms[outcome, PRICE] - self.terms[outcome, WORTH]) / unit
        for action in range(len(costs)):
            costs[action] += rate * values[action]
            self.estimates[outcome * len(costs) + action] += values[action]

    def _cap_of(self, example: Example, action: int) -> int:
        for cap in range(len(self.capped)):
            if self.capped[cap] == example.action_id(action):
                return cap
        return -1

    def _restrain(self, example: Example, action: int, leader: int, out: Doubles) -> None:
        count, most, cap = len(out), out[action], self._cap_of(example, action)
        if cap >= 0 and self.caps[cap, PRICE] > 0.0:
            most = min(most, _TRIES_OF_CAP * self.caps[cap, LIMIT])
        for outcome in range(len(self.addresses)):
            own = self.estimates[outcome * count :]
            if self.terms[outcome, PRICE] > 0.0 and own[action] > own[leader]:
                allowed = _TRIES_OF_BUDGET * self.terms[outcome, LIMIT] / (count - 1)
                most = min(most, allowed / (own[action] - own[leader]))
        out[leader] += out[action] - most
        out[action] = most
