"""The examples, run as a user would run them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def run(sqlite_service):
    def run(*arguments):
        environment = os.environ | {"REGRETLESS_URL": sqlite_service.url, "NO_PROXY": "127.0.0.1"}
        done = subprocess.run(
            [sys.executable, *arguments], env=environment, cwd=ROOT, capture_output=True, text=True
        )
        assert (done.returncode, done.stderr) == (0, "")
        print(done.stdout)
        return done.stdout

    yield run
    for name in ("headlines", "shop", "tickets", "routing"):
        sqlite_service.http.delete(f"/models/example-{name}")


def test_headlines_finds_each_readers_best(run):
    assert run("examples/headlines.py").endswith("phone: question\ndesktop: numbers\n")


def test_the_shop_learns_each_visitors_hobby(run):
    output = run("examples/shop.py")
    clicks = [float(each) for each in re.findall(r"([\d.]+) clicks a page", output)]
    assert clicks[-2] > max(1.2 * clicks[0], 3 * clicks[-1])


def test_tickets_get_their_tags(run):
    output = run("examples/tickets.py")
    assert int(re.search(r"day 4: (\d+)%", output)[1]) >= 90
    assert output.endswith(": billing login\n")


def test_routing_beats_the_large_model_on_few_judgements(run):
    output = run("examples/routing.py")
    routed, large = map(float, re.search(r"day 4: routed (.*), always large (.*)", output).groups())
    learned, prompts = map(int, re.search(r"from (\d+) of (\d+)", output).groups())
    assert routed > large + 0.05
    assert learned / prompts == pytest.approx(0.05, abs=0.01)
