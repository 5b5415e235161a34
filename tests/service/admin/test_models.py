"""`/models`, health and the OpenAPI document, over HTTP."""

import msgspec
import pytest

from regretless import Model
from regretless_service.api import answers, hot_routes, openapi
from regretless_service.log.specs import Spec, SubmittedSpec, fill, reread
from tests.service.api.test_calls import without

TAUGHT = {"actions": ["a", "b"], "action": "a", "probability": 0.5, "reward": 1}


def test_the_same_spec_again_changes_nothing(server):
    name = server.create(rewards={"aggregate": "sum"})
    server.post("/learn", model=name, **TAUGHT)
    described = server.http.get(f"/models/{name}").json()
    assert described["stack"]
    assert described["spec"]["mode"] == "online"
    assert described["spec"]["rewards"] == {
        "window_seconds": 600,
        "default": 0,
        "aggregate": "sum",
        "remember_seconds": 3600,
        "learn_at": "window_end",
        "range": None,
    }
    for spec in ({"task": "bandit", "rewards": {"aggregate": "sum"}}, described["spec"]):
        response = server.http.put(f"/models/{name}", json=spec)
        assert (response.status_code, response.json()) == (200, described | {"changed": []})
    assert {"name": name, "spec": described["spec"]} in server.http.get("/models").json()["models"]


def test_exploration_changes_and_learning_stays(server):
    name = server.create(explore={"name": "epsilon_greedy", "epsilon": 0.2})
    server.post("/learn", model=name, **TAUGHT)
    server.post("/learn", model=name, **TAUGHT | {"action": "b", "reward": 0})  # breaks the tie
    for epsilon in (0.5, 0.2):
        spec = {"task": "bandit", "explore": {"name": "epsilon_greedy", "epsilon": epsilon}}
        assert server.http.put(f"/models/{name}", json=spec).status_code == 200
        answer = server.post("/predict", model=name, actions=["a", "b"])
        least = min(entry["probability"] for entry in answer["ranking"])
        assert (round(least, 6), answer["model_version"]) == (epsilon / 2, 2)


def test_a_namesake_inherits_nothing(server):
    name = server.create()
    server.post("/predict", model=name, actions=["a"], event_id="old")
    server.post("/learn", model=name, **TAUGHT)
    assert server.http.delete(f"/models/{name}").status_code == 204
    assert server.http.post("/predict", json={"model": name, "actions": ["a"]}).status_code == 404
    assert server.http.put(f"/models/{name}", json={"task": "bandit"}).status_code == 201
    assert server.stats(name).items() >= {"learned": 0, "pending": 0}.items()
    reward = {"model": name, "event_id": "old", "reward": 1}
    assert server.http.post("/reward", json=reward).status_code == 404


def test_deleting_the_default_model_resets_it(server):
    server.post("/learn", **TAUGHT)
    assert server.http.delete("/models/default").status_code == 204
    assert "default" in [model["name"] for model in server.http.get("/models").json()["models"]]
    assert server.post("/predict", actions=["a"])["model_version"] == 0
    assert [server.http.get(probe).status_code for probe in ("/healthz", "/readyz")] == [200, 200]


def test_a_reset_forgets_learning_and_keeps_pending_decisions(server):
    name = server.create()
    fresh = server.post("/predict", model=name, actions=["a", "b"], event_id="open")
    server.post("/learn", model=name, **TAUGHT)
    assert server.http.post(f"/models/{name}/reset").json()["stats"]["learned"] == 0
    ranking = server.post("/predict", model=name, actions=["a", "b"])["ranking"]
    assert all(entry in fresh["ranking"] for entry in ranking)
    assert server.post("/reward", model=name, event_id="open", reward=1)["model_version"] == 1


def test_model_files_go_both_ways(server, tmp_path):
    local, path = Model({"task": "regression", "seed": 5}), tmp_path / "local.model"
    local.learn({"x": 1}, label=3)
    local.save(path)
    file, existing = path.read_bytes(), server.create("regression")
    assert server.http.put(f"/models/{server.create()}/file", content=file).status_code == 409
    assert server.http.put(f"/models/{existing}/file", content=file[:-1]).status_code == 422
    local.learn({"x": 2}, label=1)
    for name, status in [(existing, 200), (f"{existing}-copy", 201)]:
        response = server.http.put(f"/models/{name}/file", content=file)
        assert (response.status_code, response.json()["spec"]["seed"]) == (status, 5)
        server.post("/learn", model=name, features={"x": 2}, label=1)
        answer = server.post("/predict", model=name, features={"x": 4})
        assert without(answer, "model_version") == local.predict({"x": 4})
        path.write_bytes(server.http.get(f"/models/{name}/file").content)
        assert Model.load(path).predict({"x": 4}) == local.predict({"x": 4})


def test_the_openapi_examples_run_and_answer_as_documented(sqlite_service):
    http = sqlite_service.http
    document = http.get("/openapi.json").json()

    def examples(path, method):
        content = document["paths"][path][method]["requestBody"]["content"]["application/json"]
        return [example["value"] for example in content["examples"].values()]

    assert http.delete("/models/default").status_code == 204
    assert http.put("/models/tags", json=examples("/models/{name}", "put")[0]).status_code == 201
    assert openapi.CALLS.keys() == hot_routes.ROUTES.keys()
    for path, call in openapi.CALLS.items():
        for example in examples(path, "post"):
            answer = sqlite_service.post(path, **example)
            if call.answer in (answers.PredictAnswer, answers.PredictAnswers):
                shaped = [
                    (each, answers.Decision if "action" in each else answers.LabelAnswer)
                    for each in answer.get("items", [answer])
                ]
            else:
                shaped = [(answer, call.answer)]
            for each, shape in shaped:
                assert msgspec.to_builtins(msgspec.convert(each, shape)) == each


def test_every_reference_in_the_openapi_document_resolves(sqlite_service):
    response = sqlite_service.http.get("/openapi.json")
    named = {part.split('"')[0] for part in response.text.split(openapi.SCHEMAS)[1:]}
    assert named == response.json()["components"]["schemas"].keys()


def test_a_patch_changes_only_what_it_names_and_a_put_says_what_it_reset(server):
    name = server.create(rewards={"window_seconds": 259_200})
    server.post("/learn", model=name, **TAUGHT)

    def changed(method, body):
        answer = server.http.request(method, f"/models/{name}", json=body).json()
        assert answer["model_version"] == 1, answer
        return {each["pointer"]: (each["from"], each["to"]) for each in answer["changed"]}

    assert changed("PATCH", {"explore": {"floor": 0.1}}) == {"/explore/floor": (0.01, 0.1)}
    assert changed("PATCH", {"explore": {"floor": 0.1}}) == changed("PATCH", {}) == {}
    assert changed("PATCH", {"rewards": {"aggregate": "sum", "default": None}}) == {
        "/rewards/default": (0, None),
        "/rewards/aggregate": ("first", "sum"),
        "/rewards/learn_at": ("reward", "window_end"),
    }
    assert changed("PATCH", {"features": {"text": ["title"]}}) == {
        "/features/text": ([], ["title"])
    }
    whole = {"task": "bandit", "explore": {"floor": 0.1}, "features": {"text": ["title"]}}
    assert changed("PUT", whole)["/rewards/window_seconds"] == (259_200, 600)


@pytest.mark.parametrize(
    ("patch", "status", "pointer"),
    [
        ({"explore": {"name": "softmax"}}, 409, "/explore"),
        ({"features": {"text": []}}, 409, "/features"),
        ({"seed": 1}, 409, "/seed"),
        ({"rewards": {"window": 1}}, 422, "/rewards/window"),
        ({"explore": {"floor": 2}}, 422, "/explore/floor"),
        ({"task": None}, 422, "/task"),
    ],
)
def test_a_bad_patch_changes_nothing(sqlite_service, patch, status, pointer):
    http, path = sqlite_service.http, f"/models/{sqlite_service.create(features={'text': ['t']})}"
    before, refusal = http.get(path).json(), http.patch(path, json=patch)
    assert (refusal.status_code, refusal.json()["errors"][0]["pointer"]) == (status, pointer)
    assert http.get(path).json() == before
    assert http.patch("/models/absent", json={}).status_code == 404


def test_a_declared_range_refuses_rewards_and_reaches_the_engine_with_the_default(server):
    name = server.create(rewards={"range": [1, 5]})
    server.post("/predict", model=name, actions=["a"], event_id="e")
    for route, body in ("/reward", {"event_id": "e"}), ("/learn", TAUGHT):
        refused = server.http.post(route, json=body | {"model": name, "reward": 6})
        assert (refused.status_code, refused.json()["errors"][0]["pointer"]) == (422, "/reward")
    assert fill({"task": "bandit", "rewards": {"range": [1, 5]}}).engine["rewards"] == {
        "range": [0, 5]
    }
    changed = server.http.patch(f"/models/{name}", json={"rewards": {"range": None}}).json()
    assert changed["changed"] == [{"pointer": "/rewards/range", "from": [1, 5], "to": None}]
    assert server.post("/reward", model=name, event_id="e", reward=6)["status"] == "accepted"


@pytest.mark.parametrize(("task", "ends"), [("bandit", [5, 5]), ("multiclass", [0, 1])])
def test_a_range_that_means_nothing_is_refused(server, task, ends):
    refused = server.http.put("/models/ranged", json={"task": task, "rewards": {"range": ends}})
    assert (refused.status_code, refused.json()["errors"][0]["pointer"]) == (422, "/rewards/range")


def test_a_model_of_the_first_release_keeps_its_explorer_until_it_is_told_otherwise():
    sent = {"task": "bandit"}
    stored = msgspec.to_builtins(fill(sent))
    del stored["engine"]["explore"]["robust"]
    readings = [SubmittedSpec(sent, msgspec.convert(stored, Spec))]

    def is_robust(**explore):
        return reread(sent | {"explore": explore}, readings).engine["explore"]["robust"]

    assert not reread(sent, readings).engine["explore"]["robust"]
    assert not is_robust(optimism=2)
    assert is_robust(robust=True)
