"""A program written against release 0.1.0: its commands, routes, client and library.

    python program.py STORE_URL

It must keep running unchanged. It writes its files in the current folder.
"""

import asyncio
import contextlib
import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx

import regretless
import regretless_client
from regretless import ExampleError, Model, ModelFileError, RegretlessError, SpecError
from regretless_client import AsyncClient, Client, RefusedError

COMMAND = str(Path(sys.executable).with_name("regretless"))
KEYS = {scope: f"{scope}-0123456789abcdef" for scope in ("decide", "teach", "admin")}
VISIT = {"device": "phone", "age": 31}
ACTIONS = ["news", {"id": "sports", "features": {"words": 850}}, 7]
FLAGS = """
    --host 127.0.0.1 --workers 1 --log-level info --log-format json --log-requests --log-values
    --keep-deciding --checkpoint-seconds 60 --checkpoint-entries 20000 --idle-seconds 600
    --retention-bytes 268435456 --retention-seconds 2592000 --max-pending 1000000
    --max-body-bytes 16777216 --max-batch-items 10000 --max-batch-scores 250000
    --max-model-bytes 2147483648 --max-models 10000 --max-snapshots 100 --max-nesting 32
    --max-features 100000 --max-crossed-features 5000000 --max-actions 10000 --max-labels 10000
    --max-id-length 256 --max-in-flight 4096 --max-in-flight-bytes 134217728
"""
METRICS = """
    requests_total request_seconds_bucket workers store_up lag_entries learned_examples
    progressive_reward recent_reward decisions_total decisions_rewarded_total
    decisions_expired_total decisions_cancelled_total pending_decisions join_ratio
    late_rewards_total unknown_rewards_total log_entries checkpoint_lag_entries
"""


def has(answer, fields):
    assert set(fields.split()) <= answer.keys(), answer
    return answer


def raises(kind, call, *arguments, **fields):
    try:
        call(*arguments, **fields)
    except kind as error:
        return error
    raise AssertionError(f"no {kind.__name__}")


def use_library():
    assert {"Decoder", "Search"} <= set(regretless.__all__)
    bandit = Model({"task": "bandit", "explore": {"floor": 0.05}, "seed": 3})
    for number in range(200):
        decision = bandit.predict(VISIT, actions=ACTIONS, exclude=[7], event_id=str(number))
        taken = {name: decision[name] for name in ("action", "probability")}
        reward = int(decision["action"] == "sports")
        bandit.learn(VISIT, actions=ACTIONS, exclude=[7], reward=reward, weight=1, **taken)
    assert (bandit.version, bandit.stack) == (200, ["ucb", "dm", "regression", "bayesian"])
    assert has(bandit.stats(), "learned progressive_reward reward_history")["recent_reward"] > 0.8
    page = json.loads(json.dumps(bandit.predict(VISIT, actions=ACTIONS, slots=2)))
    has(page["ranking"][0], "id probability score")
    assert [has(slot, "action probability")["id"] for slot in page["slots"]] == ["0", "1"]
    has(bandit.explain(VISIT, actions=ACTIONS, target="news", top=1), "score features untried")
    bandit.save("bandit.model")
    assert Model.load("bandit.model").spec == bandit.spec

    tags = Model({"task": "multilabel", "features": {"text": ["title"]}})
    tags.learn({"title": "redis streams"}, labels=["redis", "old"])
    tags.rename_label("redis", "valkey")
    tags.retire_label("old")
    assert [each["id"] for each in tags.predict({"title": "redis"}, k=3)["labels"]] == ["valkey"]
    tags.restore_label("old")
    tags.end_pass()

    assert raises(SpecError, Model, {"task": "guess"}).code == "invalid_spec"
    refusal = raises(ExampleError, bandit.predict, {"sizes": [1, "large"]}, actions=ACTIONS)
    assert (refusal.pointer, isinstance(refusal, RegretlessError)) == ("/features/sizes", True)
    raises(ModelFileError, Model.load, __file__)


def import_what_a_layer_needs():
    from regretless.features.example import Example
    from regretless.layer import Demand, Layer, parameter
    from regretless.learners.interface import Regressor
    from regretless.native import Doubles, grown, scratch
    from regretless.reductions.ranking import Ranking, Truth

    assert all([Example, Demand, Layer, parameter, Regressor, Doubles, grown, scratch])
    assert all([Ranking, Truth])


def use_client(url):
    assert all(getattr(regretless_client, name) for name in ("ClientError", "UnavailableError"))
    with Client(url, model="shop", api_key=KEYS["admin"], timeout=120, retries=2) as shop:
        assert shop.create({"task": "bandit"}).spec["rewards"]["window_seconds"] == 600
        decision = shop.decide(VISIT, actions=ACTIONS, subject="u1", fallback_after=60)
        assert (decision.logged, decision.fallback, decision.model_version) == (True, False, 0)
        assert decision.ranking[0].id == decision.action
        assert shop.reward(decision.event_id, 1, reward_id="r") == "accepted"
        assert shop.reward("never-made", 1) == "unknown"
        page = shop.decide(VISIT, actions=ACTIONS, slots=2, defer=True, min_model_version=1)
        assert shop.activate(page.event_id, slot=page.slots[0].id) == "accepted"
        assert shop.cancel(page.event_id) == "accepted"
        assert shop.reward(page.event_id, 1, slot="0") == "late"
        decisions = shop.decide_batch([{"actions": ACTIONS}] * 2)
        rewards = [{"event_id": each.event_id, "reward": 0} for each in decisions]
        assert shop.reward_batch(rewards) == ["accepted"] * 2
        assert shop.describe().stats["learned"] == 3
        refusal = raises(RefusedError, shop.decide, VISIT, actions=["a", "a"])
        assert (refusal.status, refusal.code) == (422, "invalid_request")
        assert refusal.pointer == "/actions/1"
        shop.delete()

    async def tag():
        async with AsyncClient(url, model="tags", api_key=KEYS["admin"], timeout=120) as tags:
            await tags.create({"task": "multilabel", "features": {"text": ["title"]}})
            lesson = await tags.learn({"title": "redis streams"}, labels=["redis"])
            assert (lesson.status, lesson.model_version) == ("accepted", 1)
            await tags.learn_batch([{"features": {"title": "typing"}, "labels": ["python"]}])
            assert (await tags.predict({"title": "streams"}, k=1)).labels[0].id == "redis"
            assert len(await tags.predict_batch([{"features": {"title": "typing"}}])) == 1

    asyncio.run(tag())


def use_calls(call):
    visit = {"features": VISIT, "actions": ACTIONS, "event_id": "visit-1", "subject": "u1"}
    decision = call("POST /predict", visit, key="decide")
    has(decision, "event_id action probability ranking logged model_version")
    assert call("POST /predict", visit) == decision
    call("POST /predict", visit | {"features": {}}, 409, "event_conflict")
    assert call("POST /reward", {"event_id": "visit-1", "reward": 1})["model_version"] == 1
    call("POST /reward", {"event_id": "never-made", "reward": 1}, 404, "unknown_event")
    page = {"actions": ACTIONS, "slots": [{"id": "top"}], "defer": True, "event_id": "page-1"}
    assert call("POST /predict/batch", {"items": [page]})["items"][0]["slots"][0]["id"] == "top"
    assert call("POST /activate", {"event_id": "page-1", "slot": "top"})["status"] == "accepted"
    assert call("POST /cancel", {"event_id": "page-1"})["status"] == "accepted"
    late = {"event_id": "page-1", "slot": "top", "reward": 1}
    call("POST /reward", late, 410, "window_closed")
    assert call("POST /reward/batch", {"items": [late]})["items"][0]["status"] == "late"
    example = {"actions": ACTIONS, "action": "news", "probability": 0.5, "reward": 1}
    has(call("POST /learn", example, key="teach"), "status prediction model_version")
    assert call("POST /learn/batch", {"items": [example] * 2})["model_version"] == 4
    call("POST /learn", example, 403, "forbidden", key="decide")
    call("POST /predict", visit, 401, "unauthorized", key=None)
    call("POST /predict", visit | {"model": "absent"}, 404, "unknown_model")


def use_models(call):
    model = has(call("GET /models/default", key="teach"), "name spec stack generation started")
    has(model["refused_rewards"], "late unknown hints")
    stats = has(model["stats"], "hints evaluation action_shares join_rate reward_delays")
    counts = [stats[name] for name in ("decisions", "rewarded", "expired", "cancelled", "pending")]
    assert counts == [2, 1, 0, 1, 0]
    assert {"default", "tags"} <= {each["name"] for each in call("GET /models")["models"]}
    spec = {"task": "bandit", "explore": {"floor": 0.1}, "rewards": {"aggregate": "sum"}}
    assert call("PUT /models/default", spec)["spec"]["rewards"]["learn_at"] == "window_end"
    call("PUT /models/default", {"task": "binary"}, 409, "spec_conflict")
    call("PUT /models/spare", {"task": "bandit", "mode": "apprentice"}, 201)
    call("DELETE /models/spare", status=204)

    decisions = call("GET /models/default/decisions?limit=2&before=1000&explain=true")["decisions"]
    assert [each["event_id"] for each in decisions] == ["page-1", "visit-1"]
    has(decisions[1], "sequence time closed_at closed_by mode action probability baseline seen")
    has(decisions[1], "reward slots ranking request explanation model_version")
    has(call("POST /models/default/explain", {"actions": ACTIONS}), "target score features")
    has(call("GET /models/default/replica"), "sequence chain digest model_version lag")
    rows = [json.loads(row) for row in call("GET /models/default/log?after=0").splitlines()]
    assert [row["log"]["kind"] for row in rows] == ["decision"] * 2 + ["example"] * 3
    assert b"_label_cost" in call("GET /models/default/log?format=dsjson")

    snapshot = "/models/default/snapshots/monday"
    has(call(f"PUT {snapshot}", status=201), "name time model_version size spec")
    assert "monday" in [each["name"] for each in call("GET /models/default/snapshots")["snapshots"]]
    assert call("POST /models/default/reset")["model_version"] == 0
    assert call(f"POST {snapshot}/rollback")["model_version"] == 4
    Path("monday.model").write_bytes(call(f"GET {snapshot}/file"))
    assert Model.load("monday.model").version == 4
    call(f"DELETE {snapshot}", status=204)
    assert call("PUT /models/copy/file", call("GET /models/default/file"), 201)["stack"]

    jobs = "/models/default/evaluations"
    job = call(f"POST {jobs}", {"candidates": [{"explore": {"floor": 0.2}}]}, 202)
    while job["status"] == "running":
        time.sleep(0.2)
        job = call(f"GET {jobs}/{job['id']}")
    assert has(job, "time progress candidates error result")["status"] == "done"
    has(call(f"POST {jobs}/{job['id']}/promote", {"candidate": 0}), "snapshot spec")
    assert len(call(f"GET {jobs}")["evaluations"]) == 1
    call(f"DELETE {jobs}/{job['id']}", status=204)

    call("POST /models/tags/labels/rename", {"label": "redis", "to": "valkey"})
    call("POST /models/tags/labels/retire", {"label": "python"})
    call("POST /models/tags/labels/restore", {"label": "python"})
    call("POST /models/tags/labels/retire", {"label": "absent"}, 404, "unknown_label")
    assert call("POST /erase", {"subjects": ["u1"]}) == {"entries": 1, "cancelled": 0}

    samples = call("GET /metrics", key="decide").decode().splitlines()
    names = {line.split()[0].partition("{")[0] for line in samples}
    assert {f"regretless_{name}" for name in METRICS.split()} <= names
    assert "/predict" in call("GET /openapi.json", key=None)["paths"]
    assert call("GET /healthz", key=None) == {"status": "ok"}


def use_personalizer(http):
    headers, prefix = {"Ocp-Apim-Subscription-Key": KEYS["decide"]}, "/personalizer/v1.0"
    request = {"actions": [{"id": "a", "features": [{"size": 1}]}, {"id": "b"}], "eventId": "rank"}
    ranked = http.post(f"{prefix}/rank", json=request, headers=headers)
    assert (ranked.status_code, ranked.json()["eventId"]) == (201, "rank")
    has(ranked.json(), "ranking rewardActionId")
    rewarded = http.post(f"{prefix}/events/rank/reward", json={"value": 1}, headers=headers)
    assert rewarded.status_code == 204


def use_commands(url, store):
    def run(line):
        environment = os.environ | {"REGRETLESS_URL": url, "REGRETLESS_API_KEY": KEYS["admin"]}
        result = subprocess.run([COMMAND, *line.split()], env=environment, capture_output=True)
        assert result.returncode == 0, result.stderr

    Path("fruit.csv").write_text("colour,weight,label\n" + "red,1.5,cherry\ngreen,40,lime\n" * 9)
    run("train fruit.csv --task multiclass --output fruit.model")
    run("test fruit.csv --model fruit.model")
    run("predict fruit.csv --model fruit.model")
    run("upload fruit fruit.model")
    run("import fruit.csv --model fruit --journal-dir journals")
    run("download fruit served.model")
    assert Model.load("served.model").predict({"colour": "red"})["label"] == "cherry"
    run("export default")
    run(f"backup all.backup --store {store}")
    run("restore all.backup --store sqlite:///restored.db --model fruit")
    run(f"migrate --store {store} --to sqlite:///migrated.db --model fruit")


@contextlib.contextmanager
def serving(store):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    variables = {f"REGRETLESS_{scope.upper()}_KEYS": key for scope, key in KEYS.items()}
    variables |= {"REGRETLESS_PORT": str(port), "REGRETLESS_STORE": store}
    command = [COMMAND, "serve", *FLAGS.split()]
    url = f"http://127.0.0.1:{port}"
    with (
        subprocess.Popen(command, env=os.environ | variables) as server,
        httpx.Client(base_url=url, timeout=240, trust_env=False) as http,
    ):
        try:
            while server.poll() is None:
                with contextlib.suppress(httpx.TransportError):
                    if http.get("/readyz").status_code == 200:
                        break
                time.sleep(0.1)
            yield url, http
        finally:
            server.kill()


def main(store):
    use_library()
    import_what_a_layer_needs()
    with serving(store) as (url, http):

        def call(route, body=None, status=200, code=None, key="admin"):
            content = body if body is None or isinstance(body, bytes) else json.dumps(body)
            headers = {"Authorization": f"Bearer {KEYS[key]}"} if key else {}
            response = http.request(*route.split(), content=content, headers=headers)
            assert response.status_code == status, (route, response.text)
            if code is not None:
                assert has(response.json(), "detail errors status title")["code"] == code
            is_json = response.headers.get("content-type") == "application/json"
            return response.json() if is_json and response.content else response.content

        use_client(url)
        use_calls(call)
        use_models(call)
        use_personalizer(http)
        use_commands(url, store)
    print("all is well")


if __name__ == "__main__":
    main(sys.argv[1])
