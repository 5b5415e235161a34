"""The bodies of the hot routes, where they add to what a model is asked."""

from typing import Annotated

from msgspec import Meta, Raw, Struct

from regretless_service.serving.requests import LearnItem, ModelName, PredictItem

Version = Annotated[int, Meta(ge=0)]


class PredictCall(PredictItem, kw_only=True):
    """A question to a model."""

    model: ModelName | None = None
    min_model_version: Version | None = None


class LearnCall(LearnItem, kw_only=True):
    """An example with its label."""

    model: ModelName | None = None


class Batch(Struct, forbid_unknown_fields=True, kw_only=True):
    """Several items for one model. If one is invalid, none is taken."""

    model: ModelName | None = None
    items: list[Raw]


class PredictBatch(Batch, kw_only=True):
    """Several questions to one model. If one is invalid, none is answered."""

    min_model_version: Version | None = None


class LearnBatch(Batch, kw_only=True):
    """Several examples for one model. If one is invalid, none is learned."""


class RewardBatch(Batch, kw_only=True):
    """Several rewards for one model. If one is invalid, none is taken."""
