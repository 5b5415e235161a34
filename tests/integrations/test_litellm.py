"""LiteLLM's own router with mock responses, so nothing leaves the machine."""

import asyncio
import os

import pytest

from harness.servers import free_port
from regretless_client import AsyncClient

pytestmark = pytest.mark.anyio

MESSAGES = [{"role": "user", "content": "Sum this up"}]


def deployment(name, dollars_a_token, answer):
    prices = dict.fromkeys(["input_cost_per_token", "output_cost_per_token"], dollars_a_token)
    own = {"model": f"openai/{name}", "api_key": "none", "mock_response": answer}
    return {"model_name": "chat", "litellm_params": own | prices}


DEPLOYMENTS = [deployment("large", 1e-4, "good"), deployment("small", 1e-5, "poor")]
"""A mock call has 30 tokens."""


@pytest.fixture
async def start(monkeypatch):
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    import litellm

    from regretless_client.litellm import Routing

    clients = []

    def start(url, name, deployments=DEPLOYMENTS, **options):
        clients.append(client := AsyncClient(url, model=name))
        litellm.logging_callback_manager._reset_all_callbacks()
        litellm.callbacks.append(routing := Routing("chat", client=client, **options))
        return litellm.Router(deployments, disable_cooldowns=True, num_retries=0), routing, client

    yield start
    for client in clients:
        await client.close()


async def reported(client, outcome, count):
    async with asyncio.timeout(60):
        while (stats := (await client.describe()).stats)["outcomes"][outcome]["learned"] < count:
            await asyncio.sleep(0.02)
    return stats["outcomes"]


async def test_it_buys_quality_up_to_the_budget(start, sqlite_service):
    router, routing, client = start(sqlite_service.url, "llm", budget=0.001, fallback_after=240)
    costs = []
    for _ in range(500):
        response = await router.acompletion("chat", MESSAGES)
        costs.append(response._hidden_params["response_cost"])
        quality = int(response.choices[0].message.content == "good")
        assert await routing.score(response.id, quality) == "accepted"
    assert sum(costs) / 500 == pytest.approx(0.001, rel=0.12)
    outcomes = await reported(client, "cost", 500)
    assert outcomes["cost"]["mean"] == pytest.approx(sum(costs) / 500)
    assert outcomes["latency"]["mean"] > 0
    assert await routing.score("of another process", 1) == "unknown"


async def test_a_stream_is_scored_and_a_failure_reported(start, sqlite_service):
    router, routing, client = start(sqlite_service.url, "llm-streams", fallback_after=240)
    chunks = [each async for each in await router.acompletion("chat", MESSAGES, stream=True)]
    assert await routing.score(chunks[0].id, 1) == "accepted"
    await reported(client, "latency", 1)

    broken = [deployment("large", 1e-4, "litellm.InternalServerError")]
    router, routing, client = start(sqlite_service.url, "llm-failures", broken, fallback_after=240)
    with pytest.raises(Exception, match="InternalServerError"):
        await router.acompletion("chat", MESSAGES)
    assert (await reported(client, "failure", 1))["failure"]["mean"] == 1


async def test_a_restart_brings_its_budget_and_keeps_what_an_operator_set(start, sqlite_service):
    for budget in (0.001, 0.002):
        router, _, client = start(sqlite_service.url, "llm-kept", budget=budget, fallback_after=240)
        await router.acompletion("chat", MESSAGES)
        spec = (await client.describe()).spec
        await client.update({"holdout": {"share": 0.1}})
    assert spec["outcomes"]["cost"]["budget"] == {"per_decision": 0.002}
    assert spec["holdout"]["share"] == 0.1


async def test_requests_go_through_while_we_are_down(start, start_server, tmp_path):
    router, routing, _ = start(f"http://127.0.0.1:{free_port()}", "llm")
    assert await routing.score((await router.acompletion("chat", MESSAGES)).id, 1) == "unknown"

    server = start_server(f"sqlite:///{tmp_path}/store.db")
    router, routing, client = start(server.url, "llm", fallback_after=1)
    while not routing.event_id((await router.acompletion("chat", MESSAGES)).id):
        pass
    await reported(client, "cost", 1)
    server.kill()
    client._patience = client._patience._replace(timeout=0.1)  # Closing waits so long.
    responses = [await router.acompletion("chat", MESSAGES) for _ in range(3)]
    assert [routing.event_id(each.id) for each in responses] == [None] * 3
