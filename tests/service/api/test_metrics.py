"""Metrics add up over workers, and every request has an id that the log repeats."""

import asyncio
import json
import os
import signal

import httpx
from prometheus_client.parser import text_string_to_metric_families

from harness.servers import eventually
from regretless_service.api.meter import Counter, Meter
from regretless_service.logs import Formatter
from regretless_service.settings import Settings


def scrape(server):
    """Samples by name and label values. A new connection may reach another worker."""
    text = server.http.get("/metrics", headers={"Connection": "close"}).text
    return {
        (sample.name.removeprefix("regretless_"), *sorted(sample.labels.values())): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


def test_the_join_and_the_learning_of_a_model(server):
    name = server.create(rewards={"window_seconds": 600})
    items = [{"actions": ["a", "b"], "event_id": str(number)} for number in range(4)]
    server.post("/predict/batch", model=name, items=items)
    rewards = [{"event_id": event_id, "reward": 1} for event_id in ("0", "1", "nobody")]
    server.post("/reward/batch", model=name, items=rewards)
    server.post("/cancel", model=name, event_id="2")
    expected = {"decisions_total": 4, "decisions_rewarded_total": 2, "unknown_rewards_total": 1}
    expected |= {"decisions_cancelled_total": 1, "pending_decisions": 1, "join_ratio": 1}
    expected |= {"lag_entries": 0, "learned_examples": 2, "log_entries": 8, "log_entries_total": 8}
    expected["progressive_reward"] = server.stats(name)["progressive_reward"]
    samples = scrape(server)
    assert {metric: samples[metric, name] for metric in expected} == expected
    assert samples["store_up",] == 1
    assert ("requests_total", "/models/{name}", "200") in samples
    lines = server.http.get("/metrics").text.splitlines()
    assert "# TYPE regretless_log_entries_total counter" in lines
    assert "# TYPE regretless_log_entries untyped" in lines


def test_counts_cover_all_workers_and_outlive_one(start_server, tmp_path):
    store = f"sqlite:///{tmp_path}/store.db"
    server = start_server(store, "--workers=2", "--log-requests", "--checkpoint-seconds=0.1")
    eventually(lambda: server.output().count('"Ready"') == 2, 240)

    def answers():
        lines = [json.loads(line) for line in server.output().splitlines()]
        return [line for line in lines if line.get("route") == "/predict"]

    sent = []

    def reaches_both():
        headers = {"Connection": "close", "X-Request-Id": f"r{len(sent)}"}
        body = {"actions": ["a"], "features": {"email": "ada@example.org"}}
        sent.append(server.http.post("/predict", json=body, headers=headers))
        return len({line["process"] for line in answers()}) == 2

    eventually(reaches_both)
    ids = [f"r{number}" for number in range(len(sent))]
    assert [response.headers["X-Request-Id"] for response in sent] == ids
    eventually(lambda: sorted(line["request_id"] for line in answers()) == sorted(ids))
    assert "example.org" not in server.output()

    counted = ("requests_total", "/predict", "200")
    eventually(lambda: all(scrape(server).get(counted) == len(sent) for _ in range(10)))
    server.post("/learn", actions=["a"], action="a", probability=1, reward=1)
    eventually(lambda: ("checkpoint_age_seconds", "default") in scrape(server))
    assert scrape(server)["request_seconds_bucket", "+Inf", "/predict"] == len(sent)

    os.kill(answers()[0]["process"], signal.SIGKILL)
    assert scrape(server)[counted] == len(sent)


def test_a_failure_is_a_problem_whose_id_is_in_the_log(caplog):
    async def failing(scope, receive, send):
        raise KeyError(scope["query_string"])

    async def ask():
        transport = httpx.ASGITransport(Meter(failing, Counter(tallies, False)))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            return await client.get("/anything?private")

    tallies = {}
    caplog.handler.setFormatter(Formatter(Settings(log_format="json")))
    response = asyncio.run(ask())
    assert (response.status_code, response.json()["code"]) == (500, "internal_error")
    (line,) = [json.loads(line) for line in caplog.text.splitlines() if "KeyError" in line]
    assert line["request_id"] == response.headers["X-Request-Id"]
    assert "private" not in json.dumps(line)
    assert tallies["other"].statuses == {500: 1}
