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
    for name in ("headlines", "shop", "tickets", "routing", "prices", "triage"):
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


def test_triage_automates_most_and_leaves_a_stranger_to_a_person(run):
    output = run("examples/triage.py")
    automated, right = map(int, re.search(r"day 4: (\d+) of 100 automated, (\d+)", output).groups())
    assert automated >= 75
    assert right >= 0.9 * automated
    assert output.endswith("True (unfamiliar)\n")


def test_prices_prove_their_gain_where_there_is_one(run):
    output = run("examples/prices.py")
    assert "day 12: The model does better" in output
    assert "comparison: better" in output
    assert "newsletter: better" not in output


def test_routing_keeps_to_each_budget_and_nearly_to_the_large_models_quality(run):
    lines = re.findall(
        r"budget \$(.*): spent \$(.*) a call, quality (.*)", run("examples/routing.py")
    )
    budgets, spent, quality = zip(*(map(float, each) for each in lines))
    assert spent == pytest.approx(budgets, rel=0.08)
    assert quality[0] > 0.8 > quality[1] > 0.66
