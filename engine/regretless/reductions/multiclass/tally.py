"""What a tree remembers of each class at each node."""

from regretless.native import Doubles, Struct, grown
from regretless.structures.hashing import combine
from regretless.structures.index import Index

_MOST_PAIRS = 2**22


class Tally(Struct):
    """A weight and a weighted sum for each pair. At the cap, pairs that are rarely met go."""

    index: Index
    weights: Doubles
    sums: Doubles

    def __init__(self) -> None:
        super().__init__(index=Index(_MOST_PAIRS))

    def weight(self, node: int, label: int) -> float:
        row = self.index.find(combine(node, label))
        return self.weights[row] if row >= 0 else 0.0

    def mean(self, node: int, label: int, otherwise: float) -> float:
        row = self.index.find(combine(node, label))
        return self.sums[row] / self.weights[row] if row >= 0 else otherwise

    def add(self, node: int, label: int, weight: float, value: float) -> float:
        """Count a value with a positive weight, and give the pair's weight so far."""
        row, is_new = self.index.claim(combine(node, label))
        if is_new:
            self.weights, self.sums = grown(self.weights, row + 1), grown(self.sums, row + 1)
            self.weights[row], self.sums[row] = 0.0, 0.0
        self.weights[row] += weight
        self.sums[row] += weight * value
        return self.weights[row]
