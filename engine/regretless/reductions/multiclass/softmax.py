"""Multinomial logistic regression: the classes' raw scores s share one loss.

    pᵢ = exp(sᵢ)/Σ exp(sⱼ)        ℓ = -ln p_y        ∂ℓ/∂sᵢ = pᵢ - 1[y = i]

Only differences of scores matter, so no class has to be separable from all the others at once.
A score is the class's probability. `candidates` on an example limit the sum to themselves.

Guarantee: consistent; a log-loss regret r costs at most √(2r).
Cost: O(K), in one pass over the features.
Source: Bridle, Probabilistic Interpretation of Feedforward Classification Network Outputs (1990).
"""

import math
from typing import ClassVar

from regretless.features.example import Example
from regretless.layer import Demand, Layer
from regretless.learners.interface import Regressor
from regretless.native import Doubles, grown, scratch
from regretless.reductions.ranking import Ranking, Truth
from regretless.structures.softmax import softmax

_NEGLIGIBLE = 1e-9
"""Smaller gradients count as 0, since their squares would be slow, subnormal numbers."""


class Softmax(Layer):
    defaults: ClassVar = {
        "learner": {"name": "linear", "rate": 7.0, "damping": 0.03, "scaling": "squared_norm"}
    }

    base: Regressor
    scores: Doubles = scratch()
    chances: Doubles = scratch()
    targets: Doubles = scratch()
    weights: Doubles = scratch()

    def setup(self, demand: Demand) -> Demand:
        return demand.growing(striped=True, probabilities=True)

    def predict(self, example: Example, instance: int, ranking: Ranking) -> None:
        self._rank(example, ranking.label_count, ranking)

    def learn(self, example: Example, instance: int, truth: Truth, ranking: Ranking) -> None:
        count = truth.label_count
        self._rank(example, count, ranking)
        scores, chances = self.scores[:count], self.chances[:count]
        if truth.is_reviewed:
            self.targets, self.weights = grown(self.targets, count), grown(self.weights, count)
            truth.encode(1.0, self.targets, self.weights)
            for label in range(count):
                if self.weights[label] == 0.0 and label != truth.labels[0]:
                    scores[label] = -math.inf
        if truth.is_reviewed or count > ranking.label_count:
            softmax(scores, chances)
        chances[truth.labels[0]] -= 1.0
        for label in range(count):
            chances[label] = chances[label] if abs(chances[label]) > _NEGLIGIBLE else 0.0
        self.base.descend_range(example, 0, chances, truth.weight)

    def _rank(self, example: Example, count: int, ranking: Ranking) -> None:
        """Score `count` classes, and rank those that were known before this example."""
        self.scores, self.chances = grown(self.scores, count), grown(self.chances, count)
        self.base.score_range(example, 0, self.scores[:count])
        known = ranking.label_count
        softmax(self.scores[:known], self.chances[:known])
        ranking.offer_all(self.chances[:known])
