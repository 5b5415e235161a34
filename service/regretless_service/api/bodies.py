"""Reads a request's body as it was sent, whatever its `Content-Type`, up to a limit."""

from starlette.types import Receive, Scope

from regretless.errors import MalformedError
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


def _declared_size(scope: Scope) -> int:
    return next((int(value) for name, value in scope["headers"] if name == b"content-length"), 0)
