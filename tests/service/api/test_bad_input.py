"""Each bad input gets the error that the contract names, and changes nothing."""

import json

import pytest

from tests.service.api.test_calls import without

ASKED = {"actions": ["a", "b"]}
TAUGHT = {**ASKED, "action": "a", "probability": 0.5, "reward": 1}
USED = {"event_id": "used", "features": {"x": True}}
PAID = {"event_id": "used", "reward": 1}
MIXED = {"features": {"x": [1, "a"]}}
LARGE_SLATE = {"actions": list(range(100)), "slots": 100}
NAN, INFINITY = float("nan"), float("inf")

BAD_CALLS = [
    ("/predict", {}, 422, "/actions"),
    ("/predict", {"actions": []}, 422, "/actions"),
    ("/predict", {"actions": ["a", {"id": "a"}]}, 422, "/actions"),
    ("/predict", {"actions": ["1", 1]}, 422, "/actions"),
    ("/predict", {**ASKED, "exclude": ["a", "b"]}, 422, "/exclude"),
    ("/predict", {**ASKED, "featurs": {}}, 422, "/featurs"),
    ("/predict", {**ASKED, "reward": 1}, 422, "/reward"),
    ("/predict", {**ASKED, "features": [1]}, 422, "/features"),
    ("/predict", {**ASKED, **MIXED}, 422, "/features"),
    ("/predict", {**ASKED, "features": {"x": NAN}}, 422, ""),
    ("/predict", {**ASKED, "features": {"x": 1e300}}, 422, "/features"),
    ("/predict", {**ASKED, "event_id": ""}, 422, "/event_id"),
    ("/predict", {**ASKED, "event_id": "x" * 257}, 422, "/event_id"),
    ("/predict", {**ASKED, "event_id": "\ud800"}, 422, ""),
    ("/predict", {**ASKED, "min_model_version": -1}, 422, "/min_model_version"),
    ("/predict", {**ASKED, "model": "nobody"}, 404, "/model"),
    ("/predict", {**ASKED, "model": "no} body"}, 404, "/model"),
    ("/predict", {**ASKED, **USED, "features": {"x": 1}}, 409, "/event_id"),
    ("/learn", {**TAUGHT, "probability": 0}, 422, "/probability"),
    ("/learn", {**TAUGHT, "probability": 1.01}, 422, "/probability"),
    ("/learn", {**TAUGHT, "action": "c"}, 422, "/action"),
    ("/learn", {**TAUGHT, "reward": INFINITY}, 422, ""),
    ("/learn", {**TAUGHT, "reward": 1e300}, 422, "/reward"),
    ("/learn", {**TAUGHT, "weight": 1e300}, 422, "/weight"),
    ("/learn", {**TAUGHT, "weight": -1}, 422, "/weight"),
    ("/learn", {**TAUGHT, "label": "a"}, 422, "/label"),
    ("/learn", without(TAUGHT, "reward"), 422, "/reward"),
    ("/learn", {**TAUGHT, **MIXED}, 422, "/features"),
    ("/learn", {**TAUGHT, **USED, "reward": 0}, 409, "/event_id"),
    ("/reward", {"event_id": "used"}, 422, "/reward"),
    ("/reward", {**PAID, "reward": "1"}, 422, "/reward"),
    ("/reward", {**PAID, "reward": NAN}, 422, ""),
    ("/reward", {**PAID, "reward_id": "x" * 257}, 422, "/reward_id"),
    ("/reward", {**PAID, "event_id": "never"}, 404, "/event_id"),
    ("/predict/batch", {}, 422, "/items"),
    ("/predict/batch", {"items": [ASKED] * 10_001}, 422, "/items"),
    ("/predict/batch", {"items": [LARGE_SLATE] * 26}, 422, "/items"),
    ("/predict/batch", {"items": [ASKED, 3]}, 422, "/items/1"),
    ("/predict/batch", {"items": [ASKED, {}]}, 422, "/items/1/actions"),
    ("/predict/batch", {"items": [ASKED, ASKED | MIXED]}, 422, "/items/1/features"),
    ("/predict/batch", {"items": [ASKED, {**ASKED, "event_id": "used"}]}, 409, "/items/1/event_id"),
    ("/learn/batch", {"items": [TAUGHT, TAUGHT | {"weight": -1}]}, 422, "/items/1/weight"),
    ("/learn/batch", {"items": [TAUGHT, TAUGHT | MIXED]}, 422, "/items/1/features"),
    (
        "/learn/batch",
        {"items": [TAUGHT | {"event_id": "new"}, TAUGHT | {"event_id": "new", "reward": 0}]},
        409,
        "/items/1/event_id",
    ),
    ("/reward/batch", {"items": [PAID, {"reward": 1}]}, 422, "/items/1/event_id"),
]

BAD_SPECS = [
    ({}, 422, "/task"),
    ({"task": "juggling"}, 422, "/task"),
    ({"task": "bandit", "lerner": "linear"}, 422, "/lerner"),
    ({"task": "bandit", "mode": "asleep"}, 422, "/mode"),
    ({"task": "bandit", "rewards": {"window": 5}}, 422, "/rewards/window"),
    ({"task": "bandit", "rewards": {"window_seconds": 0}}, 422, "/rewards/window_seconds"),
    ({"task": "bandit", "rewards": {"aggregate": "sum", "learn_at": "reward"}}, 422, "/rewards"),
    ({"task": "bandit", "seed": 12345}, 409, "/seed"),
    ({"task": "regression"}, 409, "/task"),
]


def assert_problem(response, status, pointer=""):
    assert response.status_code == status, (response.request.content[:200], response.text)
    assert response.headers["content-type"] == "application/problem+json"
    problem = response.json()
    assert problem["status"] == status
    assert problem["code"].isidentifier()
    assert problem["errors"][0]["pointer"].startswith(pointer), problem
    assert problem["errors"][0]["detail"]


@pytest.fixture
def model(server):
    """A model with an open decision and an example, which the test must leave as they are."""
    name = server.create()
    server.post("/predict", model=name, **ASKED, **USED)
    server.post("/learn", model=name, **TAUGHT, **USED)

    def state():
        description = server.http.get(f"/models/{name}").json()
        del description["refused_rewards"]
        return description, server.http.get(f"/models/{name}/file").content

    before = state()
    yield name
    assert state() == before


def test_bad_calls(server, model):
    for path, body, status, pointer in BAD_CALLS:
        response = server.http.post(path, content=json.dumps({"model": model, **body}))
        assert_problem(response, status, pointer)


def test_bodies_that_are_not_json_objects(server, model):
    start = b'{"model": "%b", "actions": ["a"], "features": ' % model.encode()
    bodies = [b"", b"[]", b"null", b"{", b"\xff", start + b"{}} x", start + b'{"x": "\xff"}}']
    bodies += [start + b'{"x": 1e999}}', start + b'{"x":' * 5000 + b"1" + b"}" * 5001]
    for body in bodies:
        assert_problem(server.http.post("/predict", content=body), 422)
        assert_problem(server.http.put(f"/models/{model}", content=body), 422)
        assert_problem(server.http.put(f"/models/{model}/file", content=body), 422)


def test_bad_specs(server, model):
    for spec, status, pointer in BAD_SPECS:
        assert_problem(server.http.put(f"/models/{model}", json=spec), status, pointer)
        if status == 422:
            assert_problem(server.http.put("/models/unborn", json=spec), status, pointer)
    for name in ("-dash", "a b", "x" * 65, "é", "a%0A"):
        assert_problem(server.http.put(f"/models/{name}", json={"task": "bandit"}), 422)
    assert_problem(server.http.get("/models/unborn"), 404)


def test_unknown_routes_methods_and_models(server):
    assert_problem(server.http.get("/nowhere"), 404)
    assert_problem(server.http.get("/predict"), 405)
    assert [server.http.head(path).status_code for path in ("/healthz", "/readyz")] == [200, 200]
    assert_problem(server.http.post("/models"), 405)
    assert_problem(server.http.delete("/models/nobody"), 404)
    assert_problem(server.http.post("/models/nobody/reset"), 404)
    assert_problem(server.http.get("/models/nobody/file"), 404)
    assert_problem(
        server.http.post("/reward", json={"model": server.create("binary"), **PAID}), 422
    )


def test_a_body_past_the_limit_is_413_even_in_chunks(sqlite_service):
    chunks = [b" " * 2**20] * 17
    for content in (b"".join(chunks), iter(chunks)):
        response = sqlite_service.http.post("/predict", content=content)
        assert (response.status_code, response.json()["code"]) == (413, "body_too_large")


def test_a_batch_is_bounded_by_the_labels_that_it_would_be_answered(sqlite_service):
    name, every_label = sqlite_service.create("multilabel"), {"k": 2**31}
    many = {"labels": list(range(1000))}

    def batch(path, items):
        return sqlite_service.http.post(f"{path}/batch", json={"model": name, "items": items})

    assert_problem(batch("/learn", [many] + [every_label | {"labels": []}] * 251), 422, "/items")
    sqlite_service.post("/learn", model=name, **many)
    assert_problem(batch("/predict", [every_label] * 251), 422, "/items")
    assert len(batch("/predict", [every_label] * 2).json()["items"][1]["labels"]) == 1000


def test_a_version_that_does_not_come_is_503(sqlite_service):
    body = {"model": sqlite_service.create(), **ASKED, "min_model_version": 1}
    response = sqlite_service.http.post("/predict", json=body)
    assert_problem(response, 503, "/min_model_version")
    assert response.headers["retry-after"] == "1"
    assert sqlite_service.stats(body["model"])["decisions"] == 0


def test_errors_name_the_field_and_the_fix(sqlite_service):
    http = sqlite_service.http
    for number in ("NaN", "Infinity", "-Infinity"):
        body = f'{{"items": [{{"actions": ["NaN"], "features": {{"x": [1, {number}]}}}}]}}'
        response = http.post("/predict/batch", content=body)
        assert_problem(response, 422, "/items/0/features/x/1")
        assert "null for a missing value" in response.json()["detail"]
    for fields, fix in [({"reward": {}}, "did you mean `rewards`"), ({"mode": "off"}, "`frozen`")]:
        assert fix in http.put("/models/unborn", json={"task": "bandit", **fields}).json()["detail"]
