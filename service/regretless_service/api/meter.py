"""Gives each request an id, and counts it with its latency.

The hot path pays for a few additions to plain lists. `metrics` adds up those of all workers.
"""

import bisect
import itertools
import logging
import os
import re
import time
from collections.abc import Awaitable, Iterable

from msgspec import Struct, field
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from regretless_service.api.problems import problem
from regretless_service.logs import current_request

logger = logging.getLogger(__name__)

BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0)
"""Upper bounds, in seconds."""

_HEADER = b"x-request-id"
_is_sound_id = re.compile(rb"[!-~]{1,128}").fullmatch


class Tally(Struct, gc=False):
    """The requests to one route."""

    statuses: dict[int, int] = field(default_factory=dict)
    buckets: list[int] = field(default_factory=lambda: [0] * (len(BUCKETS) + 1))
    seconds: float = 0.0


class Counter:
    """One worker's ids and tallies."""

    def __init__(self, tallies: dict[str, Tally], logs_requests: bool) -> None:
        self._tallies = tallies
        self._logs_requests = logs_requests
        self._id_format = os.urandom(6).hex().encode() + b"-%x"
        self._numbers = itertools.count(1)

    def id_for(self, headers: Iterable[tuple[bytes, bytes]]) -> bytes:
        """The client's, if it is sound, or a new one."""
        for name, request_id in headers:
            if name == _HEADER and _is_sound_id(request_id):
                return request_id
        return self._id_format % next(self._numbers)

    def count(
        self, method: str, route: str, status: int, seconds: float, request_id: bytes
    ) -> None:
        """By the route's template, since a path is the client's to invent, and may be personal."""
        tally = self._tallies.get(route) or self._tallies.setdefault(route, Tally())
        tally.statuses[status] = tally.statuses.get(status, 0) + 1
        tally.buckets[bisect.bisect_left(BUCKETS, seconds)] += 1
        tally.seconds += seconds
        if self._logs_requests:
            fields = {"method": method, "route": route, "status": status}
            fields |= {"seconds": round(seconds, 6), "request_id": request_id.decode()}
            logger.info("Answered", extra={"fields": fields})


def failure(error: Exception) -> Response:
    """Log an error that nobody expected, and give its answer."""
    logger.error("A request failed", exc_info=error)
    return problem(500, "internal_error", "the server failed; its log says why")


class Meter:
    """The outermost middleware."""

    def __init__(self, app: ASGIApp, counter: Counter) -> None:
        self._app, self._counter = app, counter

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = time.perf_counter(), 0
        request_id = self._counter.id_for(scope["headers"])

        def send_with_id(message: Message) -> Awaitable[None]:
            nonlocal status
            if not status:
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (_HEADER, request_id)]
            return send(message)

        current_request.set(holder := [request_id])
        try:
            await self._app(scope, receive, send_with_id)
        except Exception as error:
            if status:
                raise
            await failure(error)(scope, receive, send_with_id)
        finally:
            holder.clear()
            route, took = (
                getattr(scope.get("route"), "path", "other"),
                time.perf_counter() - started,
            )
            self._counter.count(scope["method"], route, status or 499, took, request_id)
