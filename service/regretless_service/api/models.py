"""`/models`: create, inspect, change, reset, download, upload and delete."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Request, Response
from msgspec.json import Decoder
from pydantic import BaseModel, ConfigDict, Field

from regretless.inputs.requests import decode
from regretless_service.admin import models
from regretless_service.admin.description import describe
from regretless_service.api.bodies import SPEC_BYTES, json_of, read_body
from regretless_service.api.dependencies import TheGrant, TheWorker
from regretless_service.serving.model import ServedModel
from regretless_service.serving.worker import NAME

router = APIRouter(prefix="/models", tags=["models"])

FILE_TYPE = "application/octet-stream"

Name = Annotated[
    str,
    Path(
        json_schema_extra={"pattern": f"^{NAME.pattern}$"},
        openapi_examples={"tags": {"value": "tags"}},
    ),
]


class Hint(BaseModel):
    """A likely mistake in how the model is used."""

    code: str
    detail: str = Field(description="The cause, when it began, and the remedy.")
    since: int = Field(description="When the cause began, in milliseconds since 1970.")
    until: int | None = Field(
        default=None, description="When it ended, or the end so far of a period to forget."
    )
    outcome: str | None = Field(default=None, description="The one that it is about, if any.")


class Stats(BaseModel):
    """Has the task's progressive loss or reward too, and a bandit's counts of decisions."""

    model_config = ConfigDict(extra="allow")

    learned: int = Field(description="Examples learned.")
    hints: list[Hint]


class RefusedRewards(BaseModel):
    """Rewards that joined no decision. They are no part of `stats`, which a 4xx never changes."""

    late: int
    unknown: int
    hints: list[Hint]


class ModelSummary(BaseModel):
    """A model's name and spec."""

    name: str
    spec: dict[str, Any] = Field(description="With its defaults filled in.")


class ModelDescription(ModelSummary):
    """A model as it is now."""

    stack: list[str] = Field(description="Its layers, from the outermost to the learner.")
    stats: Stats
    refused_rewards: RefusedRewards | None = Field(description="Null unless it is a bandit.")
    generation: str = Field(description="Differs from that of any other model, of any name.")
    started: int = Field(
        description="When it was last created, reset or replaced, in milliseconds since 1970."
    )
    forgotten_periods: list[dict[str, int]] = Field(description="Each has `from` and `to`.")
    model_version: int


class Difference(BaseModel):
    """A value of the spec that a call changed."""

    pointer: str
    old: Any = Field(alias="from")
    new: Any = Field(alias="to")


class ChangedModel(ModelDescription):
    """A model, and what this call changed in its spec."""

    changed: list[Difference]


class ModelList(BaseModel):
    """Every model, by name."""

    models: list[ModelSummary]


_spec = Decoder(dict[str, Any])
_CREATED: dict[int | str, dict[str, Any]] = {
    201: {"model": ModelDescription, "description": "Created"}
}
FILE = {"content": {FILE_TYPE: {"schema": {"type": "string", "format": "binary"}}}}
_SPEC = {
    "content": {
        "application/json": {
            "schema": {"$ref": "#/components/schemas/Spec"},
            "examples": {"multilabel": {"value": {"task": "multilabel"}}},
        }
    }
}


_PATCH = {
    "content": {
        "application/json": {
            "schema": {"type": "object", "description": "Fields of a `Spec`."},
            "example": {"features": {"text": ["title"]}},
        }
    }
}


async def described(worker: TheWorker, name: str) -> ModelDescription:
    """The answer of every route that changes or shows a model."""
    return ModelDescription(**await describe(worker, name))


@router.get("")
async def list_models(worker: TheWorker, grant: TheGrant) -> ModelList:
    """List the models that the caller's key reaches."""
    listed = [each for each in await models.list_models(worker) if grant.reaches(each["name"])]
    return ModelList.model_validate({"models": listed})


@router.put(
    "/{name}",
    responses={201: {"model": ChangedModel, "description": "Created"}},
    openapi_extra={"requestBody": {"required": True, **_SPEC}},
)
async def put_model(
    worker: TheWorker, name: Name, request: Request, response: Response
) -> ChangedModel:
    """Create a model, or state its whole spec anew: a field that is left out takes its default.

    The same spec again changes nothing. A change that would discard learning is 409.
    """
    body = await json_of(request, SPEC_BYTES)
    if (changed := await models.put(worker, name, decode(_spec, body))) is None:
        response.status_code = 201
    return ChangedModel.model_validate(await describe(worker, name) | {"changed": changed or []})


@router.patch("/{name}", openapi_extra={"requestBody": {"required": True, **_PATCH}})
async def patch_model(worker: TheWorker, name: Name, request: Request) -> ChangedModel:
    """Change a part of the spec. Objects merge, and any other value, null included, replaces."""
    changed = await models.patch(worker, name, decode(_spec, await json_of(request, SPEC_BYTES)))
    return ChangedModel.model_validate(await describe(worker, name) | {"changed": changed})


@router.get("/{name}")
async def get_model(worker: TheWorker, name: Name) -> ModelDescription:
    """A model's spec, stack and stats."""
    return await described(worker, name)


@router.delete("/{name}", status_code=204)
async def delete_model(worker: TheWorker, name: Name) -> None:
    """Delete a model with its log and pending decisions. `default` comes back, as at first."""
    await models.delete(worker, name)


@router.post("/{name}/reset")
async def reset_model(worker: TheWorker, name: Name) -> ModelDescription:
    """Forget all that was learned. The spec, log, catalogue and pending decisions stay."""
    await models.reset(worker, name)
    return await described(worker, name)


@router.post("/{name}/holdout/resume")
async def resume_model(worker: TheWorker, name: Name) -> ModelDescription:
    """If `stop_if_worse` has stopped the model, let it decide again, in a new comparison."""
    await models.resume(worker, name)
    return await described(worker, name)


@router.get("/{name}/file", response_class=Response, responses={200: FILE})
async def download_model(worker: TheWorker, name: Name) -> Response:
    """The model as a file that `regretless.Model.load` opens."""
    file = await worker.using(name, ServedModel.to_file)
    headers = {"Content-Disposition": f'attachment; filename="{name}.model"'}
    return Response(file, headers=headers, media_type=FILE_TYPE)


@router.put(
    "/{name}/file", responses=_CREATED, openapi_extra={"requestBody": {"required": True, **FILE}}
)
async def upload_model(
    worker: TheWorker, name: Name, request: Request, response: Response
) -> ModelDescription:
    """Create a model from a file, or put the file in place of a model of the same task."""
    file = await read_body(request.scope, request.receive, worker.context.settings.max_model_bytes)
    if await models.load_file(worker, name, file):
        response.status_code = 201
    return await described(worker, name)
