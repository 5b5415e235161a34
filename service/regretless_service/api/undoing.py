"""Taking things back: forgetting a period, and ending open decisions before their time."""

from typing import Annotated

import msgspec
from fastapi import APIRouter, Request
from msgspec import Meta, Struct
from msgspec.json import Decoder
from pydantic import BaseModel, Field

from regretless.inputs.requests import decode
from regretless_service.admin import forgetting, pending
from regretless_service.admin.description import describe
from regretless_service.api.bodies import SPEC_BYTES, json_of
from regretless_service.api.dependencies import TheWorker, takes
from regretless_service.api.models import ModelDescription, Name

router = APIRouter(prefix="/models/{name}", tags=["models"])

Time = Annotated[int, Meta(ge=0, le=2**53, description="Milliseconds since 1970.")]


class ForgetCall(Struct, forbid_unknown_fields=True):
    """A period, with both its ends."""

    start: Time = msgspec.field(name="from")
    end: Time = msgspec.field(name="to")


class ForgetAnswer(ModelDescription):
    """The model, now that it has never learned from the period."""

    forgotten: int = Field(description="Decisions and examples that it had learned from.")
    snapshot: str = Field(description="Roll back to this snapshot to undo it.")


class PendingCall(Struct, forbid_unknown_fields=True):
    """The open decisions that were made `before` a time; by default all."""

    before: Time | None = None


class PendingAnswer(BaseModel):
    """What this call did."""

    ended: int = Field(description="Decisions that were open.")


@router.post("/forget", openapi_extra=takes(ForgetCall, {"from": 0, "to": 1_700_000_000_000}))
async def forget(worker: TheWorker, name: Name, request: Request) -> ForgetAnswer:
    """Replace the model with one that never learned from the decisions and examples of a period.

    It answers when that is done, and a repeat is harmless. If the log no longer reaches back, 410.
    """
    asked = decode(Decoder(ForgetCall), await json_of(request, SPEC_BYTES))
    period = await forgetting.forget(worker, name, asked.start, asked.end)
    described = await describe(worker, name)
    return ForgetAnswer(**described, forgotten=period.count, snapshot=period.snapshot)


@router.post("/pending/close", openapi_extra=takes(PendingCall, {}))
async def close_pending(worker: TheWorker, name: Name, request: Request) -> PendingAnswer:
    """End the windows of open decisions now. Each teaches its rewards so far, or the default."""
    before = await _before(request)
    return PendingAnswer(ended=await pending.end_pending(worker, name, before, learn=True))


@router.post("/pending/drop", openapi_extra=takes(PendingCall, {}))
async def drop_pending(worker: TheWorker, name: Name, request: Request) -> PendingAnswer:
    """Cancel open decisions, so that they teach nothing."""
    before = await _before(request)
    return PendingAnswer(ended=await pending.end_pending(worker, name, before, learn=False))


async def _before(request: Request) -> int | None:
    return decode(Decoder(PendingCall), await json_of(request, SPEC_BYTES) or b"{}").before
