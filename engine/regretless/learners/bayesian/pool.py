"""A capped pool of blocks: Gaussian posteriors, with full covariance, over the dense basis.

An action gets a block when it first learns, if one is free or has long been idle. So the busiest
actions of a large catalogue tend to hold them, and the others live in the diagonal tail.

A block remembers the prior variances that it was built on. When the learned priors move away from
them, it catches up a few coordinates at a time: changing the prior precision of coordinate j by δ
is exactly a Kalman update that observes wⱼ = 0 with the precision δ, even if δ is negative.
"""

from regretless.learners.bayesian.basis import SIZE, Basis
from regretless.learners.bayesian.priors import Priors
from regretless.learners.bayesian.triangle import (
    CELLS,
    TILE,
    cell,
    multiply,
    quadratic_form,
    subtract_outer,
)
from regretless.native import Doubles, Floats, Integers, Struct, borrowing, grown, scratch

BYTES_PER_BLOCK = 4 * CELLS + 12 * SIZE + 1024

_IDLE = 20
"""A block is idle after this many turns for each block of the pool."""
_CATCH_UPS, _TOLERATED = 12, 1.4
_DIFFUSION_PERIOD, _DIFFUSION = 64, 1e-6
"""Weights wander a little, which bounds a block's memory and outweighs float32's rounding."""


class Pool(Struct):
    capacity: int
    count: int
    owners: Integers
    last_used: Integers
    updates: Integers
    means: Doubles
    assumed: Floats
    """The prior variances that the covariances embody."""
    covariances: Floats

    wanted: Floats = scratch()
    """The prior variances as they now stand."""
    gain: Floats = scratch()

    def refresh(self, basis: Basis, priors: Priors) -> None:
        self.wanted, self.gain = grown(self.wanted, SIZE), grown(self.gain, SIZE)
        wanted, factors = self.wanted, priors.factors
        kinds, fields = basis.kind_factors, basis.field_factors
        for j in range(SIZE):
            wanted[j] = factors[kinds[j]] * factors[fields[j]]

    def find(self, owner: int) -> int:
        """The block of `owner`, or -1."""
        owners = self.owners
        for block in range(self.count):
            if owners[block] == owner:
                return block
        return -1

    def grant(self, owner: int, now: int) -> int:
        """A fresh block for `owner`, or -1 if all are busy."""
        block = self.count
        if block == self.capacity:
            block = 0
            for other in range(self.count):
                if self.last_used[other] < self.last_used[block]:
                    block = other
            if now - self.last_used[block] < _IDLE * self.capacity:
                return -1
        else:
            count = self.count = block + 1
            self.owners, self.last_used = grown(self.owners, count), grown(self.last_used, count)
            self.updates, self.means = grown(self.updates, count), grown(self.means, count * SIZE)
            self.assumed = grown(self.assumed, count * SIZE)
            self.covariances = grown(self.covariances, count * CELLS)
        self.owners[block], self.last_used[block], self.updates[block] = owner, now, 0
        means, assumed = self.means, self.assumed
        for j in range(SIZE):
            means[block * SIZE + j], assumed[block * SIZE + j] = 0.0, self.wanted[j]
        self.widen(block, 1.0)
        return block

    @borrowing
    def estimate(self, block: int, vector: Floats) -> tuple[float, float]:
        """The mean and the variance of w·x."""
        means, mean = self.means[block * SIZE :], 0.0
        for j in range(SIZE):
            mean += means[j] * vector[j]
        return mean, max(quadratic_form(self.covariances[block * CELLS :], vector), 0.0)

    def update(
        self, block: int, basis: Basis, priors: Priors, error: float, variance: float, now: int
    ) -> None:
        """The Kalman update, for a prediction that fell short by `error` and had `variance`."""
        covariance, gain = self.covariances[block * CELLS :], self.gain
        means, assumed = self.means[block * SIZE :], self.assumed[block * SIZE :]
        multiply(covariance, basis.vector, gain)
        for j in range(SIZE):
            if gain[j] != 0.0:
                slope = gain[j] * means[j] / assumed[j]
                priors.note(basis.kind_factors[j], slope)
                priors.note(basis.field_factors[j], slope)
                means[j] += gain[j] * error / variance
        subtract_outer(covariance, gain, 1.0 / variance)
        for _ in range(_CATCH_UPS):
            if not self._catch_up(covariance, means, assumed):
                break
        self.last_used[block] = now
        self.updates[block] += 1
        if self.updates[block] % _DIFFUSION_PERIOD == 0:
            self.widen(block, _DIFFUSION)

    def widen(self, block: int, share: float) -> None:
        """Move the covariance a `share` of the way back to the prior."""
        covariance, assumed = self.covariances[block * CELLS :], self.assumed[block * SIZE :]
        for i in range(CELLS):
            covariance[i] *= 1.0 - share
        for j in range(SIZE):
            covariance[cell(j, j)] += share * assumed[j]

    def forget(self, coordinate: int) -> None:
        """Return one coordinate of every block to its prior."""
        for block in range(self.count):
            covariance = self.covariances[block * CELLS :]
            for j in range(SIZE):
                covariance[cell(max(j, coordinate), min(j, coordinate))] = 0.0
                if j // TILE == coordinate // TILE:
                    covariance[cell(min(j, coordinate), max(j, coordinate))] = 0.0
            covariance[cell(coordinate, coordinate)] = self.assumed[block * SIZE + coordinate]
            self.means[block * SIZE + coordinate] = 0.0

    def _catch_up(self, covariance: Floats, means: Doubles, assumed: Floats) -> bool:
        """Adopt the prior of the coordinate that is most out of date, if any is."""
        wanted, column, worst, worst_ratio = self.wanted, self.gain, -1, _TOLERATED
        for j in range(SIZE):
            ratio = max(wanted[j], assumed[j]) / min(wanted[j], assumed[j])
            if ratio <= _TOLERATED:
                continue
            if means[j] == 0.0 and covariance[cell(j, j)] == assumed[j]:
                covariance[cell(j, j)] = assumed[j] = wanted[j]  # no example has touched it
            elif ratio > worst_ratio:
                worst, worst_ratio = j, ratio
        if worst < 0:
            return False
        for j in range(SIZE):
            column[j] = covariance[cell(max(j, worst), min(j, worst))]
        prior = min(wanted[worst], 4.0 * assumed[worst])
        precision = 1.0 / prior - 1.0 / assumed[worst]
        scale, mean = precision / max(1.0 + precision * column[worst], 0.25), means[worst]
        for j in range(SIZE):
            means[j] -= scale * column[j] * mean
        subtract_outer(covariance, column, scale)
        assumed[worst] = prior
        return True
