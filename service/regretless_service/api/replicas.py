"""`/models/{name}/replica`: what the answering worker holds, so that workers can be compared."""

import asyncio

from fastapi import APIRouter
from pydantic import BaseModel, Field

from regretless_service.api.dependencies import TheWorker
from regretless_service.api.models import Name
from regretless_service.serving.model import ServedModel
from regretless_service.store.interface import END

router = APIRouter(prefix="/models", tags=["models"])


class ReplicaState(BaseModel):
    """Workers with the same `chain` have applied the same entries, and have the same `digest`."""

    sequence: int = Field(description="The last log entry applied.")
    chain: str = Field(description="A hash of the log up to that entry.")
    digest: str = Field(description="A hash of the model's spec and all that it has learned.")
    catalogue_digest: str | None = Field(description="The same of its items and histories.")
    model_version: int
    lag: int = Field(description="Log entries that the worker had yet to apply when it was asked.")


@router.get("/{name}/replica")
async def get_replica(worker: TheWorker, name: Name) -> ReplicaState:
    """This worker's copy of a model, once it has caught up with the log."""

    async def inspect(model: ServedModel) -> ReplicaState:
        applied = model.follower.replica.sequence
        end = await worker.context.store.read(model.key, END)
        await model.sync()
        copy = await model.follower.copy(with_catalogue=True)
        return ReplicaState(
            sequence=copy.sequence,
            chain=copy.chain.decode(),
            digest=await asyncio.to_thread(copy.model.digest),
            catalogue_digest=await asyncio.to_thread(copy.catalogue.digest)
            if copy.catalogue
            else None,
            model_version=copy.version,
            lag=max(0, end.sequence - applied),
        )

    return await worker.using(name, inspect)
