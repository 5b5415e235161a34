"""Serves small single calls straight from the HTTP parser, with no ASGI and no task of their own.

Those that arrive in one turn of the event loop enter the engine as one batch. Whatever is unusual
about a request, from a long body to a wrong key, leaves it to `HotRoutes`, which answers alike.
"""

import asyncio
import re
import time
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
from starlette.responses import Response

from regretless.errors import ExampleError, RegretlessError
from regretless_service.api.access import EVERY_MODEL, Grant, Keys
from regretless_service.api.bodies import SMALL_BYTES, Admission, clarify
from regretless_service.api.hot_routes import UNDER_MODEL
from regretless_service.api.meter import Counter, failure
from regretless_service.api.problems import problem_for
from regretless_service.api.single_calls import READERS, Call, Line, Reader, serve_together
from regretless_service.errors import EventConflictError, PendingLimitError
from regretless_service.logs import current_request
from regretless_service.runtime.scheduling import BATCH_BYTES, BATCH_ITEMS
from regretless_service.serving.requests import Answer
from regretless_service.serving.worker import NAME, Worker

Headers = list[tuple[bytes, bytes]]
Reply = Callable[[bytes | Response, bytes], None]
"""Sends the JSON of a 200 or else a problem, with the request's id."""

_ROUTES = {path.encode(): (path, read, None) for path, read in READERS.items()}
_under_model = re.compile(f"/models/({NAME.pattern})({'|'.join(READERS)})".encode()).fullmatch
_encode = msgspec.json.Encoder().encode


class Admitted(msgspec.Struct, gc=False):
    """A call that holds a place among those in flight."""

    route: str
    read: Reader
    model: str | None
    grant: Grant
    size: int
    request_id: bytes
    started: float
    reply: Reply
    body: bytes = b""
    item: Any = None


class Shortcut:
    """One worker's."""

    def __init__(self, worker: Worker, keys: Keys, admission: Admission, counter: Counter) -> None:
        self._worker, self._admission, self._counter = worker, admission, counter
        self._keys = keys or None
        self._settings = settings = worker.context.settings
        self._longest = min(SMALL_BYTES, settings.max_body_bytes)
        self._lines: dict[Line, list[Admitted]] = {}
        self._gathered_bytes = 0
        self._tasks: set[asyncio.Task[None]] = set()

    def admit(self, url: bytes, headers: Headers, reply: Reply) -> Admitted | None:
        """For a POST whose head has come. `serve` or `abandon` must follow."""
        route: tuple[str, Reader, str | None] | None = _ROUTES.get(url)
        if route is None:
            if (found := _under_model(url)) is None:
                return None
            path = found[2].decode()
            route = UNDER_MODEL + path, READERS[path], found[1].decode()
        named, admission, settings = dict(headers), self._admission, self._settings
        size = int(named.get(b"content-length", 0))
        if (
            not 0 < size <= self._longest
            or admission.calls >= settings.max_in_flight
            or admission.size + size > settings.max_in_flight_bytes
        ):
            return None
        try:
            grant = self._keys.admit("POST", url.decode(), headers) if self._keys else EVERY_MODEL
        except RegretlessError:
            return None
        admission.calls += 1
        admission.size += size
        request_id = self._counter.id_for(headers if b"x-request-id" in named else ())
        return Admitted(*route, grant, size, request_id, time.perf_counter(), reply)

    def abandon(self, call: Admitted) -> None:
        """Its client has left before the body's end."""
        self._release(call, 499)

    def serve(self, call: Admitted) -> None:
        """Its body is whole."""
        try:
            line, call.item = call.read(Call(self._worker, call.body, call.model, call.grant))
        except Exception as error:
            return self._refuse([call], error)
        gathered = self._lines.get(line)
        if gathered is None:
            gathered = self._lines[line] = []
            self._start(line, gathered)
        gathered.append(call)
        self._gathered_bytes += call.size
        if len(gathered) == BATCH_ITEMS or self._gathered_bytes >= BATCH_BYTES:
            self._close_lines()

    def _close_lines(self) -> None:
        self._lines, self._gathered_bytes = {}, 0

    def _start(self, line: Line, calls: list[Admitted], *, is_retry: bool = False) -> None:
        self._tasks.add(asyncio.create_task(self._serve_all(line, calls, is_retry)))

    async def _serve_all(self, line: Line, calls: list[Admitted], is_retry: bool) -> None:
        self._close_lines()
        current_request.set(holder := [calls[0].request_id] if len(calls) == 1 else [])
        try:
            answers = await serve_together(self._worker, line, [call.item for call in calls])
        except (ExampleError, EventConflictError, PendingLimitError) as error:
            if len(calls) == 1:
                return self._refuse(calls, error)
            # Nothing is stored. The culprit goes alone, and after a second refusal each does.
            rest = [] if is_retry or error.item is None else calls
            for call in [rest.pop(error.item or 0)] if rest else calls:
                self._start(line, [call])
            if rest:
                self._start(line, rest, is_retry=True)
        except Exception as error:
            self._refuse(calls, error)
        else:
            self._answer(calls, answers)
        finally:
            holder.clear()
            self._tasks.discard(asyncio.current_task())

    def _answer(self, calls: list[Admitted], answers: Sequence[Answer | RegretlessError]) -> None:
        for call, answer in zip(calls, answers):
            try:
                if type(answer) is not dict:
                    raise answer  # type: ignore[misc]
                body = _encode(answer)
            except Exception as error:
                self._refuse([call], error)
            else:
                self._release(call, 200)
                call.reply(body, call.request_id)

    def _refuse(self, calls: list[Admitted], error: Exception) -> None:
        for call in calls:
            if isinstance(error, RegretlessError):
                scope = {"state": {"worker": self._worker}, "path": call.route}
                response = problem_for(clarify(error, scope, call.body))
            else:
                token = current_request.set([call.request_id])
                response = failure(error)
                current_request.reset(token)
            self._release(call, response.status_code)
            call.reply(response, call.request_id)

    def _release(self, call: Admitted, status: int) -> None:
        self._admission.calls -= 1
        self._admission.size -= call.size
        seconds = time.perf_counter() - call.started
        self._counter.count("POST", call.route, status, seconds, call.request_id)
