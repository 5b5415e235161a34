"""The recall tree: routers narrow the classes down to a shortlist, and scorers choose within it.

A node's shortlist is the commonest classes among the n examples that reached it, and its recall r
is their share. A router learns to send an example to the child where it adds less to n·H, H being
the entropy of the child's classes, with the difference as its weight. Prediction descends while

    r - √(caution·r(1 - r)/n) - caution/n,

a lower bound on the recall, does not fall. Each class has one scorer for the whole tree, which
learns against the rest of the shortlist only. A score is the scorer's estimate; for a candidate
that is not on the shortlist, it is multiplied by 1 - r.

Three things differ from the paper, each for fewer mistakes: examples are counted where the router
sent them before it learned them, a class learns even when the shortlist missed it, and scorers do
not see the path.

Guarantee: if every router gains some entropy, the error falls as in boosting. With no more classes
than fit a shortlist, it is one-against-all.
Cost: O(log K + shortlist) base calls, to learn or to predict.
Source: Daumé, Karampatziakis, Langford and Mineiro, Logarithmic Time One-Against-Some (2017).
"""

import math
from typing import ClassVar

from regretless.features.example import Example
from regretless.layer import Demand, Layer, parameter
from regretless.learners.interface import Regressor
from regretless.native import scratch
from regretless.reductions.multiclass.routing import TREE_LEARNER, Marks
from regretless.reductions.multiclass.shortlists import Shortlists
from regretless.reductions.ranking import Ranking, Truth

_ROOT = 1
_PLACES_PER_CLASS, _MOST_PLACES = 8, 2**21
"""The tree is deep enough once the shortlists of its leaves have this many places."""
_ROUTER_WEIGHT = 0.03
"""Routers learn gently, because one that changes its mind spoils the counts below it."""


class RecallTree(Layer):
    """The children of node n are 2n and 2n + 1. Its router is sub-model 2n; class c has 2c + 1."""

    defaults: ClassVar = {"learner": TREE_LEARNER}

    shortlist: int = parameter(32, "How many classes a node keeps and scores.", ge=1, le=1024)
    caution: float = parameter(1.0, "How much a node with few examples is doubted.", ge=0, le=1e6)

    base: Regressor
    lists: Shortlists
    offered: Marks = scratch()

    def setup(self, demand: Demand) -> Demand:
        self.lists.width = self.shortlist
        return demand.growing(striped=False, probabilities=True)

    def predict(self, example: Example, instance: int, ranking: Ranking) -> None:
        self._rank(example, self._locate(example), ranking)

    def learn(self, example: Example, instance: int, truth: Truth, ranking: Ranking) -> None:
        node, label, weight = self._locate(example), truth.labels[0], truth.weight
        self._rank(example, node, ranking)
        if weight == 0.0:
            return
        self.base.learn(example, 2 * label + 1, 1.0, weight)
        for other in truth.reviewed if truth.is_reviewed else self.lists.of(node):
            if other != label:
                self.base.learn(example, 2 * other + 1, 0.0, weight)
        self._route(example, label, weight, truth.label_count)

    def _locate(self, example: Example) -> int:
        """The node whose shortlist to use."""
        lists, node = self.lists, _ROOT
        while lists.total(2 * node) + lists.total(2 * node + 1) > 0.0:
            child = 2 * node + (self.base.predict(example, 2 * node) > 0.5)
            if self._bound(child) < self._bound(node):
                break
            node = child
        return node

    def _bound(self, node: int) -> float:
        total = self.lists.total(node)
        if total == 0.0:
            return -1.0
        recall, doubt = self.lists.recall(node), self.caution / total
        return max(recall - math.sqrt(min(doubt, 1.0) * recall * (1.0 - recall)) - doubt, 0.0)

    def _rank(self, example: Example, node: int, ranking: Ranking) -> None:
        self.offered.clear()
        for label in self.lists.of(node):
            self._offer(example, label, 1.0, ranking)
        for label in ranking.candidates:
            self._offer(example, label, max(1.0 - self.lists.recall(node), 1e-6), ranking)
        if not ranking.is_restricted:
            self.offered.pad(ranking)

    def _offer(self, example: Example, label: int, factor: float, ranking: Ranking) -> None:
        if ranking.allows(label) and self.offered.add(label):
            ranking.offer(label, factor * max(self.base.predict(example, 2 * label + 1), 1e-12))

    def _route(self, example: Example, label: int, weight: float, count: int) -> None:
        """Count an example at each node on its way down, and train their routers."""
        lists, node, places = self.lists, _ROOT, self.shortlist
        enough = min(_PLACES_PER_CLASS * count, _MOST_PLACES) if count > places else 0
        lists.add(node, label, weight)
        while places < enough:
            left = lists.added_entropy(2 * node, label, weight)
            right = lists.added_entropy(2 * node + 1, label, weight)
            importance = _ROUTER_WEIGHT * (abs(left - right) if left != right else weight)
            lean = self.base.learn(example, 2 * node, 1.0 if right < left else 0.0, importance)
            node, places = 2 * node + (right < left if lean == 0.5 else lean > 0.5), 2 * places
            lists.add(node, label, weight)
