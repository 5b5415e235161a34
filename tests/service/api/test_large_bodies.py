"""A large body is refused with its cause, in little memory, or else it is served."""

import json
import sys

import pytest

from harness.refusals import MODELS, REFUSALS, SIZE, Memory, filled
from harness.servers import Server, eventually
from tests.service.api.test_bad_input import assert_problem

TAUGHT = '"action": "],[", "probability": 1, "reward": 1, "actions"'


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large-bodies")
    with Server(folder, f"sqlite:///{folder}/regretless.db") as server:
        for name, spec in MODELS.items():
            server.http.put(f"/models/{name}", json=spec).raise_for_status()
        yield server


@pytest.mark.parametrize("name", REFUSALS)
def test_a_refusal_names_its_cause(server, name):
    refusal = REFUSALS[name]
    response = refusal.send(server.http, refusal.body())
    assert response.is_client_error
    assert refusal.words in response.text
    if refusal.pointer:
        assert response.json()["errors"][0]["pointer"].endswith(refusal.pointer)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_refusals_take_little_memory_and_give_it_back(server):
    overall = Memory(server.process.pid)
    for name, refusal in REFUSALS.items():
        memory = Memory(server.process.pid)
        refusal.send(server.http, refusal.body())
        assert memory.peak() < 5 * SIZE, name
    eventually(lambda: overall.kept() < 2 * SIZE)


@pytest.mark.parametrize("depth", [40, 1000, 20_000])
def test_deep_nesting_names_the_limit(server, depth):
    features = '{"a":' * depth + "1" + "}" * depth
    question = f'{{"actions": ["a"], "features": {features}}}'
    for path, body in {
        "/predict": question,
        "/predict/batch": f'{{"items": [{question}]}}',
        "/models/bandit/explain": question,
        "/personalizer/rank": f'{{"actions": [{{"id": "a", "features": [{features}]}}]}}',
    }.items():
        response = server.http.post(path, content=body)
        assert "limit_exceeded" in response.text, path
        assert "nested at most 32" in response.text, path


def test_a_nan_is_named_in_a_large_body(server):
    body = filled('{"features": {"a\\u002fb": [', "{},", "-Infinity]}}", 600_000)()
    assert_problem(server.http.post("/predict", content=body), 422, "/features/a~1b/200000")


def test_what_is_within_the_limits_is_served(server):
    wide = {str(number): {"in": 1} for number in range(45_000)}
    actions = [{"id": number, "features": {"x": 1, "y": None}} for number in range(10_000)]
    server.post("/predict", actions=["a"], features=wide)
    server.post("/predict", actions=actions, exclude=list(range(1, 10_000)))
    item = {"actions": ["a"], "features": {"items": [None] * 200_000, "text": "NaN [{," * 1000}}
    assert len(server.post("/predict/batch", model="bandit", items=[item] * 7)["items"]) == 7
    theirs = {"actions": [{"id": "a"}], "contextFeatures": [{name: 1} for name in wide]}
    assert server.http.post("/personalizer/rank", json=theirs).status_code == 201


def test_a_large_batch_is_read_as_a_small_one_is(server):
    def batch(items, padding, end="]"):
        first = json.dumps({"actions": ["],["], "features": {"_": '\\"' + " " * padding}})
        body = f'{{"items" : [ {first} ,\n{items} {end}, "model": "bandit"}}' + " " * padding
        return server.http.post("/learn/batch", content=body.replace('"actions"', TAUGHT))

    for padding in 0, 3_000_000:
        assert len(batch('{"actions": ["],["]}', padding).json()["items"]) == 2
        for bad in "", '{"actions": ["],["]},', '{"actions": ["],["]} {}', '{"features": {"a" 1}}':
            assert batch(bad, padding).json()["code"] == "malformed_json"
        assert batch('{"actions": ["],["]}', padding, "}").json()["code"] == "malformed_json"
    assert server.stats("bandit")["learned"] == 4
