"""Importance-weighted active learning: selective sampling reduced to weighted classification.

It predicts and learns as its base does, and says with what probability P to ask for a label, and
with what weight h to learn that label. With p₁ and p₂ for the scores of the two best of K labels:

    P = min(1, max(floor, ((K - 1)·p₂/p₁)^(1/temperature)))
    h = P^focus / P

(K - 1)·p₂/p₁ bounds the odds of a surprise. Divided by P, a label stands for the examples like it
that were passed over. That alone restores the base's own loss, such as the logistic, which is
swayed by examples far from the boundary too, and takes nearly as many labels to learn as random
sampling does. The factor P^focus makes the loss level off away from the boundary, as 0-1 loss does.

Guarantee: whatever the noise, the weighted loss of every model is an unbiased estimate of its loss
on all examples, each counted P^focus times. At a focus of 0 that is passive learning's loss; above
0 a region where the model is sure and wrong is corrected more slowly, by up to `floor`^focus. No
bound on the number of labels is proved.
Cost: the base's.
Source: Beygelzimer, Dasgupta and Langford, Importance Weighted Active Learning (2009); Mussmann and
Liang, Uncertainty Sampling is Preconditioned Stochastic Gradient Descent on Zero-One Loss (2018).
"""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from regretless.features.example import Example
from regretless.inputs.requests import Request
from regretless.layer import Demand, Layer, Nested, parameter
from regretless.learners.interface import Regressor
from regretless.native import Doubles, grown, scratch
from regretless.reductions.ranking import Ranker, Ranking, Truth
from regretless.structures.random import lot_of

_LOWEST_SCORE = 1e-9


class Active(Layer):
    """What the binary and the multiclass form share. It must be the top layer of its stack."""

    temperature: float = parameter(0.5, "More asks for more labels.", ge=0.01, le=1e6)
    floor: float = parameter(0.02, "The lowest probability of asking.", ge=1e-6, le=1)
    focus: float = parameter(
        0.75, "How far it neglects examples that it is sure of; 0 is unbiased.", ge=0, le=1
    )

    seed: int

    chances: Doubles = scratch()
    """P for the examples of a batch that is being answered."""
    count: int = scratch()

    def setup(self, demand: Demand) -> Demand:
        self.seed = demand.seed
        return demand

    def query_probability(self, best: float, second: float, labels: int) -> float:
        odds = max(labels - 1, 1) * max(second, _LOWEST_SCORE) / max(best, _LOWEST_SCORE)
        return min(1.0, max(self.floor, odds ** (1.0 / self.temperature)))

    def note(self, best: float, second: float, labels: int) -> None:
        """Keep an example's P, if it is wanted."""
        if self.count < len(self.chances):
            self.chances[self.count] = self.query_probability(best, second, labels)
            self.count += 1

    def start_batch(self, size: int) -> None:
        self.chances, self.count = np.empty(size), 0

    def finish_batch(self, answers: list[dict[str, Any]], requests: Sequence[Request]) -> None:
        """Add `query`, `query_probability` and `query_weight` to the answers."""
        # Until a task knows a label, it answers without its stack.
        chances = [1.0] * (len(answers) - self.count) + self.chances[: self.count].tolist()
        for answer, request, chance in zip(answers, requests, chances):
            answer["query"] = lot_of(request.event_id or "", self.seed) < chance
            answer["query_probability"] = chance
            answer["query_weight"] = chance ** (self.focus - 1.0)
        self.count = len(self.chances)


class ActiveBinary(Active):
    nested: ClassVar = Nested("base", "binary", None)

    base: Regressor

    def predict(self, example: Example, instance: int) -> float:
        return self._noted(self.base.predict(example, instance))

    def learn(self, example: Example, instance: int, target: float, weight: float) -> float:
        return self._noted(self.base.learn(example, instance, target, weight))

    def _noted(self, probability: float) -> float:
        self.note(max(probability, 1.0 - probability), min(probability, 1.0 - probability), 2)
        return probability


class ActiveMulticlass(Active):
    nested: ClassVar = Nested("base", "multiclass", None)

    base: Ranker

    def predict(self, example: Example, instance: int, ranking: Ranking) -> None:
        self._widen(ranking)
        self.base.predict(example, instance, ranking)
        self._note_ranking(ranking)

    def learn(self, example: Example, instance: int, truth: Truth, ranking: Ranking) -> None:
        self._widen(ranking)
        self.base.learn(example, instance, truth, ranking)
        self._note_ranking(ranking)

    def _widen(self, ranking: Ranking) -> None:
        """Have the runner-up ranked too, though the answer may leave it out."""
        ranking.k = max(ranking.k, min(2, ranking.label_count))
        ranking.labels, ranking.scores = grown(ranking.labels, 2), grown(ranking.scores, 2)

    def _note_ranking(self, ranking: Ranking) -> None:
        best, second = 0.0, 0.0
        for score in ranking.scores[: ranking.size]:
            best, second = max(best, score), max(second, min(best, score))
        if ranking.size < 2:  # With no rival it knows nothing; a tree may just not have named one.
            second = best if ranking.label_count < 2 else 1.0 - best
        self.note(best, second, ranking.label_count)
