"""Importance-weighted active learning: selective sampling reduced to weighted classification.

It predicts as its base does, and says with what probability P to ask for a label. With p₁ and p₂
for the scores of the two best of K labels:

    P = min(1, max(floor, ((K - 1)·p₂/p₁)^(1/temperature)))

(K - 1)·p₂/p₁ bounds the odds of a surprise. A label that was asked for comes with the weight
h = 1/P, and so stands for the examples like it that were passed over.

Those weights restore the base's own loss, such as the logistic, which cares as much for examples
far from the boundary as for those that decide the error. To learn that loss takes nearly as many
labels as random sampling does. So the base is given the weight

    max(min(h, 1), h·P^focus)

with P as the model has it then. This makes the loss level off away from the boundary, as the 0-1
loss does. A label of weight 1, such as a correction that nobody asked for, is learned in full.

Guarantee: whatever the noise, if labels come before the model moves, the expected gradient is that
of all examples, each scaled by P^focus. At a focus of 0 that is passive learning's; above 0 the
loss is not convex, and only `floor` finds a region where the model is sure and wrong. No bound on
the number of labels is proved.
Cost: the base's, and one more prediction when it learns.
Source: Beygelzimer, Dasgupta and Langford, Importance Weighted Active Learning (2009); Mussmann and
Liang, Uncertainty Sampling is Preconditioned Stochastic Gradient Descent on Zero-One Loss (2018).
"""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from regretless.features.example import Example
from regretless.layer import Demand, Layer, Nested, parameter
from regretless.learners.interface import Regressor
from regretless.native import Doubles, grown, scratch
from regretless.reductions.ranking import Ranker, Ranking, Truth
from regretless.requests import Request
from regretless.structures.random import lot_of

_LOWEST_SCORE = 1e-9


class Active(Layer):
    """What the binary and the multiclass form share. It must be the top layer of its stack."""

    temperature: float = parameter(0.5, "More asks for more labels.", ge=0.01, le=1e6)
    floor: float = parameter(0.02, "The lowest probability of asking.", ge=1e-6, le=1)
    focus: float = parameter(
        1.0, "How far it neglects examples that it is sure of; 0 is unbiased.", ge=0, le=1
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

    def focused(self, weight: float, chance: float) -> float:
        return max(min(weight, 1.0), weight * chance**self.focus)

    def note(self, chance: float) -> None:
        """Keep an example's P, if it is wanted."""
        if self.count < len(self.chances):
            self.chances[self.count] = chance
            self.count += 1

    def start_batch(self, size: int) -> None:
        self.chances, self.count = np.empty(size), 0

    def finish_batch(self, answers: list[dict[str, Any]], requests: Sequence[Request]) -> None:
        """Add `query` and `query_probability` to the answers."""
        # Until a task knows a label, it answers without its stack.
        chances = [1.0] * (len(answers) - self.count) + self.chances[: self.count].tolist()
        for answer, request, chance in zip(answers, requests, chances):
            answer["query"] = lot_of(request.event_id or "", self.seed) < chance
            answer["query_probability"] = chance
        self.count = len(self.chances)


class ActiveBinary(Active):
    nested: ClassVar = Nested("base", "binary", None)

    base: Regressor

    def predict(self, example: Example, instance: int) -> float:
        probability = self.base.predict(example, instance)
        self.note(self._chance(probability))
        return probability

    def learn(self, example: Example, instance: int, target: float, weight: float) -> float:
        chance = self._chance(self.predict(example, instance))
        return self.base.learn(example, instance, target, self.focused(weight, chance))

    def _chance(self, probability: float) -> float:
        best = max(probability, 1.0 - probability)
        return self.query_probability(best, 1.0 - best, 2)


class ActiveMulticlass(Active):
    nested: ClassVar = Nested("base", "multiclass", None)

    base: Ranker
    pair: Ranking = scratch()
    """The two best labels. An answer's `k` must not change what is learned."""

    def predict(self, example: Example, instance: int, ranking: Ranking) -> None:
        self._widen(ranking)
        self.base.predict(example, instance, ranking)
        self.note(self._chance(ranking))

    def learn(self, example: Example, instance: int, truth: Truth, ranking: Ranking) -> None:
        weight = truth.weight
        self.pair.start(ranking.label_count, 2)
        self.pair.retired = ranking.retired
        if ranking.label_count:
            self.base.predict(example, instance, self.pair)
        truth.weight = self.focused(weight, self._chance(self.pair))
        self._widen(ranking)
        self.base.learn(example, instance, truth, ranking)
        self.note(self._chance(ranking))
        truth.weight = weight

    def _widen(self, ranking: Ranking) -> None:
        """Have the runner-up ranked too, though the answer may leave it out."""
        ranking.k = max(ranking.k, min(2, ranking.label_count))
        ranking.labels, ranking.scores = grown(ranking.labels, 2), grown(ranking.scores, 2)

    def _chance(self, ranking: Ranking) -> float:
        best, second = 0.0, 0.0
        for score in ranking.scores[: ranking.size]:
            best, second = max(best, score), max(second, min(best, score))
        if ranking.size < 2:  # With no rival it knows nothing; a tree may just not have named one.
            second = best if ranking.label_count < 2 else 1.0 - best
        return self.query_probability(best, second, ranking.label_count)
