"""The server's HTTP protocol, under an application that reads each body."""

import asyncio
from types import SimpleNamespace

import pytest
import uvicorn
from uvicorn.lifespan.off import LifespanOff

from harness.servers import PATIENCE, free_port
from regretless_service.api.protocol import HttpProtocol

pytestmark = pytest.mark.anyio

HEAD = b"POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 4\r\n\r\n"


@pytest.fixture
async def call(monkeypatch):
    """A connection's two ends, and a queue of the last message that each call received."""
    monkeypatch.setattr("regretless_service.api.protocol.SILENCE_SECONDS", 0.05)
    endings, port = asyncio.Queue(), free_port()

    async def app(scope, receive, send):
        while (message := await receive()).get("more_body"):
            pass
        endings.put_nowait(message["type"])
        await asyncio.sleep(0.2)
        await send({"type": "http.response.start", "status": 204})
        await send({"type": "http.response.body"})

    lifespan = LifespanOff(uvicorn.Config(app))
    lifespan.state["shortcut"] = SimpleNamespace(admit=lambda *request: None)
    config = uvicorn.Config(app, port=port, http=HttpProtocol, lifespan="off", log_config=None)
    config.load()
    server = uvicorn.Server(config)
    config.lifespan_class = lambda config: lifespan
    serving = asyncio.create_task(server.serve())
    async with asyncio.timeout(PATIENCE):
        while not server.started:
            await asyncio.sleep(0.01)
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        yield reader, writer, endings
        writer.close()
        server.should_exit = True
        await serving


@pytest.mark.parametrize("sent", [b"", b"ab"])
async def test_a_client_that_falls_silent_within_a_body_is_hung_up_on(call, sent):
    reader, writer, endings = call
    writer.write(HEAD + sent)
    assert await reader.read() == b""
    assert await endings.get() == "http.disconnect"


async def test_a_client_may_be_silent_while_it_waits_for_its_answer(call):
    reader, writer, endings = call
    writer.write(HEAD + b"abcd")
    assert (await reader.readline()).startswith(b"HTTP/1.1 204")
    assert await endings.get() == "http.request"
