"""The calls, over HTTP, on each store."""

import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.servers import eventually
from regretless import Model

ACTIONS = ["sports", {"id": "politics", "features": {"words": 850}}, 7]


def without(answer, *fields):
    return {field: value for field, value in answer.items() if field not in fields}


def scores(answer):
    return {entry["id"]: entry["score"] for entry in answer["ranking"]}


def test_a_bandit_learns_from_rewards(server):
    model, chance = server.create(), random.Random(0)
    best = {"phone": "sports", "desk": "politics", "watch": "7"}
    for round_ in range(30):
        devices = chance.choices(list(best), k=20)
        items = [
            {"features": {"device": device}, "actions": ACTIONS, "event_id": f"{round_}-{n}"}
            for n, device in enumerate(devices)
        ]
        decisions = server.post("/predict/batch", model=model, items=items)["items"]
        rewards = [
            {"event_id": decision["event_id"], "reward": int(decision["action"] == best[device])}
            for device, decision in zip(devices, decisions)
        ]
        answer = server.post("/reward/batch", model=model, items=rewards)
        assert answer["model_version"] == 20 * (round_ + 1)
    assert sum(item["reward"] for item in rewards) >= 14
    counts = {"learned": 600, "decisions": 600, "rewarded": 600, "expired": 0, "pending": 0}
    assert server.stats(model).items() >= (counts | {"hints": []}).items()


def test_a_decision_teaches_what_the_library_would_learn(server):
    model, local = server.create(), Model({"task": "bandit"})
    for n in range(5):
        asked = {"features": {"n": n, "text": "a } b"}, "actions": ACTIONS, "event_id": f"e{n}"}
        body = json.dumps({"model": model, **asked}, indent=1) + " \n"
        decision = server.http.post("/predict", content=body).json()
        expected = without(local.predict(**asked), "event_id")
        assert decision == {**expected, "event_id": f"e{n}", "logged": True, "model_version": n}
        server.post("/reward", model=model, event_id=f"e{n}", reward=n / 3)
        chosen = {field: decision[field] for field in ("action", "probability")}
        local.learn(asked["features"], actions=ACTIONS, **chosen, reward=n / 3)


@pytest.mark.parametrize(
    ("task", "label"),
    [
        ("multilabel", {"labels": ["a", "b"]}),
        ("multiclass", {"label": "a"}),
        ("cost_sensitive", {"costs": {"a": 0, "b": 1}}),
        ("binary", {"label": True}),
        ("regression", {"label": 2.5}),
    ],
)
def test_learn_answers_with_the_earlier_prediction(server, task, label):
    model = server.create(task)
    for version in range(3):
        before = server.post("/predict", model=model, features={"x": 1})
        answer = server.post("/learn", model=model, features={"x": 1}, **label)
        assert before.pop("model_version") == version
        assert answer == {"status": "accepted", "prediction": before, "model_version": version + 1}


def test_a_retried_decision_is_the_same_after_the_model_has_moved_on(server):
    model = server.create()
    asked = {"features": {"a": 1, "b": "x"}, "actions": ACTIONS, "event_id": "once"}
    first = server.post("/predict", model=model, **asked)
    assert server.post("/reward", model=model, event_id="once", reward=1)["status"] == "accepted"
    assert server.post("/reward", model=model, event_id="once", reward=5)["status"] == "duplicate"
    reordered = asked | {"features": {"b": "x", "a": 1.0}, "exclude": None}
    assert server.post("/predict", model=model, **asked) == first
    assert server.post("/predict", **reordered, model=model, min_model_version=1) == first
    assert server.post("/predict/batch", model=model, items=[asked] * 2)["items"] == [first] * 2
    assert server.stats(model).items() >= {"decisions": 1, "learned": 1}.items()


def test_a_retried_example_is_learned_once(server):
    model = server.create("regression")
    example = {"features": {"x": 1}, "label": 1, "event_id": "once"}
    assert server.post("/learn", model=model, **example)["status"] == "accepted"
    assert server.post("/learn", **example, model=model) == {
        "status": "duplicate",
        "model_version": 1,
    }
    other = example | {"event_id": "other"}
    answers = server.post("/learn/batch", model=model, items=[example, other, other])["items"]
    assert [answer["status"] for answer in answers] == ["duplicate", "accepted", "duplicate"]
    assert server.stats(model)["learned"] == 2


def test_a_bad_request_does_not_spoil_those_in_flight_with_it(server):
    model = server.create("regression")

    def teach(n):
        features = {"x": [1, "mixed"] if n % 4 == 0 else n}
        body = {"model": model, "features": features, "label": n}
        # One thread of httpx can close a pooled connection that another has begun to use.
        return server.http.post("/learn", json=body, headers={"Connection": "close"}).status_code

    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(teach, range(64))) == [422, 200, 200, 200] * 16
    assert server.stats(model)["learned"] == 48


def test_what_each_reward_setting_teaches_when_the_window_ends(server):
    cases = [
        ({"aggregate": "sum"}, [1, 2, 0.5], 3.5),
        ({"aggregate": "max"}, [1, 2, 0.5], 2),
        ({"learn_at": "window_end"}, [1, 2], 1),
        ({"default": -0.5}, [], -0.5),
        ({"default": None}, [], None),
    ]
    models = [server.create(rewards=settings) for settings, _, _ in cases]
    decisions = []
    for model, (_, rewards, _) in zip(models, cases):
        decisions.append(server.post("/predict", model=model, actions=ACTIONS, event_id="e"))
        items = [{"event_id": "e", "reward": reward} for reward in rewards]
        assert server.post("/reward/batch", model=model, items=items)["model_version"] == 0
        # A decision keeps the settings that it was made under.
        assert server.http.put(f"/models/{model}", json={"task": "bandit"}).status_code == 200
    server.skip(600)
    for model, decision, (_, rewards, taught) in zip(models, decisions, cases):
        eventually(lambda model=model: server.stats(model)["pending"] == 0)
        local = Model({"task": "bandit"})
        if taught is not None:
            chosen = {field: decision[field] for field in ("action", "probability")}
            local.learn({}, actions=ACTIONS, **chosen, reward=taught)
        counts = {"learned": local.version, "expired": int(not rewards)}
        assert server.stats(model).items() >= counts.items()
        answer = server.post("/predict", model=model, actions=ACTIONS)
        assert scores(answer) == scores(local.predict({}, actions=ACTIONS))


def test_a_late_reward_is_410_until_its_id_is_forgotten(server):
    remembering = server.create(rewards={"window_seconds": 0.01})
    forgetting = server.create(rewards={"window_seconds": 0.01, "remember_seconds": 0})
    for model, status, code in [(remembering, 410, "late"), (forgetting, 404, "unknown")]:
        reward = {"event_id": server.post("/predict", model=model, actions=ACTIONS)["event_id"]}
        eventually(lambda model=model: server.stats(model)["expired"] == 1)
        server.stats(model)
        reward["reward"] = 1
        assert server.http.post("/reward", json={"model": model, **reward}).status_code == status
        assert server.post("/reward/batch", model=model, items=[reward])["items"] == [
            {"status": code, "model_version": 1}
        ]


def test_stats_point_out_clicks_that_are_learned_before_non_clicks(server):
    model = server.create()
    decisions = server.post("/predict/batch", model=model, items=[{"actions": ACTIONS}] * 40)
    clicks = [{"event_id": item["event_id"], "reward": 1} for item in decisions["items"][:10]]
    server.post("/reward/batch", model=model, items=clicks)
    assert [hint["code"] for hint in server.stats(model)["hints"]] == ["clicks_only"]
    fixed = {"task": "bandit", "rewards": {"learn_at": "window_end"}}
    assert server.http.put(f"/models/{model}", json=fixed).json()["stats"]["hints"] == []


def test_an_empty_batch_is_answered(server):
    model = server.create()
    for path in ("/predict/batch", "/learn/batch", "/reward/batch"):
        assert server.post(path, model=model, items=[]) == {"items": [], "model_version": 0}


def test_the_model_may_stand_in_the_path(server):
    name = server.create()
    path, asked = f"/models/{name}", {"actions": ACTIONS, "event_id": "e", "defer": True}
    assert server.post(f"{path}/predict", **asked) == server.post("/predict", model=name, **asked)
    assert server.post(f"{path}/activate", event_id="e", model=name)["status"] == "accepted"
    rewarded = server.post(f"{path}/reward/batch", items=[{"event_id": "e", "reward": 1}])
    assert rewarded["model_version"] == 1
    for route, body in (
        ("predict", asked),
        ("learn/batch", {"items": []}),
        ("cancel", {"event_id": "e"}),
    ):
        refusal = server.http.post(f"{path}/{route}", json=body | {"model": "default"})
        assert (refusal.status_code, refusal.json()["errors"][0]["pointer"]) == (422, "/model")
    assert server.http.post("/models/absent/predict", json=asked).status_code == 404
    assert 'route="/models/{name}/predict"' in server.http.get("/metrics").text
