"""Silence is learned at a random age, so that what is learned is right at every age."""

import numpy as np
import pytest

from regretless_service.stats.delays import MOST_ACTIONS, Delays

WINDOW, COUNT = 10**6, 20_000


def lags(random, median):
    return np.minimum(median * random.lognormal(size=COUNT), WINDOW - 1)


@pytest.mark.parametrize("action", ["quick", "slow"])
def test_the_mean_of_what_is_learned_is_the_true_rate_at_any_age(action):
    random, delays, events = np.random.default_rng(0), Delays(WINDOW), []
    medians, times = {"quick": WINDOW / 100, "slow": WINDOW / 4}, np.arange(COUNT) * 100
    for name, median in medians.items():
        events += [(time, name, None) for time in times.tolist()]
        reported = zip(times[::10].tolist(), lags(random, median).astype(int).tolist())
        events += [(time + lag, name, lag) for time, lag in reported if time + lag < times[-1]]
    for time, name, lag in sorted(events, key=lambda each: each[0]):
        delays.decided(name, time) if lag is None else delays.reported(name, time - lag, lag)

    schedule = delays.schedule(action, int(times[-1]))
    waits = np.array([schedule.wait(lot, WINDOW) for lot in random.random(COUNT)])
    arrivals = np.where(random.random(COUNT) < 0.1, lags(random, medians[action]), np.inf)
    for age in (medians[action], 3 * medians[action], WINDOW):
        is_learned = np.minimum(waits, arrivals) <= age
        assert np.mean(arrivals[is_learned] <= age) == pytest.approx(0.1, rel=0.2)
    assert np.median(waits) < 1.5 * medians[action]


def test_ever_new_actions_take_bounded_room():
    delays = Delays(WINDOW)
    for number in range(5000):
        delays.decided("steady" if number % 2 else str(number), number)
    assert "steady" in delays.actions
    assert len(delays.actions) <= 2 * MOST_ACTIONS


def test_reports_that_come_in_the_instant_of_their_decisions():
    delays = Delays(7 * 86_400_000)
    for _ in range(2000):
        delays.decided("a", 0)
        delays.reported("a", 0, 0)
        assert 0 <= delays.schedule("a", 0).wait(0.5, delays.window) <= delays.window
