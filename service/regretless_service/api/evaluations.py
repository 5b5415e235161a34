"""`/models/{name}/evaluations`: what other specs would have earned, and promoting one."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Request
from msgspec import Meta, Struct
from msgspec.json import Decoder
from pydantic import BaseModel, Field

from regretless.inputs.requests import decode
from regretless_service.admin import evaluations
from regretless_service.admin.description import describe
from regretless_service.api.bodies import SPEC_BYTES, json_of
from regretless_service.api.dependencies import TheWorker, takes
from regretless_service.api.models import ModelDescription, Name

router = APIRouter(prefix="/models/{name}/evaluations", tags=["evaluation"])

MOST_CANDIDATES = 8


class Candidates(Struct, forbid_unknown_fields=True):
    """The specs to try. `task` may be left out, and `features` are the model's unless given."""

    candidates: Annotated[list[dict[str, Any]], Meta(min_length=1, max_length=MOST_CANDIDATES)]


class Promotion(Struct, forbid_unknown_fields=True):
    """A position among the evaluation's candidates, from 0."""

    candidate: Annotated[int, Meta(ge=0)]


class Evaluation(BaseModel):
    """A replay of the log through other specs."""

    id: str
    time: int = Field(description="When it began, in milliseconds since 1970.")
    status: Literal["running", "done", "failed"]
    progress: float = Field(description="From 0 to 1.")
    candidates: list[dict[str, Any]] = Field(description="Specs, with their defaults filled in.")
    error: str | None
    result: dict[str, Any] | None = Field(description="The estimates, once it is done.")


class EvaluationList(BaseModel):
    """Newest first."""

    evaluations: list[Evaluation]


class PromotedModel(ModelDescription):
    """The model, now that a candidate has taken its place."""

    snapshot: str = Field(description="Roll back to this snapshot to undo the promotion.")


def _shown(job: evaluations.Job, status: evaluations.Status) -> Evaluation:
    return Evaluation(
        id=job.id,
        time=job.time,
        status=status.state,
        progress=status.progress,
        candidates=job.specs,
        error=status.error,
        result=status.result,
    )


@router.post(
    "", status_code=202, openapi_extra=takes(Candidates, {"candidates": [{"explore": "thompson"}]})
)
async def start_evaluation(worker: TheWorker, name: Name, request: Request) -> Evaluation:
    """Replay a bandit's retained log through other specs, in the background."""
    asked = decode(Decoder(Candidates), await json_of(request, SPEC_BYTES))
    return _shown(*await evaluations.start(worker, name, asked.candidates))


@router.get("")
async def list_evaluations(worker: TheWorker, name: Name) -> EvaluationList:
    """List a model's last ten evaluations."""
    jobs = await evaluations.list_jobs(worker, name)
    return EvaluationList(evaluations=[_shown(*each) for each in jobs])


@router.get("/{evaluation}")
async def get_evaluation(worker: TheWorker, name: Name, evaluation: str) -> Evaluation:
    """An evaluation's progress, or its result."""
    return _shown(*await evaluations.find(worker, name, evaluation))


@router.delete("/{evaluation}", status_code=204)
async def delete_evaluation(worker: TheWorker, name: Name, evaluation: str) -> None:
    """Cancel an evaluation if it is running, and delete it with its trained candidates."""
    await evaluations.remove(worker, name, evaluation)


@router.post("/{evaluation}/promote", openapi_extra=takes(Promotion, {"candidate": 0}))
async def promote_candidate(
    worker: TheWorker, name: Name, evaluation: str, request: Request
) -> PromotedModel:
    """Replace the model by a candidate trained on its log. A snapshot keeps what it replaces."""
    asked = decode(Decoder(Promotion), await json_of(request, SPEC_BYTES))
    snapshot = await evaluations.promote(worker, name, evaluation, asked.candidate)
    return PromotedModel(**await describe(worker, name), snapshot=snapshot)
