"""The commonest classes at each node of a tree."""

import math

from regretless.native import Doubles, Integers, Struct, compiled, grown
from regretless.reductions.multiclass.tally import Tally


@compiled
def _rise(total: float, weight: float) -> float:
    """How much x·ln x grows from `total` to `total + weight`."""
    return (total + weight) * math.log(total + weight) - total * math.log(max(total, 1e-300))


class Shortlists(Struct):
    """Each node has `width` places, sorted by falling weight."""

    width: int
    tally: Tally
    totals: Doubles
    listed: Doubles
    """For each node, the weight of all its examples, and of those whose class is on its list."""
    sizes: Integers
    labels: Integers
    weights: Doubles

    def of(self, node: int) -> Integers:
        size = self.sizes[node] if node < len(self.sizes) else 0
        return self.labels[node * self.width : node * self.width + size]

    def total(self, node: int) -> float:
        return self.totals[node] if node < len(self.totals) else 0.0

    def recall(self, node: int) -> float:
        return min(self.listed[node] / self.totals[node], 1.0) if self.total(node) > 0.0 else 0.0

    def added_entropy(self, node: int, label: int, weight: float) -> float:
        """How much an example would add to n·H = n ln n - Σ nᵢ ln nᵢ."""
        return _rise(self.total(node), weight) - _rise(self.tally.weight(node, label), weight)

    def add(self, node: int, label: int, weight: float) -> None:
        self._reserve(node + 1)
        self.totals[node] += weight
        own, first = self.tally.add(node, label, weight, 0.0), node * self.width
        labels, weights, end = self.labels, self.weights, first + self.sizes[node]
        at = first
        while at < end and labels[at] != label:
            at += 1
        if at < end:
            own = weights[at] + weight
        elif end < first + self.width:
            self.sizes[node] += 1
        elif own > weights[end - 1]:
            at = end - 1
        else:
            return
        self.listed[node] += own - weights[at]
        while at > first and weights[at - 1] < own:
            labels[at], weights[at] = labels[at - 1], weights[at - 1]
            at -= 1
        labels[at], weights[at] = label, own

    def _reserve(self, count: int) -> None:
        if count > len(self.sizes):
            self.sizes = grown(self.sizes, count)
            self.totals, self.listed = grown(self.totals, count), grown(self.listed, count)
            self.labels = grown(self.labels, len(self.sizes) * self.width)
            self.weights = grown(self.weights, len(self.sizes) * self.width)
