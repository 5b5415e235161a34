"""The problems, each with its measure and its grid of VW settings (the default first)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from bench.quality.bandit import labelled, simulators
from bench.quality.bandit.episode import Episode, Floats
from bench.quality.bandit.vowpal import Setting

GREEDY = "--epsilon 0.05"
REGCB = "--regcbopt --mellowness 0.001"
SQUARECB = "--squarecb --gamma_scale 1000"


@dataclass(frozen=True)
class Problem:
    """Episodes, and how they are judged."""

    name: str
    episode: Callable[[Path, int], Episode]
    """From the data folder and a seed."""
    grid: Sequence[Setting] = ()
    seeds: int = 1
    measure: str = "loss"
    """`loss` and `regret` fall short of the best action, a round; `click rate` is in percent."""
    judged_from: int = 0

    def curve(self, episode: Episode, earned: Floats) -> Floats:
        """The measure in each round."""
        if self.measure == "click rate":
            return 100 * earned
        return np.array([turn.expected.max() for turn in episode.rounds]) - earned

    def figure(self, curves: Floats) -> float:
        """The mean over the seeds and the rounds that count."""
        return float(curves[:, self.judged_from :].mean())


def _native(*flags: str) -> list[Setting]:
    return [Setting(each, native=True) for each in (GREEDY, *flags)]


def _driven(crosses: str, *flags: str) -> list[Setting]:
    default = Setting(f"{GREEDY} {crosses}", zero_cost=0)
    return [default, *(Setting(f"{each} {crosses}") for each in flags)]


def _rates(explorers: Sequence[str], *rates: float) -> list[str]:
    return [f"{explorer} -l {rate}" for explorer in explorers for rate in rates]


def _twelve(
    variant: str, change: Callable[[Episode], Episode], grid: Sequence[Setting] = ()
) -> list[Problem]:
    def episode(name: str, data: Path, seed: int) -> Episode:
        return change(labelled.read(data, name))

    return [Problem(f"{variant}/{n}", partial(episode, n), grid) for n in labelled.BAKE_OFF]


def _shuffled(name: str, grid: Sequence[Setting]) -> list[Problem]:
    return [Problem(name, lambda data, seed: labelled.read(data, name, seed), grid, seeds=5)]


def _simulated(
    simulator: Callable[[int], Episode],
    grid: Sequence[Setting],
    seeds: int = 3,
    measure: str = "regret",
    judged_from: int = 0,
) -> list[Problem]:
    name = simulator.__name__.replace("_", "-")
    return [Problem(name, lambda data, seed: simulator(seed), grid, seeds, measure, judged_from)]


_BOUNDED = f"{REGCB} --cb_min_cost 0 --cb_max_cost 1"
_QUADRATIC = [f"{REGCB} -q xx", f"{SQUARECB} -q xx"]

SUITES: dict[str, list[Problem]] = {
    "bake-off": _twelve(
        "bake-off",
        lambda episode: episode,
        _native(
            *_rates(["--epsilon 0", "--bag 4 --greedify", "--cover 4 --psi 0.1 --nounif"], 0.5, 3),
            *_rates([REGCB, SQUARECB, *_QUADRATIC], 0.1, 0.5, 3),
        ),
    ),
    "mnist": _shuffled("mnist", _native(*_rates([REGCB], 0.5, 1.5, 3), f"{SQUARECB} -l 1.5")),
    "banking77": _shuffled(
        "banking77", _native(*_rates([REGCB], 0.5, 1.5, 3), f"{SQUARECB} -l 1.5")
    ),
    "drift": _simulated(
        simulators.drift,
        _driven("-q xa", *_rates([_BOUNDED], 3, 10), *_rates([SQUARECB], 0.5, 3)),
        judged_from=simulators.CHANGE,
    ),
    "catalogue": _simulated(
        simulators.catalogue,
        [
            *_driven("-q xf -q xa", f"{SQUARECB} -l 0.5"),
            *(Setting(f"{f} -q xf", zero_cost=0) for f in _rates([SQUARECB], 0.1, 0.5)),
            Setting(f"{SQUARECB} -l 0.5 -q xf"),
        ],
    ),
    "router": _simulated(
        simulators.router, _driven("-q xa", *_rates([_BOUNDED], 0.1, 0.5), f"{SQUARECB} -l 0.5")
    ),
    "rare-clicks": _simulated(
        simulators.rare_clicks,
        [*_driven("-q xa"), Setting("--squarecb -q xa", zero_cost=0)],
        seeds=10,
        measure="click rate",
    ),
    "late": _twelve(
        "late",
        labelled.late,
        [
            *_driven("-q xa", f"{REGCB} -l 0.5", f"{SQUARECB} -l 0.5"),
            Setting(f"{REGCB} -l 3 -q xa --cubic xxa"),
        ],
    ),
    "clutter": _twelve(
        "clutter",
        labelled.cluttered,
        _native(*_rates([REGCB, SQUARECB], 0.5, 3), f"{REGCB} -q xx -l 3"),
    ),
    "rewards-scaled": _twelve("rewards-scaled", partial(labelled.with_rewards, scale=1000)),
    "rewards-shifted": _twelve("rewards-shifted", partial(labelled.with_rewards, shift=-10)),
    "numbers-scaled": _twelve("numbers-scaled", partial(labelled.with_numbers, scale=1e6)),
    "numbers-shifted": _twelve("numbers-shifted", partial(labelled.with_numbers, shift=1e6)),
}
