"""A probabilistic label tree that grows as labels arrive.

A node's mass m is 1 if any label below it is relevant; or, when `normalized`, the share of the
relevant labels that lie below it. Each node estimates E[m | x]/E[m of its parent | x] by

    p = σ(s(x) + ln((hits + ½)/(misses + ½)))        gradient:  (m of its parent)·p - m

and a label's score is the product of the p on its path. The counts let a node that joins late
start from all that it missed. Only the children of nodes with mass learn. With `candidates`, the
tree is first cut down to the paths of those labels and the relevant ones.

A new label follows the likeliest children that have room, so labels that come with similar
features become neighbours. A fork's features are the example's, keyed by that fork, and its
children are the sub-models: one look-up for each feature scores all of them.

Prediction is a best-first search, which is exact unless some depth has more than `beam` forks that
could still hold one of the best labels.

Guarantee: scores converge to P(yᵢ = 1 | x), consistent for precision@k; or, when `normalized`, to
E[yᵢ/Σy | x], consistent for recall@k. A score's error is at most the sum of those on its path.
Cost: O(beam·log labels) to predict, and O(relevant labels·log labels) more to learn.
Source: Jasinska et al., Extreme F-measure Maximization using Sparse Probability Estimates (2016);
Jasinska-Kobus et al., Online Probabilistic Label Trees (2021).
"""

import math
from dataclasses import replace
from typing import ClassVar

from regretless.features.example import CATEGORY, CONTEXT, Example
from regretless.layer import Demand, Layer, parameter
from regretless.learners.interface import Regressor
from regretless.learners.losses import sigmoid
from regretless.native import Doubles, Integers, grown, scratch
from regretless.reductions.multilabel.growing_tree import TOP, GrowingTree
from regretless.reductions.multilabel.meaning import EXPECTED_RECALL, MARGINAL
from regretless.reductions.ranking import Ranking, Truth
from regretless.structures.frontier import Frontier
from regretless.structures.hashing import combine, key_of

_FORK = key_of("label tree fork")


class LabelTree(Layer):
    defaults: ClassVar = {
        "learner": [
            {"name": "newton", "variance": 30, "favour_rare": True, "memory_mb": 1024},
            {"name": "linear", "rate": 1.5, "damping": 3, "memory_mb": 1024},
        ]
    }

    normalized: bool = parameter(False, "Share each example among its labels, for recall.")
    arity: int = parameter(16, "The most children of a node.", ge=4, le=256)
    beam: int = parameter(10, "The most forks searched at one depth; at least `k` are.", ge=1)

    base: Regressor
    tree: GrowingTree
    keyed: Example = scratch()
    chances: Doubles = scratch()
    frontier: Frontier = scratch()
    searched: Integers = scratch()
    """For each depth, how many forks the search has opened."""
    below: Integers = scratch()
    """For each node, 0 unless it is marked; then 1 + the relevant labels below it."""
    marked: Integers = scratch()
    marked_count: int = scratch()

    def setup(self, demand: Demand) -> Demand:
        self.tree.arity = self.arity
        return replace(demand, count=self.arity, striped=True, probabilities=True)

    @property
    def score_meaning(self) -> str:
        return EXPECTED_RECALL if self.normalized else MARGINAL

    def predict(self, example: Example, instance: int, ranking: Ranking) -> None:
        tree, frontier, is_restricted = self.tree, self.frontier, ranking.is_restricted
        if tree.label_count == 0:
            return
        self._mark(ranking.candidates, 0)
        beam = tree.fork_count if is_restricted else max(self.beam, ranking.k)
        for depth in range(len(self.searched)):
            self.searched[depth] = 0
        frontier.size = 0
        frontier.push(1.0, TOP, 0)
        while frontier.size:
            reach, fork, depth = frontier.pop()
            if reach < ranking.bar():
                break
            self.searched = grown(self.searched, depth + 1)
            self.searched[depth] += 1
            if self.searched[depth] > beam and ranking.size == ranking.k:
                continue
            chances = self._estimate(example, fork)
            for child in range(len(chances)):
                node, score = fork * self.arity + child, reach * chances[child]
                if score < ranking.bar() or (is_restricted and self.below[node] == 0):
                    continue
                if tree.contents[node] >= 0:
                    ranking.offer(tree.contents[node], score)
                else:
                    frontier.push(score, -tree.contents[node], depth + 1)
        self._unmark()

    def learn(self, example: Example, instance: int, truth: Truth, ranking: Ranking) -> None:
        self.predict(example, instance, ranking)
        tree = self.tree
        while tree.label_count < truth.label_count:
            tree.add_label(self._find_place(example))
        if truth.weight == 0.0:
            return
        self._mark(truth.labels, 1)
        self._mark(truth.reviewed, 0)
        self._train(example, TOP, 1.0, truth)
        for node in self.marked[: self.marked_count]:
            if tree.contents[node] < 0 and self.below[node] > 1:
                self._train(example, -tree.contents[node], self._mass(node, truth), truth)
        self._unmark()

    def _estimate(self, example: Example, fork: int) -> Doubles:
        """The p of each child of a fork, whose features are left in `keyed`."""
        keyed, tree, salt = self.keyed, self.tree, combine(_FORK, fork)
        start, count = example.starts[CONTEXT], example.ends[CONTEXT] - example.starts[CONTEXT]
        keyed.clear()
        keyed.reserve(count + 1)
        keys, values, groups, kinds = keyed.keys, keyed.values, keyed.groups, keyed.kinds
        for i in range(count):
            keys[i], values[i] = example.keys[start + i] ^ salt, example.values[start + i]
            groups[i], kinds[i] = example.groups[start + i], example.kinds[start + i]
        keyed.size = count
        keyed.add(salt, 1.0, _FORK, CATEGORY)
        keyed.end_row(0)
        self.chances = grown(self.chances, self.arity)
        chances, first = self.chances[: tree.widths[fork]], fork * self.arity
        self.base.score_range(keyed, 0, chances)
        for child in range(len(chances)):
            odds = (tree.hits[first + child] + 0.5) / (tree.misses[first + child] + 0.5)
            chances[child] = sigmoid(chances[child] + math.log(odds))
        return chances

    def _mass(self, node: int, truth: Truth) -> float:
        relevant = max(self.below[node] - 1, 0)
        return relevant / max(len(truth.labels), 1) if self.normalized else 1.0 * min(relevant, 1)

    def _train(self, example: Example, fork: int, mass: float, truth: Truth) -> None:
        """Update the children of a fork whose node has the given mass."""
        tree, gradients = self.tree, self._estimate(example, fork)
        for child in range(len(gradients)):
            node = fork * self.arity + child
            if truth.is_reviewed and self.below[node] == 0:
                gradients[child] = 0.0
                continue
            own = self._mass(node, truth)
            gradients[child] = mass * gradients[child] - own
            tree.hits[node] += truth.weight * own
            tree.misses[node] += truth.weight * (mass - own)
        self.base.descend_range(self.keyed, 0, gradients, truth.weight)

    def _find_place(self, example: Example) -> int:
        """The fork, perhaps a new one, that takes a label that came with `example`."""
        tree, node = self.tree, 0
        if tree.fork_count == 0:
            return tree.add_fork(-1)
        while tree.contents[node] < 0:
            fork = -tree.contents[node]
            if tree.widths[fork] < self.arity:
                return fork
            chances, best = self._estimate(example, fork), -1.0
            for child in range(self.arity):
                if chances[child] > best and tree.has_room(fork * self.arity + child):
                    node, best = fork * self.arity + child, chances[child]
        return tree.split(node)

    def _mark(self, labels: Integers, relevance: int) -> None:
        """Mark the paths of some labels, and add `relevance` along each."""
        self.below = grown(self.below, self.tree.node_count())
        for label in labels:
            node = self.tree.leaves[label]
            while node >= 0:
                if self.below[node] == 0:
                    self.marked = grown(self.marked, self.marked_count + 1)
                    self.marked[self.marked_count], self.below[node] = node, 1
                    self.marked_count += 1
                self.below[node] += relevance
                node = self.tree.parent(node)

    def _unmark(self) -> None:
        for node in self.marked[: self.marked_count]:
            self.below[node] = 0
        self.marked_count = 0
