"""`/models/{name}/snapshots`: keep a model as it is, and return to it."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Response
from pydantic import BaseModel, Field

from regretless_service.admin import snapshots
from regretless_service.api.dependencies import TheWorker
from regretless_service.api.models import FILE, FILE_TYPE, ModelDescription, Name, described
from regretless_service.log.changes import Snapshot
from regretless_service.serving.worker import NAME
from regretless_service.store.blobs import origin_of

router = APIRouter(prefix="/models/{name}/snapshots", tags=["snapshots"])

SnapshotName = Annotated[
    str,
    Path(
        json_schema_extra={"pattern": f"^{NAME.pattern}$"},
        openapi_examples={"monday": {"value": "monday"}},
    ),
]


class SnapshotDescription(BaseModel):
    """A model as it was."""

    name: str
    time: int = Field(description="Milliseconds since 1970.")
    model_version: int
    size: int = Field(description="Bytes in the store.")
    spec: dict[str, Any]
    automatic: bool = Field(description="Whether it was taken by itself, and will be thinned out.")


class SnapshotList(BaseModel):
    """Oldest first."""

    snapshots: list[SnapshotDescription]


def _shown(name: str, snapshot: Snapshot) -> SnapshotDescription:
    return SnapshotDescription(
        name=name,
        time=snapshot.time,
        model_version=snapshot.model_version,
        size=snapshot.size,
        spec=snapshot.spec.flat(),
        automatic=origin_of(snapshot.file.id)[0] == "checkpoint",
    )


@router.get("")
async def list_snapshots(worker: TheWorker, name: Name) -> SnapshotList:
    """List a model's snapshots."""
    found = await snapshots.list_snapshots(worker, name)
    return SnapshotList(snapshots=[_shown(*each) for each in found.items()])


@router.put("/{snapshot}", status_code=201)
async def take_snapshot(
    worker: TheWorker, name: Name, snapshot: SnapshotName
) -> SnapshotDescription:
    """Keep the model as it is now. A name that is taken is 409: a snapshot never changes."""
    return _shown(snapshot, await snapshots.take(worker, name, snapshot))


@router.get("/{snapshot}/file", response_class=Response, responses={200: FILE})
async def download_snapshot(worker: TheWorker, name: Name, snapshot: SnapshotName) -> Response:
    """The snapshot as a file that `regretless.Model.load` opens."""
    _, file = await snapshots.read(worker, name, snapshot)
    return Response(file, media_type=FILE_TYPE)


@router.post("/{snapshot}/rollback")
async def roll_back(worker: TheWorker, name: Name, snapshot: SnapshotName) -> ModelDescription:
    """Forget all that was learned since the snapshot. `rewards` and `mode` stay."""
    await snapshots.roll_back(worker, name, snapshot)
    return await described(worker, name)


@router.delete("/{snapshot}", status_code=204)
async def delete_snapshot(worker: TheWorker, name: Name, snapshot: SnapshotName) -> None:
    """Delete a snapshot."""
    await snapshots.remove(worker, name, snapshot)
