"""Evaluates one flag: the targeting key is the subject, and the other attributes features."""

from typing import Any

import msgspec
from msgspec import Raw, Struct

from regretless.errors import ExampleError, MalformedError
from regretless.inputs.requests import decode
from regretless_service.admin import catalogue
from regretless_service.errors import UnknownItemError, UnknownModelError
from regretless_service.serving.model import ServedModel
from regretless_service.serving.requests import Answer, PredictItem, Sent
from regretless_service.serving.worker import Worker


class FlagError(Exception):
    """A failure that the protocol has a code for."""

    def __init__(self, code: str, detail: str) -> None:
        self.status = 404 if code == "FLAG_NOT_FOUND" else 400
        self.fields = {"errorCode": code, "errorDetails": detail}


class _Evaluation(Struct):
    context: dict[str, Raw] | None = None


_evaluation, _item = msgspec.json.Decoder(_Evaluation), msgspec.json.Decoder(PredictItem)


def request_in(body: bytes, *, defer: bool) -> bytes:
    """The body of `/predict` that an evaluation stands for."""
    try:
        context = (decode(_evaluation, body) if body.strip() else _Evaluation()).context or {}
        subject = context.pop("targetingKey", Raw(b"null"))
        if bytes(subject) in (b"null", b'""'):
            raise FlagError("TARGETING_KEY_MISSING", "give the user's id as `targetingKey`")
        request = msgspec.json.encode({"subject": subject, "features": context, "defer": defer})
        decode(_item, request)
    except ExampleError as error:
        raise failure_of(error) from None
    return request


def failure_of(error: ExampleError) -> FlagError:
    if isinstance(error, MalformedError):
        return FlagError("PARSE_ERROR", error.detail)
    pointer = error.pointer.replace("/features", "/context", 1)
    if pointer.startswith(("/context", "/subject")):
        return FlagError("INVALID_CONTEXT", f"{pointer}: {error.detail}")
    return FlagError("GENERAL", error.detail)


async def evaluate(worker: Worker, name: str, request: bytes) -> dict[str, Any]:
    """A successful evaluation, or a `FlagError`."""
    asked = decode(_item, request)

    async def decide(model: ServedModel) -> Answer:
        if model.spec.catalogue is None:
            await model.sync()
        if model.spec.catalogue is None:
            raise FlagError("FLAG_NOT_FOUND", "a flag is a bandit with a `catalogue`")
        (answer,) = await model.calls.predict([Sent(request, asked)])
        return answer

    try:
        answer = await worker.using(name, decide)
        value = (await catalogue.item(worker, name, answer["action"])).value
    except UnknownModelError as error:
        raise FlagError("FLAG_NOT_FOUND", error.detail) from None
    except UnknownItemError:
        raise FlagError("GENERAL", "the chosen item has just been removed") from None
    except ExampleError as error:
        raise failure_of(error) from None
    return {
        "key": name,
        "reason": "SPLIT",
        "variant": answer["action"],
        "value": answer["action"] if value is msgspec.UNSET else value,
        "metadata": {each: answer[each] for each in ("event_id", "group") if each in answer},
    }
