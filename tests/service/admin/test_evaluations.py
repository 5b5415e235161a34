"""Recent decisions, exports and what-if jobs, on real servers."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from harness.servers import PATIENCE, eventually
from regretless.errors import ExampleError
from regretless_service.admin import export
from regretless_service.admin.span import Span
from regretless_service.cli import main
from regretless_service.errors import LogTrimmedError
from regretless_service.log.versions import encode
from regretless_service.store.log import Entry
from tests.support.decisions import decision

ACTIONS = ["a", {"id": "b", "features": {"tags": ["new", "red"]}}, "never"]
AWKWARD = {"_multi": "x", "": 1, "a|b: c": [1, 2.5], "bag": [{"on": False}], "text": "two words"}
UNIFORM = {"name": "epsilon_greedy", "epsilon": 1.0}


def play(server, name, size):
    """`a` pays for the kind 0 and `b` for the kind 1."""
    items = [
        {"features": {"kind": f"k{n % 2}", **AWKWARD}, "actions": ACTIONS, "exclude": ["never"]}
        for n in range(size)
    ]
    items = [item | {"event_id": f"e{n}"} for n, item in enumerate(items)]
    answers = server.post("/predict/batch", model=name, items=items)["items"]
    rewards = [
        {"event_id": answer["event_id"], "reward": float(answer["action"] == "ab"[n % 2])}
        for n, answer in enumerate(answers)
    ]
    server.post("/reward/batch", model=name, items=rewards)
    return answers


def settled_model(server):
    name = server.create(explore=UNIFORM)
    play(server, name, 600)
    server.skip(600)
    eventually(lambda: server.stats(name)["evaluation"]["decisions"] == 600)
    return name


def command(server, *arguments):
    result = CliRunner().invoke(main, [*map(str, arguments), "--url", server.url])
    assert result.exit_code == 0, result.output
    return result.stdout


def test_recent_decisions_come_newest_first_with_explanations(server):
    name = server.create()
    answers = play(server, name, 200)
    path = f"/models/{name}/decisions"
    page = server.http.get(path, params={"limit": 3, "explain": True}).json()["decisions"]
    older = server.http.get(path, params={"limit": 200, "before": page[-1]["sequence"]}).json()
    listed = [each["event_id"] for each in page + older["decisions"]]
    assert listed == [answer["event_id"] for answer in reversed(answers)]
    assert page[0]["ranking"] == answers[-1]["ranking"]
    assert page[0]["explanation"]["target"] == page[0]["action"]
    asked = page[0]["request"] | {"model": name, "min_model_version": 200}
    explained = server.post(f"/models/{name}/explain", **asked, target=page[0]["action"])
    assert explained == page[0]["explanation"]
    assert server.stats(name)["decisions"] == 200
    for bad in (b'{"actions": []}', b'{"actions": ["a"], "features": {"x": "\xff"}}', b"{}"):
        assert server.http.post(f"/models/{name}/explain", content=bad).status_code in (400, 422)


def test_an_export_teaches_what_the_log_taught(sqlite_service, tmp_path):
    server = sqlite_service
    name, copy = server.create(), server.create()
    play(server, name, 30)
    slate = server.post("/predict", model=name, actions=ACTIONS, slots=2, subject=17)["event_id"]
    for slot in "01":
        server.post("/reward", model=name, event_id=slate, slot=slot, reward=1)
    server.post("/cancel", model=name, event_id=play_one(server, name))
    server.post("/learn", model=name, actions=ACTIONS, action="a", probability=0.5, reward=1)
    rows = [json.loads(line) for line in command(server, "export", name).splitlines()]
    assert [row["subject"] for row in rows if "slot" in row] == [17, 17]
    facts = [row.pop("log") for row in rows]
    assert [each["kind"] for each in facts] == ["decision"] * 33 + ["example"]
    assert not any(each.get("settled") for each in facts)
    server.post("/learn/batch", model=copy, items=[row for row in rows if "reward" in row])
    ask = {"actions": ACTIONS, "event_id": "same"}
    rankings = [server.post("/predict", model=each, **ask)["ranking"] for each in (name, copy)]
    assert rankings[0] == rankings[1]
    assert command(server, "export", name, "--after", facts[-2]["sequence"]).count("\n") == 1
    for file in (tmp_path / "log.jsonl", tmp_path / "log.dsjson"):
        command(server, "export", name, file)
        train = ["train", str(file), "--task", "bandit", "--output", str(tmp_path / "model")]
        result = CliRunner().invoke(main, train)
        assert result.exit_code == 0, result.output
        assert json.loads(command(server, "evaluate", file, "--json"))["learned"] == 33


def test_exports_that_continue_each_other_are_unbiased_alone_and_together(server, tmp_path):
    def decide(clicks):
        answers = server.post("/predict/batch", model=name, items=[{"actions": ACTIONS}] * 20)
        for answer in answers["items"][:clicks]:
            server.post("/reward", model=name, event_id=answer["event_id"], reward=1)

    def close_windows():
        time.sleep(0.3)  # Skipping leaves the time of day as it is.
        server.skip(601)
        eventually(lambda: not server.stats(name)["pending"])

    name, parts, last = server.create(explore=UNIFORM), [], 0
    for round_ in range(3):
        decide(clicks=5)
        close_windows()
        decide(clicks=15)  # These lie across the seam.
        parts.append(tmp_path / f"{round_}.jsonl")
        command(server, "export", name, parts[-1], "--after", last)
        last = json.loads(parts[-1].read_text().splitlines()[-1])["log"]["sequence"]
        close_windows()
        time.sleep(0.3)
    for files in (parts, parts[1:2], parts[::2]):
        result = json.loads(command(server, "evaluate", *files, "--json"))
        assert (result["decisions"], result["logged"]["estimate"]) == (20 * len(files), 0.25)


@pytest.mark.anyio
async def test_an_export_is_not_continued_across_a_gap():
    span = Span(("name", "generation"), "bandit", 10, 20, 0, 0)
    assert await export.continued(None, span, 0) == span
    with pytest.raises(LogTrimmedError, match="entries 9 to 9"):
        await export.continued(None, span, 8)
    with pytest.raises(ExampleError, match="past the log's last entry"):
        await export.continued(None, span, 21)


def play_one(server, name):
    return server.post("/predict", model=name, actions=ACTIONS)["event_id"]


def test_vowpal_wabbit_learns_the_policy_from_dsjson(sqlite_service, tmp_path):
    vowpalwabbit = pytest.importorskip("vowpalwabbit")
    name, file = sqlite_service.create(explore=UNIFORM), tmp_path / "log.dsjson"
    play(sqlite_service, name, 600)
    command(sqlite_service, "export", name, file)
    workspace = vowpalwabbit.Workspace(f"--cb_adf --dsjson --strict_parse -q CA --quiet -d {file}")
    assert workspace.get_weighted_examples() == 600
    assert workspace.get_sum_loss() / 600 < -0.75
    workspace.finish()


def test_categorical_numbers_of_any_size_are_shown_and_exported(sqlite_service):
    name = sqlite_service.create(features={"categorical": ["ids", "shop.zip"]})
    http, long = sqlite_service.http, "9" * 400
    fields = [
        f'"model": "{name}", "event_id": "one"',
        f'"features": {{"ids": {{"huge": 1e999, "long": {long}}}, "age": 31}}',
        '"actions": [{"id": "a", "features": {"shop": {"zip": 8001, "size": 2.5}}}]',
    ]
    for order in (fields, fields[::-1]):
        assert http.post("/predict", content=f"{{{', '.join(order)}}}").status_code == 200
    sqlite_service.post("/reward", model=name, event_id="one", reward=1)
    (shown,) = http.get(f"/models/{name}/decisions?explain=true").json()["decisions"]
    assert shown["request"]["features"] == {"ids": {"huge": "1e999", "long": long}, "age": 31}
    event = http.get(f"/models/{name}/log?format=dsjson").json()["c"]
    assert event["Context"] == {"ids.huge=1e999": 1, f"ids.long={long}": 1, "age": 31}
    assert event["_multi"][0]["Action"] == {"id=a": 1, "shop.zip=8001": 1, "shop.size": 2.5}


def test_an_erased_decision_keeps_its_facts_and_teaches_nothing():
    head = encode(decision())
    entry = Entry(2, 0, b"decision", head, b'{"closed_by": "window", "signals": []}', b"digest")
    span = Span(("name", "generation"), "bandit", 1, 2, 0, 10**9)
    row = json.loads(export.as_jsonl([entry], span))
    assert (list(row), row["log"]["erased"], row["log"]["reward"]) == (["event_id", "log"], True, 0)
    assert export.Dsjson(())([entry], span) == b""


def test_a_better_candidate_is_found_promoted_and_rolled_back(server, tmp_path):
    name = settled_model(server)
    path = f"/models/{name}/evaluations"
    result = json.loads(command(server, "evaluate", "--name", name, "--json"))
    (candidate,) = result["candidates"]
    assert (result["decisions"], candidate["verdict"]) == (600, "better")
    assert candidate["doubly_robust"] == pytest.approx(1, abs=0.1)
    command(server, "export", name, tmp_path / "log.jsonl")
    assert json.loads(command(server, "evaluate", tmp_path / "log.jsonl", "--json")) == result

    (job,) = server.http.get(path).json()["evaluations"]
    promote = f"{path}/{job['id']}/promote"
    assert server.http.post(promote, json={"candidate": 1}).status_code == 422
    server.post("/learn", model=name, actions=ACTIONS, action="a", probability=0.5, reward=1)
    with ThreadPoolExecutor() as pool:
        promoted, beside = pool.map(lambda _: server.post(promote, candidate=0), range(2))
    assert (
        promoted["snapshot"] == beside["snapshot"] == server.post(promote, candidate=0)["snapshot"]
    )
    assert len(server.http.get(f"/models/{name}/snapshots").json()["snapshots"]) == 1
    assert (promoted["stack"], promoted["model_version"]) == (candidate["stack"], 601)
    restored = server.post(f"/models/{name}/snapshots/{promoted['snapshot']}/rollback")
    assert restored["spec"]["explore"]["epsilon"] == 1
    again = server.post(promote, candidate=0)
    assert (again["stack"], again["snapshot"] == promoted["snapshot"]) == (promoted["stack"], False)


def test_a_job_is_seen_and_cancelled_from_another_server(redis_service, start_server):
    name, other = redis_service.create(), start_server(redis_service.store)
    path = f"/models/{name}/evaluations"
    jobs = [redis_service.http.post(path, json={"candidates": [{}]}).json() for _ in range(3)]
    assert jobs[2]["code"] == "evaluation_conflict"
    cancelled, kept = (f"{path}/{job['id']}" for job in jobs[:2])
    assert other.http.post(f"{cancelled}/promote", json={"candidate": 0}).status_code == 409
    assert other.http.delete(cancelled).status_code == 204
    eventually(lambda: other.http.get(kept).json()["status"] != "running", PATIENCE)
    assert other.http.get(kept).json()["result"]["candidates"][0]["verdict"] == "too_early"
    assert redis_service.http.get(cancelled).status_code == 404


@pytest.mark.parametrize(
    ("candidates", "pointer"),
    [
        ([], "/candidates"),
        ([{}, {"explore": "nonsense"}], "/candidates/1/explore"),
        ([{"task": "binary"}], "/candidates/0/task"),
    ],
)
def test_bad_candidates_are_refused(sqlite_service, candidates, pointer):
    path = "/models/default/evaluations"
    response = sqlite_service.http.post(path, json={"candidates": candidates})
    assert response.status_code == 422
    assert response.json()["errors"][0]["pointer"].startswith(pointer)
    assert sqlite_service.http.get(path).json() == {"evaluations": []}
