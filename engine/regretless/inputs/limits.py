"""Bounds on one example. They decide what is accepted, never what is learned from it."""

from dataclasses import dataclass

LARGEST_NUMBER = 1e15
"""The largest magnitude of a feature, label, cost or reward."""

LARGEST_WEIGHT = 1e6
"""The largest importance weight."""


@dataclass(frozen=True, kw_only=True)
class Limits:
    """How large one example may be."""

    nesting: int = 32
    """Levels of objects and lists."""
    features: int = 100_000
    """Hashed features, those of all actions included."""
    crossed_features: int = 5_000_000
    """Products of two features: those that the spec asks for, and context with action."""
    actions: int = 10_000
    """Actions, candidates, costs or tokens."""
    labels: int = 10_000
    """Labels given."""
    id_length: int = 256
    """Characters in an action, a label or an event id."""


UNLIMITED = Limits(
    nesting=2**30,
    features=2**40,
    crossed_features=2**60,
    actions=2**40,
    labels=2**40,
    id_length=2**40,
)
"""For examples that were accepted before, perhaps under other limits."""
