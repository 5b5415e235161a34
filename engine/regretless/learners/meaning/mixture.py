"""How far to trust each opinion of a label: logistic regression, with weights that labels share.

A label's score is the softmax of w·o over the labels, or its sigmoid if several can be right. The
opinions are formed before an example is learned, so they are tested on it (Wolpert, Stacked
Generalization, 1992). w takes a Newton step on each, with a curvature that fades back to its prior.
"""

import numpy as np

from regretless.learners.losses import sigmoid
from regretless.native import Doubles, Struct, borrowing, scratch
from regretless.structures.softmax import softmax

RANKER, CENTRE, NEAREST, NAME, FEW, NONE, LEAD, CONSTANT, OPINIONS = range(9)
"""See `meaning.py`."""

_EXCLUSIVE = np.array([0.1, 11.0, 5.0, 8.0, 2.0, 1.0, 0.0, 0.0])
_INDEPENDENT = np.array([0.3, 4.0, 2.0, 2.0, 0.0, 0.5, 0.6, -0.5])
"""The first weights. They were chosen on banking77."""
_PRECISIONS = 1.0 / np.array([0.05, 1.0, 0.7, 1.5, 1.0, 1.0, 0.2, 1.0]) ** 2
_MEMORY = 1000.0


class Mixture(Struct):
    is_exclusive: bool = scratch()
    """Whether exactly one label is right. The task sets it."""
    weights: Doubles
    curvature: Doubles
    """Beyond the prior's."""

    gradient: Doubles = scratch()
    mean: Doubles = scratch()
    system: Doubles = scratch()

    def __init__(self) -> None:
        vectors = {name: np.zeros(OPINIONS) for name in ("weights", "gradient", "mean")}
        super().__init__(curvature=np.zeros(OPINIONS**2), system=np.zeros(OPINIONS**2), **vectors)

    def start(self, experience: float) -> None:
        """`experience`, from 0 to 1, is how much the ranker has learned before the first vector."""
        for i in range(OPINIONS):
            first = _EXCLUSIVE[i] if self.is_exclusive else _INDEPENDENT[i]
            self.weights[i] = (1.0 - experience) * first + experience * (i == RANKER)

    @borrowing
    def score(self, opinions: Doubles, out: Doubles) -> None:
        for label in range(len(out)):
            total = 0.0
            for i in range(OPINIONS):
                total += self.weights[i] * opinions[label * OPINIONS + i]
            out[label] = total if self.is_exclusive else sigmoid(total)
        if self.is_exclusive:
            softmax(out, out)

    @borrowing
    def learn(self, opinions: Doubles, scores: Doubles, targets: Doubles, weights: Doubles) -> None:
        """If it is exclusive, the labels of weight 0 were not in the running."""
        gradient, mean, curvature, running = self.gradient, self.mean, self.curvature, 1e-300
        for label in range(len(scores)):
            running += scores[label] * (weights[label] > 0.0)
        for i in range(OPINIONS):
            gradient[i] = mean[i] = 0.0
            for label in range(len(scores) if self.is_exclusive else 0):
                if weights[label] > 0.0:
                    mean[i] += scores[label] / running * opinions[label * OPINIONS + i]
        for i in range(OPINIONS * OPINIONS):
            curvature[i] *= 1.0 - 1.0 / _MEMORY
        for label in range(len(scores)):
            if weights[label] == 0.0:
                continue
            own, chance = opinions[label * OPINIONS :], scores[label]
            chance /= running if self.is_exclusive else 1.0
            # A surprise counts as curvature too, so that no one example moves a score far.
            error, bend = targets[label] - chance, chance * (1.0 - chance * (not self.is_exclusive))
            bend = weights[label] * max(bend, abs(error) / 8.0)
            for i in range(OPINIONS):
                gradient[i] += weights[label] * error * (own[i] - mean[i])
                for j in range(OPINIONS):
                    curvature[i * OPINIONS + j] += bend * (own[i] - mean[i]) * (own[j] - mean[j])
        self._step()

    @borrowing
    def _step(self) -> None:
        """w += (prior + curvature)⁻¹·gradient, by Gauss-Jordan elimination."""
        system, gradient = self.system, self.gradient
        for i in range(OPINIONS * OPINIONS):
            system[i] = self.curvature[i]
        for i in range(OPINIONS):
            system[i * OPINIONS + i] += _PRECISIONS[i]
        for i in range(OPINIONS):
            for other in range(OPINIONS):
                ratio = (other != i) * system[other * OPINIONS + i] / system[i * OPINIONS + i]
                gradient[other] -= ratio * gradient[i]
                for j in range(OPINIONS):
                    system[other * OPINIONS + j] -= ratio * system[i * OPINIONS + j]
        for i in range(OPINIONS):
            self.weights[i] += gradient[i] / system[i * OPINIONS + i]
