"""What the calls return. Fields that a later server adds are ignored."""

from typing import Any, Literal

from msgspec import Struct, field

Status = Literal["accepted", "duplicate", "unattributed", "unknown", "late"]
"""What came of a reward, an activation or a cancellation."""


class RankedAction(Struct, frozen=True):
    """An action, its chance of being chosen, and its estimated reward."""

    id: str
    probability: float
    score: float
    outcomes: dict[str, float] | None = None


class FilledSlot(Struct, frozen=True):
    """A slot's action, and its chance given the earlier slots' actions."""

    id: str
    action: str
    probability: float


class Decision(Struct, frozen=True, kw_only=True):
    """A bandit's choice. Of a slate, `action`, `probability` and `ranking` are the first slot's."""

    event_id: str
    action: str
    probability: float
    ranking: tuple[RankedAction, ...] = ()
    slots: tuple[FilledSlot, ...] = ()
    logged: bool = False
    model_version: int | None = None
    group: Literal["model", "holdout"] | None = None
    sticky: bool = False
    fallback: bool = False
    """The server did not answer in time, and this is your baseline. It has no `ranking`."""


class ScoredLabel(Struct, frozen=True):
    """A label with its score, or its predicted cost."""

    id: str
    score: float


class Prediction(Struct, frozen=True, kw_only=True):
    """Has the fields of the model's task."""

    label: str | bool | None = None
    labels: tuple[ScoredLabel, ...] = ()
    """Best first."""
    token_labels: tuple[str, ...] = ()
    """For a sequence, the label of each token."""
    score_meaning: str | None = None
    probability: float | None = None
    value: float | None = None
    action: str | None = None
    ranking: tuple[RankedAction, ...] = ()
    query: bool | None = None
    """For an active learner, whether to get a label and `learn` it under `event_id`."""
    query_reason: str | None = None
    """Under `accuracy`: `unsure`, `unfamiliar` or `audit`."""
    query_probability: float | None = None
    query_weight: float | None = None
    event_id: str | None = None
    model_version: int | None = None


class Lesson(Struct, frozen=True, kw_only=True):
    """What came of an example. An accepted one has the prediction from before it was learned."""

    status: Literal["accepted", "duplicate"]
    prediction: Prediction | None = None
    model_version: int


class CatalogueUpdate(Struct, frozen=True):
    """How many items a call stored, and how many the catalogue has now."""

    stored: int
    total: int


class Item(Struct, frozen=True):
    """An item of a catalogue."""

    id: str
    features: dict[str, Any]
    value: Any = None


class ItemPage(Struct, frozen=True):
    """Some items, and the `cursor` of the next page: None after the last."""

    items: tuple[Item, ...]
    next: int | None


class Snapshot(Struct, frozen=True, kw_only=True):
    """A model as it was."""

    name: str
    time: int
    model_version: int
    automatic: bool = False


class DecisionPage(Struct, frozen=True):
    """Stored decisions, newest first, and the `before` of the next page: None after the last."""

    decisions: tuple[dict[str, Any], ...]
    next: int | None


class SpecChange(Struct, frozen=True, kw_only=True):
    """A part of a spec that a call changed, named by a JSON Pointer."""

    pointer: str
    from_: Any = field(default=None, name="from")
    to: Any = None


class ModelDescription(Struct, frozen=True, kw_only=True):
    """A model as it is now."""

    name: str
    spec: dict[str, Any]
    stack: tuple[str, ...]
    stats: dict[str, Any]
    model_version: int
    changed: tuple[SpecChange, ...] = ()
    """What `create` or `update` changed in the spec."""


class Forgetting(ModelDescription, frozen=True, kw_only=True):
    """A model that has just forgotten a period."""

    forgotten: int
    """How many decisions and examples."""
    snapshot: str
    """Rolling back to it undoes this."""
