"""Uvicorn's HTTP protocol, with a successful answer's head and body in one packet.

Uvicorn writes them apart. That costs a second system call, and wakes the client twice.
"""

import asyncio
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol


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


class OneWriteProtocol(HttpToolsProtocol):
    """For `uvicorn.run(http=...)`."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self._joining = _Joining(transport)
        super().connection_made(cast(asyncio.Transport, self._joining))

    def on_response_complete(self) -> None:
        if self._joining.held:  # The answer to HEAD has no body.
            self._joining.write(b"")
        super().on_response_complete()
