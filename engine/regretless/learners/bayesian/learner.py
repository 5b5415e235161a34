"""Bayesian regression, online: a mean and an uncertainty for each prediction, and no rate to tune.

With x for the context's `terms`, u for an action's, and φ(x) for the context's dense `basis`:

    f(x, a) = Σ xᵢ·wᵢ  +  Σ xᵢ·wᵢₐ  +  Σ xᵢuⱼ·wᵢⱼ  +  φ(x)·wₐ
              shared      by id        by features    the action's block

The weights are Gaussian. The first three sums are the diagonal `tail`. A block has a full
covariance, and comes from a capped `pool`. All learn by one Kalman update, which drops the
covariances between parts. For an example of weight h, with the error e:

    S = 1/h + Σ xᵀPx over the parts;    in each part:  w += Px·e/S,  P -= PxxᵀP/S

An action that has a vector also has `directions`, which are further weights of the tail.

Variances are in units of the noise, which is estimated (`targets`), as are the `priors`. When the
errors show that the world has changed (`changes`), the posteriors widen.

Guarantee: a block alone is exact Bayesian ridge regression; the units of targets and of numbers
change nothing; memory stays under `memory_mb`, beyond the room to work on one example.
Cost: O(context × action features) for an action, and 37,000 multiplications if it has a block.
Source: Puskorius and Feldkamp, Decoupled Extended Kalman Filter Training (1991); Graepel and
others, Web-Scale Bayesian Click-Through Rate Prediction (2010); MacKay, Bayesian Interpolation
(1992).
"""

import math

import numpy as np

from regretless.features.example import CONTEXT, Example
from regretless.layer import Demand, Layer, parameter
from regretless.learners.bayesian.basis import SIZE, WAVE_POWER, Basis
from regretless.learners.bayesian.changes import ChangeDetectors
from regretless.learners.bayesian.directions import Directions
from regretless.learners.bayesian.fits import Fits
from regretless.learners.bayesian.journal import BYTES_PER_STEP
from regretless.learners.bayesian.memo import Memo
from regretless.learners.bayesian.pool import BYTES_PER_BLOCK, Pool
from regretless.learners.bayesian.priors import FEATURE, OWN, SHARED, Priors
from regretless.learners.bayesian.tail import BYTES_PER_WEIGHT, Partner, Tail
from regretless.learners.bayesian.targets import Targets
from regretless.learners.bayesian.terms import Terms
from regretless.learners.bayesian.units import BYTES_PER_NUMBER
from regretless.learners.joint import NO_ACTION
from regretless.native import Doubles, borrowing, compiled, scratch
from regretless.structures.feature_stats import BYTES_PER_FEATURE
from regretless.structures.hashing import combine

_LIGHTEST, _HEAVIEST = 1e-12, 1e3
"""A weight beyond these counts as the nearest."""
_FAMILIAR = 5.0
"""The experience that halves the doubt about an action that has no block."""
_HEAD_START = 0.7
"""At first, the action that fits best is taken to cost less by this much of the range."""
_LONGEST_JOURNAL = 2**16
"""A few thousand examples at most, which bounds the time that opening a file takes."""


@compiled
def _owner(example: Example, instance: int, action: int) -> int:
    """The key of an action in a sub-model."""
    return combine(instance, 1 if action == NO_ACTION else example.action_id(action))


@compiled
def _everyone(instance: int) -> Partner:
    """The partner of the shared weights."""
    return Partner(combine(instance, 0), 1.0, 0, SHARED, False)


@borrowing
def _partner(terms: Terms, term: int, instance: int, owner: int, has_block: bool) -> Partner:
    """One of an action's terms. Its constant stands for its id."""
    if term == 0:
        return Partner(owner, 1.0, 0, OWN, has_block)
    key, value = combine(instance, terms.keys[term]), np.float64(terms.values[term])
    return Partner(key, value, terms.groups[term], FEATURE, False)


class Bayesian(Layer):
    memory_mb: int = parameter(60, "At this size, rare features are evicted.", ge=2, le=16384)

    context: Terms
    action: Terms
    basis: Basis
    priors: Priors
    pool: Pool
    tail: Tail
    fits: Fits
    targets: Targets
    detectors: ChangeDetectors
    """The first watches the first sub-model, and each of the others a block."""
    updates: int
    last_target: float

    directions: Directions = scratch()
    memo: Memo = scratch()
    robust: bool = scratch()
    """Set by a robust bandit: numbers may change their units, and any sub-model may be in use."""
    expects_runs: bool = scratch()
    """Set for a late outcome: high or low targets in a row are then no sign of a change."""

    def setup(self, demand: Demand) -> Demand:
        budget = (self.memory_mb - 0.5) * 2**20
        self.context = Terms(is_context=True)
        self.context.census.index.capacity = int(0.08 * budget / BYTES_PER_FEATURE)
        self.action.census.index.capacity = int(0.02 * budget / BYTES_PER_FEATURE)
        self.context.units.index.capacity = int(0.02 * budget / BYTES_PER_NUMBER)
        self.action.units.index.capacity = int(0.01 * budget / BYTES_PER_NUMBER)
        self.tail.index.capacity = min(int(0.5 * budget / BYTES_PER_WEIGHT), 2**27)
        self.pool.capacity = int(0.4 * budget / (1.5 * BYTES_PER_BLOCK))
        self.pool.journal.capacity = min(int(0.03 * budget / BYTES_PER_STEP), _LONGEST_JOURNAL)
        self.fits.budget = int(0.08 * budget)
        self.basis.setup(demand.seed)
        return demand

    def predict(self, example: Example, instance: int) -> float:
        self._read(example)
        return self._mean(example, instance, NO_ACTION)

    def uncertainty(self, example: Example, instance: int) -> float:
        self._read(example)
        variance = self._predict(example, instance, NO_ACTION)[1]
        return math.sqrt(variance * (self.targets.units(instance)[1] or 1.0))

    def learn(self, example: Example, instance: int, target: float, weight: float) -> float:
        return self.learn_action(example, instance, NO_ACTION, target, weight)

    def predict_range(self, example: Example, first: int, out: Doubles) -> None:
        self._read(example)
        for j in range(len(out)):
            out[j] = self._mean(example, first + j, NO_ACTION)

    def learn_range(
        self, example: Example, first: int, targets: Doubles, weights: Doubles, out: Doubles
    ) -> None:
        self.predict_range(example, first, out)
        before = self.updates
        for j in range(len(out)):
            if weights[j] > 0.0:
                self._make_room(_owner(example, first + j, NO_ACTION))
                belief = self._predict(example, first + j, NO_ACTION)
                self._update(example, first + j, NO_ACTION, targets[j], weights[j], belief)
        if self.updates > before:
            self._observe(example)

    def predict_actions(self, example: Example, instance: int, out: Doubles) -> None:
        self.estimate_actions(example, instance, out, out[:0])

    def estimate_actions(
        self, example: Example, instance: int, means: Doubles, deviations: Doubles
    ) -> None:
        """The deviations leave out the shared part, whose doubt favours no action."""
        self._read(example)
        self._compare(example, instance)
        shared, noise = self._shared(instance)[0], self.targets.units(instance)[1] or 1.0
        is_known = self.targets.is_known(instance)
        for action in range(len(means)):
            mean, variance = self._own(example, instance, action)
            means[action] = self.targets.confine(instance, shared + mean)
            if len(deviations):
                deviations[action] = math.sqrt(variance * noise) if is_known else 1.0

    def learn_action(
        self, example: Example, instance: int, action: int, target: float, weight: float
    ) -> float:
        self._read(example)
        if action != NO_ACTION:
            self._compare(example, instance)
        belief = self._predict(example, instance, action)
        predicted = self.targets.confine(instance, belief[0])
        if weight > 0.0:
            if self._make_room(_owner(example, instance, action)):
                belief = self._predict(example, instance, action)
            self._update(example, instance, action, target, weight, belief)
            self._observe(example)
        return predicted

    def _read(self, example: Example) -> None:
        self.context.read(example, example.starts[CONTEXT], example.ends[CONTEXT])
        self._project()
        self.directions.is_empty = True

    def _compare(self, example: Example, instance: int) -> None:
        if len(example.vectors):
            self.directions.compare(example, instance, self.context.topics, self.fits)

    def _project(self) -> None:
        self.basis.project(self.context)
        self.pool.refresh(self.basis, self.priors)
        self.memo.clear()

    def _mean(self, example: Example, instance: int, action: int) -> float:
        return self.targets.confine(instance, self._predict(example, instance, action)[0])

    def _predict(self, example: Example, instance: int, action: int) -> tuple[float, float]:
        """f(x, a), and Σ xᵀPx over the parts."""
        shared, own = self._shared(instance), self._own(example, instance, action)
        return shared[0] + own[0], shared[1] + own[1]

    def _shared(self, instance: int) -> tuple[float, float]:
        """The part of a prediction that is the same for all actions."""
        mean, variance = self.tail.estimate(
            self.context, self.basis.slots, _everyone(instance), self.priors
        )
        return self.targets.units(instance)[0] + mean, variance

    @borrowing
    def _own(self, example: Example, instance: int, action: int) -> tuple[float, float]:
        """The part of a prediction that depends on the action."""
        owner = _owner(example, instance, action)
        block = self.pool.find(owner)
        mean, variance = self._dense(owner, block)
        terms = self._action_terms(example, action)
        for term in range(terms.size):
            partner = _partner(terms, term, instance, owner, block >= 0)
            part = self.memo.estimate(
                self.tail, self.context, self.basis.slots, partner, self.priors
            )
            mean, variance = mean + part[0], variance + part[1]
        if not self.directions.is_empty:
            self.directions.read(example, action)
            part = self.directions.estimate(self.tail, instance, self.priors)
            head_start = _HEAD_START * self.targets.span(instance) * self.directions.leads[action]
            mean, variance = mean + part[0] - head_start, variance + part[1]
        return mean, variance

    @borrowing
    def _dense(self, owner: int, block: int) -> tuple[float, float]:
        """φ(x)·wₐ and its variance. With no block, that is the waves' prior, less experience."""
        if self.basis.is_empty:
            return 0.0, 0.0
        if block >= 0:
            return self.pool.estimate(block, self.basis.vector)
        prior = (SIZE - self.basis.owners.count) * WAVE_POWER * self.pool.wanted[0]
        return 0.0, prior / (1.0 + self.tail.experience(owner) / _FAMILIAR)

    @borrowing
    def _action_terms(self, example: Example, action: int) -> Terms:
        """u, which lasts until the next action is read."""
        start = example.starts[action + 1]
        self.action.read(example, start, start if action == NO_ACTION else example.ends[action + 1])
        return self.action

    def _update(
        self,
        example: Example,
        instance: int,
        action: int,
        target: float,
        weight: float,
        belief: tuple[float, float],
    ) -> None:
        """`belief` is what `_predict` gives, once there is room."""
        block = self.pool.find(_owner(example, instance, action))
        self.updates += 1
        weight = min(max(weight, _LIGHTEST), _HEAVIEST)  # h
        predicted, doubt = belief  # f, Σ xᵀPx
        variance = 1.0 / weight + doubt  # S
        error, surprise = self.targets.observe(instance, target, weight, predicted, 1.0 + doubt)
        self._correct(example, instance, action, block, error, variance)
        if not self.directions.is_empty and self.directions.leads[action] != 0.0:
            gain = -min(weight, 1.0) * error / self.targets.span(instance)
            self.fits.learn(_owner(example, instance, action), self.context.topics.offset, gain)
        spread = self.targets.units(instance)[1] * variance  # σ²S
        self.priors.step(error, 1.0 / spread if spread > 1e-200 else 0.0)
        if not self.expects_runs:
            self._watch(instance, block, target, surprise * min(weight, 1.0))
        self.memo.clear()

    def _make_room(self, owner: int) -> bool:
        """Give the context its dense coordinates and `owner` a block. False if none is new."""
        first, end = self.basis.admit(self.context, self.updates)
        for coordinate in range(first, end):
            for block in range(self.pool.count):
                self.pool.forget(block, coordinate)
        if first < end:
            self._project()
        lacks_block = self.pool.find(owner) < 0 and not self.basis.is_empty
        if lacks_block and self.pool.grant(owner, self.updates) >= 0:
            self.memo.clear()
            return True
        return first < end

    def _correct(
        self,
        example: Example,
        instance: int,
        action: int,
        block: int,
        error: float,
        variance: float,
    ) -> None:
        """In each part:  w += Px·e/S,  P -= PxxᵀP/S."""
        context, slots, priors = self.context, self.basis.slots, self.priors
        owner, terms = _owner(example, instance, action), self._action_terms(example, action)
        self.tail.update(context, slots, _everyone(instance), priors, error, variance)
        for term in range(terms.size):
            partner = _partner(terms, term, instance, owner, block >= 0)
            self.tail.update(context, slots, partner, priors, error, variance)
        if not self.directions.is_empty:
            self.directions.read(example, action)
            self.directions.update(self.tail, instance, priors, error, variance)
        if block >= 0 and not self.basis.is_empty:
            self.pool.update(block, self.basis, priors, error, variance, self.updates)

    def _watch(self, instance: int, block: int, target: float, surprise: float) -> None:
        """Widen the posteriors by the square of a shift, once the errors show one."""
        # Equal targets in a row may be an outage, which a robust bandit needs a moment to see.
        patience = 2.0 if self.robust and target == self.last_target else 1.0
        self.last_target = target
        shift = self.detectors.watch(block + 1, surprise, patience) if block >= 0 else 0.0
        if shift > 0.0:
            self.pool.widen(block, shift * shift)
        shift = self.detectors.watch(0, surprise, patience) if instance == 0 or self.robust else 0.0
        if shift > 0.0:
            # With no block to widen, a seldom tried action must get all its doubt from the tail.
            kept = 1.0 if self.robust and self.basis.is_empty and shift > 0.25 else 5.0
            self.tail.widen(kept / (shift * shift))
            for each in range(self.pool.count):
                self.pool.widen(each, shift * shift)

    def _observe(self, example: Example) -> None:
        """Learn the features' units. This comes last, since it changes how the example reads."""
        self.context.observe(example, CONTEXT, self.robust)
        if example.action_count():
            # One of those on offer: the chosen ones would be a biased sample.
            row = 1 + combine(self.updates, 0) % example.action_count()
            self.action.observe(example, row, self.robust)
