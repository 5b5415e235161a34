"""Uvicorn's HTTP protocol, with three changes.

A call that the `Shortcut` admits never reaches ASGI. Of any other, a successful answer's head and
body go in one packet: uvicorn writes them apart, which costs a second system call and wakes the
client twice. And a client that falls silent within a body is hung up on, or it would hold its place
among the calls in flight for ever.
"""

import asyncio
import time
from typing import Any, cast

from starlette.responses import Response
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from regretless_service.api.shortcut import Admitted, Headers, Shortcut

SILENCE_SECONDS = 60

_OK = STATUS_LINE[200] + b"content-type: application/json\r\ncontent-length: %d\r\n"


def _lines(headers: Headers) -> bytes:
    return b"".join([b"%b: %b\r\n" % header for header in headers])


class _Joining:
    """A transport that holds back the head of a 200 until the next write."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self.is_closing = transport.is_closing
        self.held = b""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if self.held:
            data, self.held = self.held + data, b""
        elif data[:13] == b"HTTP/1.1 200 ":
            self.held = data
            return
        self._transport.write(data)

    def close(self) -> None:
        if self.held:
            self.write(b"")
        self._transport.close()


class _ShortCycle:
    """What uvicorn reads and sets of a request's cycle, for a call that takes the shortcut."""

    message_event = asyncio.Event()  # Nobody waits for it.
    more_body = True
    response_started = response_complete = disconnected = waiting_for_100_continue = False

    def __init__(self, call: Admitted, keep_alive: bool) -> None:
        self.call, self.keep_alive = call, keep_alive


class HttpProtocol(HttpToolsProtocol):
    """For `uvicorn.run(http=...)`."""

    _silence: asyncio.TimerHandle | None = None
    _short: _ShortCycle | None = None
    """Until it is answered. `cycle` may by then be that of a request behind it."""
    _is_short = False
    """Whether the request that is being read takes the shortcut."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self._joining, self._bare = _Joining(transport), transport
        self._shortcut: Shortcut = self.app_state["shortcut"]
        super().connection_made(cast(asyncio.Transport, self._joining))

    def connection_lost(self, exc: Exception | None) -> None:
        if self._silence is not None:
            self._silence.cancel()
        if self._short and self._short.more_body:
            self._shortcut.abandon(self._short.call)
            self._short = None
        super().connection_lost(exc)

    def on_message_begin(self) -> None:
        self.url, self.headers, self.expect_100_continue = b"", [], False

    def on_headers_complete(self) -> None:
        parser, url, headers, expects = (
            self.parser,
            self.url,
            self.headers,
            self.expect_100_continue,
        )
        is_free = (self.cycle is None or self.cycle.response_complete) and not self.pipeline
        is_plain = not (expects or self.flow.write_paused or parser.should_upgrade())
        is_post = is_free and is_plain and parser.get_method() == b"POST"
        call = self._shortcut.admit(url, headers, self._reply) if is_post else None
        self._is_short = call is not None
        if call is None:
            super().on_message_begin()
            self.url, self.expect_100_continue = url, expects
            self.headers += headers
            return super().on_headers_complete()
        is_kept = parser.should_keep_alive() and parser.get_http_version() != "1.0"
        self._short = _ShortCycle(call, is_kept and time.monotonic() < self.deadline)
        self.cycle = self._short  # type: ignore[assignment]

    def on_body(self, body: bytes) -> None:
        if self._is_short and self._short:
            self._short.call.body += body
        else:
            super().on_body(body)

    def on_message_complete(self) -> None:
        if self._is_short and self._short:
            self._short.more_body = False
            self._shortcut.serve(self._short.call)
        else:
            super().on_message_complete()

    def _reply(self, answer: bytes | Response, request_id: bytes) -> None:
        cycle, self._short = self._short, None
        assert cycle is not None
        cycle.response_started = cycle.response_complete = True
        if self._bare.is_closing():
            return
        if type(answer) is bytes:
            head, body = _OK % len(answer), answer
        else:
            assert isinstance(answer, Response)
            head, body = (
                STATUS_LINE[answer.status_code] + _lines(answer.raw_headers),
                bytes(answer.body),
            )
        shared = _lines(self.server_state.default_headers)
        ending = b"" if cycle.keep_alive else b"connection: close\r\n"
        self._bare.write(
            b"%b%bx-request-id: %b\r\n%b\r\n%b" % (head, shared, request_id, ending, body)
        )
        if not cycle.keep_alive:
            self._bare.close()
        super().on_response_complete()

    def data_received(self, data: bytes) -> None:
        if self._silence is not None:
            self._silence.cancel()
        super().data_received(data)
        if self._silence is not None or (self.cycle and self.cycle.more_body):
            self._await_body()

    def _await_body(self) -> None:
        is_open = self.cycle and self.cycle.more_body and not self.cycle.response_complete
        self._silence = self.loop.call_later(SILENCE_SECONDS, self._give_up) if is_open else None

    def _give_up(self) -> None:
        cycle = self.cycle
        if self.flow.read_paused or cycle.waiting_for_100_continue or cycle.response_complete:
            self._await_body()  # The silence is not the client's doing.
        else:
            self.transport.close()

    def on_response_complete(self) -> None:
        if self._joining.held:  # The answer to HEAD has no body.
            self._joining.write(b"")
        super().on_response_complete()
