"""The shapes of the calls' answers, for OpenAPI. Clients must ignore fields they do not know."""

from typing import Literal

from msgspec import UNSET, Struct, UnsetType


class RankedAction(Struct):
    """An action, its chance of being chosen, and its estimated reward."""

    id: str
    probability: float
    score: float
    outcomes: dict[str, float] | UnsetType = UNSET


class FilledSlot(Struct):
    """A slot's action, and its chance given the earlier slots' actions."""

    id: str
    action: str
    probability: float


class ScoredLabel(Struct):
    """A label with its score, or its predicted cost."""

    id: str
    score: float


class Labelling(Struct, kw_only=True):
    """Has the fields of the model's task."""

    label: str | bool | UnsetType | None = UNSET
    labels: list[ScoredLabel | str] | UnsetType = UNSET
    probability: float | UnsetType = UNSET
    score_meaning: str | UnsetType = UNSET
    value: float | UnsetType = UNSET
    event_id: str | UnsetType = UNSET
    query: bool | UnsetType = UNSET
    query_reason: str | UnsetType | None = UNSET
    query_probability: float | UnsetType = UNSET
    query_weight: float | UnsetType = UNSET


class Prediction(Labelling, kw_only=True):
    """What a model of any task would have answered."""

    action: str | UnsetType = UNSET
    ranking: list[RankedAction] | UnsetType = UNSET
    slots: list[FilledSlot] | UnsetType = UNSET


class Decision(Struct, kw_only=True):
    """A bandit's answer."""

    event_id: str
    action: str
    probability: float
    ranking: list[RankedAction]
    slots: list[FilledSlot] | UnsetType = UNSET
    logged: bool
    group: Literal["model", "holdout"] | UnsetType = UNSET
    sticky: bool | UnsetType = UNSET
    model_version: int


class LabelAnswer(Labelling, kw_only=True):
    """The answer of a model that is no bandit."""

    logged: bool | UnsetType = UNSET
    model_version: int


class PredictAnswer(Struct):
    """A `Decision`, which has `action`, or else a `LabelAnswer`."""


class LearnAnswer(Struct, kw_only=True):
    """An accepted example has the prediction from before it was learned."""

    status: Literal["accepted", "duplicate"]
    prediction: Prediction | UnsetType | None = UNSET
    weight: float | UnsetType = UNSET
    model_version: int


class RewardAnswer(Struct):
    """`unknown` and `late` are found only in a batch; alone they are 404 and 410.

    A reward by subject says where it went, and one of several outcomes what came of each.
    """

    status: Literal["accepted", "duplicate", "unattributed", "unknown", "late"]
    model_version: int
    event_id: str | UnsetType | None = UNSET
    slot: str | UnsetType = UNSET
    outcomes: dict[str, Literal["accepted", "duplicate", "late"]] | UnsetType = UNSET


class SignalAnswer(Struct):
    """Whether an activation or a cancellation was news."""

    status: Literal["accepted", "duplicate"]
    model_version: int


class PredictAnswers(Struct):
    """One answer for each item, in order."""

    items: list[PredictAnswer]
    model_version: int


class LearnAnswers(Struct):
    """One answer for each item, in order."""

    items: list[LearnAnswer]
    model_version: int


class RewardAnswers(Struct):
    """One answer for each item, in order."""

    items: list[RewardAnswer]
    model_version: int
