"""The softmax of raw scores, and the gradient of its cross-entropy."""

import math

from regretless.native import Doubles, compiled

_LOWEST_EXPONENT = -60.0


@compiled
def softmax(scores: Doubles, out: Doubles) -> None:
    """pᵢ = exp(sᵢ)/Σ exp(sⱼ). `out` may be `scores` itself."""
    highest, total = -math.inf, 0.0
    for i in range(len(scores)):
        highest = max(highest, scores[i])
    for i in range(len(scores)):
        out[i] = math.exp(max(scores[i] - highest, _LOWEST_EXPONENT))
        total += out[i]
    for i in range(len(scores)):
        out[i] /= total


@compiled
def softmax_gradient(scores: Doubles, targets: Doubles, out: Doubles) -> None:
    """The gradient of -Σ yᵢ ln pᵢ in the scores, pᵢ·Σy - yᵢ. `out` may be `scores` itself."""
    softmax(scores, out)
    mass = 0.0
    for i in range(len(scores)):
        mass += targets[i]
    for i in range(len(scores)):
        out[i] = mass * out[i] - targets[i]
