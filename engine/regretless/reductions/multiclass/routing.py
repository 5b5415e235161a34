"""Ranking classes with binary classifiers that lead from a root down to them.

The first class is the one that the classifiers lead to, and its score is the product of their
confidence on the way. Each runner-up is reached by overruling some of them. Overruling a
classifier that had confidence q multiplies the score by (1 - q)/q, so the best k take k descents.
"""

from typing import ClassVar

from regretless.features.example import Example
from regretless.layer import Demand, Layer
from regretless.learners.interface import Regressor
from regretless.native import Integers, Struct, grown, scratch
from regretless.reductions.ranking import Ranking
from regretless.structures.frontier import Frontier

TREE_LEARNER = {"name": "linear", "loss": "logistic", "rate": 4.0, "memory_mb": 1024}
"""What trees prefer below them. They are for many classes, which need room."""

_ELSEWHERE = 0.5
"""The factor for a candidate whose usual path ends at the leaf of another class."""


class Marks(Struct):
    """A set of small numbers that is emptied in constant time."""

    turn: int
    turns: Integers

    def clear(self) -> None:
        self.turn += 1

    def add(self, number: int) -> bool:
        """Whether the number is new."""
        if number >= len(self.turns):
            self.turns = grown(self.turns, number + 1)
        is_new = self.turns[number] != self.turn
        self.turns[number] = self.turn
        return is_new

    def pad(self, ranking: Ranking) -> None:
        """Fill a ranking up with the labels that are not in the set, at a score of 0."""
        label = 0
        while ranking.size < ranking.k and label < ranking.label_count:
            if self.add(label):
                ranking.offer(label, 0.0)
            label += 1


class Routing(Layer):
    """A subclass gives the graph. A node is a number from 0 on, and ~c stands for class c."""

    defaults: ClassVar = {"learner": TREE_LEARNER}

    base: Regressor
    frontier: Frontier = scratch()
    visited: Marks = scratch()
    offered: Marks = scratch()

    def setup(self, demand: Demand) -> Demand:
        return demand.growing(striped=False, probabilities=True)

    def root(self, count: int) -> int:
        """Where to start, among `count` classes."""

    def child(self, node: int, side: int, count: int) -> int:
        """Where the left (0) or the right (1) of a node leads."""

    def usual_side(self, node: int, label: int) -> int:
        """The side of a node on which to look for a class."""

    def lean(self, example: Example, node: int) -> float:
        """A node's confidence in its right side."""
        return self.base.predict(example, node)

    def predict(self, example: Example, instance: int, ranking: Ranking) -> None:
        self.rank(example, ranking)

    def rank(self, example: Example, ranking: Ranking) -> None:
        if ranking.k == 0:
            return
        self.frontier.size = 0
        self.visited.clear()
        self.offered.clear()
        node, confidence = self._descend(example, self.root(ranking.label_count), 1.0, ranking)
        self._offer(~node, confidence, ranking)
        if ranking.is_restricted:
            for label in ranking.candidates:
                self._offer(label, confidence * self._odds(example, label, ranking), ranking)
            return
        while self.frontier.size and ranking.size < ranking.k:
            odds, node, _ = self.frontier.pop()
            node, _ = self._descend(example, node, odds, ranking)
            if node < 0:
                self._offer(~node, confidence * odds, ranking)
        self.offered.pad(ranking)

    def _offer(self, label: int, score: float, ranking: Ranking) -> None:
        if self.offered.add(label):
            ranking.offer(label, score)

    def _turn(self, example: Example, node: int) -> tuple[int, float]:
        """The side that a node chooses, and its confidence. That is above ½, to break ties."""
        lean = min(max(self.lean(example, node), 1e-9), 1.0 - 1e-9)
        return 1 if lean > 0.5 else 0, max(lean, 1.0 - lean, 0.5 + 1e-9)

    def _descend(
        self, example: Example, node: int, odds: float, ranking: Ranking
    ) -> tuple[int, float]:
        """Follow the classifiers to a class or a visited node, noting each way not taken."""
        product = 1.0
        while node >= 0 and self.visited.add(node):
            side, confidence = self._turn(example, node)
            other = self.child(node, 1 - side, ranking.label_count)
            self.frontier.push(odds * (1.0 - confidence) / confidence, other, 0)
            node, product = self.child(node, side, ranking.label_count), product * confidence
        return node, product

    def _odds(self, example: Example, label: int, ranking: Ranking) -> float:
        """What it takes to overrule the classifiers on the usual path of a class."""
        node, odds = self.root(ranking.label_count), 1.0
        while node >= 0:
            side, confidence = self._turn(example, node)
            usual = self.usual_side(node, label)
            odds *= 1.0 if usual == side else (1.0 - confidence) / confidence
            node = self.child(node, usual, ranking.label_count)
        return odds if ~node == label else odds * _ELSEWHERE
