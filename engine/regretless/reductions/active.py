"""Importance-weighted active learning: selective sampling reduced to weighted classification.

It predicts and learns as its base does, and says with what probability P to ask for a label. A
label that was asked for is to be learned with the weight 1/P. With p₁ and p₂ for the scores of the
two best labels:

    P = max(floor, (p₂/p₁)^(1/temperature))

The label is the runner-up about p₂/p₁ as often as it is the favourite, and only such a surprise
moves the model much. With a temperature of 2, P follows the root of the expected squared gradient,
which is the sampling of least variance. Label noise keeps the odds from growing, so it keeps P up
and the weights down.

Guarantee: whatever the noise, the weighted loss of every model is an unbiased estimate of its loss
on all examples, with weights of at most 1/`floor`; so it has passive learning's limit. No bound
on the number of labels is proved.
Cost: the base's.
Source: Beygelzimer, Dasgupta and Langford, Importance Weighted Active Learning (2009).
"""

import hashlib
import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from regretless.features.example import Example
from regretless.layer import Demand, Layer, Nested, parameter
from regretless.learners.interface import Regressor
from regretless.native import Doubles, compiled, grown, scratch
from regretless.reductions.ranking import Ranker, Ranking, Truth
from regretless.requests import Request

_LOWEST_SCORE = 1e-9


@compiled
def query_probability(best: float, second: float, temperature: float, floor: float) -> float:
    odds = max(second, _LOWEST_SCORE) / max(best, second, _LOWEST_SCORE)
    return max(math.pow(odds, 1.0 / temperature), floor)


class Active(Layer):
    """What the binary and the multiclass form share. It must be the top layer of its stack."""

    temperature: float = parameter(1.5, "More asks for more labels.", ge=0.01, le=1e6)
    floor: float = parameter(0.02, "The lowest probability of asking.", ge=1e-6, le=1)

    seed: int

    chances: Doubles = scratch()
    """P for the examples of a batch that is being answered."""
    count: int = scratch()

    def setup(self, demand: Demand) -> Demand:
        self.seed = demand.seed
        return demand

    def note(self, best: float, second: float) -> None:
        """Work out P for an example, if it is wanted."""
        if self.count < len(self.chances):
            self.chances[self.count] = query_probability(best, second, self.temperature, self.floor)
            self.count += 1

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
        return self._noted(self.base.learn(example, instance, target, weight))

    def _noted(self, probability: float) -> float:
        self.note(max(probability, 1.0 - probability), min(probability, 1.0 - probability))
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
        self.note(best, second)
