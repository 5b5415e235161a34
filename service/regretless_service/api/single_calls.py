"""The calls that have one item. Those of one `Line` can be served together, as a batch is."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

from msgspec.json import Decoder

from regretless.errors import ExampleError, RegretlessError
from regretless.inputs.requests import decode
from regretless_service.api.access import EVERY_MODEL, Grant
from regretless_service.api.call_shapes import LearnCall, PredictCall
from regretless_service.errors import UnknownEventError, WindowClosedError
from regretless_service.serving.requests import (
    ActivateCall,
    Answer,
    CancelCall,
    RewardCall,
    Sent,
    SignalCall,
)
from regretless_service.serving.worker import DEFAULT, Worker

_predict_call, _learn_call = Decoder(PredictCall), Decoder(LearnCall)

Line = tuple[Literal["predict", "learn", "signal"], str, int | None]
"""What is asked, of which model, and the version that it must have."""


class Call(NamedTuple):
    """A request to a hot route."""

    worker: Worker
    body: bytes
    in_path: str | None = None
    grant: Grant = EVERY_MODEL

    def model(self, in_body: str | None) -> str:
        """The name of the model that is called, if the caller's key reaches it."""
        if self.in_path and in_body and in_body != self.in_path:
            detail = f"the path names the model {self.in_path[:80]!r}: leave `model` out"
            raise ExampleError(detail, "/model")
        name = self.in_path or in_body or DEFAULT
        if self.grant is not EVERY_MODEL:
            self.grant.require(name)
        return name


Reader = Callable[[Call], tuple[Line, Any]]
"""Gives a call's line and its item."""


def _question(call: Call) -> tuple[Line, Sent]:
    asked = decode(_predict_call, call.body)
    return ("predict", call.model(asked.model), asked.min_model_version), Sent(call.body, asked)


def _example(call: Call) -> tuple[Line, Sent]:
    example = decode(_learn_call, call.body)
    return ("learn", call.model(example.model), None), Sent(call.body, example)


def _signal(kind: type[SignalCall]) -> Reader:
    def read(call: Call) -> tuple[Line, SignalCall]:
        signal = decode(decoder, call.body)
        return ("signal", call.model(signal.model), None), signal

    decoder = Decoder(kind)
    return read


READERS: dict[str, Reader] = {
    "/predict": _question,
    "/learn": _example,
    "/reward": _signal(RewardCall),
    "/activate": _signal(ActivateCall),
    "/cancel": _signal(CancelCall),
}


async def serve_together(
    worker: Worker, line: Line, items: list[Any]
) -> Sequence[Answer | RegretlessError]:
    """An answer or a refusal for each. An error that is raised is about them all."""
    kind, model, version = line
    if kind == "predict":
        return await worker.predict(model, items, version)
    if kind == "learn":
        return await worker.learn(model, items)
    return list(map(_judged, await worker.signal(model, items), items))


async def serve_alone(path: str, call: Call) -> Answer:
    line, item = READERS[path](call)
    (answer,) = await serve_together(call.worker, line, [item])
    if isinstance(answer, RegretlessError):
        raise answer
    return answer


def _judged(answer: Answer, signal: SignalCall) -> Answer | RegretlessError:
    match answer["status"]:
        case "unknown":
            detail = "this model made no decision with that id, or no longer remembers it"
            return UnknownEventError(detail, "/event_id")
        case "wrong_slot" if signal.slot is None:
            return ExampleError("a slate is rewarded slot by slot: give the slot's id", "/slot")
        case "wrong_slot":
            return ExampleError(f"the decision has no slot with the id `{signal.slot}`", "/slot")
        case "late":
            detail = (
                "the decision is closed: it was cancelled or learned from, or its window has "
                "ended; report sooner, or raise `window_seconds`"
            )
            if getattr(signal, "outcomes", None):
                detail += ". Nor does a decision take an outcome that was added after it was made"
            return WindowClosedError(detail, "/event_id")
    return answer
