"""Snapshots keep a model as it was, and rolling back returns to it."""

from regretless import Model


def teach(server, name, label, times=20):
    items = [{"features": {"word": "refund"}, "label": label}] * times
    server.post("/learn/batch", model=name, items=items)


def test_rolling_back_undoes_bad_data_and_learning_goes_on(server, tmp_path):
    name = server.create("binary")
    teach(server, name, True)
    good = server.post("/predict", model=name, features={"word": "refund"})
    taken = server.http.put(f"/models/{name}/snapshots/good")
    assert (taken.status_code, taken.json()["model_version"]) == (201, 20)
    teach(server, name, False, 200)
    assert server.post("/predict", model=name, features={"word": "refund"})["label"] is False

    assert server.post(f"/models/{name}/snapshots/good/rollback")["model_version"] == 20
    assert server.post("/predict", model=name, features={"word": "refund"}) == good
    teach(server, name, True)
    assert server.stats(name)["learned"] == 40

    file = tmp_path / "good.model"
    file.write_bytes(server.http.get(f"/models/{name}/snapshots/good/file").content)
    assert Model.load(file).predict({"word": "refund"})["probability"] == good["probability"]


def test_a_snapshot_is_never_overwritten_and_outlives_other_changes(server):
    name = server.create()
    path = f"/models/{name}/snapshots"
    taken = server.http.put(f"{path}/a").json()
    assert server.http.put(f"{path}/a").json()["code"] == "snapshot_exists"
    assert server.http.put(f"{path}/-").status_code == 422
    server.http.put(f"/models/{name}", json={"task": "bandit", "rewards": {"default": None}})
    server.post(f"/models/{name}/reset")
    assert server.http.get(path).json() == {"snapshots": [taken]}
    assert server.post(f"{path}/a/rollback")["spec"]["rewards"]["default"] is None

    assert server.http.delete(f"{path}/a").status_code == 204
    assert server.http.get(path).json() == {"snapshots": []}
    for response in server.http.delete(f"{path}/a"), server.http.post(f"{path}/a/rollback"):
        assert (response.status_code, response.json()["code"]) == (404, "unknown_snapshot")


def test_a_namesake_has_another_generation_and_no_snapshots(server):
    name = server.create("binary")
    first = server.http.get(f"/models/{name}").json()["generation"]
    server.http.put(f"/models/{name}/snapshots/a")
    server.http.delete(f"/models/{name}")
    assert server.http.put(f"/models/{name}", json={"task": "binary"}).json()["generation"] != first
    assert server.http.get(f"/models/{name}/snapshots").json() == {"snapshots": []}
