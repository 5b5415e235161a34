"""The defence against freak rewards spares the rewards that are rare but real."""

import numpy as np
import pytest

from regretless.native import Doubles, compiled
from regretless.reductions.bandit.reward_scale import RewardScale


@compiled
def _admit_all(scale: RewardScale, rewards: Doubles, out: Doubles) -> None:
    for i in range(len(rewards)):
        out[i] = scale.admit(rewards[i])


def standard(rewards):
    scale, out = RewardScale(), np.empty(len(rewards))
    _admit_all(scale, np.array(rewards, float), out)
    return scale, out


@pytest.mark.parametrize("rate", [0.001, 0.04, 0.5, 0.99])
def test_clicks_pass_unchanged(rate):
    for seed in range(20):
        clicks = np.random.default_rng(seed).random(5000) < rate
        assert (standard(clicks)[1] == clicks).all()


@pytest.mark.parametrize(
    "amounts",
    [lambda rng, n: rng.lognormal(3, 1.5, n), lambda rng, n: 10 + 10 * rng.pareto(1.5, n)],
    ids=["lognormal", "pareto"],
)
def test_heavy_tailed_revenue_is_hardly_ever_clipped(amounts):
    kept, clipped = [], 0
    for seed in range(30):
        rng = np.random.default_rng(seed)
        revenue = amounts(rng, 50_000) * (rng.random(50_000) < 0.05)
        scale, out = standard(revenue)
        learned, real = (scale.origin + scale.unit * out)[2000:], revenue[2000:]
        kept.append(learned.sum() / real.sum())
        clipped += (~np.isclose(learned, real)).sum()
    assert np.median(kept) == pytest.approx(1)
    assert np.mean(kept) > 0.97
    assert clipped < 30


def test_a_jackpot_counts_in_full_from_its_third_time():
    out = standard([0, 1] * 20 + [500, 0, 500, 0, 500, -500])[1]
    assert out[40:].tolist() == [11, 0, 11, 0, 500, -500]


@pytest.mark.parametrize("freak", [1e6, -1e6, 1e15])
@pytest.mark.parametrize("place", [0, 1, 2, 5, 50, 150, 300])
def test_a_freak_anywhere_is_bounded_and_forgotten(freak, place):
    rewards = [0] * 100 + [1, 0, 0] * 100
    rewards.insert(place, freak)
    out = standard(rewards)[1]
    assert np.abs(out).max() <= 11
    assert out[-3:].tolist() == [1, 0, 0]


def test_units_set_by_mere_noise_are_given_up():
    out = standard([0.3, 0.1 + 0.2] * 20 + [1.3, 0.3] * 5)[1]
    assert out[-2:] == pytest.approx([1, 0])
