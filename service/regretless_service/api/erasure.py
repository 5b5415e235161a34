"""`/erase`. Subjects go in the body, which no proxy logs."""

from typing import Annotated

from fastapi import APIRouter, Request
from msgspec import Meta, Struct
from msgspec.json import Decoder, schema_components
from pydantic import BaseModel, Field

from regretless.inputs.requests import decode
from regretless.inputs.subject import Subject
from regretless_service.admin import erasure
from regretless_service.api.bodies import json_of
from regretless_service.api.dependencies import TheGrant, TheWorker
from regretless_service.serving.requests import ModelName

router = APIRouter(tags=["models"])


class EraseCall(Struct, forbid_unknown_fields=True):
    """Whose data to erase: from one `model`, or else from all that the key reaches."""

    subjects: Annotated[list[Subject], Meta(min_length=1)]
    model: ModelName | None = None


class EraseAnswer(BaseModel):
    """What this call removed."""

    entries: int = Field(description="Examples and decisions, those cancelled included.")
    cancelled: int = Field(description="Decisions that were pending, and now teach nothing.")


_call = Decoder(EraseCall)
_BODY = {
    "schema": schema_components([EraseCall])[1][EraseCall.__name__],
    "examples": {"one": {"value": {"subjects": ["user-17"]}}},
}


@router.post(
    "/erase",
    openapi_extra={"requestBody": {"required": True, "content": {"application/json": _BODY}}},
)
async def erase(worker: TheWorker, grant: TheGrant, request: Request) -> EraseAnswer:
    """Remove the requests that named these subjects from logs and pending decisions.

    What the weights have learned from them stays.
    """
    body = await json_of(request)
    call = decode(_call, body)
    if call.model is None:
        names = list(filter(grant.reaches, await worker.context.store.names()))
    else:
        grant.require(call.model)
        names = [(await worker.find(call.model)).key.name]
    erased = await erasure.erase(worker, [str(subject) for subject in call.subjects], names)
    return EraseAnswer(entries=erased.entries, cancelled=erased.cancelled)
