"""What FastAPI's routes ask for."""

from typing import Annotated, Any

import msgspec
from fastapi import Depends, Request
from msgspec import Struct

from regretless_service.api.access import EVERY_MODEL, Grant
from regretless_service.serving.worker import Worker


async def _loop(request: Request) -> Worker:
    worker: Worker = request.state.worker
    return worker


async def _grant(request: Request) -> Grant:
    grant: Grant = request.scope.get("grant", EVERY_MODEL)
    return grant


TheGrant = Annotated[Grant, Depends(_grant)]
TheWorker = Annotated[Worker, Depends(_loop)]


def takes(kind: type[Struct], example: dict[str, Any]) -> dict[str, Any]:
    """The `openapi_extra` of a route that decodes its own body."""
    schema = msgspec.json.schema_components([kind])[1][kind.__name__]
    content = {"application/json": {"schema": schema, "example": example}}
    return {"requestBody": {"required": True, "content": content}}
