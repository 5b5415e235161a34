"""Losses, and their importance-invariant steps.

An example of weight h should act like h examples of weight 1. So a step follows the gradient flow
dp/dt = -k ∂ℓ/∂p for a unit of time, where p is the raw score and k is the weight times how far a
unit gradient moves the score. However large k is, the score never passes the target.

Source: Karampatziakis and Langford, Online Importance Weight Aware Updates (2011).
"""

import math

from regretless.native import compiled

SQUARED, LOGISTIC = range(2)

LARGEST_MARGIN = 30.0
"""Scores are clipped here before the logistic function, which then stays inside (0, 1)."""


@compiled
def sigmoid(score: float) -> float:
    return 1.0 / (1.0 + math.exp(-min(max(score, -LARGEST_MARGIN), LARGEST_MARGIN)))


@compiled
def squared_step(score: float, target: float, reach: float) -> float:
    """The change of the score under (p - y)², which is (y - p)(1 - exp(-2k))."""
    return (score - target) * math.expm1(-2.0 * reach)


@compiled
def logistic_step(probability: float, target: float, reach: float) -> float:
    """The change Δ of the score under cross-entropy, from the probability σ(p) that it gave."""
    if reach < 1e-3:
        return reach * (target - probability) * (1 - reach * probability * (1 - probability) / 2)
    if target < probability:
        return -_rise((1.0 - probability) / probability, 1.0 - target, reach)
    return _rise(probability / (1.0 - probability), target, reach)


@compiled
def _rise(odds: float, target: float, reach: float) -> float:
    """Solve the flow dp/dt = k(y - σ(p)) upwards from exp(p) = `odds`."""
    if target >= 1.0:
        # Δ + odds·(exp(Δ) - 1) = k is convex, so Newton's method descends from an upper bound.
        step = reach / (1.0 + odds)
        if step < 1e-3:
            return step * (1.0 - step * odds / (1.0 + odds) / 2.0)
        step = min(step, math.log1p(reach / odds))
        for _ in range(20):
            grown = odds * math.exp(step)
            correction = (step + grown - odds - reach) / (1.0 + grown)
            step -= correction
            if correction < 1e-3 * step:
                break
        return step
    # (1 - y)Δ - ln(1 - (exp(Δ) - 1)/gap) = k·y(1 - y), the target's score being ln(1 + gap) away.
    gap = target / ((1.0 - target) * odds) - 1.0
    if gap <= 0.0:
        return 0.0
    low, high = 0.0, math.log1p(gap)
    for _ in range(30):
        step = (low + high) / 2.0
        spent = (1.0 - target) * step - math.log1p(-math.expm1(step) / gap)
        low, high = (step, high) if spent < reach * target * (1.0 - target) else (low, step)
    return low
