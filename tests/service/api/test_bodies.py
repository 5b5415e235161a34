"""A worker holds only so many calls, and only so many bytes of their bodies."""

import asyncio

import httpx
import pytest

from regretless_service.api.bodies import Admission
from regretless_service.api.hot_routes import Application, HotRoutes
from tests.service.replication import test_followers

pytestmark = pytest.mark.anyio
workers = test_followers.workers


@pytest.mark.parametrize("limit", [{"max_in_flight": 2}, {"max_in_flight_bytes": 2500}])
async def test_overload_is_shed_before_the_body_is_read(workers, redis_server, limit):
    loop, calls = workers(redis_server.new_url(), **limit), Application()
    calls.hot_routes = HotRoutes(Admission())
    may_finish, begun = asyncio.Event(), asyncio.Semaphore(0)

    async def app(scope, receive, send):
        await calls(scope | {"state": {"worker": loop}}, receive, send)

    async def slow_body():
        yield b" " * 1000
        begun.release()
        await may_finish.wait()
        yield b'{"actions": ["a"]}'

    async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://app") as http:
        held = [asyncio.create_task(http.post("/predict", content=slow_body())) for _ in range(2)]
        for _ in held:
            await begun.acquire()
        shed = await http.post("/predict", content=slow_body())
        assert (shed.status_code, shed.json()["code"]) == (503, "overloaded")
        assert shed.headers["retry-after"] == "1"
        may_finish.set()
        assert [(await call).status_code for call in held] == [200, 200]
        alone = await http.post("/predict", content=b" " * 5000 + b'{"actions": ["a"]}')
        assert alone.status_code == 200
