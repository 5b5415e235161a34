"""Writes `tests/formats/<version>/deployment/`: what servers leave behind, on each store.

    python -m tests.formats.make_deployment

It uses routes and commands alone, and kills each server, so that the log goes on past the newest
checkpoint. Like `make`, it runs once for a release.
"""

import contextlib
import json
import random
import sqlite3
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import zstandard

from harness.servers import RedisServer, Server

YEAR = {"window_seconds": 365 * 86_400}
SPECS = {
    "offers": {"task": "bandit", "rewards": YEAR},
    "pages": {"task": "bandit", "learner": "linear", "rewards": YEAR},
    "tags": {"task": "multilabel", "features": {"text": ["title"]}},
}
OFFERS = [{"id": "small", "features": {"price": 5}}, {"id": "large", "features": {"price": 30}}]
STORIES = ["news", "sports", "arts", "weather"]
TITLES = {"redis streams": ["redis"], "python typing": ["python"], "redis-py": ["redis", "python"]}


def play(server, generator, rounds, prefix):
    for number in range(rounds):
        event_id, device = f"{prefix}-{number}", generator.choice(["phone", "laptop"])
        visit = {"features": {"device": device, "age": generator.randint(18, 80)}}
        visit |= {"event_id": event_id, "subject": f"user-{number % 5}"}
        offer = server.post("/predict", model="offers", actions=OFFERS, **visit)["action"]
        bought = (offer == "large") == (device == "laptop")
        server.post("/reward", model="offers", event_id=event_id, reward=int(bought))
        page = server.post("/predict", model="pages", actions=STORIES, slots=2, **visit)
        for slot in page["slots"]:
            signal = {"model": "pages", "event_id": event_id, "slot": slot["id"]}
            server.post("/reward", **signal, reward=int(slot["action"] == "sports"))
        title = generator.choice(sorted(TITLES))
        example = {"features": {"title": title}, "labels": TITLES[title], "event_id": event_id}
        server.post("/learn", model="tags", **example)


def leave_open(server):
    """Each open decision with its answer, and the rewards that it waits for."""
    visit = {"features": {"device": "phone", "age": 30}, "subject": "user-9"}
    offer = {"model": "offers", "actions": OFFERS, **visit}
    page = {"model": "pages", "actions": STORIES, **visit}
    slots = [{"id": "top"}, {"id": "side", "exclude": ["arts"]}]
    waiting = [
        (offer | {"event_id": "plain"}, [None]),
        (offer | {"event_id": "deferred", "defer": True}, [None]),
        (page | {"event_id": "excluding", "exclude": ["news"]}, [None]),
        (page | {"event_id": "slate", "slots": slots}, ["side"]),
    ]
    pinned = [[asked, server.post("/predict", **asked), slots] for asked, slots in waiting]
    server.post("/reward", model="pages", event_id="slate", slot="top", reward=1)
    return pinned


def describe(server, name):
    question = {"features": {"title": "streams in python"}}
    if name != "tags":
        question = {"features": {"device": "laptop", "age": 40}}
        question["actions"] = OFFERS if name == "offers" else STORIES
    explained = server.post(f"/models/{name}/explain", **question)
    listed = server.http.get(f"/models/{name}/decisions?limit=20").json()["decisions"]
    return {
        "model": server.http.get(f"/models/{name}").json(),
        "snapshots": server.http.get(f"/models/{name}/snapshots").json()["snapshots"],
        "decisions": [each for each in listed if each["closed_at"]][:3],
        "log": [json.loads(row) for row in server.http.get(f"/models/{name}/log").iter_lines()],
        "explained": [question, explained],
    }


def fill(folder, url):
    generator = random.Random(0)
    with Server(folder, url) as server:
        for name, spec in SPECS.items():
            server.http.put(f"/models/{name}", json=spec).raise_for_status()
        play(server, generator, 12, "early")
        for name in SPECS:
            server.http.put(f"/models/{name}/snapshots/early").raise_for_status()
        play(server, generator, 6, "checkpointed")
        server.stop()
        server.start()
        play(server, generator, 6, "logged")
        waiting = leave_open(server)
        return {"open": waiting, "models": {name: describe(server, name) for name in SPECS}}


def main():
    target = Path(__file__).with_name(version("regretless")) / "deployment"
    if any(target.glob("*")):
        sys.exit(f"{target} exists. Raise the version; delete it only if it was never released.")
    target.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "store.db")
        pinned = {"sqlite": fill(scratch, f"sqlite:///{file}")}
        with contextlib.closing(sqlite3.connect(file)) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        (target / "store.db.zst").write_bytes(zstandard.compress(file.read_bytes(), 19))
        with RedisServer(Path(scratch, "redis")) as redis:
            pinned["redis"] = fill(scratch, url := redis.new_url())
            command = [Path(sys.executable).with_name("regretless"), "backup", "--store", url]
            subprocess.run([*command, target / "redis.backup"], check=True)
    (target / "answers.json").write_text(json.dumps(pinned) + "\n")


if __name__ == "__main__":
    main()
