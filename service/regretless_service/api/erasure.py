"""`/erase`. Subjects go in the body, which no proxy logs."""

from typing import Annotated

from fastapi import APIRouter, Request
from msgspec import Meta, Struct
from msgspec.json import Decoder, schema_components
from pydantic import BaseModel, Field

from regretless.inputs.requests import decode
from regretless.inputs.subject import Subject
from regretless_service.admin import archive, erasure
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
    archived: int | None = Field(default=None, description="Rows of the archive, if there is one.")


_call = Decoder(EraseCall)
_BODY = {
    "schema": schema_components([EraseCall])[1][EraseCall.__name__],
    "examples": {"one": {"value": {"subjects": ["user-17"]}}},
}


@router.post(
    "/erase",
    response_model_exclude_none=True,
    openapi_extra={"requestBody": {"required": True, "content": {"application/json": _BODY}}},
)
async def erase(worker: TheWorker, grant: TheGrant, request: Request) -> EraseAnswer:
    """Remove the requests that named these subjects from logs, archives and pending decisions.

    What the weights have learned from them stays.
    """
    body = await json_of(request)
    call = decode(_call, body)
    if call.model is None:
        names = list(filter(grant.reaches, await worker.context.store.names()))
    else:
        grant.require(call.model)
        names = [(await worker.find(call.model)).key.name]
    subjects, archived = frozenset(map(str, call.subjects)), None
    try:
        erased = await erasure.erase(worker, subjects, names)
    finally:  # A damaged model must not shield the archive.
        if worker.context.settings.archive:
            is_wanted = grant.reaches if call.model is None else names.__contains__
            archived = await archive.erase(worker, subjects, is_wanted)
    return EraseAnswer(entries=erased.entries, cancelled=erased.cancelled, archived=archived)
