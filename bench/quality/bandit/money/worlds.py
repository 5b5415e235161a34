"""The worlds, and the faults that befall them."""

import csv
import gzip
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from bench.quality.bandit.episode import Floats, Json
from bench.quality.bandit.money.world import World


def offers(seed: int, rates: ArrayLike, prices: ArrayLike, length: int, spread: float = 0) -> World:
    """A row of conversion `rates` for each segment. Baskets are lognormal about the `prices`."""
    generator, table, means = np.random.default_rng(seed), np.atleast_2d(rates), np.asarray(prices)
    shown = generator.integers(len(table), size=length)
    chances = table[shown]
    baskets = means * generator.lognormal(-(spread**2) / 2, spread, chances.shape)
    rewards = baskets * (generator.random(chances.shape) < chances)
    contexts: list[Json] = [{"segment": f"s{i}"} for i in range(len(table))]
    return World(contexts if len(table) > 1 else [{}], shown, chances * means, rewards)


def shop(seed: int, segments: int) -> World:
    """Four offers much alike: 1% to 8% buy, and mean baskets are 30 to 120."""
    generator = np.random.default_rng([seed, 1])
    rates, prices = generator.uniform(0.01, 0.08, (segments, 4)), generator.uniform(30, 120, 4)
    return offers(seed, rates, prices, 20_000, spread=1)


def nightly(seed: int, lowest: float, highest: float) -> World:
    """Ten click rates, for 14 days of 1,500 decisions."""
    rates = np.random.default_rng([seed, 1]).uniform(lowest, highest, 10)
    return replace(offers(seed, rates, np.ones(10), 14 * 1500), period=1500)


def headlines(data: Path, count: int) -> list[tuple[Floats, int]]:
    """The click rates and the impressions of the first tests in the Upworthy Research Archive."""
    tests = defaultdict(list)
    with gzip.open(data / "experiments/upworthy.csv.gz", "rt", newline="") as file:
        for row in csv.DictReader(file):
            tests[row["test"]].append((int(row["impressions"]), int(row["clicks"])))
    tables = [np.array(rows) for rows in tests.values() if len(rows) > 1][:count]
    return [(table[:, 1] / table[:, 0], int(table[:, 0].sum())) for table in tables]


def clicks(seed: int, length: int, swap_at: int | None = None) -> World:
    """Four actions whose log-odds are linear in a segment, an age and a spend.

    From `swap_at` on, each takes over the behaviour of its neighbour.
    """
    generator = np.random.default_rng(seed)
    slopes, liking = generator.normal(0, 1, (2, 4)), generator.normal(-0.7, 0.7, (4, 4))
    segments, numbers = generator.integers(4, size=length), generator.normal(size=(length, 2))
    rates = 1 / (1 + np.exp(-numbers @ slopes - liking[segments]))
    if swap_at is not None:
        rates[swap_at:] = np.roll(rates[swap_at:], 1, axis=1)
    contexts = [
        {"segment": f"s{segment}", "age": 45 + 12 * first, "spend": 40 * 1.6**second}
        for segment, (first, second) in zip(segments, numbers.tolist())
    ]
    rewards = (generator.random(rates.shape) < rates).astype(np.float64)
    return World(contexts, np.arange(length), rates, rewards)


def matching(seed: int, length: int) -> World:
    """Each of four segments has one right action, which always earns 1."""
    return offers(seed, np.eye(4), np.ones(4), length)


def with_rewards(world: World, rounds: slice | list[int], times: float, plus: float = 0) -> World:
    """The rewards of some rounds are reported wrongly."""
    rewards = world.rewards.copy()
    rewards[rounds] = times * rewards[rounds] + plus
    return replace(world, rewards=rewards)


def with_feature(world: World, name: str, start: int, times: float) -> World:
    """A number of `clicks` has another unit from `start` on."""
    changed = [each | {name: times * each[name]} for each in world.contexts[start:]]
    return replace(world, contexts=[*world.contexts[:start], *changed])


def after(world: World, start: int) -> World:
    """What a new model would meet at `start`."""
    rest = slice(start, None)
    return World(world.contexts, world.shown[rest], world.expected[rest], world.rewards[rest])
