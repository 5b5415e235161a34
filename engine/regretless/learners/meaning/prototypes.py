"""What each label is like: its description, the mean of its examples, and a few prototypes.

An example joins its label as a prototype of its own. Past `MOST`, the two whose merging adds least
to the squared error become one (Ward, Hierarchical Grouping to Optimize an Objective Function,
1963). Masses fade, so a label's old senses are the first to be merged away.
"""

import math

from regretless.native import Bytes, Doubles, Floats, Integers, Struct, borrowing, grown
from regretless.structures.dense import blend, dot, normalize

MOST = 16
DESCRIPTION, MEAN, CENTRE, _FIRST = range(4)
ROWS = _FIRST + MOST + 1
"""A label's vectors. Its centre is its mean and description as the `metric` sees them."""
UNNAMED, NAMED, DESCRIBED = range(3)

_COUNTS = (0.0, 0.7, 2.0)
"""No wording, a name and a description weigh as so many examples."""
_MEMORY = 300.0


class Prototypes(Struct):
    size: int
    """Of each vector."""
    count: int
    table: Floats
    masses: Doubles
    filled: Integers
    examples: Doubles
    """For each label, their weight, up to `_MEMORY`."""
    wording: Bytes
    """For each label, what its `DESCRIPTION` is."""

    def reserve(self, count: int) -> None:
        if count > self.count:
            self.count = count
            self.table = grown(self.table, count * ROWS * self.size)
            self.masses = grown(self.masses, count * ROWS)
            self.filled, self.examples = grown(self.filled, count), grown(self.examples, count)
            self.wording = grown(self.wording, count)

    def row(self, label: int, which: int) -> Floats:
        start = (label * ROWS + which) * self.size
        return self.table[start : start + self.size]

    @borrowing
    def support(self, label: int) -> float:
        """How many examples its `middle` is worth; 0 if nothing is known of it."""
        if label >= self.count:
            return 0.0
        return self.examples[label] + _COUNTS[self.wording[label]]

    def middle(self, label: int, out: Floats) -> None:
        """The mean of its examples and its description."""
        share = self.examples[label] / self.support(label)
        blend(out, 0.0, self.row(label, MEAN), share)
        blend(out, 1.0, self.row(label, DESCRIPTION), 1.0 - share)

    @borrowing
    def nearest(self, label: int, vector: Floats, sharpness: float) -> tuple[float, float]:
        """The highest cosine with a prototype or the description, and a soft form of that."""
        best, total = -2.0, 0.0
        for place in range(self.filled[label] + (self.wording[label] == DESCRIBED)):
            which = _FIRST + place if place < self.filled[label] else DESCRIPTION
            cosine = dot(vector, self.table[(label * ROWS + which) * self.size :])
            faded = math.exp(-sharpness * abs(cosine - best))
            total = total * faded + 1.0 if cosine > best else total + faded
            best = max(best, cosine)
        return best, best + math.log(total) / sharpness

    def add(self, label: int, vector: Floats, weight: float) -> None:
        masses, filled = self.masses[label * ROWS + _FIRST :], self.filled[label]
        self.examples[label] = min(self.examples[label] + weight, _MEMORY)
        share = weight / self.examples[label]
        blend(self.row(label, MEAN), 1.0 - share, vector, share)
        for place in range(filled):
            masses[place] = max(masses[place] * (1.0 - weight / _MEMORY), 1e-6)
        blend(self.row(label, _FIRST + filled), 0.0, vector, 1.0)
        masses[filled] = weight
        if filled < MOST:
            self.filled[label] += 1
        else:
            self._merge(label, masses)

    def _merge(self, label: int, masses: Doubles) -> None:
        kept, gone, least = 0, 1, math.inf
        for i in range(MOST):
            for j in range(i + 1, MOST + 1):
                distance = 1.0 - dot(self.row(label, _FIRST + i), self.row(label, _FIRST + j))
                cost = distance * masses[i] * masses[j] / (masses[i] + masses[j])
                if cost < least:
                    kept, gone, least = i, j, cost
        merged, freed = self.row(label, _FIRST + kept), self.row(label, _FIRST + gone)
        masses[kept] += masses[gone]
        blend(merged, 1.0 - masses[gone] / masses[kept], freed, masses[gone] / masses[kept])
        normalize(merged)
        blend(freed, 0.0, self.row(label, _FIRST + MOST), 1.0)
        masses[gone] = masses[MOST]
