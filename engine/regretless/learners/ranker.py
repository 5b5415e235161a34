"""Bayesian regression for a catalogue's candidates, which starts out agreeing with retrieval.

With s for the signals that retrieval gives a candidate, x for the context's terms, u for the
candidate's own, and m for the mean reward so far:

    reward(x, a) = m · ( s·w  +  Σ xᵢ·wᵢ  +  Σ xᵢ·wᵢₐ  +  Σ xᵢuⱼ·wᵢⱼ )
                       signals    shared      by id      by features

The signals' weights have a full covariance, and a prior mean that follows retrieval's `score`. The
rest are the diagonal tail of the `bayesian` learner, with priors that start narrow and are learned.
So among many candidates it departs from retrieval only on evidence. All weights are multiples of m,
which gives the priors the same meaning at any click rate.

A candidate that is on trial is given a deviation that makes an optimistic explorer choose it.
Until two targets differ nothing is learned: successes are reported long before failures are known.

Guarantee: for a constant m, the signals' part alone is exact Bayesian ridge regression.
Cost: O(context × action features) for an action.
Source: Graepel and others, Web-Scale Bayesian Click-Through Rate Prediction (2010); Covington,
Adams and Sargin, Deep Neural Networks for YouTube Recommendations (2016), for the two stages.
"""

import math

import numpy as np

from regretless.features.example import CATEGORY, CONTEXT, NUMBER, WORD, Example
from regretless.features.fields import ACTION_ROOT
from regretless.inputs.retrieval import NAMESPACE, SCORE, SIGNALS, TRIAL, UNPROVEN
from regretless.layer import Demand, Layer, parameter
from regretless.learners.bayesian.basis import ABSENT
from regretless.learners.bayesian.priors import FEATURE, OWN, SHARED, Priors, kind_factor
from regretless.learners.bayesian.tail import BYTES_PER_WEIGHT, Partner, Tail
from regretless.learners.bayesian.terms import CONSTANT, Terms
from regretless.native import Doubles, Integers, borrowing, grown, scratch
from regretless.structures.feature_stats import BYTES_PER_FEATURE
from regretless.structures.hashing import combine, key_of

_SIZE = len(SIGNALS) + 1
"""The signals, and a constant."""
_SEEN, _FIRST, _REWARD, _NOISE, _MEANS = range(5)
_COVARIANCE = _MEANS + _SIZE
_WIDTH = _COVARIANCE + _SIZE * _SIZE

_SLOPE, _SIGNAL_PRIOR, _DIFFUSION = 2.0, 0.25, 1e-6
_FIRST_GUESS = {
    CONSTANT: (0.1, 0.03, 0.03),
    NUMBER: (0.1, 0.01, 0.03),
    CATEGORY: (0.1, 0.01, 0.03),
    WORD: (0.1, 0.01, 0.03),
}
_FIRST_REWARD, _FIRST_COUNT, _MEMORY = 0.1, 10.0, 5000.0
_LEAST_REWARD, _LEAST_NOISE, _TRIAL_DEVIATION = 1e-4, 0.5, 1000.0
_HEAVIEST = 1e3


def _key(*path: str) -> int:
    key = ACTION_ROOT
    for name in path:
        key = combine(key ^ key_of("namespace"), key_of(name))
    return key


_UNPROVEN_REACH = 4.0
"""How much wider the prior of an item's own weight is if nobody had liked it."""


class Ranker(Layer):
    """Like every learner under a bandit, it is taught costs: rewards with their sign turned."""

    memory_mb: int = parameter(60, "At this size, rare features are evicted.", ge=2, le=16384)

    context: Terms
    action: Terms
    priors: Priors
    tail: Tail
    table: Doubles
    """For each sub-model: m, the noise, and the posterior of the signals' weights."""
    updates: int

    prior: Doubles = scratch()
    """A row of the table before it has learned."""
    keys: Integers = scratch()
    """Those of the signals."""
    signals: Doubles = scratch()
    gains: Doubles = scratch()
    rest: Example = scratch()
    """An action's features but the signals."""
    slots: Integers = scratch()

    def setup(self, demand: Demand) -> Demand:
        budget = (self.memory_mb - 0.5) * 2**20
        self.context = Terms(is_context=True)
        self.context.census.index.capacity = int(0.08 * budget / BYTES_PER_FEATURE)
        self.action.census.index.capacity = int(0.02 * budget / BYTES_PER_FEATURE)
        self.tail.index.capacity = min(int(0.9 * budget / BYTES_PER_WEIGHT), 2**27)
        for kind, variances in _FIRST_GUESS.items():
            for side, variance in zip((SHARED, OWN, FEATURE), variances):
                self.priors.factors[kind_factor(kind, side)] = variance
        prior = np.zeros(_WIDTH)
        prior[_REWARD], prior[_NOISE] = _FIRST_REWARD, _FIRST_REWARD
        prior[_MEANS + SCORE] = _SLOPE
        prior[_COVARIANCE:] = np.diag([_SIGNAL_PRIOR] * (_SIZE - 1) + [4.0]).ravel()
        self.prior, self.signals, self.gains = prior, np.zeros(_SIZE), np.zeros(_SIZE)
        self.keys = np.array([_key(NAMESPACE, name) for name in SIGNALS])
        return demand

    def predict_actions(self, example: Example, instance: int, out: Doubles) -> None:
        self.estimate_actions(example, instance, out, out[:0])

    def estimate_actions(
        self, example: Example, instance: int, means: Doubles, deviations: Doubles
    ) -> None:
        """The deviations are those of an action's own weights, whose doubt trying it removes."""
        state, shared = self._state(instance), self._read_context(example, instance)[0]
        for action in range(len(means)):
            mean, variance = self._read_action(example, instance, action, state)
            means[action] = -state[_REWARD] * (shared + mean)
            if len(deviations):
                trial = _TRIAL_DEVIATION * (self.signals[TRIAL] > 0.0)
                deviations[action] = state[_REWARD] * (math.sqrt(variance) + trial)

    def learn_action(
        self, example: Example, instance: int, action: int, target: float, weight: float
    ) -> float:
        if weight > 0.0:
            self._reserve(instance)
        state, shared = self._state(instance), self._read_context(example, instance)
        own = self._read_action(example, instance, action, state)
        scale, predicted = state[_REWARD], shared[0] + own[0]
        if weight > 0.0 and self._has_varied(state, target):
            weight, error = min(max(weight, 1e-12), _HEAVIEST), -target / scale - predicted
            noise = max(state[_NOISE] / scale**2, _LEAST_NOISE) / weight
            variance = noise + shared[1] + own[1] + self._find_gains(state)
            self._correct(example, instance, action, state, error, variance)
            state[_SEEN] = min(state[_SEEN], _MEMORY) + weight
            share = weight / (state[_SEEN] + _FIRST_COUNT)
            state[_NOISE] += share * ((target + scale) ** 2 - state[_NOISE])
            state[_REWARD] = max(scale - share * (target + scale), _LEAST_REWARD)
            self._observe(example)
        return -scale * predicted

    def _state(self, instance: int) -> Doubles:
        start = instance * _WIDTH
        return self.table[start : start + _WIDTH] if start < len(self.table) else self.prior

    def _reserve(self, instance: int) -> None:
        old = self.table
        if instance * _WIDTH >= len(old):
            self.table = np.empty((instance + 1) * _WIDTH)
            for i in range(len(self.table)):
                self.table[i] = old[i] if i < len(old) else self.prior[i % _WIDTH]

    def _has_varied(self, state: Doubles, target: float) -> bool:
        if state[_SEEN] == 0.0:
            state[_SEEN], state[_FIRST] = 1.0, target
        return bool(state[_SEEN] > 1.0 or target != state[_FIRST])

    def _read_context(self, example: Example, instance: int) -> tuple[float, float]:
        """The mean and the variance of the shared part."""
        self.context.read(example, example.starts[CONTEXT], example.ends[CONTEXT])
        self.slots = grown(self.slots, self.context.size)
        for term in range(self.context.size):
            self.slots[term] = ABSENT
        everyone = Partner(combine(instance, 0), 1.0, 0, SHARED, False)
        return self.tail.estimate(self.context, self.slots, everyone, self.priors)

    @borrowing
    def _read_action(
        self, example: Example, instance: int, action: int, state: Doubles
    ) -> tuple[float, float]:
        """The mean of the other parts, and the variance of those in the tail."""
        self._split(example, action)
        self.action.read(self.rest, 0, self.rest.size)
        mean = variance = 0.0
        for j in range(_SIZE):
            mean += self.signals[j] * state[_MEANS + j]
        for term in range(self.action.size):
            partner = self._partner(example, instance, action, term)
            part = self.tail.estimate(self.context, self.slots, partner, self.priors)
            mean, variance = mean + part[0], variance + part[1]
        return mean, variance

    @borrowing
    def _split(self, example: Example, action: int) -> None:
        """Fill `signals` and `rest`."""
        signals, keys, rest = self.signals, self.keys, self.rest
        for j in range(_SIZE):
            signals[j] = j == _SIZE - 1
        rest.clear()
        for i in range(example.starts[action + 1], example.ends[action + 1]):
            key, j = example.keys[i], 0 if example.kinds[i] == NUMBER else _SIZE - 1
            while j < _SIZE - 1 and keys[j] != key:
                j += 1
            if j < _SIZE - 1:
                signals[j] = min(max(example.values[i], -9.0), 9.0)
            else:
                rest.add(key, example.values[i], example.groups[i], example.kinds[i])
        rest.end_row(0)

    @borrowing
    def _partner(self, example: Example, instance: int, action: int, term: int) -> Partner:
        """One of the terms of the action last read. Its constant stands for its id."""
        if term == 0:
            reach = 1.0 + _UNPROVEN_REACH * min(max(self.signals[UNPROVEN], 0.0), 1.0)
            return Partner(combine(instance, example.action_id(action)), reach, 0, OWN, False)
        key, value = combine(instance, self.action.keys[term]), np.float64(self.action.values[term])
        return Partner(key, value, self.action.groups[term], FEATURE, False)

    def _find_gains(self, state: Doubles) -> float:
        """Ps, and sᵀPs."""
        doubt = 0.0
        for i in range(_SIZE):
            self.gains[i] = 0.0
            for j in range(_SIZE):
                self.gains[i] += state[_COVARIANCE + i * _SIZE + j] * self.signals[j]
            doubt += self.gains[i] * self.signals[i]
        return doubt

    def _correct(
        self,
        example: Example,
        instance: int,
        action: int,
        state: Doubles,
        error: float,
        variance: float,
    ) -> None:
        """In each part:  w += Px·e/S,  P -= PxxᵀP/S."""
        gains, context, slots, priors = self.gains, self.context, self.slots, self.priors
        for i in range(_SIZE):
            state[_MEANS + i] += gains[i] * error / variance
            for j in range(_SIZE):
                state[_COVARIANCE + i * _SIZE + j] -= gains[i] * gains[j] / variance
            own = _COVARIANCE + i * _SIZE + i
            state[own] += _DIFFUSION * (state[own] < self.prior[own])
        everyone = Partner(combine(instance, 0), 1.0, 0, SHARED, False)
        self.tail.update(context, slots, everyone, priors, error, variance)
        for term in range(self.action.size):
            partner = self._partner(example, instance, action, term)
            self.tail.update(context, slots, partner, priors, error, variance)
        priors.step(error, 1.0 / variance)

    def _observe(self, example: Example) -> None:
        """Learn the features' units, from an action on offer: the chosen are a biased sample."""
        self.updates += 1
        self.context.observe(example, CONTEXT, False)
        self._split(example, combine(self.updates, 0) % example.action_count())
        self.action.observe(self.rest, 0, False)
