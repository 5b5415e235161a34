"""Bounds on one example. They decide what is accepted, never what is learned from it."""

from dataclasses import dataclass

LARGEST_NUMBER = 1e15
"""The largest magnitude of a feature, label, cost or reward."""

LARGEST_WEIGHT = 1e6
"""The largest importance weight."""

TEXT_BYTES_PER_FEATURE = 20
"""An example may have this much text that is not ASCII for each feature that it may have."""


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

    @property
    def values(self) -> int:
        """JSON values of any kind, since nulls and empty objects cost time and are no features."""
        return 2 * self.features + 5 * (self.actions + self.labels)

    @property
    def text_bytes(self) -> int:
        """Bytes in `text` fields that are not plain ASCII, as sent and as normalised."""
        return TEXT_BYTES_PER_FEATURE * self.features

    def too_deep(self) -> str:
        """What to say of an example that is past `nesting`."""
        return f"objects and lists may be nested at most {self.nesting} deep"


UNLIMITED = Limits(
    nesting=2**30,
    features=2**40,
    crossed_features=2**60,
    actions=2**40,
    labels=2**40,
    id_length=2**40,
)
"""For examples that were accepted before, perhaps under other limits."""
