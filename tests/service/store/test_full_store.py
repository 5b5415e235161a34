"""Past Redis's `maxmemory`, an operator can still look, back up and make room."""

import redis
from click.testing import CliRunner

from harness.servers import RedisServer, eventually
from regretless_service.cli import main
from regretless_service.store.redis.store import CLOCK

LABEL = {"actions": ["a", "b"], "action": "a", "probability": 0.5, "reward": 1}


def test_reads_backups_and_deletions_work_and_windows_stand_still(tmp_path, start_server):
    with RedisServer(tmp_path / "redis") as store, redis.Redis("127.0.0.1", store.port) as client:
        url = store.new_url(restricted=True)
        server = start_server(url, "--checkpoint-entries=1")
        name, spare = server.create(), server.create()
        path, http = f"/models/{name}", server.http
        server.post("/learn", model=name, **LABEL)
        server.post("/predict", model=name, actions=["a"], event_id="open")
        http.put(f"{path}/snapshots/kept").raise_for_status()

        def automatic():
            listed = http.get(f"{path}/snapshots").json()["snapshots"]
            return [each["name"] for each in listed if each["automatic"]]

        eventually(automatic)
        client.config_set("maxmemory", 1)
        clock = client.hgetall(CLOCK)
        server.kill()
        server.start()

        refused = http.post("/learn", json={"model": name, **LABEL})
        assert (refused.status_code, "maxmemory" in refused.json()["detail"]) == (503, True)
        for read in ("", "/file", "/log", "/decisions", "/decisions/open", "/snapshots/kept/file"):
            assert http.get(path + read).status_code == 200, read
        assert f'regretless_pending_decisions{{model="{name}"}} 1' in http.get("/metrics").text
        copy = f"sqlite:///{tmp_path}/copy.db"
        for command in (["backup", str(tmp_path / "all.backup")], ["migrate", "--to", copy]):
            result = CliRunner().invoke(main, [*command, "--store", url])
            assert result.exit_code == 0, result.output
        for snapshot in ("kept", automatic()[0]):
            assert http.delete(f"{path}/snapshots/{snapshot}").status_code == 204
        assert http.delete(f"/models/{spare}").status_code == 204
        assert client.hgetall(CLOCK) == clock

        client.config_set("maxmemory", 0)
        assert server.post("/reward", model=name, event_id="open", reward=1)["model_version"] == 2
