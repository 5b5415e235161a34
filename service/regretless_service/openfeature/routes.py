"""The protocol's two routes, with its keys, errors and ETags."""

from typing import Any

import msgspec
import xxhash
from fastapi import APIRouter, Request, Response

from regretless.errors import ExampleError
from regretless_service.admin.models import list_models
from regretless_service.api.access import Grant, bearer_in
from regretless_service.api.bodies import json_of
from regretless_service.api.dependencies import TheWorker
from regretless_service.openfeature.flags import FlagError, evaluate, failure_of, request_in

router = APIRouter(prefix="/ofrep/v1/evaluate/flags", include_in_schema=False)

MOST_FLAGS = 100
"""In a bulk evaluation, each of which is a decision."""


@router.post("/{key:path}")
async def evaluate_flag(worker: TheWorker, key: str, request: Request) -> Response:
    """One flag. It counts as shown."""
    _grant_of(request).require(key)
    try:
        return _json(await evaluate(worker, key, await _question(request, defer=False)))
    except FlagError as error:
        return _json({"key": key} | error.fields, error.status)


@router.post("")
async def evaluate_flags(worker: TheWorker, request: Request) -> Response:
    """Every flag that the key reaches. None counts as shown until it is activated or rewarded."""
    grant, flags = _grant_of(request), []
    try:
        question, models = await _question(request, defer=True), await list_models(worker)
        names = [each["name"] for each in models if "catalogue" in each["spec"]]
        if len(names := list(filter(grant.reaches, names))) > MOST_FLAGS:
            raise FlagError("GENERAL", f"use a key that reaches at most {MOST_FLAGS} flags")
    except FlagError as error:
        return _json(error.fields, error.status)
    for name in names:
        try:
            flags.append(await evaluate(worker, name, question))
        except FlagError as error:
            flags.append({"key": name} | error.fields)
    response = _json({"flags": flags})
    tag = response.headers["ETag"] = f'"{xxhash.xxh3_128_hexdigest(bytes(response.body))}"'
    if tag in request.headers.get("If-None-Match", ""):
        return Response(status_code=304, headers={"ETag": tag})
    return response


def _grant_of(request: Request) -> Grant:
    key = request.headers.get("X-API-Key") or bearer_in(request.scope["headers"])
    grant: Grant = request.app.state.keys.require(key, "decide")
    return grant


async def _question(request: Request, *, defer: bool) -> bytes:
    try:
        return request_in(await json_of(request), defer=defer)
    except ExampleError as error:
        raise failure_of(error) from None


def _json(fields: dict[str, Any], status: int = 200) -> Response:
    return Response(msgspec.json.encode(fields), status, media_type="application/json")
