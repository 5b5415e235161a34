"""The probability that a layer divides by, truncated so that one event cannot wreck a model."""

import math
from typing import Any

from regretless.layer import parameter
from regretless.native import compiled
from regretless.reductions.bandit.interface import Feedback


def least_probability(default: float = 1e-3) -> Any:
    """The parameter of a layer that divides by the logged probability."""
    meaning = "A smaller logged probability counts as this, so one event cannot wreck the model."
    return parameter(default, meaning, ge=1e-9, le=1)


@compiled
def propensity(feedback: Feedback, least: float, actions: int, learned: int) -> float:
    """The logged probability, but at least `least`, and 1/(K√t) for the t-th example.

    One event then weighs at most √t against the t before it, and that bias fades as t grows
    (Ionides, Truncated Importance Sampling, 2008).
    """
    return max(feedback.probability, least, 1.0 / (actions * math.sqrt(learned + 1.0)))
