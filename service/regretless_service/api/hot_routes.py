"""`/predict`, `/learn`, `/reward` with their batch forms, `/activate` and `/cancel`.

These are served as plain ASGI, ahead of FastAPI's router, whose handling of a request costs more
than the decision does. The structs that decode them also give their OpenAPI schemas.
"""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Raw, Struct
from msgspec.json import Decoder
from starlette.types import Receive, Scope, Send

from regretless.errors import ExampleError, LimitError, RegretlessError
from regretless.inputs.requests import decode
from regretless_service.api.admission import Admission, Ticket
from regretless_service.api.bodies import clarify, decode_batch, read_json
from regretless_service.api.problems import problem, problem_for
from regretless_service.errors import UnknownEventError, WindowClosedError
from regretless_service.runtime.time_slices import each_in_turns
from regretless_service.serving.requests import (
    ActivateItem,
    Answer,
    CancelItem,
    LearnItem,
    PredictItem,
    RewardItem,
    Sent,
)
from regretless_service.serving.worker import DEFAULT, Worker

Name = Annotated[str, Meta(min_length=1)]
Version = Annotated[int, Meta(ge=0)]


class PredictCall(PredictItem, kw_only=True):
    """A question to a model."""

    model: Name | None = DEFAULT
    min_model_version: Version | None = None


class LearnCall(LearnItem, kw_only=True):
    """An example with its label."""

    model: Name | None = DEFAULT


class RewardCall(RewardItem, kw_only=True):
    """What came of a decision."""

    model: Name | None = DEFAULT


class ActivateCall(ActivateItem, kw_only=True):
    """A deferred decision, or one of its slots, that was seen."""

    model: Name | None = DEFAULT


class CancelCall(CancelItem, kw_only=True):
    """A decision, or one of its slots, that nobody saw."""

    model: Name | None = DEFAULT


class Batch(Struct, forbid_unknown_fields=True, kw_only=True):
    """Several items for one model. If one is invalid, none is taken."""

    model: Name | None = DEFAULT
    items: list[Raw]


class PredictBatch(Batch, kw_only=True):
    """Several questions to one model. If one is invalid, none is answered."""

    min_model_version: Version | None = None


class LearnBatch(Batch, kw_only=True):
    """Several examples for one model. If one is invalid, none is learned."""


class RewardBatch(Batch, kw_only=True):
    """Several rewards for one model. If one is invalid, none is taken."""


T = TypeVar("T")

_predict_call, _predict_item = Decoder(PredictCall), Decoder(PredictItem)
_learn_call, _learn_item = Decoder(LearnCall), Decoder(LearnItem)
_reward_call, _reward_item = Decoder(RewardCall), Decoder(RewardItem)
_activate_call, _cancel_call = Decoder(ActivateCall), Decoder(CancelCall)
_predict_batch = Decoder(PredictBatch)
_learn_batch = Decoder(LearnBatch)
_reward_batch = Decoder(RewardBatch)


async def predict(worker: Worker, body: bytes) -> Answer:
    """Choose an action, or predict a label."""
    call = decode(_predict_call, body)
    answers = await worker.predict(
        call.model or DEFAULT, [Sent(body, call)], call.min_model_version
    )
    return answers[0]


async def learn(worker: Worker, body: bytes) -> Answer:
    """Teach a model one example."""
    call = decode(_learn_call, body)
    return (await worker.learn(call.model or DEFAULT, [Sent(body, call)]))[0]


async def reward(worker: Worker, body: bytes) -> Answer:
    """Report what came of a decision."""
    return await _signal(worker, decode(_reward_call, body))


async def activate(worker: Worker, body: bytes) -> Answer:
    """Report that a deferred decision, or one of its slots, was seen."""
    return await _signal(worker, decode(_activate_call, body))


async def cancel(worker: Worker, body: bytes) -> Answer:
    """Withdraw a decision, or one of its slots, that is still open or is yet to arrive."""
    return await _signal(worker, decode(_cancel_call, body))


async def predict_batch(worker: Worker, body: bytes) -> Answer:
    """Choose or predict for several items."""
    call = await decode_batch(_predict_batch, body, worker.context.settings.max_batch_items)
    items = await _items(worker, call, lambda body: Sent(body, decode(_predict_item, body)))
    answers = await worker.predict(call.model or DEFAULT, items, call.min_model_version)
    return await _batch_answer(worker, call, answers)


async def learn_batch(worker: Worker, body: bytes) -> Answer:
    """Teach a model several examples, in order."""
    call = await decode_batch(_learn_batch, body, worker.context.settings.max_batch_items)
    items = await _items(worker, call, lambda body: Sent(body, decode(_learn_item, body)))
    return await _batch_answer(worker, call, await worker.learn(call.model or DEFAULT, items))


async def reward_batch(worker: Worker, body: bytes) -> Answer:
    """Report several rewards. Each has a `status` of its own."""
    call = await decode_batch(_reward_batch, body, worker.context.settings.max_batch_items)
    items = await _items(worker, call, lambda body: decode(_reward_item, body))
    answers = await worker.reward(call.model or DEFAULT, items)
    for answer in answers:
        if answer["status"] == "wrong_slot":
            answer["status"] = "unknown"
    return await _batch_answer(worker, call, answers)


async def _signal(worker: Worker, call: RewardCall | ActivateCall | CancelCall) -> Answer:
    (answer,) = await worker.using(call.model or DEFAULT, lambda model: model.signal([call]))
    match answer["status"]:
        case "unknown":
            detail = "this model made no decision with that id, or no longer remembers it"
            raise UnknownEventError(detail, "/event_id")
        case "wrong_slot" if call.slot is None:
            raise ExampleError("a slate is rewarded slot by slot: give the slot's id", "/slot")
        case "wrong_slot":
            raise ExampleError(f"the decision has no slot with the id `{call.slot}`", "/slot")
        case "late":
            detail = (
                "the decision is closed: it was cancelled or learned from, or its window has "
                "ended; report sooner, or raise `window_seconds`"
            )
            raise WindowClosedError(detail, "/event_id")
    return answer


async def _items(worker: Worker, batch: Batch, read: Callable[[bytes], T]) -> list[T]:
    if len(batch.items) > (most := worker.context.settings.max_batch_items):
        raise LimitError(f"a batch may have at most {most} items; split it", "/items")
    return await each_in_turns(lambda item: read(bytes(item)), batch.items)


async def _batch_answer(worker: Worker, batch: Batch, answers: list[Answer]) -> Answer:
    versions = [answer["model_version"] for answer in answers]
    version = max(versions) if versions else await worker.version(batch.model or DEFAULT)
    return {"items": answers, "model_version": version}


ROUTES: dict[str, Callable[[Worker, bytes], Awaitable[Any]]] = {
    "/predict": predict,
    "/learn": learn,
    "/reward": reward,
    "/activate": activate,
    "/cancel": cancel,
    "/predict/batch": predict_batch,
    "/learn/batch": learn_batch,
    "/reward/batch": reward_batch,
}

_JSON = (b"content-type", b"application/json")


def path_of(scope: Scope) -> str:
    """A request's path within the application."""
    return scope["path"].removeprefix(scope.get("root_path", "")) if "method" in scope else ""


class Calls:
    """The ASGI application that answers `ROUTES`."""

    def __init__(self) -> None:
        self._admission = Admission()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        route = ROUTES[path := path_of(scope)]
        if scope["method"] != "POST":
            refusal = problem(405, "method_not_allowed", "use POST", headers={"Allow": "POST"})
            return await refusal(scope, receive, send)
        worker: Worker = scope["state"]["worker"]
        settings = worker.context.settings
        most = settings.max_in_flight, settings.max_in_flight_bytes
        sent = b""
        try:
            with Ticket(self._admission, receive, *most) as counted:
                sent = await read_json(scope, counted)
                answer = await route(worker, sent)
        except RegretlessError as error:
            refusal = problem_for(clarify(error, scope, sent), batch=path.endswith("/batch"))
            return await refusal(scope, receive, send)
        body = msgspec.json.encode(answer)
        headers = [_JSON, (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": body})
