"""The manual's code runs as it is written."""

import importlib
import json
import os
import subprocess
import sys

import pytest

from harness.servers import Server
from regretless import Model, registry
from tests.docs.pages import PAGES, ROOT, blocks

DEFAULT_URL = "http://127.0.0.1:8000"
TUTORIAL = "docs/tutorial.md"


@pytest.fixture(scope="module")
def own_server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    with Server(folder, f"sqlite:///{folder}/regretless.db") as server:
        yield server


@pytest.fixture
def new_server(own_server):
    """A server whose `default` has learned nothing."""
    own_server.http.delete("/models/default").raise_for_status()
    return own_server


@pytest.fixture
def curl(new_server):
    """Runs a page's `curl` lines, changed in nothing but the server's address."""

    def call(line):
        assert line.count(" localhost:8000/") == 1, line
        line = line.replace(" localhost:8000/", f" {new_server.url}/")
        return json.loads(
            subprocess.check_output(["sh", "-c", line], env={"PATH": os.environ["PATH"]})
        )

    def run(page):
        lines = "".join(blocks(page, "sh")).splitlines()
        return [call(line) for line in lines if line.startswith("curl ")]

    return run


def test_the_readmes_three_calls_teach_a_model(curl):
    first, reward, second = curl("README.md")
    assert (first["model_version"], reward["status"], second["model_version"]) == (0, "accepted", 1)
    before, after = (
        {each["id"]: each["probability"] for each in answer["ranking"]}
        for answer in (first, second)
    )
    assert after[first["action"]] > before[first["action"]]


def test_the_calls_that_introduce_specs(curl):
    created, learned, predicted = curl("docs/specs.md")
    assert (created["spec"]["task"], learned["status"]) == ("binary", "accepted")
    assert predicted["label"] is True


def test_the_calls_that_introduce_bandits(curl):
    _, decision, reward, model, ranged = curl("docs/bandits.md")
    assert ranged["spec"]["rewards"]["range"] == [0, 2000]
    assert (decision["event_id"], reward["status"]) == ("v1", "accepted")
    assert (model["stats"]["rewarded"], model["stats"]["pending"]) == (1, 1)


def test_the_calls_that_introduce_outcomes(curl):
    *_, order, router = curl("docs/outcomes.md")
    assert (order["status"], order["event_id"]) == ("accepted", "v1")
    assert router["spec"]["max_share"] == {"large": 0.2}


def test_the_calls_that_introduce_flags(curl):
    _, _, flag, reward = curl("docs/openfeature.md")
    assert flag["value"] in ("#888", "#0a0")
    assert reward["event_id"] == flag["metadata"]["event_id"]


def test_the_tutorial_ends_with_a_proved_gain(curl, new_server, tmp_path):
    assert curl(TUTORIAL)[2]["status"] == "accepted"
    (tmp_path / "visitors.py").write_text(*blocks(TUTORIAL, "python"))
    environment = os.environ | {"REGRETLESS_URL": new_server.url, "NO_PROXY": "127.0.0.1"}
    said = subprocess.check_output([sys.executable, tmp_path / "visitors.py"], env=environment)
    assert said.startswith(b"The model does better than the baseline")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python") and page != TUTORIAL]
)
def test_python_runs(page, request, tmp_path, monkeypatch):
    code = blocks(page, "python")
    if any("regretless_client" in block or DEFAULT_URL in block for block in code):
        url = request.getfixturevalue("new_server").url
        code = [block.replace(DEFAULT_URL, url) for block in code]
        assert not any(":8000" in block for block in code), f"write the address as {DEFAULT_URL}"
        monkeypatch.setenv("REGRETLESS_URL", url)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for block in code:
        exec(compile(block, ROOT / page, "exec"), names)


def test_the_reduction_for_contributors_can_be_registered_and_learns(tmp_path, monkeypatch):
    source, entry = blocks("CONTRIBUTING.md", "py")
    ((name, path),) = eval("{" + entry + "}").items()
    package, module, _ = f"regretless.{path}".rsplit(".", 2)
    (tmp_path / f"{module}.py").write_text(source, encoding="utf-8")
    folder = importlib.import_module(package)
    monkeypatch.setattr(folder, "__path__", [*folder.__path__, str(tmp_path)])
    monkeypatch.setitem(registry.REGISTRY["multiclass"], name, path)

    model = Model({"task": "multiclass", "reduction": {"name": name, "alpha": 0.3}})
    for colour in ["red", "green", "blue"] * 200:
        model.learn({"colour": colour}, label=colour)
    best = model.predict({"colour": "green"})["labels"][0]
    assert model.stack == [name, "linear"]
    assert best == {"id": "green", "score": pytest.approx(0.7, abs=0.03)}
