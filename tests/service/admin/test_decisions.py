"""Finding decisions, open or closed, and ending open ones early."""

from urllib.parse import quote

import pytest

from harness.workers import worker
from regretless_service.admin import decisions
from regretless_service.log.records import load_decision

ACTIONS = ["a", "b"]


def listed(server, name, **asked):
    """Every page."""
    found, page = [], {"next": None}
    while True:
        before = {} if page["next"] is None else {"before": page["next"]}
        page = server.http.get(f"/models/{name}/decisions", params=asked | before).json()
        found += [each["event_id"] for each in page["decisions"]]
        if page["next"] is None:
            return found


def test_one_decision_is_found_open_closed_and_after_its_id_is_forgotten(server):
    name, event_id = server.create(rewards={"aggregate": "sum"}), 'a/b?"é'
    path = f"/models/{name}/decisions/{quote(event_id, safe='')}"
    asked = {"actions": ACTIONS, "event_id": event_id, "features": {"x": 1}, "subject": "ada"}
    answer = server.post(f"/models/{name}/predict", **asked)
    shown = server.http.get(path).json()
    assert (shown["status"], shown["closed_by"], shown["reward"]) == ("open", None, None)
    assert (shown["request"], shown["ranking"]) == (asked, answer["ranking"])
    server.post(f"/models/{name}/reward", event_id=event_id, reward=2)
    rewarded = server.http.get(path).json()
    assert rewarded == shown | {"reward": 2, "outcomes": rewarded["outcomes"]}
    assert rewarded["outcomes"]["reward"]["value"] == 2
    server.post(f"/models/{name}/predict/batch", items=[{"actions": ACTIONS}] * 100)
    server.skip(600 + 3600)
    shown = server.http.get(path, params={"explain": True}).json()
    assert (shown["status"], shown["closed_by"], shown["reward"]) == ("closed", "window", 2)
    assert shown["explanation"]["target"] == answer["action"]
    assert server.http.get(f"/models/{name}/decisions/a").json()["code"] == "unknown_event"


def test_decisions_are_listed_by_subject_and_status_in_pages(server):
    name, subjects = server.create(), ["ada", "adam", "zoë", 17]
    items = [
        {
            "actions": ACTIONS,
            "event_id": str(n),
            "subject": subjects[n % 4],
            "features": {"x": "ada"},
        }
        for n in range(24)
    ]
    server.post("/predict/batch", model=name, items=items)
    server.post("/reward/batch", model=name, items=[{"event_id": n, "reward": 1} for n in "401"])
    assert listed(server, name, limit=5)[:5] == ["1", "0", "4", "23", "22"]
    assert sorted(listed(server, name, limit=5), key=int) == [str(n) for n in range(24)]
    assert listed(server, name, subject="ada", limit=2) == ["0", "4", "20", "16", "12", "8"]
    assert listed(server, name, subject="ada", status="open") == ["20", "16", "12", "8"]
    assert listed(server, name, status="closed", limit=1) == ["1", "0", "4"]
    assert len(listed(server, name, subject="zoë")) == len(listed(server, name, subject=17)) == 6
    assert listed(server, name, subject="nobody") == []
    refusal = server.http.get(f"/models/{name}/decisions", params={"event_id": "4"})
    assert (refusal.status_code, refusal.json()["errors"][0]["pointer"]) == (422, "/event_id")


@pytest.mark.anyio
async def test_an_open_decision_is_found_when_the_log_is_trimmed_past_it(store_url):
    async with worker(store_url, retention_bytes=0) as loop:
        for number in range(6):
            await loop.post("/predict", actions=ACTIONS, event_id=str(number), subject="ada")
            await loop.checkpoint()
        assert len(await loop.entries()) == 2
        found, before, has_more = [], None, True
        while has_more:
            page, has_more = await decisions.latest(loop, "default", 4, before, "ada", None)
            found += [load_decision(each.head).event_id for each in page]
            before = page[-1].sequence
        assert found == list("543210")
        assert (await loop.post("/reward", event_id="0", reward=1))["model_version"] == 1


def test_open_decisions_can_be_closed_or_dropped_and_a_hint_comes_first(start_server, store_url):
    server = start_server(store_url, "--max-pending=10")
    path = f"/models/{server.create(rewards={'aggregate': 'sum', 'window_seconds': 86_400})}"

    def decide(*ids):
        items = [{"actions": ACTIONS, "event_id": each} for each in ids]
        return server.http.post(f"{path}/predict/batch", json={"items": items})

    def stats():
        return server.http.get(path).json()["stats"]

    decide(*"abcd")
    server.post(f"{path}/reward", event_id="a", reward=3)
    assert stats()["hints"] == []
    server.skip(0)
    decide(*"efghij")
    assert [hint["code"] for hint in stats()["hints"]] == ["many_pending"]
    assert "/pending/close" in decide("k").json()["detail"]

    later = server.http.get(f"{path}/decisions/e").json()["time"]
    assert server.post(f"{path}/pending/close", before=later) == {"ended": 4}
    closed = server.http.get(f"{path}/decisions/a").json()
    assert (closed["closed_by"], closed["reward"], stats()["learned"]) == ("operator", 3, 4)
    assert server.http.post(f"{path}/pending/drop").json() == {"ended": 6}
    assert stats().items() >= {"learned": 4, "pending": 0, "cancelled": 6, "hints": []}.items()
    assert decide("k").status_code == 200
