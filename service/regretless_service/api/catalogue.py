"""A model's stored items, and what its subjects liked."""

from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Query, Request, Response
from msgspec import Struct
from msgspec.json import Decoder
from pydantic import BaseModel, ConfigDict, Field

from regretless.inputs.catalogue import Interactions, ItemChanges
from regretless.inputs.requests import decode
from regretless_service.admin import catalogue
from regretless_service.api.bodies import json_of
from regretless_service.api.dependencies import TheWorker
from regretless_service.api.models import Name
from regretless_service.api.openapi import SCHEMAS

router = APIRouter(prefix="/models/{name}", tags=["catalogue"])


class Updated(BaseModel):
    """The catalogue has the changes."""

    stored: int = Field(description="The items of this call.")
    total: int = Field(description="The items in the catalogue now.")


class Noted(BaseModel):
    """The histories have the interactions."""

    stored: int
    unlisted: int = Field(description="Those whose item is not in the catalogue, or not yet.")


class StoredItem(BaseModel):
    """An item, as it was last sent."""

    id: str
    features: dict[str, Any]
    value: Any = Field(
        default=None, description="What a feature flag answers for it, if it has one."
    )


class ItemPage(BaseModel):
    """An item that stays in the catalogue comes on exactly one page."""

    items: list[StoredItem]
    next: int | None = Field(description="The `cursor` of the next page; null after the last.")


class Paging(BaseModel):
    """A parameter that is not one of these is refused."""

    model_config = ConfigDict(extra="forbid")

    limit: int = Field(default=100, ge=1, le=1000)
    cursor: int = Field(default=0, ge=0, le=2**31)


def _takes(kind: type[Struct], example: dict[str, Any]) -> dict[str, Any]:
    schema = {"$ref": SCHEMAS + kind.__name__}
    content = {"application/json": {"schema": schema, "example": example}}
    return {"requestBody": {"required": True, "content": content}}


_changes, _interactions = Decoder(ItemChanges), Decoder(Interactions)
_FILM = {"id": "m1", "features": {"genres": ["comedy"], "price": 4}}
_LIKE = {"subject": "u1", "action": "m1", "time": 1798195200000}


@router.post("/catalogue", openapi_extra=_takes(ItemChanges, {"items": [_FILM], "remove": ["m0"]}))
async def update_catalogue(worker: TheWorker, name: Name, request: Request) -> Updated:
    """Add or replace `items`, and `remove` others. If one is invalid, nothing changes."""
    changes = decode(_changes, await json_of(request))
    return Updated(stored=len(changes.items), total=await catalogue.update(worker, name, changes))


@router.get("/catalogue", response_model=ItemPage)
async def list_items(worker: TheWorker, name: Name, asked: Annotated[Paging, Query()]) -> Response:
    """A page of the items."""
    items, cursor = await catalogue.page(worker, name, asked.cursor, asked.limit)
    return _json({"items": items, "next": cursor})


@router.get("/catalogue/{id:path}", response_model=StoredItem)
async def get_item(worker: TheWorker, name: Name, id: str) -> Response:
    """One item."""
    return _json(await catalogue.item(worker, name, id))


@router.post("/interactions", openapi_extra=_takes(Interactions, {"items": [_LIKE]}))
async def add_interactions(worker: TheWorker, name: Name, request: Request) -> Noted:
    """Say what subjects liked outside the model's decisions. A repeat is harmless."""
    items = decode(_interactions, await json_of(request)).items
    return Noted(stored=len(items), unlisted=await catalogue.add_interactions(worker, name, items))


def _json(value: object) -> Response:
    return Response(msgspec.json.encode(value), media_type="application/json")
