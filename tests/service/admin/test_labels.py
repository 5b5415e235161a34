"""Renaming and retiring labels over HTTP."""

import pytest


def taught(server):
    model = server.create("multilabel")
    for tag in ["a/b", "sql", "css"] * 5:
        server.post("/learn", model=model, features={"word": tag}, labels=[tag])
    return model


def ranked(server, model):
    return server.post("/predict", model=model, features={"word": "a/b"})["labels"]


def test_a_restart_replays_the_changes(start_server, store_url):
    server = start_server(store_url)
    model = taught(server)
    score = ranked(server, model)[0]["score"]
    for _ in range(2):
        server.post(f"/models/{model}/labels/rename", label="a/b", to="experiments")
    assert ranked(server, model)[0] == {"id": "experiments", "score": score}
    server.post(f"/models/{model}/labels/retire", label="sql")
    described = server.post(f"/models/{model}/labels/retire", label="css")
    assert (described["stats"]["labels_retired"], described["model_version"]) == (2, 15)
    server.post(f"/models/{model}/labels/restore", label="sql")
    server.post("/learn", model=model, features={"word": "a/b"}, labels=["a/b", "css"])
    before = ranked(server, model)
    assert [each["id"] for each in before] == ["experiments", "sql"]
    assert before[0]["score"] > score

    server.kill()
    server.start()
    assert ranked(server, model) == before


@pytest.mark.parametrize(
    ("route", "body", "status", "code"),
    [
        ("rename", {"label": "nothing", "to": "x"}, 404, "unknown_label"),
        ("retire", {"label": "nothing"}, 404, "unknown_label"),
        ("rename", {"label": "sql", "to": "css"}, 409, "label_taken"),
        ("rename", {"label": "sql"}, 422, "invalid_request"),
        ("rename", {"label": "sql", "to": "x" * 257}, 422, "limit_exceeded"),
        ("retire", {"label": "sql", "to": "x"}, 422, "invalid_request"),
    ],
)
def test_a_bad_change_is_refused_and_changes_nothing(sqlite_service, route, body, status, code):
    model = taught(sqlite_service)
    before = ranked(sqlite_service, model)
    response = sqlite_service.http.post(f"/models/{model}/labels/{route}", json=body)
    assert (response.status_code, response.json()["code"]) == (status, code)
    assert ranked(sqlite_service, model) == before


def test_a_bandit_has_no_labels_to_change(sqlite_service):
    response = sqlite_service.http.post("/models/default/labels/retire", json={"label": "a"})
    assert (response.status_code, "no set of labels" in response.text) == (422, True)
