"""The multilabel model: from the items that a subject liked to all those that they would like.

Each stored history is an example, whose features and whose labels are both its items. The model
is one-versus-all ridge regression, fitted anew for each request on the subjects who are nearest
to the one that asks. With their histories as the rows of X, the asker's as x, and a diagonal W
that gives less say to an item that everybody likes:

    α = (XWXᵀ + λI)⁻¹ XWx,    precision = Xᵀα,    recall = Xᵀ(α/n)

The solve is in the dual, so its size is the number of neighbours. Unlike a vote by similarity, it
counts alike neighbours once. On all subjects it would be EASE, but for that model's zero diagonal.

n is the size of each history. Dividing the labels by it is the OVA-N reduction, which is
consistent for recall; the plain labels are consistent for precision. Both give candidates, and
both are features for the bandit.

Learning is storing a like. It counts at once, and an erased subject leaves no weight behind.

Guarantee: none for a bounded neighbourhood, beyond what the reductions inherit from the regressor.
Cost: at most 128 × 192 steps to find the neighbours, and 10 passes over 20,000 of their likes,
whatever the number of items and subjects.
Source: Menon, Rawat, Reddi and Kumar, Multilabel reductions: what is my loss optimising?, §4.1;
Steck, Embarrassingly Shallow Autoencoders for Sparse Data (2019); Bottou and Vapnik, Local
Learning Algorithms (1992).
"""

import math

import numpy as np

from regretless.catalogue.contents import Contents
from regretless.catalogue.histories import MOST_FANS
from regretless.catalogue.retrieval.columns import Columns
from regretless.catalogue.retrieval.leaders import Leaders
from regretless.native import Doubles, Floats, Integers, Struct, borrowing, grown
from regretless.structures.lists import Int32s

RIDGE = 100.0
RECENT, NEIGHBOURS, THEIR_RECENT = 128, 100, 400
"""Of the asker's likes, of the other subjects, and of each one's likes."""
RARITY = 0.4
"""W is an item's popularity to the power of minus this, scaled to a mean of 1."""
_MOST_ENTRIES, _STEPS = 20_000, 4


class Neighbours(Struct):
    precision: Floats
    recall: Floats
    width: int
    """They have a score for each column below this."""

    nearest: Leaders
    overlaps: Floats
    """By subject; zero between requests."""
    met: Int32s
    count: int
    ends: Integers
    entries: Int32s
    """X, as the columns of each neighbour in turn."""
    weights: Floats

    def __init__(self) -> None:
        super().__init__(
            met=np.zeros(RECENT * MOST_FANS + 1, np.int32),
            ends=np.zeros(NEIGHBOURS + 1, np.int64),
            entries=np.zeros(_MOST_ENTRIES + THEIR_RECENT, np.int32),
        )

    def score(self, contents: Contents, subject: int, liked: Int32s, columns: Columns) -> None:
        """The items that were `liked` have their columns already."""
        liked = liked[max(len(liked) - RECENT, 0) :]
        self.overlaps = grown(self.overlaps, contents.histories.subjects.end)
        self.nearest.clear(NEIGHBOURS)
        self._find(contents, subject, liked)
        self._gather(contents, columns)
        width = self.width = columns.count if self.count else 0
        if width == 0:
            return
        self.precision, self.recall = grown(self.precision, width), grown(self.recall, width)
        self.weights = grown(self.weights, width)
        self._weigh(contents, columns)
        for column in range(width):
            self.precision[column] = 0.0
        for row in liked:
            self.precision[columns.of(row)] = 1.0
        shares = self._solve()
        self._spread(shares, self.precision)
        for i in range(self.count):
            shares[i] /= self.ends[i + 1] - self.ends[i]
        self._spread(shares, self.recall)

    @borrowing
    def _find(self, contents: Contents, subject: int, liked: Int32s) -> None:
        """The `nearest` by cosine, of those who lately liked the same."""
        fans, sizes = contents.histories.fans, contents.histories.likes.sizes
        overlaps, met, cells, count = self.overlaps, self.met, fans.cells, 0
        for row in liked:
            weight, size = (1.0 + contents.popularity.likes[row]) ** -RARITY, fans.size(row)
            for i in range(size):
                other = cells[fans.starts[row] + size - 1 - i]
                met[count] = other
                count += overlaps[other] == 0.0
                overlaps[other] += weight
        for i in range(count):
            other = met[i]
            if other != subject and sizes[other] > 1:
                self.nearest.add(overlaps[other] / math.sqrt(sizes[other] + 5.0), other)
            overlaps[other] = 0.0

    @borrowing
    def _gather(self, contents: Contents, columns: Columns) -> None:
        likes, entries, size = contents.histories.likes, self.entries, 0
        self.count = 0
        while self.count < self.nearest.size and size < _MOST_ENTRIES:
            other = self.nearest.members[self.count]
            end = likes.starts[other] + likes.sizes[other]
            for i in range(max(likes.starts[other], end - THEIR_RECENT), end):
                entries[size] = columns.of(likes.cells[i])
                size += 1
            self.count += 1
            self.ends[self.count] = size

    @borrowing
    def _weigh(self, contents: Contents, columns: Columns) -> None:
        weights, likes, total = self.weights, contents.popularity.likes, 0.0
        for column in range(self.width):
            weights[column] = likes[columns.rows[column]]
        for column in range(self.width):
            weights[column] = (np.float32(1.0) + weights[column]) ** np.float32(-RARITY)
        for i in range(self.ends[self.count]):
            total += weights[self.entries[i]]
        for column in range(self.width):
            weights[column] *= self.ends[self.count] / total

    def _solve(self) -> Doubles:
        """α, by conjugate gradients. It takes x from `precision`, and uses that as room."""
        count = self.count
        shares, residual, image = np.zeros(count), np.zeros(count), np.zeros(count)
        self._collect(self.precision, residual)
        direction, size = residual.copy(), 0.0
        for value in residual:
            size += value * value
        for _ in range(_STEPS):
            if size < 1e-12:
                break
            self._spread(direction, self.precision)
            self._collect(self.precision, image)
            curvature, former, size = 0.0, size, 0.0
            for i in range(count):
                image[i] += RIDGE * direction[i]
                curvature += direction[i] * image[i]
            for i in range(count):
                shares[i] += former / curvature * direction[i]
                residual[i] -= former / curvature * image[i]
                size += residual[i] * residual[i]
            for i in range(count):
                direction[i] = residual[i] + size / former * direction[i]
        return shares

    @borrowing
    def _spread(self, shares: Doubles, out: Floats) -> None:
        """Xᵀ · shares."""
        entries, ends = self.entries, self.ends
        for column in range(self.width):
            out[column] = 0.0
        for i in range(self.count):
            share = np.float32(shares[i])
            for at in range(ends[i], ends[i + 1]):
                out[np.int64(entries[at])] += share

    @borrowing
    def _collect(self, values: Floats, out: Doubles) -> None:
        """XW · values, which it leaves multiplied by W."""
        entries, ends, weights = self.entries, self.ends, self.weights
        for column in range(self.width):
            values[column] *= weights[column]
        for i in range(self.count):
            total = np.float32(0.0)
            for at in range(ends[i], ends[i + 1]):
                total += values[np.int64(entries[at])]
            out[i] = total
