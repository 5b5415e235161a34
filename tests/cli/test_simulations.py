"""`demo`, `simulate` and the load test."""

import csv
import re
import subprocess
import sys
from pathlib import Path

import httpx

from tests.cli.samples import printed, write_fruit


def model_names(url):
    return set(re.findall(r'"name": ?"([^"]+)"', httpx.get(f"{url}/models").text))


def test_the_demo_climbs_above_chance(run):
    ending = re.search(r"([\d.]+) times that of chance", run("demo --visits 3000").stdout)
    assert float(ending[1]) > 2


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
    locustfile = Path(__file__).parents[2] / "loadtest" / "locustfile.py"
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
