"""Flags, through OpenFeature's Python provider and through the bare protocol."""

import pytest
from openfeature import api
from openfeature.contrib.provider.ofrep import OFREPProvider
from openfeature.evaluation_context import EvaluationContext

FLAGS, ADA = "/ofrep/v1/evaluate/flags", {"context": {"targetingKey": "ada"}}
KEY, ADMIN = "a-key-for-two-flags-0123", "the-key-of-the-admin-0123"


def new_flag(server, items, **spec):
    name = server.create(**{"catalogue": {}} | spec)
    server.post(f"/models/{name}/catalogue", items=items)
    return name


@pytest.fixture
def flags(sqlite_service, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    api.set_provider(OFREPProvider(sqlite_service.url, timeout=240))
    yield api.get_client()
    api.shutdown()


def test_a_flag_learns_from_rewards_by_subject_and_its_holdout_keeps_the_baseline(
    flags, sqlite_service
):
    items = [{"id": "off", "value": False}, {"id": "on", "value": True}]
    name = new_flag(sqlite_service, items, catalogue={"baseline": ["off"]}, holdout={"share": 0.3})
    shown = {"model": [], "holdout": []}
    for number in range(150):
        context = EvaluationContext(f"user-{number}", {"plan": "free"})
        details = flags.get_boolean_details(name, False, context)
        shown[details.flag_metadata["group"]].append(details.value)
        sqlite_service.post("/reward", model=name, subject=f"user-{number}", reward=+details.value)
    assert sum(shown["model"][-40:]) > 32
    assert not any(shown["holdout"])


def test_an_item_with_no_value_answers_its_id_and_failures_have_their_codes(flags, sqlite_service):
    name, ada = new_flag(sqlite_service, [{"id": "red"}]), EvaluationContext("ada")
    assert flags.get_string_value(name, "none", ada) == "red"
    for flag, context, code in [
        ("absent", ada, "FLAG_NOT_FOUND"),
        ("default", ada, "FLAG_NOT_FOUND"),
        (name, EvaluationContext(), "TARGETING_KEY_MISSING"),
        (name, EvaluationContext("ada", {"mixed": [1, "a"]}), "INVALID_CONTEXT"),
        (new_flag(sqlite_service, []), ada, "GENERAL"),
    ]:
        details = flags.get_string_details(flag, "none", context)
        assert (details.value, details.error_code.value) == ("none", code)
    refusal = sqlite_service.http.post(f"{FLAGS}/{name}", content="{")
    assert (refusal.status_code, refusal.json()["errorCode"]) == (400, "PARSE_ERROR")
    assert sqlite_service.stats(name)["decisions"] == 1


def test_a_bulk_evaluation_is_no_exposure_and_has_the_flags_of_its_key(start_server, tmp_path):
    keys = {"REGRETLESS_DECIDE_KEYS": f"{KEY} flag-*", "REGRETLESS_ADMIN_KEYS": ADMIN}
    server = start_server(f"sqlite:///{tmp_path}/store.db", environment=keys)
    assert server.http.post(FLAGS, json=ADA).status_code == 401
    server.http.headers["Authorization"] = f"Bearer {ADMIN}"
    for name in ("flag-seen", "flag-unseen", "other"):
        spec = {"task": "bandit", "catalogue": {}, "sticky_seconds": 3600}
        server.http.put(f"/models/{name}", json=spec).raise_for_status()
        server.post(f"/models/{name}/catalogue", items=[{"id": "a", "value": 1.5}])

    def ask(path="", **headers):
        return server.http.post(FLAGS + path, json=ADA, headers={"X-API-Key": KEY} | headers)

    first = ask()
    values = {each["key"]: each["value"] for each in first.json()["flags"]}
    assert values == {"flag-seen": 1.5, "flag-unseen": 1.5}
    assert ask(**{"If-None-Match": first.headers["ETag"]}).status_code == 304
    assert (ask("/flag-seen").status_code, ask("/other").status_code) == (200, 403)
    server.skip(601)
    assert [server.stats(name)["learned"] for name in values] == [1, 0]
