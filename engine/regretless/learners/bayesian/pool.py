"""A capped pool of `blocks`, and who holds each.

An action gets a block when it first learns, if one is free or has long been idle. So the busiest
actions of a large catalogue tend to hold them, and the others live in the diagonal tail.

A block remembers the prior variances that it was built on. When the learned priors move away from
them, it catches up a few coordinates at a time.
"""

from regretless.learners.bayesian.basis import SIZE, Basis
from regretless.learners.bayesian.blocks import Blocks
from regretless.learners.bayesian.priors import Priors
from regretless.learners.bayesian.triangle import CELLS, cell
from regretless.native import Doubles, Floats, Integers, grown, scratch

BYTES_PER_BLOCK = 4 * CELLS + 12 * SIZE + 1024

_IDLE = 20
"""A block is idle after this many turns for each block of the pool."""
_CATCH_UPS, _TOLERATED = 12, 1.4
_DIFFUSION_PERIOD, _DIFFUSION = 64, 1e-6
"""Weights wander a little, which bounds a block's memory and outweighs float32's rounding."""


class Pool(Blocks):
    capacity: int
    count: int
    owners: Integers
    last_used: Integers
    updates: Integers

    wanted: Floats = scratch()
    """The prior variances as they now stand."""
    slopes: Doubles = scratch()

    def refresh(self, basis: Basis, priors: Priors) -> None:
        self.wanted = grown(self.wanted, SIZE)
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
            self.updates = grown(self.updates, count)
        self.owners[block], self.last_used[block], self.updates[block] = owner, now, 0
        self.clear(block)
        for j in range(SIZE):
            self.set_prior(block, j, self.wanted[j])
        return block

    def update(
        self, block: int, basis: Basis, priors: Priors, error: float, variance: float, now: int
    ) -> None:
        """Learn from a prediction that fell short by `error` and had `variance`."""
        slopes = self.slopes = grown(self.slopes, SIZE)
        self.observe(block, basis, basis.owners.count, error, variance, slopes)
        for j in range(SIZE):
            if slopes[j] != 0.0:
                priors.note(basis.kind_factors[j], slopes[j])
                priors.note(basis.field_factors[j], slopes[j])
        for _ in range(_CATCH_UPS):
            if not self._catch_up(block):
                break
        self.last_used[block] = now
        self.updates[block] += 1
        if self.updates[block] % _DIFFUSION_PERIOD == 0:
            self.widen(block, _DIFFUSION)

    def _catch_up(self, block: int) -> bool:
        """Adopt the prior of the coordinate that is most out of date, if any is."""
        means, assumed = self.means[block * SIZE :], self.assumed[block * SIZE :]
        covariance, wanted = self.covariances[block * CELLS :], self.wanted
        worst, worst_ratio = -1, _TOLERATED
        for j in range(SIZE):
            ratio = max(wanted[j], assumed[j]) / min(wanted[j], assumed[j])
            if ratio <= _TOLERATED:
                continue
            if means[j] == 0.0 and covariance[cell(j, j)] == assumed[j]:
                self.set_prior(block, j, wanted[j])
            elif ratio > worst_ratio:
                worst, worst_ratio = j, ratio
        if worst >= 0:
            self.change_prior(block, worst, min(wanted[worst], 4.0 * assumed[worst]))
        return worst >= 0
