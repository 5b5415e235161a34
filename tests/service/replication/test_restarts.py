"""Real processes that die, and come back with all that they acknowledged."""

import time
from concurrent.futures import ThreadPoolExecutor

import httpx
from click.testing import CliRunner

from harness.servers import RedisServer, eventually
from regretless_service.cli import main

ASKED = {"features": {"device": "phone"}, "actions": ["a", "b"]}
TAUGHT = {**ASKED, "action": "a", "probability": 0.5, "reward": 1}
WINDOW = 6


def test_kill_9_loses_nothing_and_downtime_does_not_count(start_server, store_url):
    server = start_server(store_url, "--checkpoint-entries", 20, "--retention-bytes", 0)
    brief = server.create(rewards={"window_seconds": WINDOW})
    acknowledged, unanswered = [], []

    def teach(client):
        for n in range(10**6):
            try:
                server.post("/learn", **TAUGHT, event_id=f"{client}-{n}")
            except httpx.TransportError:
                return unanswered.append(f"{client}-{n}")
            acknowledged.append(f"{client}-{n}")

    with ThreadPoolExecutor(4) as pool:
        clients = [pool.submit(teach, client) for client in range(4)]
        try:
            eventually(lambda: len(acknowledged) > 300)
            decision = server.post("/predict", model=brief, **ASKED)
        finally:
            server.kill()
    assert [client.exception() for client in clients] == [None] * 4
    time.sleep(WINDOW)
    server.start()

    reward = server.post("/reward", model=brief, event_id=decision["event_id"], reward=1)
    assert reward == {"status": "accepted", "model_version": 1}
    assert server.post("/predict", model=brief, **ASKED, event_id=decision["event_id"]) == decision
    for event_id in unanswered:
        server.post("/learn", **TAUGHT, event_id=event_id)
    assert server.post("/learn", **TAUGHT, event_id=acknowledged[0])["status"] == "duplicate"
    assert server.stats()["learned"] == len(acknowledged) + len(unanswered)
    server.stop()
    assert "Traceback" not in server.output()
    assert "Application shutdown complete" in server.output()


def test_two_workers_serve_one_model_and_leave_with_their_supervisor(start_server, tmp_path):
    server = start_server(
        f"sqlite:///{tmp_path}/shared.db", environment={"REGRETLESS_WORKERS": "2"}
    )
    eventually(lambda: server.output().count('"Ready"') == 2, 120)
    anew = {"Connection": "close"}

    def play(_):
        decision = server.http.post("/predict", json=ASKED, headers=anew).json()
        reward = {"event_id": decision["event_id"], "reward": 1}
        return server.http.post("/reward", json=reward, headers=anew).json()["status"]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(play, range(80))) == ["accepted"] * 80
        files = pool.map(lambda _: server.http.get("/models/default/file", headers=anew), range(8))
        assert len({response.content for response in files}) == 1
    assert server.stats()["learned"] == 80

    server.process.kill()
    eventually(lambda: server.output().count("Application shutdown complete") == 2)


def test_the_service_outlives_its_redis(start_server, tmp_path):
    with RedisServer(tmp_path / "redis") as redis:
        server = start_server(redis.new_url(), "--max-pending", 1)
        decision = server.post("/predict", **ASKED)
        assert server.http.post("/predict", json=ASKED).json()["code"] == "pending_limit"
        never_fits = server.http.post("/predict/batch", json={"items": [ASKED] * 2})
        assert never_fits.json()["code"] == "limit_exceeded"
        redis.kill()
        response = server.http.post("/learn", json=TAUGHT)
        assert (response.status_code, response.json()["code"]) == (503, "store_unavailable")
        assert response.headers["retry-after"] == "1"
        eventually(lambda: not server.is_ready())
        assert server.http.get("/healthz").status_code == 200
        redis.start()
        server.wait_until_ready()
        assert server.post("/reward", event_id=decision["event_id"], reward=1)["model_version"] == 1


def test_bad_settings_are_named(tmp_path):
    (tmp_path / "notes.txt").write_text("not a database, " * 100)
    for arguments, environment, culprit in [
        (["--store", "postgres://127.0.0.1/x"], {}, "--store"),
        (["--store", f"sqlite:///{tmp_path}/notes.txt"], {}, "not a database"),
        ([], {"REGRETLESS_WORKERS": "0"}, "--workers"),
    ]:
        result = CliRunner().invoke(main, ["serve", *arguments], env=environment)
        assert result.exit_code == 2
        assert culprit in result.output
