"""What the explorers share: ties, and the probability floor."""

from typing import Any

from regretless.layer import parameter
from regretless.native import Doubles, compiled


def probability_floor(default: float) -> Any:
    """The parameter that keeps logs usable for evaluation."""
    return parameter(
        default, "Each of K actions has a probability of at least floor/K.", ge=0, le=1
    )


@compiled
def lowest(values: Doubles) -> float:
    least: float = values[0]
    for value in values:
        least = min(least, value)
    return least


@compiled
def is_tied(costs: Doubles) -> bool:
    """Whether all costs are the same, as they are before anything is learned."""
    differing = 0
    for cost in costs:
        differing += cost != costs[0]
    return differing == 0


@compiled
def fill(values: Doubles, value: float) -> None:
    for i in range(len(values)):
        values[i] = value


@compiled
def add_to_leaders(costs: Doubles, mass: float, probabilities: Doubles) -> None:
    """Share `mass` equally among the actions of lowest cost."""
    least, leaders = lowest(costs), 0
    for cost in costs:
        leaders += cost == least
    for action in range(len(costs)):
        if costs[action] == least:
            probabilities[action] += mass / leaders


@compiled
def apply_floor(probabilities: Doubles, floor: float) -> None:
    """Raise each probability to floor/K, at the expense of the others, in proportion."""
    least, excess = floor / len(probabilities), 0.0
    for probability in probabilities:
        excess += max(probability - least, 0.0)
    share = (1.0 - floor) / excess if excess > 0.0 else 0.0
    for action in range(len(probabilities)):
        probabilities[action] = least + max(probabilities[action] - least, 0.0) * share
