"""The JSON shapes of a catalogue: its settings, items and interactions."""

from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Raw, Struct, UnsetType

from regretless.inputs.requests import NO_FEATURES, Id
from regretless.inputs.subject import Subject

ITEM_BYTES = 2**14
"""The most JSON in one item: its id, features and value."""
MOST_IN_A_CALL = 10_000
"""Items, removals or interactions."""
LATEST_TIME = 2**32 * 1000 - 1


class CatalogueLimits(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """More items or bytes are refused. Past the other limits, what is oldest or idle gives way."""

    items: Annotated[int, Meta(ge=1, le=20_000_000)] = 2_000_000
    bytes: Annotated[int, Meta(ge=1, le=2**32)] = 2**29
    subjects: Annotated[int, Meta(ge=1, le=100_000_000)] = 2_000_000
    interactions: Annotated[int, Meta(ge=1, le=500_000_000)] = 20_000_000
    history: Annotated[int, Meta(ge=1, le=10_000)] = 1000


class CatalogueSpec(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A bandit spec's `catalogue`."""

    candidates: Annotated[int, Meta(ge=1, le=1000)] = 50
    skip: Literal["none", "liked", "shown"] = "none"
    baseline: Annotated[tuple[Id, ...], Meta(max_length=1000)] = ()
    """For the calls that give none."""
    limits: CatalogueLimits = CatalogueLimits()


class Item(Struct, forbid_unknown_fields=True, gc=False):
    """Something to recommend."""

    id: Id
    features: Raw = NO_FEATURES
    value: bool | int | float | str | dict[str, Any] | UnsetType = UNSET
    """What a feature flag answers for it. It is never a feature."""


class ItemChanges(Struct, forbid_unknown_fields=True, gc=False):
    """Items to add or replace, and the ids of those to remove."""

    items: Annotated[list[Item], Meta(max_length=MOST_IN_A_CALL)] = []
    remove: Annotated[list[Id], Meta(max_length=MOST_IN_A_CALL)] = []


class Interaction(Struct, forbid_unknown_fields=True, omit_defaults=True, gc=False):
    """That a subject liked an item, and perhaps when, in milliseconds since 1970."""

    subject: Subject
    action: Id
    time: Annotated[int, Meta(ge=0, le=LATEST_TIME)] | None = None


class Like(Struct, omit_defaults=True, gc=False):
    """A checked interaction, or a rewarded action, which may have no subject."""

    subject: str | int | None
    action: str | int
    time: int | None = None


class Interactions(Struct, forbid_unknown_fields=True, gc=False):
    """What subjects liked outside the model's decisions, or before them."""

    items: Annotated[list[Interaction], Meta(max_length=MOST_IN_A_CALL)]
