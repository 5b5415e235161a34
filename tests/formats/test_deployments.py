"""A release's servers are replaced by today's, through routes and commands alone."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pytest
import zstandard

HERE = Path(__file__).parent
DEPLOYMENTS = sorted(HERE.glob("*/deployment"))
PROGRAMS = sorted(HERE.glob("*/program.py"))


def release_of(path):
    return path.parent.name


def assert_kept(now, then, place="the answer"):
    """All that a release answered is answered still. Fields may be added."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert key in now, f"{place} has lost `{key}`"
            assert_kept(now[key], value, f"{place}/{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), place
        for position, (one, other) in enumerate(zip(now, then)):
            assert_kept(one, other, f"{place}/{position}")
    elif isinstance(then, float):  # another CPU rounds differently
        assert now == pytest.approx(then, rel=1e-3, abs=1e-4), place
    else:
        assert now == then, place


@pytest.fixture(params=["sqlite", "redis", "redis-to-sqlite"])
def upgraded(request, deployment, tmp_path, redis_server, start_server):
    """A server on a release's store, and what that release's server last said."""
    kind, file = request.param, tmp_path / "store.db"
    url = redis_server.new_url() if kind == "redis" else f"sqlite:///{file}"
    if kind == "sqlite":
        file.write_bytes(zstandard.decompress((deployment / "store.db.zst").read_bytes()))
    else:
        command = [Path(sys.executable).with_name("regretless"), "restore", "--store", url]
        subprocess.run([*command, deployment / "redis.backup"], check=True)
    pinned = json.loads((deployment / "answers.json").read_text())
    return start_server(url), pinned[kind.partition("-")[0]]


def named(snapshots):
    """Automatic ones come and go with the time."""
    return [each for each in snapshots if not each["name"].startswith("auto-")]


def allow_for_ended_windows(pinned):
    """A year on, a restored sample's decisions have settled, and its verdict counts them."""
    window = pinned["model"]["spec"]["rewards"]["window_seconds"]
    if time.time() > pinned["log"][0]["log"]["time"] / 1000 + window:
        pinned["model"]["stats"].pop("evaluation", None)
        for row in pinned["log"]:
            row["log"].pop("settled", None)


def assert_model_is_whole(server, name, pinned):
    path = f"/models/{name}"
    described, then = server.http.get(path).json(), pinned["model"]
    allow_for_ended_windows(pinned)
    for model in (described, then):
        del model["stats"]["hints"]  # advice is for the present
        model["stats"].get("evaluation", {}).pop("detail", None)
    assert_kept(described, then)
    question, explained = pinned["explained"]
    assert_kept(server.post(f"{path}/explain", **question), explained)
    log = [json.loads(row) for row in server.http.get(f"{path}/log").iter_lines()]
    assert_kept(log, pinned["log"])
    listed = server.http.get(f"{path}/decisions?limit=20").json()["decisions"]
    assert_kept([each for each in listed if each["closed_at"]][:3], pinned["decisions"])
    snapshots = server.http.get(f"{path}/snapshots").json()["snapshots"]
    assert_kept(named(snapshots), named(pinned["snapshots"]))


@pytest.mark.parametrize("deployment", DEPLOYMENTS, ids=release_of)
def test_a_deployment_goes_on_after_an_upgrade(upgraded):
    server, pinned = upgraded
    for name, model in pinned["models"].items():
        assert_model_is_whole(server, name, model)

    for request, answer, slots in pinned["open"]:
        assert_kept(server.post("/predict", **request), answer)
        name, learned = request["model"], server.stats(request["model"])["learned"]
        for slot in slots:
            signal = {"model": name, "event_id": request["event_id"], "slot": slot, "reward": 1}
            assert server.post("/reward", **signal)["status"] == "accepted"
            assert server.post("/reward", **signal)["status"] == "duplicate"
        assert server.stats(name)["learned"] == learned + len(answer.get("slots", [None]))
    assert [server.stats(name)["pending"] for name in ("offers", "pages")] == [0, 0]

    for name, model in pinned["models"].items():
        spec = server.http.get(f"/models/{name}").json()["spec"]
        assert (
            server.http.put(f"/models/{name}", json=model["model"]["spec"]).json()["spec"] == spec
        )
        rolled_back = server.post(f"/models/{name}/snapshots/early/rollback")
        assert rolled_back["model_version"] == model["snapshots"][0]["model_version"]
    assert server.post("/erase", subjects=["user-9"])["entries"] == len(pinned["open"])


@pytest.mark.parametrize("program", PROGRAMS, ids=release_of)
def test_a_program_written_against_a_release_runs(program, store_url, tmp_path):
    result = subprocess.run(
        [sys.executable, program, store_url], cwd=tmp_path, capture_output=True, text=True
    )
    assert (result.returncode, result.stdout) == (0, "all is well\n"), result.stderr
