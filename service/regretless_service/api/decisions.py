"""A model's decisions, open or closed, and explanations of its scores."""

import asyncio
import functools
from typing import Annotated, Any, Literal

import msgspec
from fastapi import APIRouter, Query, Request, Response
from msgspec import Meta, Raw
from msgspec.json import Decoder
from pydantic import BaseModel, ConfigDict, Field

from regretless.errors import ExampleError
from regretless.host import Pipeline, explanation
from regretless.inputs.requests import PLAIN, Id, decode
from regretless_service.admin import decisions
from regretless_service.admin.decisions import Stored
from regretless_service.admin.reasons import Reason, reason_for
from regretless_service.api.bodies import SMALL_BYTES, json_of
from regretless_service.api.call_shapes import PredictCall
from regretless_service.api.dependencies import TheWorker
from regretless_service.api.models import Name
from regretless_service.log.decisions import Closing, Decision, close
from regretless_service.log.logged_json import values_of
from regretless_service.log.outcomes import Waiting
from regretless_service.log.records import load_decision
from regretless_service.serving.batch_limits import ScoreLimit
from regretless_service.serving.model import ServedModel
from regretless_service.serving.requests import Sent
from regretless_service.serving.worker import Worker
from regretless_service.store.interface import END
from regretless_service.store.log import body_of, input_of

router = APIRouter(prefix="/models/{name}", tags=["evaluation"])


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


class OutcomeSoFar(BaseModel):
    """One outcome of one slot."""

    value: float | None = Field(description="What was reported or, once final, the default.")
    reported_at: int | None = Field(description="The time of its first report.")
    final: bool


class SlotOutcome(BaseModel):
    """What was chosen, and what came of it."""

    action: str
    probability: float
    baseline: str
    seen: bool
    reward: float | None = Field(description="What it teaches; while it is open, so far.")
    outcomes: dict[str, OutcomeSoFar]


class NamedSlotOutcome(SlotOutcome):
    """One slot of a slate."""

    id: str


class StoredDecision(SlotOutcome):
    """A decision, open or closed. Of a slate, `action` and its like are the first slot's."""

    sequence: int
    event_id: str
    time: int = Field(description="Milliseconds since 1970.")
    status: Literal["open", "closed"]
    closed_at: int | None
    closed_by: str | None
    group: Literal["model", "holdout"] | None
    mode: str
    reason: Reason = Field(description="Why `action` was shown.")
    best: str = Field(description="The action that scored best.")
    model_version: int
    slots: list[NamedSlotOutcome] | None
    ranking: list[dict[str, Any]]
    request: dict[str, Any] | None = Field(description="As it was sent. Null if it was erased.")
    explanation: Explanation | None


class DecisionList(BaseModel):
    """Newest first."""

    decisions: list[StoredDecision]
    next: int | None = Field(description="The `before` of the next page; null after the last.")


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


class Selection(BaseModel):
    """A parameter that is not one of these is refused."""

    model_config = ConfigDict(extra="forbid")

    limit: int = Field(default=20, ge=1, le=200)
    before: int | None = Field(
        default=None, ge=-END, le=END, description="A `sequence`, to page back."
    )
    subject: str | None = Field(default=None, min_length=1, max_length=1024)
    status: Literal["open", "closed"] | None = None
    explain: bool = False


@router.get("/decisions", response_model=DecisionList)
async def list_decisions(
    worker: TheWorker, name: Name, asked: Annotated[Selection, Query()]
) -> Response:
    """The latest decisions. They stand where they closed or, while open, where they were made."""
    found, has_more = await decisions.latest(
        worker, name, asked.limit, asked.before, asked.subject, asked.status
    )
    shown = [await _shown(worker, name, stored, asked.explain) for stored in found]
    return _json({"decisions": shown, "next": found[-1].sequence if has_more else None})


@router.get("/decisions/{event_id:path}", response_model=StoredDecision)
async def get_decision(
    worker: TheWorker, name: Name, event_id: str, explain: bool = False
) -> Response:
    """One decision, for as long as it is open or in the log."""
    return _json(await _shown(worker, name, await decisions.by_id(worker, name, event_id), explain))


def _json(value: object) -> Response:
    return Response(msgspec.json.encode(value), media_type="application/json")


def _of_plain(decision: Decision, stored: Stored) -> tuple[list[dict[str, Any]], str]:
    """What came of each slot, and what closed it."""
    closed, results = close(decision, msgspec.json.decode(stored.outcome, type=Closing)), []
    is_final = stored.closed_at is not None
    for slot in closed.slots:
        reward = slot.reward if is_final or slot.reports else None
        time = slot.reports[0].time if slot.reports else None
        own = {"value": reward, "reported_at": time, "final": is_final}
        results.append({"seen": slot.seen, "reward": reward, "outcomes": {PLAIN: own}})
    return results, closed.closing.closed_by


def _of_outcomes(waiting: Waiting) -> tuple[list[dict[str, Any]], str]:
    results = []
    for shown in waiting.slots:
        outcomes: dict[str, Any] = {}
        worths = []
        for terms, tally in zip(waiting.terms, shown.tallies):
            value = tally.taught if tally.is_final and tally.value is None else tally.value
            time = None if tally.delay is None else waiting.time + tally.delay
            outcomes[terms.name] = {"value": value, "reported_at": time, "final": tally.is_final}
            worths += [] if value is None else [terms.worth * value]
        is_seen = shown.is_seen and not shown.is_cancelled
        reward = sum(worths) if worths and is_seen else None
        results.append({"seen": is_seen, "reward": reward, "outcomes": outcomes})
    return results, waiting.closed_by


async def _shown(worker: Worker, name: str, stored: Stored, explained: bool) -> Raw:
    decision, body = load_decision(stored.head), input_of(stored.payload)
    is_open, sent = stored.closed_at is None, body_of(stored.payload)
    assert decision.choice is not None
    results, closed_by = (
        _of_outcomes(stored.waiting) if stored.waiting else _of_plain(decision, stored)
    )
    outcomes = [
        {"action": pick.action, "probability": pick.probability, "baseline": pick.baseline} | own
        for pick, own in zip(decision.picks, results)
    ]
    slots = [{"id": pick.slot} | each for pick, each in zip(decision.picks, outcomes) if pick.slot]

    def explain(pipeline: Pipeline) -> dict[str, Any] | None:
        try:
            return explanation.explain(pipeline, body, decision.picks[0].action)
        except ExampleError:  # a model file loaded since then may read features differently
            return None

    await asyncio.sleep(0)
    fields = {
        "sequence": stored.sequence,
        "event_id": decision.event_id,
        "time": decision.time,
        "status": "open" if is_open else "closed",
        "closed_at": stored.closed_at,
        "closed_by": closed_by or None,
        "group": decision.group,
        "mode": decision.mode,
        **dict(zip(("reason", "best"), reason_for(decision))),
        "model_version": decision.model_version,
        **outcomes[0],
        "slots": slots or None,
        "ranking": decision.choice.worded()["ranking"],
        "request": (Raw(sent) if len(sent) > SMALL_BYTES else values_of(sent)) if sent else None,
        "explanation": None,
    }
    if explained and body:
        fields["explanation"] = await worker.using(name, lambda model: model.run(explain))
    return Raw(msgspec.json.encode(fields))


@router.post("/explain", openapi_extra={"requestBody": _QUESTION})
async def explain_score(worker: TheWorker, name: Name, request: Request) -> Explanation:
    """The features that move a score most. It decides nothing, and logs nothing."""
    body = await json_of(request)
    question = decode(_question, body)

    def explain(sent: Sent, pipeline: Pipeline) -> dict[str, Any]:
        ScoreLimit(pipeline, worker.context.settings.max_batch_scores, 1).add(sent.request)
        pipeline.check(sent.request)
        pipeline.parse([sent.input], resolved=True)
        return explanation.explain(pipeline, sent.input, question.target, question.top)

    async def answer(model: ServedModel) -> dict[str, Any]:
        await model.reach(question.min_model_version or 0)
        required = [] if question.target is None else [str(question.target)]
        (sent,) = await model.calls.candidates.resolve([Sent(body, question)], required)
        return await model.run(functools.partial(explain, sent))

    return Explanation.model_validate(await worker.using(name, answer))
