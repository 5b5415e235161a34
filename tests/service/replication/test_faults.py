"""A few rounds of the fault harness, and proof that it can fail."""

import sys
from pathlib import Path

import pytest

from harness.faults.deployment import ONE_LEARNER, Deployment
from harness.faults.faults import FAULTS
from harness.faults.rounds import play, schedule

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it limits other processes' files")

ROUNDS = {
    "redis": [
        "kill -9 in a checkpoint",
        "dropped connections",
        "half-answered connections",
        "Redis restart",
        "Redis out of memory",
    ],
    ONE_LEARNER: ["killed learner", "paused learner"],
    "sentinel": ["Sentinel failover", "paused replica"],
    "sqlite": ["full disk", "corrupt newest checkpoint"],
}


@pytest.mark.parametrize("kind", ROUNDS)
def test_nothing_is_lost_or_learned_twice(tmp_path, kind):
    with Deployment(kind, tmp_path, seed=1) as deployment:
        for played in play(deployment, ROUNDS[kind], seed=1):
            assert played.violations == [], played.fault
            assert played.retries or "paused" in played.fault, f"{played.fault} missed"


def test_the_harness_catches_planted_bugs(tmp_path):
    program = [sys.executable, str(Path(__file__).parents[2] / "support" / "planted_bugs.py")]
    with Deployment("redis", tmp_path, seed=1, program=program) as deployment:
        (played,) = play(deployment, ["half-answered connections"], seed=1)
    for violation in ("was learned twice", "acknowledged and never learned", "a replica differs"):
        assert violation in " ".join(played.violations)


def test_a_schedule_is_seeded_and_leaves_no_fault_out():
    assert schedule(100, seed=1) == schedule(100, seed=1) != schedule(100, seed=2)
    for kind, faults in schedule(100, seed=1).items():
        assert set(faults) == set(FAULTS[kind])
