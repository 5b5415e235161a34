"""Thompson sampling and Vowpal Wabbit, in a `World`."""

import numpy as np

from bench.quality.bandit.episode import Floats
from bench.quality.bandit.money.world import World
from bench.quality.bandit.vowpal import Setting
from regretless.native import DoubleMatrix, Integers, compiled

VW_GRID = [
    Setting(f"{flags} -q xa", zero_cost=0)
    for flags in (
        "--epsilon 0.05",
        "--epsilon 0.2",
        "--epsilon 0.1 -l 5",
        "--squarecb --gamma_scale 1",
        "--squarecb --gamma_scale 0.1 -l 5",
        "--bag 4",
    )
]


def thompson(world: World, seed: int) -> Floats:
    """A Beta posterior of each segment's conversion, times the action's mean basket so far.

    An action that has sold nothing has the mean basket of all. For clicks, every basket is 1.
    """
    return world.earned(_thompson(world.shown, world.rewards, world.period, seed))


@compiled
def _thompson(shown: Integers, rewards: DoubleMatrix, period: int, seed: int) -> Integers:
    np.random.seed(seed)
    count, choices = rewards.shape[1], np.empty_like(shown)
    sold, unsold = np.ones((shown.max() + 1, count)), np.ones((shown.max() + 1, count))
    sales, revenue = np.zeros(count), np.zeros(count)
    for time, segment in enumerate(shown):
        best, usual = -1.0, revenue.sum() / sales.sum() if sales.sum() else 1.0
        for action in range(count):
            basket = revenue[action] / sales[action] if sales[action] else usual
            draw = basket * np.random.beta(sold[segment, action], unsold[segment, action])
            if draw > best:
                best, choices[time] = draw, action
        if (time + 1) % period:
            continue
        for past in range(time + 1 - period, time + 1):
            action, reward = choices[past], rewards[past, choices[past]]
            sold[shown[past], action] += reward > 0.0
            unsold[shown[past], action] += reward == 0.0
            sales[action] += reward > 0.0
            revenue[action] += reward
    return choices
