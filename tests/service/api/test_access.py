"""API keys, the limits that are settings, and what the log keeps to itself."""

import json
import logging
import re
import struct

import pytest
import xxhash
from click.testing import CliRunner

from harness.servers import Server
from regretless_service.cli import main
from regretless_service.logs import Formatter
from regretless_service.settings import Settings

KEYS = {scope: f"{scope}-0123456789abcdef" for scope in ("decide", "teach", "read", "admin")}
SPARE = "spare-0123456789abcdef"
TEAM = "team-0123456789abcdef"
LIMITS = {"nesting": 3, "features": 50, "crossed-features": 400, "actions": 30, "labels": 2}
LIMITS |= {"id-length": 64, "models": 3, "snapshots": 1, "body-bytes": 20_000}


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guarded")
    variables = {f"REGRETLESS_{scope.upper()}_KEYS": key for scope, key in KEYS.items()}
    variables["REGRETLESS_DECIDE_KEYS"] += f", {SPARE}"
    variables["REGRETLESS_ADMIN_KEYS"] += f",{TEAM} ta* other"
    flags = [f"--max-{name}={most}" for name, most in LIMITS.items()]
    store = f"sqlite:///{folder}/store.db"
    with Server(folder, store, "--log-requests", *flags, environment=variables) as server:
        server.http.put("/models/tags", json={"task": "multilabel"}, headers=bearer(KEYS["admin"]))
        yield server


@pytest.mark.parametrize(
    ("method", "path", "allowed"),
    [
        ("POST", "/predict", {"decide"}),
        ("POST", "/reward/batch", {"decide"}),
        ("POST", "/learn", {"teach"}),
        ("GET", "/models/default", {"teach", "read"}),
        ("GET", "/metrics", {"decide", "teach", "read"}),
        ("GET", "/models/default/file", set()),
        ("DELETE", "/models/absent", set()),
        ("GET", "/models", {"read"}),
        ("POST", "/models/default/reward/batch", {"decide"}),
        ("POST", "/models/default/learn", {"teach"}),
        ("GET", "/models/default/decisions", {"read"}),
        ("GET", "/models/default/decisions/a/b", {"read"}),
        ("GET", "/models/default/snapshots", {"read"}),
        ("GET", "/models/default/evaluations", {"read"}),
        ("POST", "/models/default/explain", {"read"}),
        ("GET", "/models/default/log", set()),
        ("POST", "/models/default/forget", set()),
        ("PATCH", "/models/default", set()),
    ],
)
def test_each_scope_opens_its_own_routes(guarded, method, path, allowed):
    for scope, key in KEYS.items():
        status = guarded.http.request(method, path, headers=bearer(key)).status_code
        assert status != 401
        assert (status == 403) == (scope not in {*allowed, "admin"})


def test_only_health_and_the_schema_answer_without_a_key(guarded):
    answered = {
        path
        for path, operations in guarded.http.get("/openapi.json").json()["paths"].items()
        for method in operations
        if guarded.http.request(method, re.sub(r"\{.*?\}", "x", path)).status_code != 401
    }
    assert answered == {"/healthz", "/readyz"}


def test_a_wrong_key_is_refused_and_a_scope_may_have_several(guarded):
    for headers in bearer(SPARE[:-1]), bearer(SPARE + "0"), {"Authorization": f"Basic {SPARE}"}:
        response = guarded.http.post("/predict", json={"actions": ["a"]}, headers=headers)
        assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert guarded.http.post("/predict", json={"actions": ["a"]}, headers=bearer(SPARE)).is_success


def test_a_key_that_is_limited_to_some_models_reaches_no_other(guarded):
    def call(method, path, key=TEAM, **body):
        return guarded.http.request(method, path, json=body or None, headers=bearer(key))

    for path, operations in guarded.http.get("/openapi.json").json()["paths"].items():
        for method in operations if path.startswith("/models/") else ():
            assert call(method, re.sub(r"\{.*?\}", "default", path)).status_code == 403, path
    for model in ({}, {"model": "default"}, {"model": "others"}):
        assert call("POST", "/predict", actions=["a"], **model).status_code == 403
        assert call("POST", "/reward/batch", items=[], **model).status_code == 403
    header = {"Ocp-Apim-Subscription-Key": TEAM}
    assert (
        guarded.http.get("/personalizer/v1.0/model/properties", headers=header).status_code == 403
    )

    assert call("POST", "/learn", model="tags", labels=["a"], subject="ada").status_code == 200
    assert [each["name"] for each in call("GET", "/models").json()["models"]] == ["tags"]
    assert set(re.findall(r'model="(\w+)"', call("GET", "/metrics").text)) == {"tags"}
    call("POST", "/predict", KEYS["admin"], actions=["a"], subject="ada")
    assert call("POST", "/erase", subjects=["ada"], model="default").status_code == 403
    assert call("POST", "/erase", subjects=["ada"]).json() == {"entries": 1, "cancelled": 0}
    assert call("POST", "/erase", KEYS["admin"], subjects=["ada"]).json()["cancelled"] == 1


def nested(depth):
    return {"a": nested(depth - 1) if depth else 1}


def numbers(count):
    return {f"f{index}": 1 for index in range(count)}


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/predict", {"actions": ["a"], "features": nested(10)}),
        ("/predict", {"actions": ["a"], "features": numbers(51)}),
        ("/predict", {"actions": [{"id": "a", "features": numbers(22)}], "features": numbers(22)}),
        ("/predict", {"actions": list(range(31))}),
        ("/predict", {"actions": ["a" * 65]}),
        ("/learn", {"model": "tags", "labels": ["a", "b", "c"]}),
    ],
)
def test_the_limits_on_an_example_are_settings(guarded, path, body):
    response = guarded.http.post(path, json=body, headers=bearer(KEYS["admin"]))
    assert (response.status_code, response.json()["code"]) == (422, "limit_exceeded")


def test_models_snapshots_and_chunked_bodies_are_limited(guarded):
    admin = {"headers": bearer(KEYS["admin"])}
    paths = ["/models/third", "/models/fourth", *(f"/models/third/snapshots/{n}" for n in "ab")]
    answers = [guarded.http.put(path, json={"task": "bandit"}, **admin) for path in paths]
    assert [answer.status_code for answer in answers] == [201, 422, 201, 422]
    huge = {"task": "binary", "learner": {"name": "linear", "memory_mb": 4096}}
    refusal = guarded.http.put("/models/huge", json=huge, **admin).json()
    assert refusal["errors"][0]["pointer"] == "/learner/memory_mb"
    huge["learner"] = {"name": "boosting", "base": huge["learner"]}
    refusal = guarded.http.put("/models/huge", json=huge, **admin).json()
    assert refusal["errors"][0]["pointer"] == "/learner/base/memory_mb"
    chunks = (b" " * 1000 for _ in range(21))
    assert guarded.http.post("/learn", content=chunks, **admin).status_code == 413


def test_an_upload_that_would_unpack_to_a_terabyte_is_refused(guarded):
    header = {"spec": {"task": "bandit"}, "numbers": {}, "arrays": [["table", "|u1", [2**40]]]}
    rest = struct.pack("<Q", len(text := json.dumps(header).encode())) + text
    file = struct.pack("<8sI16s", b"REGRETLS", 1, xxhash.xxh3_128_digest(rest)) + rest
    refusal = guarded.http.put("/models/default/file", content=file, headers=bearer(KEYS["admin"]))
    assert (refusal.status_code, "unpacks to more than" in refusal.text) == (422, True)


@pytest.mark.parametrize(
    ("flags", "starts"),
    [
        (["--host=0.0.0.0"], False),
        (["--host=::"], False),
        (["--host=0.0.0.0", "--allow-no-key"], True),
        (["--host=0.0.0.0", f"--decide-keys={SPARE}"], True),
        (["--host=::1"], True),
        (["--admin-keys=short"], False),
        (["--admin-keys=,"], False),
        ([f"--admin-keys={SPARE} a*b"], False),
    ],
)
def test_listening_beyond_loopback_needs_a_key_or_the_flag(monkeypatch, tmp_path, flags, starts):
    started = []
    monkeypatch.setattr("uvicorn.run", lambda *_, **options: started.append(options))
    monkeypatch.setattr("os.environ", {})
    result = CliRunner().invoke(main, ["serve", f"--store=sqlite:///{tmp_path}/s.db", *flags])
    assert (bool(started), result.exit_code) == (starts, 0 if starts else 2), result.output


def test_a_malformed_url_shows_no_part_of_its_password():
    result = CliRunner().invoke(main, ["serve", "--store=redis://:hunter/two@127.0.0.1:1"])
    assert result.exit_code == 2
    assert "hunter" not in result.output


@pytest.mark.parametrize("shows_values", [False, True])
def test_the_log_has_no_secret_and_by_default_no_value(shows_values):
    store = "redis://user:p%40ss-word@127.0.0.1:1"
    settings = Settings(store=store, admin_keys=SPARE, log_values=shows_values, log_format="json")
    with pytest.raises(KeyError) as caught:
        {}["ada" + "@example.org"]
    arguments, failure = (store, "p@ss-word", SPARE, caught.value), (KeyError, caught.value, None)
    record = logging.LogRecord("x", logging.ERROR, "", 0, "%s %s %s %s", arguments, failure)
    line = Formatter(settings).format(record)
    assert "KeyError" in json.loads(line)["exception"]
    assert ("ada@example.org" in line) == shows_values
    assert not re.search(f"ss-word|{SPARE}", line + repr(settings))
