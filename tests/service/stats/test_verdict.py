"""The always-on evaluation, on logs in which clicks close long before the decisions without."""

import numpy as np
import pytest

from harness.servers import eventually
from regretless_service.log.decisions import Closing, close
from regretless_service.log.spec_fields import Rewards
from regretless_service.stats import verdict
from regretless_service.stats.verdict import RunningVerdict
from regretless_service.store.log import Entry
from regretless_service.store.operations import Signal
from tests.support.decisions import decision

WINDOW = 10_000


def log_of(size, rate, downtime=0):
    """One decision every 10 ms of uptime, as (uptime when logged, entry, record)."""
    random, log = np.random.default_rng(0), []
    for number in range(size):
        made, clicked = 10 * number, random.random() < rate
        rewards = Rewards(window_seconds=WINDOW / 1000)
        decided = decision(
            str(number), made, "ab"[random.integers(2)], {"a": 0.5, "b": 0.5}, rewards
        )
        closing = Closing("reward", [Signal(made, 1.0)]) if clicked else Closing("window", [])
        logged = made + (5 if clicked else WINDOW)
        time = logged + downtime * (logged > 2 * WINDOW)
        log.append((logged, Entry(0, time, b"decision", b"", b"", b""), close(decided, closing)))
    return sorted(log, key=lambda each: each[0])


@pytest.mark.parametrize("downtime", [0, 100 * WINDOW])
def test_only_decisions_whose_window_has_ended_are_counted(downtime):
    fold = RunningVerdict()
    for position, (uptime, entry, closed) in enumerate(log_of(4000, 0.3, downtime)):
        fold.add(entry, closed)
        if position % 200 == 0:
            report = fold.report("online", uptime)
            assert report["decisions"] == len(range(0, uptime - WINDOW, 10))
            assert (
                not report["decisions"] or report["live"]["lower"] < 0.3 < report["live"]["upper"]
            )
    assert fold.report("online", 10**9)["decisions"] == 4000


def test_too_many_early_rewards_are_sampled_without_bias(monkeypatch):
    monkeypatch.setattr(verdict, "MOST_HELD", 100)
    fold = RunningVerdict()
    for _, entry, closed in log_of(20_000, 0.3):
        fold.add(entry, closed)
        assert len(fold.held) <= 100
    report = fold.report("online", 10**9)
    assert 1000 < report["decisions"] < 10_000
    assert report["live"]["estimate"] == pytest.approx(0.3, abs=0.025)


def test_a_served_bandit_is_found_to_beat_its_baseline(server):
    explore = {"name": "epsilon_greedy", "epsilon": 0.4}
    name = server.create(explore=explore, rewards={"window_seconds": 86_400})
    assert server.stats(name)["evaluation"]["verdict"] == "too_early"

    def play(size):
        items = [{"actions": ["poor", "good"]}] * size
        answers = server.post("/predict/batch", model=name, items=items)["items"]
        rewards = [
            {"event_id": each["event_id"], "reward": float(each["action"] == "good")}
            for each in answers
        ]
        server.post("/reward/batch", model=name, items=rewards)

    play(20)
    assert server.stats(name)["evaluation"]["decisions"] == 0
    spec = {"task": "bandit", "explore": explore, "rewards": {"window_seconds": 600}}
    assert server.http.put(f"/models/{name}", json=spec).status_code == 200
    play(300)
    server.skip(600)
    eventually(lambda: server.stats(name)["evaluation"]["decisions"] == 300)
    evaluation = server.stats(name)["evaluation"]
    assert (evaluation["verdict"], evaluation["baseline"]["estimate"]) == ("better", 0)
    assert evaluation["history"][-1]["gain"] == evaluation["gain"]
    assert server.post(f"/models/{name}/reset")["stats"]["evaluation"]["decisions"] == 0


def test_an_apprentice_gets_no_verdict(sqlite_service):
    name = sqlite_service.create(mode="apprentice", rewards={"window_seconds": 0.01})
    sqlite_service.post("/predict", model=name, actions=["a", "b"])
    eventually(lambda: sqlite_service.stats(name)["expired"])
    evaluation = sqlite_service.stats(name)["evaluation"]
    assert (evaluation["verdict"], evaluation["decisions"]) == ("unsupported", 0)
