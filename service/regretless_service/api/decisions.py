"""A model's latest decisions, explanations of its scores, and the export of its log."""

import asyncio
import functools
from collections.abc import AsyncIterator, Callable
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request
from fastapi.responses import StreamingResponse
from msgspec import Meta
from msgspec.json import Decoder
from pydantic import BaseModel, Field

from regretless.errors import ExampleError
from regretless.evaluation import explanation
from regretless.inputs.requests import Id, decode
from regretless_service.admin import export
from regretless_service.api.bodies import json_of
from regretless_service.api.dependencies import TheWorker
from regretless_service.api.hot_routes import PredictCall
from regretless_service.api.models import Name
from regretless_service.log.records import ModelRecord, load
from regretless_service.serving.model import ServedModel
from regretless_service.store.log import Entry

router = APIRouter(prefix="/models/{name}", tags=["evaluation"])

LINES_TYPE = "application/x-ndjson"


class Question(PredictCall, kw_only=True):
    """The body of a `/predict`, and which of its scores to explain. The path names the model."""

    target: Id | None = None
    top: Annotated[int, Meta(ge=1, le=explanation.MOST_FIELDS)] = 10


class Effect(BaseModel):
    """What one field of the features does to a score."""

    name: str
    of: Literal["context", "action"]
    value: Any
    effect: float = Field(description="The score, minus the score without this field.")


class Explanation(BaseModel):
    """The fields that move a score most, by the model as it is now."""

    target: str | None = Field(description="The action or label, if the task has them.")
    score: float
    features: list[Effect]
    untried: int = Field(description="Fields of a very large request that were not tried.")


class SlotOutcome(BaseModel):
    """What was chosen, and what came of it."""

    action: str
    probability: float
    baseline: str
    seen: bool
    reward: float | None = Field(description="What it teaches, which may be the default.")


class NamedSlotOutcome(SlotOutcome):
    """One slot of a slate."""

    id: str


class ClosedDecision(SlotOutcome):
    """A decision that has closed. Of a slate, `action` and its like are the first slot's."""

    sequence: int
    event_id: str
    time: int = Field(description="Milliseconds since 1970.")
    closed_at: int
    closed_by: str
    mode: str
    model_version: int
    slots: list[NamedSlotOutcome] | None
    ranking: list[dict[str, Any]]
    request: dict[str, Any] | None = Field(description="As it was sent. Null if it was erased.")
    explanation: Explanation | None


class DecisionList(BaseModel):
    """The last to close comes first."""

    decisions: list[ClosedDecision]


_question = Decoder(Question)
_QUESTION = {
    "required": True,
    "content": {
        "application/json": {
            "schema": {"type": "object", "description": Question.__doc__},
            "example": {"features": {"device": "phone"}, "actions": ["sports", "politics"]},
        }
    },
}


@router.get("/decisions")
async def list_decisions(
    worker: TheWorker,
    name: Name,
    limit: Annotated[int, Query(ge=1, le=200)] = 20,
    before: Annotated[int | None, Query(ge=1, description="A `sequence`, to page back.")] = None,
    explain: bool = False,
) -> DecisionList:
    """The latest decisions. One appears when it closes: at its reward, or its window's end."""
    found = await export.recent(worker, name, limit, before, explain)
    return DecisionList.model_validate({"decisions": found})


@router.post("/explain", openapi_extra={"requestBody": _QUESTION})
async def explain_score(worker: TheWorker, name: Name, request: Request) -> Explanation:
    """The features that move a score most. It decides nothing, and logs nothing."""
    body = await json_of(request)
    question = decode(_question, body)

    async def answer(model: ServedModel) -> dict[str, Any]:
        await model.reach(question.min_model_version or 0)
        pipeline = model.follower.replica.pipeline
        pipeline.check(question)
        pipeline.parse([body])
        return explanation.explain(pipeline, body, question.target, question.top)

    return Explanation.model_validate(await worker.using(name, answer))


@router.get(
    "/log", response_class=StreamingResponse, responses={200: {"content": {LINES_TYPE: {}}}}
)
async def export_log(
    worker: TheWorker,
    name: Name,
    format: Literal["jsonl", "dsjson"] = "jsonl",
    after: Annotated[int, Query(ge=0, description="A `sequence`, to continue from.")] = 0,
) -> StreamingResponse:
    """The retained log, as JSON Lines, or as DSJSON for Vowpal Wabbit."""
    span = await export.continued(worker.context.store, await export.span_of(worker, name), after)
    if format == "dsjson" and span.task != "bandit":
        raise ExampleError(f"DSJSON holds a bandit's decisions, and this is a {span.task} model")
    write: Callable[[list[Entry], export.Span], bytes] = export.as_jsonl
    if format == "dsjson":
        features = load(ModelRecord, (await worker.find(name)).record).spec.engine["features"]
        write = functools.partial(export.as_dsjson, categorical=features["categorical"])

    async def lines() -> AsyncIterator[bytes]:
        async for entries in export.pages(worker.context.store, span, after):
            yield await asyncio.to_thread(write, entries, span)

    headers = {"Content-Disposition": f'attachment; filename="{name}.{format}"'}
    return StreamingResponse(lines(), headers=headers, media_type=LINES_TYPE)
