"""A client for a Regretless server. It needs httpx and msgspec, and nothing of the engine."""

from regretless_client.answers import (
    Decision,
    FilledSlot,
    Forgetting,
    Lesson,
    ModelDescription,
    Prediction,
    RankedAction,
    ScoredLabel,
    SpecChange,
)
from regretless_client.clients import AsyncClient, Client
from regretless_client.errors import ClientError, RefusedError, UnavailableError

__all__ = [
    "AsyncClient",
    "Client",
    "ClientError",
    "Decision",
    "FilledSlot",
    "Forgetting",
    "Lesson",
    "ModelDescription",
    "Prediction",
    "RankedAction",
    "RefusedError",
    "ScoredLabel",
    "SpecChange",
    "UnavailableError",
]
