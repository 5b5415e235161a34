"""`/models/{name}/labels`. Names go in the body, since any text is one."""

from typing import Any

from fastapi import APIRouter, Request
from msgspec.json import Decoder

from regretless.inputs.label_change import Descriptions, Rename, Restore, Retire
from regretless.inputs.requests import decode
from regretless_service.admin import labels
from regretless_service.admin.description import describe
from regretless_service.api.bodies import json_of
from regretless_service.api.dependencies import TheWorker
from regretless_service.api.models import ModelDescription, Name

router = APIRouter(prefix="/models/{name}/labels", tags=["labels"])


def _body(**example: str) -> dict[str, Any]:
    """The OpenAPI description of a body whose fields are all labels."""
    schema = {
        "type": "object",
        "properties": {field: {"type": ["string", "integer"], "minLength": 1} for field in example},
        "required": list(example),
        "additionalProperties": False,
    }
    content = {"application/json": {"schema": schema, "example": example}}
    return {"requestBody": {"required": True, "content": content}}


async def _change(
    worker: TheWorker, name: str, request: Request, kind: type[Rename | Retire | Restore]
) -> ModelDescription:
    body = await json_of(request)
    await labels.change_label(worker, name, decode(Decoder(kind), body))
    return ModelDescription(**await describe(worker, name))


_TEXTS = {"type": "object", "additionalProperties": {"type": "string", "minLength": 1}}
_DESCRIPTIONS = {
    "schema": {
        "type": "object",
        "properties": {"labels": _TEXTS | {"minProperties": 1}},
        "required": ["labels"],
        "additionalProperties": False,
    },
    "example": {"labels": {"card_lost": "My card is lost or stolen"}},
}


@router.post(
    "/describe",
    openapi_extra={
        "requestBody": {"required": True, "content": {"application/json": _DESCRIPTIONS}}
    },
)
async def describe_labels(worker: TheWorker, name: Name, request: Request) -> ModelDescription:
    """Say in words what labels mean, so that they can be answered before they have an example.

    The spec needs `features.embed`. A new description replaces the old, and a repeat is harmless.
    """
    descriptions = decode(Decoder(Descriptions), await json_of(request))
    await labels.describe_labels(worker, name, descriptions)
    return ModelDescription(**await describe(worker, name))


@router.post("/rename", openapi_extra=_body(label="postgres", to="postgresql"))
async def rename_label(worker: TheWorker, name: Name, request: Request) -> ModelDescription:
    """Answer with the name `to` from now on. The label keeps what it learned, and its old name.

    An unknown label is 404, and a name that another label has or had is 409. A repeat is harmless.
    """
    return await _change(worker, name, request, Rename)


@router.post("/retire", openapi_extra=_body(label="flash"))
async def retire_label(worker: TheWorker, name: Name, request: Request) -> ModelDescription:
    """Never answer with this label, and pass over it in examples. An unknown label is 404."""
    return await _change(worker, name, request, Retire)


@router.post("/restore", openapi_extra=_body(label="flash"))
async def restore_label(worker: TheWorker, name: Name, request: Request) -> ModelDescription:
    """Undo a label's retirement. An unknown label is 404."""
    return await _change(worker, name, request, Restore)
