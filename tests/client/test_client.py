"""Both clients against a real server, through a transport that can lose its answers."""

import asyncio
import contextlib
import inspect
import io
import json
import signal
import subprocess
import sys
from datetime import UTC, datetime

import httpx
import numpy as np
import pytest

from harness.servers import PATIENCE, eventually, free_port
from regretless_client import AsyncClient, Client, RefusedError, SpecChange, UnavailableError
from regretless_client.fallback import baseline_of

ACTIONS = ["a", {"id": "b", "features": {"size": 2}}, 3]


class Network:
    """Passes requests to the server, but for the `faults` that are queued."""

    def __init__(self, server):
        self.server, self.faults, self.requests = server, [], []

    def __call__(self, request):
        self.requests.append(request)
        fault = self.faults.pop(0) if self.faults else None
        if isinstance(fault, httpx.Response):
            return fault
        if isinstance(fault, int):
            return httpx.Response(fault, text="from a proxy")
        answer = self.server.http.request(request.method, request.url, content=request.content)
        if fault == "lose the answer":
            raise httpx.ReadTimeout("timed out")
        return httpx.Response(answer.status_code, content=answer.content)


class Blocking:
    """Lets one test drive either client."""

    def __init__(self, client, runner):
        self.client, self.runner = client, runner

    def __getattr__(self, name):
        def call(*arguments, **fields):
            result = getattr(self.client, name)(*arguments, **fields)
            assert inspect.iscoroutine(result) == isinstance(self.client, AsyncClient)
            return self.runner.run(result) if inspect.iscoroutine(result) else result

        return call


@pytest.fixture
def network(sqlite_service):
    return Network(sqlite_service)


@pytest.fixture(
    params=[(Client, httpx.Client), (AsyncClient, httpx.AsyncClient)], ids=["sync", "async"]
)
def connect(request, network, monkeypatch):
    kind, http = request.param
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with asyncio.Runner() as runner, contextlib.ExitStack() as clients:

        def connect(model="default", url=None, **options):
            """With no `url`, through `network`."""
            if url is None:
                options["http"] = http(transport=httpx.MockTransport(network))
            client = Blocking(kind(url or network.server.url, model=model, **options), runner)
            clients.callback(client.close)
            return client

        yield connect


def test_a_bandit_from_creation_to_deletion(connect, sqlite_service):
    client = connect("client-bandit", sqlite_service.url, timeout=PATIENCE)
    assert client.create({"task": "bandit"}).spec["mode"] == "online"
    decision = client.decide({"vector": np.ones(3), "age": np.float32(3)}, actions=ACTIONS)
    assert (decision.ranking[0].id, decision.logged) == (decision.action, True)
    assert [client.reward(decision.event_id, 1) for _ in "12"] == ["accepted", "duplicate"]
    assert (client.reward("nobody", 1), client.cancel(decision.event_id)) == ("unknown", "late")
    page = client.decide(actions=ACTIONS, exclude=["a"], slots=2, defer=True)
    assert {slot.action for slot in page.slots} == {"b", "3"}
    assert client.activate(page.event_id, slot=0) == "accepted"
    assert client.cancel(page.event_id, slot=1) == "accepted"
    assert client.reward(page.event_id, 1, slot=0) == "accepted"
    decisions = client.decide_batch([{"actions": ACTIONS}] * 2)
    rewards = [{"event_id": each.event_id, "reward": 1} for each in decisions]
    assert client.reward_batch(rewards) == ["accepted"] * 2
    assert client.describe().stats["learned"] == 4
    client.delete()
    client.delete()
    with pytest.raises(RefusedError, match="404 unknown_model"):
        client.describe()


def test_labels_are_learned_and_predicted(connect, sqlite_service):
    client = connect(sqlite_service.create("multilabel"))
    lessons = client.learn_batch(
        [{"features": {"word": word}, "labels": [word]} for word in "xy" * 9]
    )
    assert [lesson.model_version for lesson in lessons] == [18] * 18
    assert client.learn({"word": "x"}, labels=["x"]).prediction.labels[0].id == "x"
    assert [label.id for label in client.predict({"word": "y"}, k=1).labels] == ["y"]
    assert client.predict_batch([{"features": {"word": "x"}}])[0].labels[0].id == "x"


def test_a_sequence_has_a_label_for_each_token(connect, network):
    network.faults.append(httpx.Response(200, json={"labels": ["B", "O"], "new_field": 1}))
    assert connect().predict(tokens=["Oslo", "sleeps"]).token_labels == ("B", "O")


def test_a_retry_counts_once(connect, network, sqlite_service):
    client = connect(sqlite_service.create(rewards={"aggregate": "sum"}))
    network.faults += ["lose the answer", 503]
    decision = client.decide(actions=ACTIONS)
    network.faults += ["lose the answer"]
    assert client.reward(decision.event_id, 1) == "duplicate"
    assert client.reward(decision.event_id, 1) == "accepted"
    network.faults += ["lose the answer"]
    client.learn(actions=ACTIONS, action="a", probability=0.5, reward=1)
    assert client.describe().stats.items() >= {"decisions": 1, "learned": 1}.items()


def test_files_move_both_ways(connect, sqlite_service):
    name, file, log, seen = sqlite_service.create("multilabel"), io.BytesIO(), io.BytesIO(), []
    client, copy = (connect(each, sqlite_service.url) for each in (name, f"{name}-copy"))
    client.learn_batch([{"features": {"word": word}, "labels": [word]} for word in "xyz"])
    size = client.download(file, progress=lambda *figures: seen.append(figures))
    assert seen.pop() == (size, size) == (len(file.getvalue()),) * 2
    file.seek(0)
    assert copy.upload(file, progress=lambda *figures: seen.append(figures)).model_version == 3
    assert seen.pop() == (size, size)
    assert copy.predict({"word": "x"}).labels == client.predict({"word": "x"}).labels
    assert client.export(log) == 3
    assert [json.loads(line)["labels"] for line in log.getvalue().splitlines()] == [
        *map(list, "xyz")
    ]
    with pytest.raises(RefusedError, match="`after` is past"):
        client.export(log, after=10**6)
    with pytest.raises(RefusedError, match="unknown_model"):
        connect("nobody", sqlite_service.url).download(empty := io.BytesIO())
    assert not empty.getvalue()


class Broken(httpx.SyncByteStream, httpx.AsyncByteStream):
    """An answer that ends early."""

    def __iter__(self):
        yield b"half"
        raise httpx.ReadError("lost")

    async def __aiter__(self):
        for piece in self:
            yield piece


def test_a_transfer_starts_over_only_if_it_can(connect, network, sqlite_service):
    client, file = connect(sqlite_service.create("multilabel")), io.BytesIO()
    network.faults += [503]
    client.download(file)
    file.seek(0)
    network.faults += [503]
    assert client.upload(file).model_version == 0
    network.faults += [httpx.Response(200, stream=Broken())]
    with pytest.raises(UnavailableError, match="lost"):
        client.download(partial := io.BytesIO())
    assert partial.getvalue() == b"half"


def test_any_route_can_be_called(connect, network, sqlite_service):
    client = connect(name := sqlite_service.create())
    network.faults += [503]
    assert client.request("GET", "/models/{model}")["name"] == name
    assert client.request("POST", "/erase", {"subjects": ["x"], "model": name})["entries"] == 0
    network.faults += [503]
    with pytest.raises(UnavailableError):
        client.request("GET", "/models", may_retry=lambda: False)


def test_a_spec_is_changed_in_part(connect, sqlite_service):
    client = connect(sqlite_service.create(rewards={"window_seconds": 60}))
    updated = client.update({"mode": "frozen"})
    assert updated.changed == (SpecChange(pointer="/mode", from_="online", to="frozen"),)
    assert updated.spec["rewards"]["window_seconds"] == 60
    assert client.update({"mode": "frozen"}).changed == client.describe().changed == ()
    pointers = {change.pointer for change in client.create({"task": "bandit"}).changed}
    assert pointers == {"/mode", "/rewards/window_seconds"}


def test_a_period_is_forgotten_once(connect, network, sqlite_service):
    client = connect(sqlite_service.create("multilabel"))
    client.learn_batch([{"features": {"word": word}, "labels": [word]} for word in "xyz"])
    network.faults += ["lose the answer"]
    forgetting = client.forget(0, datetime.now(UTC))
    assert (forgetting.forgotten, forgetting.stats["learned"]) == (3, 0)
    client.request("POST", f"/models/{{model}}/snapshots/{forgetting.snapshot}/rollback")
    assert client.describe().stats["learned"] == 3
    with pytest.raises(ValueError, match="zone"):
        client.forget(0, datetime(2026, 3, 2))


def test_the_model_can_go_in_the_path(connect, network, sqlite_service):
    client = connect(name := sqlite_service.create(), model_in_path=True)
    decision = client.decide(actions=ACTIONS, defer=True)
    assert client.activate(decision.event_id) == client.reward(decision.event_id, 1) == "accepted"
    assert client.cancel(client.decide_batch([{"actions": ACTIONS}])[0].event_id) == "accepted"
    client.learn(actions=ACTIONS, action="a", probability=0.5, reward=1)
    assert all(each.url.path.startswith(f"/models/{name}/") for each in network.requests)
    assert sqlite_service.stats(name)["learned"] == 2


def test_errors_say_what_went_wrong(connect, network):
    client = connect(api_key="secret", retries=1)
    with pytest.raises(RefusedError) as refusal:
        client.decide(actions=["a", "a"], fallback_after=PATIENCE)
    assert (refusal.value.status, refusal.value.pointer) == (422, "/actions/1")
    with pytest.raises(ValueError, match="float"):
        client.decide({"age": float("nan")}, actions=ACTIONS)
    assert [each.headers["Authorization"] for each in network.requests] == ["Bearer secret"]
    network.faults += [502, 504]
    with pytest.raises(UnavailableError, match="504"):
        client.describe()


def test_a_fallback_cancels_the_decision_that_was_not_used(connect, network, sqlite_service):
    model = sqlite_service.create()
    client = connect(model)
    network.faults += ["lose the answer", 503]
    decision = client.decide(actions=ACTIONS, exclude=["a"], fallback_after=0.01)
    assert (decision.action, decision.fallback, decision.logged) == ("b", True, False)
    assert network.requests[0].extensions["timeout"]["read"] == 0.01
    assert client.reward(decision.event_id, 1) == "unknown"
    assert client.reward_batch([{"event_id": decision.event_id, "reward": 1}]) == ["unknown"]
    client.close()
    stats = eventually(lambda: (stats := sqlite_service.stats(model))["cancelled"] and stats)
    assert stats.items() >= {"decisions": 1, "pending": 0, "learned": 0}.items()


def test_a_server_that_hangs_gives_the_baseline(connect, sqlite_service):
    model = sqlite_service.create()
    client = connect(model, sqlite_service.url, timeout=PATIENCE)
    client.describe()  # With no connection made in time, there would be nothing to cancel.
    sqlite_service.process.send_signal(signal.SIGSTOP)
    try:
        assert client.decide(actions=ACTIONS, event_id="e", fallback_after=0.2).fallback
    finally:
        sqlite_service.process.send_signal(signal.SIGCONT)
    client.close()
    assert sqlite_service.post("/cancel", model=model, event_id="e")["status"] == "duplicate"


def test_a_server_that_is_down_gives_the_baseline(connect):
    client = connect(url=f"http://127.0.0.1:{free_port()}", retries=0)
    assert client.decide(actions=ACTIONS, fallback_after=5).action == "a"
    with pytest.raises(UnavailableError) as failure:
        client.decide(actions=ACTIONS)
    assert not failure.value.may_have_arrived


@pytest.mark.parametrize(
    "slots",
    [2, [{"id": "x", "exclude": ["a"]}, {"id": 7}], [{"id": 0}, {"id": 1, "exclude": ["b", 3]}]],
)
def test_a_fallback_fills_slots_as_the_server_would(sqlite_service, slots):
    question = {"actions": ACTIONS, "slots": slots, "event_id": "e"}
    answer = sqlite_service.post(
        "/predict", model=sqlite_service.create(mode="apprentice"), **question
    )
    assert [(slot.id, slot.action) for slot in baseline_of(question).slots] == [
        (slot["id"], slot["action"]) for slot in answer["slots"]
    ]


def test_it_imports_neither_the_engine_nor_the_server():
    code = "import sys, regretless_client; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "httpx" in modules.split()
    assert not {"numba", "numpy", "fastapi", "regretless", "regretless_service"} & {
        *modules.split()
    }


def test_decisions_are_found_ended_and_undone(connect, sqlite_service):
    client = connect(sqlite_service.create())
    made = [client.decide(actions=["a"], subject="ada", event_id=each) for each in ("..", "a/b")]
    assert client.get_decision("..", explain=True)["reason"] == "only"
    assert client.get_decision("never") is None
    page = client.list_decisions(subject="ada", limit=1)
    rest = client.list_decisions(subject="ada", before=page.next)
    found = [each["event_id"] for each in page.decisions + rest.decisions]
    assert found == [each.event_id for each in reversed(made)]
    assert client.reward(subject="ada", outcomes={"reward": 1}) == "accepted"
    assert client.end_pending(learn=True) == 1
    forgetting = client.forget(0, 2**42)
    assert forgetting.snapshot in [each.name for each in client.list_snapshots()]
    assert (forgetting.model_version, client.roll_back(forgetting.snapshot).model_version) == (0, 2)
