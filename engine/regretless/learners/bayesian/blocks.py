"""Blocks: Gaussian posteriors N(w, P), with full covariance, over the dense basis.

Every change to one goes through a method here and into the `journal`, so `replay` can make the
same blocks again. It runs the same machine code, and so gives the same bits on the same kind of
CPU, as replaying a log does.
"""

from regretless.learners.bayesian import journal as steps
from regretless.learners.bayesian.basis import SIZE, Basis
from regretless.learners.bayesian.journal import Journal
from regretless.learners.bayesian.triangle import (
    CELLS,
    TILE,
    cell,
    multiply,
    quadratic_form,
    subtract_outer,
)
from regretless.native import Doubles, Floats, Struct, borrowing, compiled, grown, scratch


class Blocks(Struct):
    means: Doubles
    assumed: Floats
    """The prior variances that the covariances embody."""
    covariances: Floats
    journal: Journal

    gain: Floats = scratch()

    @borrowing
    def estimate(self, block: int, vector: Floats) -> tuple[float, float]:
        """w·x and xᵀPx."""
        means, a, b, c, d = self.means[block * SIZE :], 0.0, 0.0, 0.0, 0.0
        for j in range(0, SIZE, 4):  # Four sums, so that no addition waits for the one before.
            a, b = a + means[j] * vector[j], b + means[j + 1] * vector[j + 1]
            c, d = c + means[j + 2] * vector[j + 2], d + means[j + 3] * vector[j + 3]
        mean = a + b + c + d
        return mean, max(quadratic_form(self.covariances[block * CELLS :], vector), 0.0)

    def observe(
        self, block: int, basis: Basis, owned: int, error: float, variance: float, slopes: Doubles
    ) -> None:
        """The Kalman update at the basis's vector x:  w += Px·e/S,  P -= PxxᵀP/S.

        `owned` is how many coordinates of x are linear. `slopes` gets, for each weight, how far
        the prediction would have moved for a unit of its log prior variance (see `priors`).
        """
        self.gain = grown(self.gain, SIZE)
        covariance, gain, vector = self.covariances[block * CELLS :], self.gain, basis.vector
        means, assumed = self.means[block * SIZE :], self.assumed[block * SIZE :]
        multiply(covariance, vector, gain)
        for j in range(SIZE):
            slopes[j] = gain[j] * means[j] / assumed[j]
            means[j] += gain[j] * error / variance
        subtract_outer(covariance, gain, 1.0 / variance)
        for j in range(SIZE - owned, 0 if self.journal.is_closed else SIZE):
            if vector[j] != 0.0:
                self.journal.write(steps.INPUT, block, j, vector[j])
        self.journal.write(steps.ERROR, block, 0, error)
        self.journal.write(steps.OBSERVE, block, owned, variance)

    def clear(self, block: int) -> None:
        """Zero a block, which may be the next new one."""
        self.means = grown(self.means, (block + 1) * SIZE)
        self.assumed = grown(self.assumed, (block + 1) * SIZE)
        self.covariances = grown(self.covariances, (block + 1) * CELLS)
        means, covariance = self.means[block * SIZE :], self.covariances[block * CELLS :]
        for j in range(SIZE):
            means[j] = 0.0
        for i in range(CELLS):
            covariance[i] = 0.0
        self.journal.write(steps.CLEAR, block, 0, 0.0)

    def set_prior(self, block: int, coordinate: int, prior: float) -> None:
        """For a coordinate that no example has touched."""
        self.covariances[block * CELLS + cell(coordinate, coordinate)] = prior
        self.assumed[block * SIZE + coordinate] = prior
        self.journal.write(steps.SET_PRIOR, block, coordinate, prior)

    def change_prior(self, block: int, coordinate: int, prior: float) -> None:
        """Give coordinate j another prior variance, in hindsight.

        Changing its prior precision by δ is exactly a Kalman update that observes wⱼ = 0 with the
        precision δ, even if δ is negative.
        """
        self.gain = grown(self.gain, SIZE)
        covariance, column = self.covariances[block * CELLS :], self.gain
        means, assumed = self.means[block * SIZE :], self.assumed[block * SIZE :]
        for j in range(SIZE):
            column[j] = covariance[cell(max(j, coordinate), min(j, coordinate))]
        precision, mean = 1.0 / prior - 1.0 / assumed[coordinate], means[coordinate]
        scale = precision / max(1.0 + precision * column[coordinate], 0.25)
        for j in range(SIZE):
            means[j] -= scale * column[j] * mean
        subtract_outer(covariance, column, scale)
        assumed[coordinate] = prior
        self.journal.write(steps.CHANGE_PRIOR, block, coordinate, prior)

    def widen(self, block: int, share: float) -> None:
        """Move the covariance a `share` of the way back to the prior."""
        covariance, assumed = self.covariances[block * CELLS :], self.assumed[block * SIZE :]
        for i in range(CELLS):
            covariance[i] *= 1.0 - share
        for j in range(SIZE):
            covariance[cell(j, j)] += share * assumed[j]
        self.journal.write(steps.WIDEN, block, 0, share)

    def forget(self, block: int, coordinate: int) -> None:
        """Return one coordinate to its prior."""
        covariance = self.covariances[block * CELLS :]
        for j in range(SIZE):
            covariance[cell(max(j, coordinate), min(j, coordinate))] = 0.0
            if j // TILE == coordinate // TILE:
                covariance[cell(min(j, coordinate), max(j, coordinate))] = 0.0
        covariance[cell(coordinate, coordinate)] = self.assumed[block * SIZE + coordinate]
        self.means[block * SIZE + coordinate] = 0.0
        self.journal.write(steps.FORGET, block, coordinate, 0.0)

    @compiled
    def replay(self, basis: Basis) -> None:
        """Make the blocks that an open journal describes, from none."""
        journal, slopes, error = self.journal, grown(self.means[:0], SIZE), 0.0
        journal.is_closed = True
        basis.clear()
        for step in range(journal.size):
            kind, block, coordinate, value = journal.read(step)
            if kind == steps.CLEAR:
                self.clear(block)
            elif kind == steps.SET_PRIOR:
                self.set_prior(block, coordinate, value)
            elif kind == steps.CHANGE_PRIOR:
                self.change_prior(block, coordinate, value)
            elif kind == steps.WIDEN:
                self.widen(block, value)
            elif kind == steps.FORGET:
                self.forget(block, coordinate)
            elif kind == steps.INPUT:
                basis.vector[coordinate] = value
            elif kind == steps.ERROR:
                error = value
            else:
                basis.fill_waves(coordinate)
                self.observe(block, basis, coordinate, error, value, slopes)
                basis.clear()
        journal.is_closed = False
