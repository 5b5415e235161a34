"""All-pairs: a classifier for each two classes, trained on the examples of those two alone.

Every class plays every other, and the most wins take it; the mean estimate breaks ties. A score is
about the share of its matches that a class won. While there are more classes than `finalists`,
knockout rounds first halve the field. A class that beats every other wins either way.

Beyond 2,048 classes, some pairs share a classifier, so that memory stays bounded.

Guarantee: consistent, since the likeliest class wins each of its matches at the optimum.
Cost: O(K) base calls to learn and O(K + finalists²) to predict; K(K - 1)/2 sub-models.
Source: Hastie and Tibshirani, Classification by Pairwise Coupling (1998); Learning Reductions that
Really Work, §1.
"""

from typing import ClassVar

from regretless.features.example import Example
from regretless.layer import Demand, Layer, parameter
from regretless.learners.interface import Regressor
from regretless.native import Doubles, Integers, compiled, grown, scratch
from regretless.reductions.ranking import Ranking, Truth

_MOST_PAIRS = 2**21


@compiled
def _pair(first: int, second: int) -> int:
    """The sub-model that estimates whether the newer of two classes is the right one."""
    older, newer = min(first, second), max(first, second)
    return (newer * (newer - 1) // 2 + older) % _MOST_PAIRS


class AllPairs(Layer):
    defaults: ClassVar = {"learner": {"name": "linear", "loss": "logistic", "rate": 4.0}}

    finalists: int = parameter(32, "The most classes that all play each other.", ge=2, le=2048)

    base: Regressor
    field: Integers = scratch()
    points: Doubles = scratch()
    targets: Doubles = scratch()
    weights: Doubles = scratch()

    def setup(self, demand: Demand) -> Demand:
        return demand.growing(striped=False, probabilities=True)

    def predict(self, example: Example, instance: int, ranking: Ranking) -> None:
        self.field = grown(self.field, ranking.label_count)
        field, size = self.field, 0
        for label in range(ranking.label_count):
            field[size] = label
            size += ranking.allows(label)
        while size > self.finalists:
            size = self._knock_out(example, size, ranking)
        self.points = grown(self.points, size)
        points = self.points
        for i in range(size):
            points[i] = 1.0 / size
            for j in range(i):
                chance = self._chance(example, field[i], field[j])
                points[i] += (chance > 0.5) + chance / size
                points[j] += (chance <= 0.5) + (1.0 - chance) / size
        for i in range(size):
            ranking.offer(field[i], points[i] / size)

    def learn(self, example: Example, instance: int, truth: Truth, ranking: Ranking) -> None:
        self.predict(example, instance, ranking)
        count, label = truth.label_count, truth.labels[0]
        self.targets, self.weights = grown(self.targets, count), grown(self.weights, count)
        truth.encode(1.0, self.targets, self.weights)
        for other in range(count):
            if other != label and self.weights[other] > 0.0:
                target = 1.0 if label > other else 0.0
                self.base.learn(example, _pair(label, other), target, truth.weight)

    def _chance(self, example: Example, newer: int, older: int) -> float:
        return min(max(self.base.predict(example, _pair(newer, older)), 0.0), 1.0)

    def _knock_out(self, example: Example, size: int, ranking: Ranking) -> int:
        """Play one round, and say how many are left. Losers rank by how long they lasted."""
        field = self.field
        for i in range(size // 2):
            older, newer = field[2 * i], field[2 * i + 1]
            chance = self._chance(example, newer, older)
            field[i] = newer if chance > 0.5 else older
            ranking.offer(older + newer - field[i], min(chance, 1.0 - chance) - size)
        field[size // 2] = field[size - 1] if size % 2 else -1
        return (size + 1) // 2
