"""Uvicorn's HTTP protocol, with two changes.

A successful answer's head and body go in one packet. Uvicorn writes them apart, which costs a
second system call and wakes the client twice. And a client that falls silent within a body is hung
up on, or it would hold its place among the calls in flight for ever.
"""

import asyncio
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

SILENCE_SECONDS = 60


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


class HttpProtocol(HttpToolsProtocol):
    """For `uvicorn.run(http=...)`."""

    _silence: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self._joining = _Joining(transport)
        super().connection_made(cast(asyncio.Transport, self._joining))

    def connection_lost(self, exc: Exception | None) -> None:
        if self._silence is not None:
            self._silence.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self._silence is not None:
            self._silence.cancel()
        super().data_received(data)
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
