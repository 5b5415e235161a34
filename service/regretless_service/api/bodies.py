"""Reads a request's body as it was sent, whatever its `Content-Type`, up to a limit."""

import json

from starlette.types import Receive, Scope

from regretless.errors import MalformedError, RegretlessError
from regretless.inputs.to_json import find_non_finite
from regretless_service.errors import TooLargeError


async def read_body(scope: Scope, receive: Receive, limit: int) -> bytes:
    """The whole body. One that is too large is refused without reading the rest."""
    chunks, size = [], 0
    while True:
        message = await receive()
        if message["type"] != "http.request":
            raise MalformedError("the connection closed before the body's end")
        chunks.append(message.get("body", b""))
        size += len(chunks[-1])
        more = message.get("more_body", False)
        if size > limit or (more and len(chunks) == 1 and _declared_size(scope) > limit):
            raise TooLargeError(f"the body may have at most {limit} bytes")
        if not more:
            return b"".join(chunks)


def clarify(error: RegretlessError, body: bytes) -> RegretlessError:
    """Name the field of a NaN or an infinity, which many encoders write though JSON has neither."""
    if not isinstance(error, MalformedError) or (b"NaN" not in body and b"Infinity" not in body):
        return error
    try:
        pointer = find_non_finite(json.loads(body))
    except (ValueError, RecursionError):
        return error
    detail = "JSON has no NaN or infinity: send a finite number, or null for a missing value"
    return error if pointer is None else MalformedError(detail, pointer)


def _declared_size(scope: Scope) -> int:
    return next((int(value) for name, value in scope["headers"] if name == b"content-length"), 0)
