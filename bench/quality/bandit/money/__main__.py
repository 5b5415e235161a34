"""python -m bench.quality.bandit.money --data DIR [TABLE ...]"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import click
import numpy as np

from bench.quality.bandit.episode import Floats, Json
from bench.quality.bandit.money import worlds
from bench.quality.bandit.money.peers import VW_GRID, thompson
from bench.quality.bandit.money.world import World, play
from bench.quality.bandit.peer_results import earned_by
from bench.tables import header, row

_FAULT = 8000
"""The round at which a fault ends, or a unit changes."""
_SEGMENTS = [[0.2, 0.02, 0.01], [0.3, 0.02, 0.001], [0.1, 0.06, 0.002], [0.1, 0.01, 0.008]]


@dataclass(frozen=True)
class Run:
    data: Path
    spec: Json
    seeds: range
    vw: bool

    def shares(self, make: Callable[[int], World], *spans: tuple[int, int]) -> list[float]:
        """The share of the best reward in each span of rounds, over the seeds."""
        figures = []
        for seed in self.seeds:
            earned = play(world := make(seed), seed, self.spec)
            figures.append([world.share_of_best(earned, *span) for span in spans])
        return list(np.mean(figures, axis=0))


def rare(run: Run) -> None:
    """Of visits 8,000 to 10,000, the share on the best offer. Five times the seeds."""
    header("offers", "mean", "worst seed", "mean, with a range", "worst seed")
    for prices, rates in [
        ([5, 300], [0.2, 0.01]),
        ([10, 100], [0.05, 0.01]),
        ([2, 500], [0.3, 0.005]),
        ([5, 8, 20, 200], [0.2, 0.1, 0.03, 0.015]),
        ([1, 60], [0.2, 0.01]),
    ]:
        figures = []
        for spec in (run.spec, run.spec | {"rewards": {"range": [0, max(prices)]}}):
            shares = []
            for seed in range(5 * len(run.seeds)):
                world = worlds.offers(seed, rates, prices, 10_000)
                shares.append(np.mean(play(world, seed, spec)[8000:] == world.expected.max()))
            figures += [float(np.mean(shares)), float(min(shares))]
        row(", ".join(f"{each} at {rate:.1%}" for each, rate in zip(prices, rates)), *figures)


def revenue(run: Run) -> None:
    """The share of the best revenue, over 20,000 visits."""
    header("world", "Regretless", "Thompson", "VW best")
    segments = partial(worlds.offers, rates=_SEGMENTS, prices=[5, 40, 300], length=20_000)
    two = partial(worlds.offers, rates=[0.2, 0.01], prices=[5, 300], length=20_000)
    makers: dict[str, Callable[[int], World]] = {
        "three prices, four segments": segments,
        "two offers, lognormal": partial(two, spread=1),
        "three prices, four segments, lognormal": partial(segments, spread=1),
        "four offers alike, lognormal": partial(worlds.shop, segments=1),
        "four offers alike, three segments, lognormal": partial(worlds.shop, segments=3),
    }
    for name, make in makers.items():
        figures = []
        for seed in run.seeds:
            world = make(seed)
            earned = [play(world, seed, run.spec), thompson(world, seed)]
            if run.vw:
                episode = world.episode()
                earned += [earned_by(setting, episode, seed) for setting in VW_GRID]
            figures.append([world.share_of_best(each) for each in earned])
        ours, sampled, *vw = np.mean(figures, axis=0)
        row(name, ours, sampled, max(vw, default=None))


def faults(run: Run) -> None:
    """The share of the best reward, in spans of rounds after a fault."""
    spans = [(0, 500), (500, 1000), (1000, 2000), (5000, 6000)]
    header("fault", *(f"{start:,} to {end:,}" for start, end in spans))
    later = [(_FAULT + start, _FAULT + end) for start, end in spans]
    freaks, outage, flip = (
        [_FAULT - 200, _FAULT - 100, _FAULT - 1],
        slice(_FAULT - 4000, _FAULT),
        slice(_FAULT - 1000, _FAULT),
    )
    clicks = partial(worlds.clicks, length=_FAULT + 6000)
    matching = partial(worlds.matching, length=_FAULT + 6000)
    row("none", *run.shares(clicks, *later))
    row("a new model", *run.shares(lambda seed: worlds.after(clicks(seed), _FAULT), *spans))
    for name, make, rounds, times, plus in [
        ("three rewards of 10⁹", clicks, freaks, 0, 1e9),
        ("three rewards of 1,000", clicks, freaks, 0, 1e3),
        ("no reward for 4,000", clicks, outage, 0, 0),
        ("sign flipped for 1,000", clicks, flip, -1, 0),
        ("0 and 1 swapped for 1,000", clicks, flip, -1, 1),
        ("sign flipped for 1,000, with one right action", matching, flip, -1, 0),
    ]:
        fault = partial(worlds.with_rewards, rounds=rounds, times=times, plus=plus)  # type: ignore[arg-type]
        row(name, *run.shares(partial(_changed, make, fault), *later))


def units(run: Run) -> None:
    """The share of the best reward after a change of unit, and after a later drift."""
    swap = _FAULT + 6000
    spans = (_FAULT, _FAULT + 1000), (swap - 1000, swap), (swap, swap + 2000)
    header("unit", "first 1,000", "5,000 to 6,000", "2,000 after the actions then swap")
    clicks = partial(worlds.clicks, length=swap + 2000, swap_at=swap)
    row("steady", *run.shares(clicks, *spans))
    for times in (100, 1000, 0.01, 0.001):
        rewards = partial(worlds.with_rewards, rounds=slice(_FAULT, None), times=times)
        row(f"reward × {times}", *run.shares(partial(_changed, clicks, rewards), *spans))
        name = "age" if times in (100, 0.001) else "spend"
        feature = partial(worlds.with_feature, name=name, start=_FAULT, times=times)
        row(f"{name} × {times}", *run.shares(partial(_changed, clicks, feature), *spans))


def _changed(make: Callable[[int], World], change: Callable[[World], World], seed: int) -> World:
    return change(make(seed))


def nightly(run: Run) -> None:
    """Regret, as a share of the best reward. Five times the seeds."""
    header("click rates", "Regretless", "batched Thompson")
    for lowest, highest in [(0.01, 0.04), (0.02, 0.08), (0.05, 0.2), (0.1, 0.5)]:
        figures = []
        for seed in range(5 * len(run.seeds)):
            world = worlds.nightly(seed, lowest, highest)
            earned = play(world, seed, run.spec), thompson(world, seed)
            figures.append([1 - world.share_of_best(each) for each in earned])
        row(f"{lowest:.0%} to {highest:.0%}", *np.mean(figures, axis=0))


def headlines(run: Run) -> None:
    """The share of the possible gain over an even split."""
    header("tests", "Regretless", "Thompson")
    gains: Floats = np.zeros(3)
    for number, (rates, impressions) in enumerate(worlds.headlines(run.data, 100)):
        for seed in (1000 * number + each for each in run.seeds):
            world = worlds.offers(seed, rates, np.ones(len(rates)), impressions)
            means = play(world, seed, run.spec).mean(), thompson(world, seed).mean(), rates.max()
            gains += impressions * (np.array(means) - rates.mean())
    row("100", *gains[:2] / gains[2])
    print("\nData: the Upworthy Research Archive (Matias, Munger, Aubin Le Quere and Ebersole).")


TABLES = {each.__name__: each for each in (rare, revenue, faults, units, nightly, headlines)}


@click.command()
@click.argument("tables", nargs=-1, type=click.Choice(list(TABLES)))
@click.option("--data", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--spec", default="{}", help='JSON to add to {"task": "bandit"}.')
@click.option("--seeds", default=10, type=click.IntRange(min=1))
@click.option("--vw/--no-vw", default=True, help="Whether to run Vowpal Wabbit too.")
def main(tables: Sequence[str], data: Path, spec: str, seeds: int, vw: bool) -> None:
    """Play worlds of money and of faults: all tables, unless some are named. In per cent."""
    for name in tables or TABLES:
        print(f"\n## {name}\n\n{TABLES[name].__doc__}")
        TABLES[name](Run(data, json.loads(spec), range(seeds), vw))


if __name__ == "__main__":
    main()
