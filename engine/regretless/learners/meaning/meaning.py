"""Scores labels for an example that has a vector x, from the first example or from none.

Each label gets several opinions, which a learned `mixture` weighs:

    RANKER     the log-odds that the task's own stack gave it, from words and all other features
    CENTRE     the cosine of x and its mean, both less the mean of all, in a learned `metric`
    NEAREST    a soft maximum of the cosines of x and its `prototypes`
    NAME       the cosine of x and its description or name, which counts less as examples come
    FEW, NONE  1/(1 + its examples), and whether it has none: such a label's cosines run low
    LEAD       where several can be right, the logarithm of its softmax among all by CENTRE

With few examples the cosines decide, and with many the stack gains its share. Cosines are scaled by
how widely the vectors spread, since some embeddings keep all texts within a narrow cone.

Guarantee: none proved. The mixture contains the stack alone, so it learns to do no worse.
Cost: O(d² + 19·d·labels) for d dimensions, in at most 128 MB and the metric's 4d² bytes.
Source: Snell, Swersky and Zemel, Prototypical Networks for Few-shot Learning (2017); Hayes and
Kanan, Lifelong Machine Learning with Deep Streaming Linear Discriminant Analysis (2020).
"""

import math

import numpy as np

from regretless.learners.meaning import mixture as opinion
from regretless.learners.meaning.metric import Metric
from regretless.learners.meaning.mixture import OPINIONS, Mixture
from regretless.learners.meaning.prototypes import (
    CENTRE,
    DESCRIBED,
    DESCRIPTION,
    NAMED,
    ROWS,
    UNNAMED,
    Prototypes,
)
from regretless.native import Doubles, Floats, Struct, borrowing, grown, scratch
from regretless.structures.dense import blend, dot, fold

MOST_DIMENSIONS = 2048
MOST_NUMBERS = 2**25
"""In all prototypes together. With more labels than that allows, the stack scores alone."""

_SHARPNESS, _LEAD_SHARPNESS = 16.0, 18.0
_NAME_COUNT = 4.0
_LEAST_SCORE = 1e-6
_HEAVIEST, _MEMORY = 10.0, 10_000.0


def most_labels(dimensions: int) -> int:
    return MOST_NUMBERS // (ROWS * min(dimensions, MOST_DIMENSIONS))


class Meaning(Struct):
    """Call `read`, then `score`; to learn, go on with `weigh` and `remember`."""

    prototypes: Prototypes
    metric: Metric
    mixture: Mixture
    seen: float
    mean: Floats
    mapped_mean: Floats

    familiarity: float = scratch()
    """The highest cosine of the vector last scored with any prototype or description."""
    vector: Floats = scratch()
    mapped: Floats = scratch()
    work: Floats = scratch()
    opinions: Doubles = scratch()

    def fits(self, vector: Floats, labels: int) -> bool:
        size = self.prototypes.size or min(len(vector), MOST_DIMENSIONS)
        return len(vector) > 0 and labels * ROWS * size <= MOST_NUMBERS

    def start(self, vector: Floats, experience: float) -> None:
        """The first vector that is learned sets the number of dimensions."""
        if self.prototypes.size == 0:
            size = self.prototypes.size = min(len(vector), MOST_DIMENSIONS)
            self.mean, self.mapped_mean = np.zeros(size, np.float32), np.zeros(size, np.float32)
            self.metric.start(size)
            self.mixture.start(experience)

    def read(self, vector: Floats) -> None:
        size = self.prototypes.size
        if len(self.vector) != size:
            self.vector, self.mapped = np.zeros(size, np.float32), np.zeros(size, np.float32)
            self.work = np.zeros(size, np.float32)
        fold(self.vector, vector)

    def score(self, scores: Doubles) -> None:
        """Replace the stack's score of each label."""
        self.opinions = grown(self.opinions, len(scores) * OPINIONS)
        self.metric.apply(self.vector, self.mapped)
        blend(self.mapped, 1.0, self.mapped_mean, -1.0)
        self.familiarity = -1.0
        for label in range(len(scores)):
            self._judge(label, scores[label], len(scores))
        self._complete(len(scores))
        self.mixture.score(self.opinions, scores)

    @borrowing
    def _spread(self) -> float:
        """The variance of the vectors, summed over their dimensions."""
        return max(1.0 - dot(self.mean, self.mean), 0.01)

    def _judge(self, label: int, score: float, count: int) -> None:
        """An opinion that cannot be had is NaN."""
        prototypes, own, spread = self.prototypes, self.opinions[label * OPINIONS :], self._spread()
        own[opinion.CENTRE] = own[opinion.NEAREST] = own[opinion.NAME] = math.nan
        own[opinion.FEW] = own[opinion.NONE] = own[opinion.LEAD] = 0.0
        if prototypes.support(label) > 0.0:
            centre = self.work
            blend(centre, 0.0, prototypes.row(label, CENTRE), 1.0)
            blend(centre, 1.0, self.mapped_mean, -1.0)
            lengths = dot(centre, centre) * dot(self.mapped, self.mapped)
            own[opinion.CENTRE] = dot(centre, self.mapped) / math.sqrt(lengths + 1e-24)
            best, soft = prototypes.nearest(label, self.vector, _SHARPNESS / spread)
            self.familiarity = max(self.familiarity, 1.0 - (1.0 - best) / spread)
            own[opinion.NEAREST] = 1.0 - (1.0 - soft) / spread
            own[opinion.FEW] = 1.0 / (1.0 + prototypes.examples[label])
            if prototypes.examples[label] == 0.0:
                own[opinion.FEW], own[opinion.NONE] = 0.0, 1.0
                score = 1.0 / (count + 1)  # The stack has never met it.
            if prototypes.wording[label] != UNNAMED:
                name = prototypes.row(label, DESCRIPTION)
                own[opinion.NAME] = (dot(self.vector, name) - dot(self.mean, name)) / spread
        own[opinion.RANKER] = math.log(min(max(score, _LEAST_SCORE), 1.0))
        if not self.mixture.is_exclusive:
            own[opinion.RANKER] -= math.log(min(max(1.0 - score, _LEAST_SCORE), 1.0))
        own[opinion.CONSTANT] = 1.0

    @borrowing
    def _complete(self, count: int) -> None:
        """Give the average for an opinion that is lacking, and find those that compare labels."""
        opinions, rivals = self.opinions, 1.0
        for which in (opinion.CENTRE, opinion.NEAREST, opinion.NAME):
            total, known = 0.0, 0
            for at in range(which, count * OPINIONS, OPINIONS):
                if not math.isnan(opinions[at]):
                    total, known = total + opinions[at], known + 1
            average = total / max(known, 1)
            for label in range(count):
                at = label * OPINIONS + which
                if math.isnan(opinions[at]):
                    opinions[at] = 0.0 if which == opinion.NAME else average
                elif which == opinion.NAME:
                    trust = _NAME_COUNT / (_NAME_COUNT + self.prototypes.examples[label])
                    opinions[at] = trust * (opinions[at] - average)
        if not self.mixture.is_exclusive:
            for label in range(count):
                rivals += math.exp(_LEAD_SHARPNESS * opinions[label * OPINIONS + opinion.CENTRE])
            for label in range(count):
                own = opinions[label * OPINIONS :]
                own[opinion.LEAD] = _LEAD_SHARPNESS * own[opinion.CENTRE] - math.log(rivals)

    def weigh(self, scores: Doubles, targets: Doubles, weights: Doubles) -> None:
        """Learn from what `score` gave which opinions to trust."""
        for label in range(len(scores)):
            weights[label] = min(weights[label], _HEAVIEST)
        self.mixture.learn(self.opinions, scores, targets, weights)

    def observe(self) -> None:
        """Count the vector towards the mean of all."""
        self.seen = min(self.seen + 1.0, _MEMORY)
        share = 1.0 / (self.seen + 1.0)
        blend(self.mean, 1.0 - share, self.vector, share)
        self.metric.apply(self.mean, self.mapped_mean)

    def remember(self, label: int, weight: float, name: Floats) -> None:
        """The vector is an example of `label`. `name` is that label's embedding, or empty."""
        prototypes, offset, weight = self.prototypes, self.work, min(weight, _HEAVIEST)
        prototypes.reserve(label + 1)
        if len(name) and prototypes.wording[label] == UNNAMED:
            prototypes.wording[label] = NAMED
            fold(prototypes.row(label, DESCRIPTION), name)
        support = prototypes.support(label)
        if support > 0.0:
            scale = math.sqrt(min(weight, 1.0) * support / (support + 1.0) / self._spread())
            prototypes.middle(label, offset)
            blend(offset, -scale, self.vector, scale)
            if self.metric.update(offset):
                self.metric.follow(self.mapped_mean)
                for each in range(prototypes.count):
                    self.metric.follow(prototypes.row(each, CENTRE))
        prototypes.add(label, self.vector, weight)
        self._place(label)

    def describe(self, label: int) -> None:
        """The vector is the description of `label`, in place of any earlier one."""
        prototypes = self.prototypes
        prototypes.reserve(label + 1)
        description = prototypes.row(label, DESCRIPTION)
        if prototypes.wording[label] != DESCRIBED:
            self.observe()
        elif dot(description, self.vector) > 1.0 - 1e-5:
            return
        prototypes.wording[label] = DESCRIBED
        blend(description, 0.0, self.vector, 1.0)
        self._place(label)

    def _place(self, label: int) -> None:
        self.prototypes.middle(label, self.work)
        self.metric.apply(self.work, self.prototypes.row(label, CENTRE))
