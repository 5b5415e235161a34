"""What a bandit's spec leaves out, chosen to suit what it names."""

from collections.abc import Mapping
from typing import Any

from regretless import registry
from regretless.tasks.bandit.catalogue_spec import DEFAULTS as WITH_CATALOGUE

_OVER_LINEAR = [
    "squarecb",
    # Its uncertainty is how far one example could move a score, which overstates a deviation.
    {"name": "regcb", "mellowness": 0.001},
    {"name": "thompson", "scale": 0.2},
    {"name": "ucb", "robust": False},
]


def adjusted(defaults: Mapping[str, Any], given: Mapping[str, Any]) -> Mapping[str, Any]:
    """The task's `defaults`, with an explorer that works well over the layers in `given`."""
    learner = _name(given.get("learner"))
    if _name(given.get("reduction")) == "offset_tree":
        return {**defaults, "explore": "epsilon_greedy"}
    if learner == "ranker" or (not learner and "catalogue" in given):
        return {**defaults, **WITH_CATALOGUE}
    if learner == "linear":
        return {**defaults, "explore": _OVER_LINEAR}
    if learner in registry.REGISTRY["learner"] and not hasattr(
        registry.load("learner", learner), "estimate_actions"
    ):
        return {**defaults, "explore": "squarecb"}
    return defaults


def _name(layer: Any) -> str:
    name = layer.get("name") if isinstance(layer, Mapping) else layer
    return name if isinstance(name, str) else ""
