"""`demo`, `simulate` and the load test."""

import csv
import re
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest

from harness.servers import PATIENCE, Process, eventually
from tests.service.cli.samples import printed, write_fruit


def model_names(url):
    return set(re.findall(r'"name": ?"([^"]+)"', httpx.get(f"{url}/models").text))


def test_the_demo_climbs_above_chance(run):
    ending = re.search(r"([\d.]+) times that of chance", run("demo --visits 3000").stdout)
    assert float(ending[1]) > 2


def test_the_demo_names_a_port_that_is_taken(run, url):
    assert "cannot listen on port" in run(f"demo --port {httpx.URL(url).port}", status=1).stderr


def test_the_live_demo_opens_its_dashboard_and_comes_to_a_verdict(tmp_path):
    opened = tmp_path / "opened"
    browser = tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > "{opened}"\n')
    browser.chmod(0o755)
    demo = Process(tmp_path)
    demo.command = [Path(sys.executable).with_name("regretless"), "demo", "--live"]
    demo.command.append(f"--port={demo.port}")
    demo.environment["BROWSER"] = str(browser)
    demo.is_ready = lambda: opened.exists() and opened.read_text().strip()
    with demo, httpx.Client(base_url=demo.is_ready(), trust_env=False, timeout=PATIENCE) as http:
        assert http.base_url.port == demo.port
        assert "<title>Regretless" in http.get("/").text

        def is_better():
            time.sleep(1)
            return http.get("/models/default").json()["stats"]["lift"]["verdict"] == "better"

        eventually(is_better, PATIENCE)
        demo.process.terminate()
        demo.process.wait(PATIENCE)
        with pytest.raises(httpx.TransportError):
            http.get("/")


def test_simulate_learns_in_process_and_over_http(run, url):
    write_fruit(rows=400, label="name")
    here = printed(run("simulate fruit.csv"))
    assert (here["rows"], here["actions"]) == (400, 3)
    assert here["error"] < 0.3

    before = model_names(url)
    assert printed(run(f"simulate fruit.csv --url {url}"))["error"] < 0.3
    assert model_names(url) == before


def test_the_load_test_reports_rates_percentiles_and_reward(url, tmp_path):
    before = model_names(url)
    locustfile = Path(__file__).parents[3] / "loadtest" / "locustfile.py"
    flags = "--headless --only-summary -u 5 -r 5 -t 3s --reward-delay 0.1 --csv run"
    result = subprocess.run(
        [sys.executable, "-m", "locust", "-f", locustfile, "--host", url, *flags.split()],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert result.returncode == 0, result.stderr
    with (tmp_path / "run_stats.csv").open() as file:
        routes = {row["Name"]: row for row in csv.DictReader(file)}
    assert all(float(routes[path]["99%"]) >= 0 for path in ("/predict", "/reward", "/learn"))
    assert re.search(r"Reward reached: 0\.\d+", result.stdout)
    assert re.search(r"articles model learned [1-9]", result.stdout)
    assert model_names(url) == before


def test_simulate_names_a_row_whose_features_are_bad(run):
    Path("rows.jsonl").write_text('{"label": "a"}\n{"features": {"x": [1, "a"]}, "label": "b"}\n')
    assert "rows.jsonl, line 2" in run("simulate rows.jsonl", status=1).stderr
    assert printed(run("simulate rows.jsonl --skip-bad-rows"))["rows"] == 1
