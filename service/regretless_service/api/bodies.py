"""Reads a request's body as it was sent, whatever its `Content-Type`, up to a limit.

Decoding holds the event loop, and makes objects many times the size of their JSON. So a large JSON
body is first surveyed, in a thread and without the GIL, and refused if it holds too much.
"""

import asyncio
import itertools
from typing import Protocol, TypeVar

from msgspec import Raw
from msgspec.json import Decoder
from starlette.requests import Request
from starlette.types import Message, Receive, Scope

from regretless.errors import LimitError, MalformedError, RegretlessError
from regretless.host import BatchLimits, item_bounds, survey
from regretless.inputs.requests import decode
from regretless_service.errors import OverloadedError, TooLargeError
from regretless_service.settings import Settings

SMALL_BYTES = 64 * 1024
"""Whatever a body of this size holds, decoding it takes a few milliseconds."""

SPEC_BYTES = 256 * 1024
"""The largest body that holds specs, which Python reads name by name."""

_WHOLE_BATCH_BYTES = 4 * 2**20
"""The decoder passes over so much in about 20 ms."""


class _HasItems(Protocol):
    items: list[Raw]


_Batch = TypeVar("_Batch", bound=_HasItems)


class Admission:
    """What one worker holds: only so many calls, and only so many bytes of their bodies."""

    calls = 0
    size = 0


class Ticket:
    """One call's share. It is refused at the chunk that passes a limit, with the rest unread."""

    __slots__ = ("_admission", "_most_bytes", "_receive", "_size")

    def __init__(
        self, admission: Admission, receive: Receive, most_calls: int, most_bytes: int
    ) -> None:
        if admission.calls >= most_calls:
            raise OverloadedError("too many calls are in flight")
        self._admission, self._receive, self._most_bytes = admission, receive, most_bytes
        self._size = 0

    def __enter__(self) -> Receive:
        self._admission.calls += 1
        return self._counted

    def __exit__(self, *exception: object) -> None:
        self._admission.calls -= 1
        self._admission.size -= self._size

    async def _counted(self) -> Message:
        message, admission = await self._receive(), self._admission
        size = len(message.get("body", b""))
        self._size += size
        admission.size += size
        # A lone call is bounded by the limit on one body, and must not be refused for ever.
        if admission.size > self._most_bytes and admission.size > self._size:
            raise OverloadedError("too many bytes are in flight")
        return message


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


async def read_json(scope: Scope, receive: Receive, limit: int | None = None) -> bytes:
    """A body that is cheap to decode. If it is small and proves bad, `clarify` the error."""
    most = _settings(scope).max_body_bytes
    body = await read_body(scope, receive, min(most, limit or most))
    if len(body) > SMALL_BYTES and (found := await asyncio.to_thread(_survey, scope, body)):
        # Raising `found` would tie it to this frame, and keep the body until a collection.
        raise type(found)(found.detail, found.pointer)
    return body


async def json_of(request: Request, limit: int | None = None) -> bytes:
    """`read_json`, for a route that can spare microseconds: its errors need no clarifying."""
    body = await read_json(request.scope, request.receive, limit)
    if len(body) <= SMALL_BYTES and (found := _survey(request.scope, body)):
        raise found
    return body


async def decode_batch(decoder: Decoder[_Batch], body: bytes, most_items: int) -> _Batch:
    """Decode all but the items, whose syntax may be left to be checked when each is decoded."""
    is_large = len(body) > _WHOLE_BATCH_BYTES
    bounds = await asyncio.to_thread(item_bounds, body, most_items) if is_large else []
    if len(bounds) < 3:  # One item is within an item's limits.
        return decode(decoder, body)
    batch, view = decode(decoder, body[: bounds[0] + 1] + body[bounds[-1] :]), memoryview(body)
    batch.items = [Raw(view[start + 1 : end]) for start, end in itertools.pairwise(bounds)]
    return batch


def clarify(error: RegretlessError, scope: Scope, body: bytes) -> RegretlessError:
    """Name the limit on nesting, or the field of a NaN, which many encoders write."""
    # Its frames hold the body, and the future that brought it: a circle that would linger.
    error.__traceback__ = error.__context__ = None
    if len(body) > SMALL_BYTES or not isinstance(error, MalformedError | LimitError):
        return error
    return _survey(scope, body) or error


def _survey(scope: Scope, body: bytes) -> RegretlessError | None:
    settings = _settings(scope)
    items = settings.max_batch_items
    batch = BatchLimits(items, listed=4 * settings.max_batch_scores + 10 * items)
    has_items = scope["path"].endswith(("/batch", "/catalogue", "/interactions"))
    return survey(body, settings.limits(), batch if has_items else None)


def _settings(scope: Scope) -> Settings:
    settings: Settings = scope["state"]["worker"].context.settings
    return settings


def _declared_size(scope: Scope) -> int:
    return next((int(value) for name, value in scope["headers"] if name == b"content-length"), 0)
