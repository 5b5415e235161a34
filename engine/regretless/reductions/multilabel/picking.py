"""What the reductions to multiclass classification share: the loss Σᵢ tᵢ·ℓ(i, f).

A subclass picks the mass tᵢ of each relevant label. With T = Σt, raw scores s and the logistic
function σ, the multiclass losses ℓ and the gradients of that sum are:

    softmax          -ln(exp sᵢ/Σ exp sⱼ)                 T·softmax(s)ⱼ - tⱼ
    one_versus_all   -ln σ(sᵢ) - Σⱼ≠ᵢ ln(1 - σ(sⱼ))       T·σ(sⱼ) - tⱼ
    sigmoid_share    -ln(σ(sᵢ)/Σ σ(sⱼ))                   (1 - σ(sⱼ))·(T·σ(sⱼ)/Σσ - tⱼ)

The last is §5.3's parametrisation, and answers with σ(s): the shares before they are normalised.

Stochastic negative mining draws a uniform sample of the negatives and keeps its hardest, those that
score highest. Only they and the relevant labels enter the loss and are updated. Every label is
still scored, for the answer.

Source: Menon, Rawat, Reddi and Kumar, Multilabel reductions: what is my loss optimising?; Reddi et
al., Stochastic Negative Mining for Learning with Large Output Spaces (2019).
"""

from typing import ClassVar

from regretless.errors import SpecError
from regretless.features.example import Example
from regretless.layer import Demand, Layer, choice, parameter
from regretless.learners.interface import Regressor
from regretless.learners.losses import sigmoid
from regretless.native import Doubles, Integers, grown, scratch
from regretless.reductions.multilabel import meaning
from regretless.reductions.ranking import Ranking, Truth
from regretless.structures.random import Random
from regretless.structures.softmax import softmax, softmax_gradient

SOFTMAX, ONE_VERSUS_ALL, SIGMOID_SHARE = range(3)

LINEAR = {"name": "linear", "rate": 0.7, "damping": 5}
"""What suits these losses when a spec names that learner."""

_ROW_COST = 32
"""Updating one label alone costs about as much as this many in a pass over them all."""


class Picking(Layer):
    """A subclass defines `pick`. An example with no labels has no loss."""

    normalized: ClassVar[bool]

    loss: int = choice("softmax", "one_versus_all", "sigmoid_share", meaning="The multiclass loss.")
    hardest_negatives: int = parameter(0, "Learn from only this many negatives; 0 for all.", ge=0)
    sampled_negatives: int = parameter(0, "Find those in a sample of this size; 0 for all.", ge=0)

    base: Regressor
    random: Random
    raw: Doubles = scratch()
    scores: Doubles = scratch()
    targets: Doubles = scratch()
    weights: Doubles = scratch()
    members: Integers = scratch()
    """The labels that enter the loss, the relevant ones first."""
    hardest: Ranking = scratch()

    def setup(self, demand: Demand) -> Demand:
        if 0 < self.sampled_negatives < self.hardest_negatives:
            raise SpecError("cannot keep more negatives than it samples", "/hardest_negatives")
        self.random.seed = demand.seed
        return demand.growing(striped=True, probabilities=True)

    @property
    def score_meaning(self) -> str:
        if self.hardest_negatives or self.sampled_negatives:
            return meaning.RANK_ONLY
        if self.loss == SIGMOID_SHARE:
            return meaning.RANK_ONLY if self.normalized else meaning.SCALED_MARGINAL
        return meaning.EXPECTED_RECALL if self.normalized else meaning.SHARE_OF_MARGINALS

    def pick(self, masses: Doubles) -> None:
        """Set t, which starts at 0, for the relevant labels. There is at least one."""

    def predict(self, example: Example, instance: int, ranking: Ranking) -> None:
        self._rank(example, ranking.label_count, ranking)

    def learn(self, example: Example, instance: int, truth: Truth, ranking: Ranking) -> None:
        count, relevant = truth.label_count, len(truth.labels)
        self._rank(example, count, ranking)
        if relevant == 0 or truth.weight == 0.0:
            return
        size = self._gather(truth)
        members, gradients, masses = self.members, self.scores[:size], self.targets[:size]
        for i in range(size):
            gradients[i], masses[i] = self.raw[members[i]], 0.0
        self.pick(masses[:relevant])
        self._differentiate(gradients, masses)
        if size * _ROW_COST < count:
            for i in range(size):
                self.base.descend_range(example, members[i], gradients[i : i + 1], truth.weight)
            return
        spread = self.raw[:count]
        for label in range(count):
            spread[label] = 0.0
        for i in range(size):
            spread[members[i]] = gradients[i]
        self.base.descend_range(example, 0, spread, truth.weight)

    def _rank(self, example: Example, count: int, ranking: Ranking) -> None:
        """Leave `count` scores in `raw`, and rank the labels that were known before."""
        self.raw, self.scores = grown(self.raw, count), grown(self.scores, count)
        self.base.score_range(example, 0, self.raw[:count])
        raw, scores = self.raw[: ranking.label_count], self.scores[: ranking.label_count]
        if self.loss == SOFTMAX:
            softmax(raw, scores)
        else:
            for label in range(len(raw)):
                scores[label] = sigmoid(raw[label])
        ranking.offer_all(scores)

    def _gather(self, truth: Truth) -> int:
        """Fill in `members`, and say how many there are."""
        count, relevant = truth.label_count, len(truth.labels)
        self.targets, self.weights = grown(self.targets, count), grown(self.weights, count)
        self.members = grown(self.members, count)
        members, targets, weights, size = self.members, self.targets, self.weights, relevant
        truth.encode(1.0, targets, weights)
        for i in range(relevant):
            members[i] = truth.labels[i]
        for label in range(count):
            if targets[label] == 0.0 and weights[label] > 0.0:
                members[size] = label
                size += 1
        return relevant + self._mine(members[relevant:size], count)

    def _mine(self, negatives: Integers, label_count: int) -> int:
        """Move the negatives to learn from to the front, and say how many there are."""
        size = len(negatives)
        if 0 < self.sampled_negatives < size:
            for i in range(self.sampled_negatives):
                other = i + self.random.below(size - i)
                negatives[i], negatives[other] = negatives[other], negatives[i]
            size = self.sampled_negatives
        if 0 < self.hardest_negatives < size:
            hardest = self.hardest
            hardest.start(label_count, self.hardest_negatives)
            for i in range(size):
                if self.raw[negatives[i]] >= hardest.bar():
                    hardest.offer(negatives[i], self.raw[negatives[i]])
            size = hardest.size
            for i in range(size):
                negatives[i] = hardest.labels[i]
        return size

    def _differentiate(self, scores: Doubles, masses: Doubles) -> None:
        """Replace raw scores by the gradient of the loss."""
        if self.loss == SOFTMAX:
            softmax_gradient(scores, masses, scores)
            return
        mass, total = 0.0, 0.0
        for i in range(len(scores)):
            scores[i] = sigmoid(scores[i])
            mass, total = mass + masses[i], total + scores[i]
        for i in range(len(scores)):
            if self.loss == ONE_VERSUS_ALL:
                scores[i] = mass * scores[i] - masses[i]
            else:
                scores[i] = (1.0 - scores[i]) * (mass * scores[i] / total - masses[i])
