"""Error-correcting output codes: a class is a word of n bits, and each bit has a regressor.

The first n classes get the rows of the Hadamard matrix H, any two of which differ in half their
bits. If qⱼ estimates the probability that bit j of the right class is set, then

    pᵢ = Σⱼ Hᵢⱼ(2qⱼ - 1)/n

estimates the probability of class i, because the rows are orthogonal. Each further n classes get
the same rows with a random set of columns flipped, which are nearly orthogonal to all the others.
So the model does not grow with the classes. A score is pᵢ.

Guarantee: with at most n classes it is consistent, and a mean squared-loss regret r over the bits
costs at most 4√r, whatever K is. With more, each pᵢ has a bias of the order of 1/√n.
Cost: n sub-models, in one pass over the features; O(K log n) to decode.
Source: Dietterich and Bakiri, Solving Multiclass Learning Problems via Error-Correcting Output
Codes (1995); Langford and Beygelzimer, Sensitive Error Correcting Output Codes (2005).
"""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from regretless.errors import SpecError
from regretless.features.example import Example
from regretless.layer import Demand, Layer, parameter
from regretless.learners.interface import Regressor
from regretless.native import Doubles, compiled, scratch
from regretless.reductions.ranking import Ranking, Truth
from regretless.structures.hashing import combine


@compiled
def _transform(values: Doubles) -> None:
    """Multiply by the Hadamard matrix in place (the fast Walsh-Hadamard transform)."""
    half = 1
    while half < len(values):
        for start in range(0, len(values), 2 * half):
            for i in range(start, start + half):
                low, high = values[i], values[i + half]
                values[i], values[i + half] = low + high, low - high
        half *= 2


class OutputCodes(Layer):
    defaults: ClassVar = {"learner": {"name": "linear", "loss": "logistic", "rate": 4.0}}

    bits: int = parameter(128, "The length of a code word: a power of two.", ge=2, le=4096)

    base: Regressor
    seed: int
    estimates: Doubles = scratch()
    word: Doubles = scratch()
    weights: Doubles = scratch()

    def setup(self, demand: Demand) -> Demand:
        if self.bits & (self.bits - 1):
            raise SpecError("the number of bits must be a power of two", "/bits")
        self.seed = demand.seed
        self.estimates, self.word, self.weights = (np.zeros(self.bits) for _ in range(3))
        return replace(demand.times(self.bits), striped=True, probabilities=True)

    def predict(self, example: Example, instance: int, ranking: Ranking) -> None:
        self.base.predict_range(example, instance * self.bits, self.estimates)
        self._decode(ranking)

    def learn(self, example: Example, instance: int, truth: Truth, ranking: Ranking) -> None:
        bits, word, label = self.bits, self.word, truth.labels[0]
        for bit in range(bits):
            word[bit], self.weights[bit] = 1.0 if bit == label % bits else 0.0, truth.weight
        _transform(word)
        for bit in range(bits):
            word[bit] = (1.0 + word[bit] * self._flip(label // bits, bit)) / 2.0
        self.base.learn_range(example, instance * bits, word, self.weights, self.estimates)
        self._decode(ranking)

    def _flip(self, block: int, bit: int) -> float:
        return -1.0 if block > 0 and combine(self.seed + block, bit) < 0 else 1.0

    def _decode(self, ranking: Ranking) -> None:
        bits, word = self.bits, self.word
        for first in range(0, ranking.label_count, bits):
            for bit in range(bits):
                estimate = min(max(self.estimates[bit], 0.0), 1.0)
                word[bit] = (2.0 * estimate - 1.0) * self._flip(first // bits, bit) / bits
            _transform(word)
            for row in range(min(bits, ranking.label_count - first)):
                ranking.offer(first + row, word[row])
