"""Slots, deferred and cancelled decisions, and modes, over HTTP on each store."""

import asyncio

import pytest

from harness.servers import eventually
from regretless import Model
from regretless_service.log.records import record_of
from regretless_service.store import open_store

ACTIONS = ["a", "b", "c", "d"]


def decide(server, model, event_id="e", **fields):
    return server.post("/predict", model=model, event_id=event_id, actions=ACTIONS, **fields)


def tell(server, model, route, event_id="e", **fields):
    """The answer's `status`, or the HTTP status of a refusal."""
    response = server.http.post(route, json={"model": model, "event_id": event_id, **fields})
    return response.json()["status"]


def logged(server, model):
    async def read():
        store = open_store(server.store)
        try:
            return (await store.read((await store.find(model)).key, 0)).entries
        finally:
            await store.close()

    return [record_of(entry) for entry in asyncio.run(read()) if entry.kind == b"decision"]


def set_mode(server, model, mode):
    response = server.http.put(f"/models/{model}", json={"task": "bandit", "mode": mode})
    assert response.status_code == 200, response.text


def test_each_slot_teaches_what_the_library_would_learn(server):
    model, local = server.create(), Model({"task": "bandit"})
    page = {"slots": [{"id": "lead", "exclude": ["a"]}, {"id": 'si"de'}, {"id": 3}]}
    for n in range(4):
        answer = decide(server, model, f"e{n}", **page)
        expected = local.predict({}, actions=ACTIONS, event_id=f"e{n}", **page)
        assert (answer["slots"], answer["ranking"]) == (expected["slots"], expected["ranking"])
        assert decide(server, model, f"e{n}", **page) == answer
        lead, side, last = answer["slots"]
        assert tell(server, model, "/reward", f"e{n}", slot=3, reward=n) == "accepted"
        assert tell(server, model, "/cancel", f"e{n}", slot=side["id"]) == "accepted"
        assert tell(server, model, "/reward", f"e{n}", slot="lead", reward=1) == "accepted"
        for slot, earlier, reward in ((lead, [], 1), (last, [lead["action"], side["action"]], n)):
            shown = {"action": slot["action"], "probability": slot["probability"], "reward": reward}
            local.learn({}, actions=ACTIONS, **page, slot=slot["id"], earlier=earlier, **shown)
    assert server.stats(model).items() >= {"learned": 8, "decisions": 4, "pending": 0}.items()
    closed = logged(server, model)[-1]
    slots = closed.slots
    assert [(slot.pick.baseline, slot.pick.eligible, slot.seen, slot.reward) for slot in slots] == [
        ("b", 3, True, 1),
        ("a", 3, False, None),
        ("c", 2, True, 3),
    ]
    for slot in slots:
        distribution = closed.decision.choice.distribution_of(slot.pick)
        assert distribution[slot.pick.action] == slot.pick.probability
        assert sum(distribution.values()) == pytest.approx(1)


def test_a_reward_must_name_a_slot_that_exists(server):
    model = server.create(rewards={"aggregate": "sum"})
    decide(server, model, slots=2)
    decide(server, model, "plain")
    assert tell(server, model, "/reward", reward=1) == 422
    assert tell(server, model, "/reward", slot=2, reward=1) == 422
    assert tell(server, model, "/cancel", "plain", slot=0) == 422
    assert tell(server, model, "/activate", "other") == 404
    items = [{"event_id": "e", "slot": n, "reward": 1, "reward_id": "r"} for n in (0, 1, 1, 2)]
    answers = server.post("/reward/batch", model=model, items=items)["items"]
    assert [each["status"] for each in answers] == ["accepted", "accepted", "duplicate", "unknown"]


def test_only_what_was_seen_is_learned_and_all_is_logged(server):
    model = server.create(rewards={"default": -1})
    items = [{"actions": ACTIONS, "defer": True, "event_id": id_} for id_ in ("on", "off", "paid")]
    items += [{"actions": ACTIONS, "defer": True, "event_id": id_, "slots": 3} for id_ in "st"]
    server.post("/predict/batch", model=model, items=items)
    assert tell(server, model, "/activate", "on") == "accepted"
    assert tell(server, model, "/activate", "on") == "duplicate"
    assert tell(server, model, "/reward", "paid", reward=2) == "accepted"
    assert tell(server, model, "/activate", "paid") == "duplicate"
    assert tell(server, model, "/activate", "s", slot=0) == "accepted"
    assert tell(server, model, "/reward", "s", slot=2, reward=5) == "accepted"
    assert tell(server, model, "/activate", "t") == "accepted"
    server.skip(600)
    eventually(lambda: not server.stats(model)["pending"])
    assert tell(server, model, "/activate", "off") == 410
    assert {
        closed.decision.event_id: [slot.reward for slot in closed.slots]
        for closed in logged(server, model)
    } == {"on": [-1], "off": [None], "paid": [2], "s": [-1, None, 5], "t": [-1, -1, -1]}
    assert server.stats(model)["learned"] == 7


def test_a_cancellation_works_before_and_after_its_decision(server):
    model = server.create(rewards={"learn_at": "window_end"})
    assert tell(server, model, "/cancel", "early") == "accepted"
    assert tell(server, model, "/reward", "early", reward=1) == 404
    assert decide(server, model, "early") == decide(server, model, "early")
    decide(server, model, "late")
    assert tell(server, model, "/reward", "late", reward=1) == "accepted"
    assert tell(server, model, "/cancel", "late") == "accepted"
    assert tell(server, model, "/cancel", "early") == "duplicate"
    assert tell(server, model, "/reward", "early", reward=1) == 410
    counts = {"learned": 0, "decisions": 2, "cancelled": 2, "expired": 0, "pending": 0}
    assert server.stats(model).items() >= counts.items()
    assert [closed.slots[0].seen for closed in logged(server, model)] == [False, False]


def test_one_slot_can_be_cancelled_before_its_decision(server):
    model = server.create()
    assert tell(server, model, "/cancel", slot=1) == "accepted"
    decide(server, model, slots=2)
    assert tell(server, model, "/reward", slot=1, reward=1) == 410
    assert server.post("/reward", model=model, event_id="e", slot=0, reward=1)["model_version"] == 1
    assert tell(server, model, "/cancel") == 410


def test_an_apprentice_answers_the_baseline_while_it_learns(sqlite_service):
    server = sqlite_service
    model = server.create(mode="apprentice")
    assert server.stats(model)["agreement"] is None
    for n in range(30):
        answer = decide(server, model, f"e{n}", exclude=["a"] if n % 2 else ["a", "c"])
        assert (answer["action"], answer["probability"]) == ("b", 1)
        assert [entry["probability"] for entry in answer["ranking"]] == [1, 0, 0, 0]
        tell(server, model, "/reward", f"e{n}", reward=1)
    for action in ACTIONS * 30:
        example = {"action": action, "probability": 0.25, "reward": int(action == "d") * 5}
        server.post("/learn", model=model, actions=ACTIONS, **example)
    before = server.stats(model)["agreement"]
    slate = decide(server, model, slots=[{"id": "x", "exclude": ["a"]}, {"id": "y"}])
    assert [(slot["action"], slot["probability"]) for slot in slate["slots"]] == [
        ("b", 1),
        ("a", 1),
    ]
    for slot in "xy":
        tell(server, model, "/reward", slot=slot, reward=0)
    assert logged(server, model)[-1].decision.choice.best == "d"
    stats = server.stats(model)
    assert (stats["learned"], stats["agreement"]) == (152, pytest.approx(before * 30 / 31))


def test_a_frozen_model_decides_and_logs_but_stays_as_it_is(sqlite_service):
    server = sqlite_service
    model = server.create()
    decide(server, model, "before")
    set_mode(server, model, "frozen")
    ranking = decide(server, model)["ranking"]
    for event_id in ("before", "e"):
        assert tell(server, model, "/reward", event_id, reward=1) == "accepted"
    example = {"actions": ACTIONS, "action": "a", "probability": 0.5, "reward": 1}
    assert server.post("/learn", model=model, **example)["prediction"]["action"] in ACTIONS
    set_mode(server, model, "online")
    assert server.stats(model)["learned"] == 0
    assert [closed.decision.mode for closed in logged(server, model)] == ["online", "frozen"]
    choice = logged(server, model)[1].decision.choice
    assert choice.distribution_of(choice.picks[0]) == {
        entry["id"]: entry["probability"] for entry in ranking
    }
    assert server.post("/learn", model=model, **example)["model_version"] == 1


def test_only_a_bandit_defers_or_is_an_apprentice(sqlite_service):
    http, model = sqlite_service.http, sqlite_service.create("regression")
    refusals = [
        http.post("/predict", json={"model": model, "defer": True}),
        http.post("/cancel", json={"model": model, "event_id": "e"}),
        http.put(f"/models/{model}", json={"task": "regression", "mode": "apprentice"}),
    ]
    assert [each.json()["errors"][0]["pointer"] for each in refusals] == [
        "/defer",
        "/model",
        "/mode",
    ]
