"""Importance-weighted active learning: selective sampling reduced to weighted classification.

It predicts and learns as its base does, and says with what probability P to ask for a label. A
label that was asked for is to be learned with the weight 1/P. With p₁ and p₂ for the scores of the
two best of K labels, and e for the weighted share of mistakes among the labels so far:

    P = min(1, max(floor, 2e, ((K - 1)·p₂/p₁)^(1/temperature)))

(K - 1)·p₂/p₁ bounds the odds of a surprise, and only a surprise moves the model much. At a
temperature of 2, P follows the root of the expected squared gradient, which is the sampling of
least variance. The term 2e is the agnostic part: it trusts no score, and keeps the weights small
while the model is often wrong, as it is at first and under noise. No agnostic learner can do
without labels in proportion to its error.

Guarantee: whatever the noise, the weighted loss of every model is an unbiased estimate of its loss
on all examples, with weights of at most 1/`floor`; so it has passive learning's limit. No bound on
the number of labels is proved.
Cost: the base's.
Source: Beygelzimer, Dasgupta and Langford, Importance Weighted Active Learning (2009);
Kääriäinen, Active Learning in the Non-realizable Case (2006), for the labels that noise costs.
"""

import hashlib
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from regretless.features.example import Example
from regretless.layer import Demand, Layer, Nested, parameter
from regretless.learners.interface import Regressor
from regretless.native import Doubles, grown, scratch
from regretless.reductions.ranking import Ranker, Ranking, Truth
from regretless.requests import Request

_LOWEST_SCORE = 1e-9


class Active(Layer):
    """What the binary and the multiclass form share. It must be the top layer of its stack."""

    temperature: float = parameter(1.5, "More asks for more labels.", ge=0.01, le=1e6)
    floor: float = parameter(0.05, "The lowest probability of asking.", ge=1e-6, le=1)

    seed: int
    total: float
    mistakes: float
    """The weight of all labels, and of those that it had not predicted."""

    chances: Doubles = scratch()
    """P for the examples of a batch that is being answered."""
    count: int = scratch()

    def setup(self, demand: Demand) -> Demand:
        self.seed = demand.seed
        return demand

    def query_probability(self, best: float, second: float, labels: int) -> float:
        odds = max(labels - 1, 1) * max(second, _LOWEST_SCORE) / max(best, _LOWEST_SCORE)
        error = self.mistakes / (self.total + 1.0)
        return min(1.0, max(self.floor, 2.0 * error, odds ** (1.0 / self.temperature)))

    def note(self, best: float, second: float, labels: int) -> None:
        """Keep an example's P, if it is wanted."""
        if self.count < len(self.chances):
            self.chances[self.count] = self.query_probability(best, second, labels)
            self.count += 1

    def judge(self, is_right: bool, weight: float) -> None:
        self.total += weight
        self.mistakes += 0.0 if is_right else weight

    def start_batch(self, size: int) -> None:
        self.chances, self.count = np.empty(size), 0

    def finish_batch(self, answers: list[dict[str, Any]], requests: Sequence[Request]) -> None:
        """Add `query` and `query_probability` to the answers."""
        # Until a task knows a label, it answers without its stack.
        chances = [1.0] * (len(answers) - self.count) + self.chances[: self.count].tolist()
        for answer, request, chance in zip(answers, requests, chances):
            answer["query"], answer["query_probability"] = self._draw(request) < chance, chance
        self.count = len(self.chances)

    def _draw(self, request: Request) -> float:
        text = f"{self.seed} {request.event_id}".encode(errors="surrogatepass")
        return (int.from_bytes(hashlib.blake2b(text, digest_size=8).digest()) >> 11) / 2**53


class ActiveBinary(Active):
    nested: ClassVar = Nested("base", "binary", None)

    base: Regressor

    def predict(self, example: Example, instance: int) -> float:
        return self._noted(self.base.predict(example, instance))

    def learn(self, example: Example, instance: int, target: float, weight: float) -> float:
        probability = self._noted(self.base.learn(example, instance, target, weight))
        self.judge((probability > 0.5) == (target > 0.5), weight)
        return probability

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
        self.judge(self._note_ranking(ranking) == truth.labels[0], truth.weight)

    def _widen(self, ranking: Ranking) -> None:
        """Have the runner-up ranked too, though the answer may leave it out."""
        ranking.k = max(ranking.k, min(2, ranking.label_count))
        ranking.labels, ranking.scores = grown(ranking.labels, 2), grown(ranking.scores, 2)

    def _note_ranking(self, ranking: Ranking) -> int:
        """Gives the best label, or -1."""
        favourite, best, second = -1, 0.0, 0.0
        for label, score in zip(ranking.labels[: ranking.size], ranking.scores):
            if score > best or (score == best and label < favourite):
                favourite = label
            best, second = max(best, score), max(second, min(best, score))
        if ranking.size < 2:  # With no rival it knows nothing; a tree may just not have named one.
            second = best if ranking.label_count < 2 else 1.0 - best
        self.note(best, second, ranking.label_count)
        return favourite
