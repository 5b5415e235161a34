"""The common form of a reduction that has one sub-model for each label."""

from regretless.features.example import Example
from regretless.layer import Demand, Layer
from regretless.learners.interface import Regressor
from regretless.native import Doubles, borrowing, grown, scratch
from regretless.reductions.ranking import Ranking, Truth


class PerLabel(Layer):
    """A label's score is its sub-model's estimate. A subclass may redefine either step."""

    base: Regressor
    scores: Doubles = scratch()
    targets: Doubles = scratch()
    weights: Doubles = scratch()

    def setup(self, demand: Demand) -> Demand:
        return demand.growing(striped=True, probabilities=True)

    def encode(self, truth: Truth, targets: Doubles, weights: Doubles) -> None:
        """Fill in each label's target and weight."""
        truth.encode(1.0, targets, weights)

    def decode(self, example: Example, scores: Doubles, ranking: Ranking) -> None:
        """Offer the labels, given their sub-models' estimates."""
        ranking.offer_all(scores)

    def _reserve(self, count: int) -> None:
        self.scores = grown(self.scores, count)
        self.targets, self.weights = grown(self.targets, count), grown(self.weights, count)

    @borrowing
    def predict(self, example: Example, instance: int, ranking: Ranking) -> None:
        if ranking.label_count > len(self.scores):
            self._reserve(ranking.label_count)
        scores = self.scores[: ranking.label_count]
        self.base.predict_range(example, 0, scores)
        self.decode(example, scores, ranking)

    @borrowing
    def learn(self, example: Example, instance: int, truth: Truth, ranking: Ranking) -> None:
        count = truth.label_count
        if count > len(self.scores):
            self._reserve(count)
        scores, targets, weights = self.scores[:count], self.targets[:count], self.weights[:count]
        self.encode(truth, targets, weights)
        self.base.learn_range(example, 0, targets, weights, scores)
        self.decode(example, scores, ranking)
