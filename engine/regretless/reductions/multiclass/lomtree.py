"""The logarithmic online multiclass tree, which learns its own shape.

A router h should split the examples evenly, yet send each class one way, and so maximise

    J(h) = 2 Σᵢ πᵢ·|P(h > ½) - P(h > ½ | class i)|.

It therefore learns to send a class right if the class's mean estimate is above the node's, and left
otherwise. A leaf answers with its commonest class, and splits once it has seen two. When the tree
has its full size, a leaf whose mistakes outnumber the visits of the least visited leaf `resistance`
times over takes that leaf's place, and that of its parent.

Guarantee: if every router reaches J ≥ γ, the entropy of the leaves falls as in boosting.
Cost: O(depth) base calls to learn, and for each leaf searched; the depth is about log₂ of the size.
Source: Choromanska and Langford, Logarithmic Time Online Multiclass Prediction (2015).
"""

from regretless.features.example import Example
from regretless.layer import Demand, parameter
from regretless.native import Doubles, Integers, grown
from regretless.reductions.multiclass.routing import Routing
from regretless.reductions.multiclass.tally import Tally
from regretless.reductions.ranking import Ranking, Truth

_MOST_NODES = 2**21


class LomTree(Routing):
    routers_per_class: int = parameter(4, "The tree's size, for each class.", ge=1, le=1024)
    resistance: float = parameter(4.0, "How reluctantly a leaf is recycled.", ge=1, le=1e6)

    size: int
    top: int
    children: Integers
    """Two for each node; -1 at a leaf."""
    parents: Integers
    labels: Integers
    """The commonest class of each leaf."""
    visits: Doubles
    """For a leaf, the weight that reached it; for a router, the least of its leaves'."""
    names: Integers
    """A node's name in the tallies. It gets a new one when it is recycled, to start afresh."""
    named: int
    classes: Tally
    nodes: Tally
    """The estimates of each router, by class and for all classes together."""

    def setup(self, demand: Demand) -> Demand:
        self.size, self.named = 1, 1
        self.children, self.parents = grown(self.children, 2) - 1, grown(self.parents, 1) - 1
        self.labels, self.names = grown(self.labels, 1), grown(self.names, 1)
        self.visits = grown(self.visits, 1)
        return super().setup(demand)

    def root(self, count: int) -> int:
        return self._or_class(self.top)

    def child(self, node: int, side: int, count: int) -> int:
        return self._or_class(self.children[2 * node + side])

    def usual_side(self, node: int, label: int) -> int:
        name = self.names[node]
        overall = self.nodes.mean(name, 0, 0.5)
        mean = self.classes.mean(name, label, overall)
        # A class with nothing to tell it from the rest goes the way that evens the split.
        return 1 if mean > overall or (mean == overall and overall < 0.5) else 0

    def learn(self, example: Example, instance: int, truth: Truth, ranking: Ranking) -> None:
        self.rank(example, ranking)
        node, label, weight = self.top, truth.labels[0], truth.weight
        if weight == 0.0:
            return
        while not self._is_leaf(node):
            node = self._route(example, node, label, weight)
        mistakes = self._count(node, label, weight)
        if mistakes > 0.0 and self._split(node, mistakes, truth.label_count):
            node = self._route(example, node, label, weight)
            self._count(node, label, weight)
        self._refresh(self.parents[node])

    def _is_leaf(self, node: int) -> bool:
        return self.children[2 * node] < 0

    def _or_class(self, node: int) -> int:
        return ~self.labels[node] if self._is_leaf(node) else node

    def _route(self, example: Example, node: int, label: int, weight: float) -> int:
        """Train a router, and give the child that it chose before, if it had an opinion."""
        lean = self.base.learn(example, node, 1.0 * self.usual_side(node, label), weight)
        if lean == 0.5:
            lean = self.base.predict(example, node)
        self.classes.add(self.names[node], label, weight, lean)
        self.nodes.add(self.names[node], 0, weight, lean)
        return self.children[2 * node + (lean > 0.5)]

    def _count(self, leaf: int, label: int, weight: float) -> float:
        """Note a class at a leaf, and give the weight of those that the leaf does not answer."""
        name = self.names[leaf]
        own = self.classes.add(name, label, weight, 0.0)
        most = self.classes.weight(name, self.labels[leaf])
        if own > most:
            self.labels[leaf], most = label, own
        self.visits[leaf] += weight
        return self.nodes.add(name, 0, weight, 0.0) - most

    def _split(self, leaf: int, mistakes: float, count: int) -> bool:
        """Make a leaf a router, with new or recycled children, if it may."""
        if self.size // 2 < min(self.routers_per_class * count, _MOST_NODES // 2):
            left, right = self.size, self.size + 1
            self._reserve(self.size + 2)
        elif mistakes > self.resistance * (self.visits[self.top] + 1.0):
            left = self._least_visited()
            right = self.parents[left]
            if left == leaf:
                return False
            self._cut(left)
        else:
            return False
        self.children[2 * leaf], self.children[2 * leaf + 1] = left, right
        for node in (left, right):
            self.children[2 * node], self.parents[node] = -1, leaf
            self.labels[node], self.visits[node] = self.labels[leaf], self.visits[leaf] / 2.0
            self.names[node], self.named = self.named, self.named + 1
        self.names[leaf], self.named = self.named, self.named + 1
        return True

    def _reserve(self, size: int) -> None:
        self.size, self.children = size, grown(self.children, 2 * size)
        self.parents, self.labels = grown(self.parents, size), grown(self.labels, size)
        self.visits, self.names = grown(self.visits, size), grown(self.names, size)

    def _least_visited(self) -> int:
        node = self.top
        while not self._is_leaf(node):
            left, right = self.children[2 * node], self.children[2 * node + 1]
            node = left if self.visits[left] <= self.visits[right] else right
        return node

    def _cut(self, leaf: int) -> None:
        """Take a leaf and its parent out of the tree. Its sibling moves up."""
        parent = self.parents[leaf]
        sibling = self.children[2 * parent] + self.children[2 * parent + 1] - leaf
        above = self.parents[sibling] = self.parents[parent]
        if above < 0:
            self.top = sibling
        else:
            self.children[2 * above + (self.children[2 * above] != parent)] = sibling
        self._refresh(above)

    def _refresh(self, node: int) -> None:
        """Bring `visits` up to date from a router to the root."""
        while node >= 0:
            left, right = self.children[2 * node], self.children[2 * node + 1]
            self.visits[node] = min(self.visits[left], self.visits[right])
            node = self.parents[node]
