"""Probes for a process manager or a load balancer."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel

from regretless_service.api.dependencies import TheWorker
from regretless_service.errors import UnavailableError

router = APIRouter(tags=["health"])


class Health(BaseModel):
    """All is well."""

    status: Literal["ok"] = "ok"


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz")
async def healthz() -> Health:
    """The process lives."""
    return Health()


@router.head("/readyz", include_in_schema=False)
@router.get("/readyz")
async def readyz(worker: TheWorker) -> Health:
    """The `default` model can serve; until then, 503."""
    if reason := worker.why_not_ready():
        raise UnavailableError(reason)
    return Health()
