"""A client for a Regretless server. It needs httpx and msgspec, and nothing of the engine."""

from regretless_client.answers import (
    CatalogueUpdate,
    Decision,
    DecisionPage,
    FilledSlot,
    Forgetting,
    Item,
    ItemPage,
    Lesson,
    ModelDescription,
    Prediction,
    RankedAction,
    ScoredLabel,
    Snapshot,
    SpecChange,
)
from regretless_client.clients import AsyncClient, Client
from regretless_client.errors import ClientError, RefusedError, UnavailableError

__all__ = [
    "AsyncClient",
    "CatalogueUpdate",
    "Client",
    "ClientError",
    "Decision",
    "DecisionPage",
    "FilledSlot",
    "Forgetting",
    "Item",
    "ItemPage",
    "Lesson",
    "ModelDescription",
    "Prediction",
    "RankedAction",
    "RefusedError",
    "ScoredLabel",
    "Snapshot",
    "SpecChange",
    "UnavailableError",
]
