"""Simulated bandits with a known truth, looked at every day for a month.

The logging policy is epsilon-greedy on the mean rewards so far, so the data is adaptive. The
baseline is action 0. Beside ours stands the normal approximation to IPS, given the same looks.
"""

from typing import NamedTuple

import numpy as np

from regretless.evaluation.scoreboard import Scoreboard

LOOKS = 30
UPDATES = 60
"""Times that the logging policy changes in a run."""

SERIES = ("live", "baseline", "random", "gain")


class Scenario(NamedTuple):
    name: str
    rates: tuple[float, ...]
    epsilon: float = 0.2
    drifts: bool = False
    """Whether the rates move, over the run, to their reverse order."""
    spread: float = 0.0
    """If not 0, a click pays a log-normal amount with this deviation of its logarithm."""


SCENARIOS = [
    Scenario("clicks near 30%", (0.25, 0.3, 0.35, 0.2)),
    Scenario("clicks near 1%", (0.005, 0.01, 0.02, 0.005)),
    Scenario("no gain, clicks at 30%", (0.3,) * 4),
    Scenario("no gain, clicks at 1%", (0.01,) * 4),
    Scenario("clicks near 30%, 1% exploration", (0.1, 0.3, 0.5, 0.2), epsilon=0.01),
    Scenario("drifting clicks", (0.1, 0.2, 0.3, 0.4), drifts=True),
    Scenario("log-normal revenue from 5%", (0.02, 0.05, 0.08, 0.05), spread=1.0),
    Scenario("no gain, clicks at 1%, 1% exploration", (0.01,) * 4, epsilon=0.01),
]


class Run(NamedTuple):
    covered: list[bool]
    """For each of `SERIES`, whether every look had the truth within its interval."""
    called_better: bool
    normal_covered: bool
    normal_called_better: bool


def simulate(scenario: Scenario, size: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """A row for each decision: of a scoreboard's outcome, and of each series' expected reward."""
    random, count, block = np.random.default_rng(seed), len(scenario.rates), size // UPDATES
    earned, tried = np.zeros(count), np.zeros(count)
    outcomes, truths = np.empty((UPDATES, block, 8)), np.empty((UPDATES, block, len(SERIES)))
    amount = np.exp(3 + scenario.spread**2 / 2) if scenario.spread else 1.0
    for update in range(UPDATES):
        rates = np.array(scenario.rates)
        rates += scenario.drifts * update / UPDATES * (rates[::-1] - rates)
        chances = np.full(count, scenario.epsilon / count)
        chances[np.argmax((earned + amount) / (tried + 1))] += 1 - scenario.epsilon
        actions = chances.cumsum()[:-1].searchsorted(random.random(block))
        rewards = 1.0 * (random.random(block) < rates[actions])
        if scenario.spread:
            rewards *= random.lognormal(3, scenario.spread, block)
        earned += np.bincount(actions, rewards, count)
        tried += np.bincount(actions, minlength=count)
        outcomes[update] = update, 0, 0, 0, chances[0], count, count, chances.min()
        outcomes[update, :, 1:4] = np.column_stack([rewards, chances[actions], actions == 0])
        means = amount * rates
        truths[update] = chances @ means, means[0], means.mean(), chances @ (means - means[0])
    return outcomes.reshape(-1, 8), truths.reshape(-1, len(SERIES))


def run(scenario: Scenario, size: int, seed: int) -> Run:
    outcomes, truths = simulate(scenario, size, seed)
    board = Scoreboard(step=len(outcomes) // LOOKS)
    board.extend(outcomes)
    looks = np.array([point.decisions for point in board.history])

    def means(values: np.ndarray) -> np.ndarray:
        return values.cumsum()[looks - 1] / looks

    covered = [
        all(
            getattr(point, name)["lower"] <= truth <= getattr(point, name)["upper"]
            for point, truth in zip(board.history, means(series))
        )
        for name, series in zip(SERIES, truths.T)
    ]
    gains = outcomes[:, 1] * (1 - outcomes[:, 3] / outcomes[:, 2])
    gain = means(gains)
    margin = 1.96 * np.sqrt((means(gains**2) - gain**2) / looks)
    return Run(
        covered,
        any(point.gain["lower"] > 0 for point in board.history),
        bool(np.all(np.abs(gain - means(truths[:, 3])) <= margin)),
        bool(np.any(gain > margin)),
    )


def print_table(runs: int, size: int) -> None:
    print(f"## Coverage at all of {LOOKS} looks: {runs} runs of {size:,} decisions\n")
    heads = [*SERIES, "called better", "normal: gain", "normal: called better"]
    print("| scenario |", " | ".join(heads), "|\n|" + "---|" * (1 + len(heads)))
    for scenario in SCENARIOS:
        results = [run(scenario, size, seed) for seed in range(runs)]
        shares = np.mean([[*each.covered, *each[1:]] for each in results], axis=0)
        print(
            "|", " | ".join([scenario.name, *(f"{each:.1%}" for each in shares)]), "|", flush=True
        )
