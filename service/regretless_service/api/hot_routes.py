"""`/predict`, `/learn`, `/reward` with their batch forms, `/activate` and `/cancel`.

These are served as plain ASGI, ahead of FastAPI's router, whose handling of a request costs more
than the decision does. Each is also found under `/models/{name}`, where a proxy can route by it.
Most single calls do not come even this far: see `shortcut.py`.
"""

import re
from collections.abc import Awaitable, Callable
from typing import NamedTuple, TypeVar

import msgspec
from fastapi import FastAPI
from msgspec import Raw
from msgspec.json import Decoder
from starlette.types import ASGIApp, Receive, Scope, Send

from regretless.errors import ExampleError, LimitError, RegretlessError
from regretless.inputs.requests import decode
from regretless_service.api.access import EVERY_MODEL
from regretless_service.api.bodies import Admission, Ticket, clarify, decode_batch, read_json
from regretless_service.api.call_shapes import (
    Batch,
    LearnBatch,
    PredictBatch,
    RewardBatch,
)
from regretless_service.api.problems import problem, problem_for
from regretless_service.api.single_calls import Call, serve_alone
from regretless_service.runtime.scheduling import each_in_slices
from regretless_service.serving.requests import (
    Answer,
    LearnItem,
    PredictItem,
    RewardCall,
    Sent,
)
from regretless_service.serving.worker import Worker

T = TypeVar("T")
B = TypeVar("B", bound=Batch)

_predict_item, _learn_item = Decoder(PredictItem), Decoder(LearnItem)
_reward_call = Decoder(RewardCall)
_predict_batch = Decoder(PredictBatch)
_learn_batch = Decoder(LearnBatch)
_reward_batch = Decoder(RewardBatch)


async def predict(call: Call) -> Answer:
    """Choose an action, or predict a label."""
    return await serve_alone("/predict", call)


async def learn(call: Call) -> Answer:
    """Teach a model one example."""
    return await serve_alone("/learn", call)


async def reward(call: Call) -> Answer:
    """Report what came of a decision."""
    return await serve_alone("/reward", call)


async def activate(call: Call) -> Answer:
    """Report that a deferred decision, or one of its slots, was seen."""
    return await serve_alone("/activate", call)


async def cancel(call: Call) -> Answer:
    """Withdraw a decision, or one of its slots, that is still open or is yet to arrive."""
    return await serve_alone("/cancel", call)


async def predict_batch(call: Call) -> Answer:
    """Choose or predict for several items."""
    batch, name = await _batch(call, _predict_batch)
    items = await _items(batch, lambda body: Sent(body, decode(_predict_item, body)))
    answers = await call.worker.predict(name, items, batch.min_model_version)
    return await _batch_answer(call, name, answers)


async def learn_batch(call: Call) -> Answer:
    """Teach a model several examples, in order."""
    batch, name = await _batch(call, _learn_batch)
    items = await _items(batch, lambda body: Sent(body, decode(_learn_item, body)))
    return await _batch_answer(call, name, await call.worker.learn(name, items))


async def reward_batch(call: Call) -> Answer:
    """Report several rewards. Each has a `status` of its own."""

    def read(body: bytes) -> RewardCall:
        if (item := decode(_reward_call, body)).model is not None:
            raise ExampleError("a batch is for one model: name it beside `items`", "/model")
        return item

    batch, name = await _batch(call, _reward_batch)
    answers = await call.worker.signal(name, await _items(batch, read))
    for answer in answers:
        if answer["status"] == "wrong_slot":
            answer["status"] = "unknown"
    return await _batch_answer(call, name, answers)


async def _batch(call: Call, decoder: Decoder[B]) -> tuple[B, str]:
    most = call.worker.context.settings.max_batch_items
    batch = await decode_batch(decoder, call.body, most)
    if len(batch.items) > most:
        raise LimitError(f"a batch may have at most {most} items; split it", "/items")
    return batch, call.model(batch.model)


async def _items(batch: Batch, read: Callable[[bytes], T]) -> list[T]:
    return await each_in_slices(lambda item: read(bytes(item)), batch.items)


async def _batch_answer(call: Call, name: str, answers: list[Answer]) -> Answer:
    versions = [answer["model_version"] for answer in answers]
    version = max(versions) if versions else await call.worker.version(name)
    answers.reverse()  # Each is let go as it is encoded: all at once, that takes too long.
    items = await each_in_slices(lambda _: Raw(msgspec.json.encode(answers.pop())), versions)
    return {"items": items, "model_version": version}


ROUTES: dict[str, Callable[[Call], Awaitable[Answer]]] = {
    "/predict": predict,
    "/learn": learn,
    "/reward": reward,
    "/activate": activate,
    "/cancel": cancel,
    "/predict/batch": predict_batch,
    "/learn/batch": learn_batch,
    "/reward/batch": reward_batch,
}

UNDER_MODEL = "/models/{name}"

_JSON = (b"content-type", b"application/json")
_match = re.compile(f"(?:/models/([^/]+))?({'|'.join(ROUTES)})").fullmatch


class HotRoute(NamedTuple):
    """Stands in a request's scope where the router would have put its own."""

    path: str
    """Its template."""
    serve: Callable[[Call], Awaitable[Answer]]
    model: str | None


class Application(FastAPI):
    """Hands the hot routes to `hot_routes`, ahead of all of FastAPI's own middleware."""

    hot_routes: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if "method" in scope and (
            found := _match(scope["path"].removeprefix(scope.get("root_path", "")))
        ):
            model, path = found.groups()
            scope["route"] = HotRoute(UNDER_MODEL + path if model else path, ROUTES[path], model)
            return await self.hot_routes(scope, receive, send)
        return await super().__call__(scope, receive, send)


class HotRoutes:
    """The ASGI application that answers them."""

    def __init__(self, admission: Admission) -> None:
        self._admission = admission

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        route: HotRoute = scope["route"]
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
                grant = scope.get("grant", EVERY_MODEL)
                answer = await route.serve(Call(worker, sent, route.model, grant))
        except RegretlessError as error:
            refusal = problem_for(clarify(error, scope, sent), batch=route.path.endswith("/batch"))
            return await refusal(scope, receive, send)
        body = msgspec.json.encode(answer)
        headers = [_JSON, (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": body})
