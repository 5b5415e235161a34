"""A simulated world as arrays, and a native loop that plays it: these take millions of rounds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.json import encode

from bench.quality.bandit.episode import Episode, Floats, Json, Round
from regretless.assembly.pipeline import Pipeline
from regretless.features.batch import CHOSEN, DRAW, PROBABILITY, ROWS, TARGET, Batch
from regretless.native import DoubleMatrix, Integers, compiled
from regretless.tasks.bandit.task import Bandit


@dataclass(frozen=True)
class World:
    """Each round shows one of the `contexts`, and has a row of `expected` and of `rewards`."""

    contexts: Sequence[Json]
    shown: Integers
    expected: Floats
    rewards: Floats
    """As they are reported, faults and all."""
    period: int = 1
    """Rewards arrive together, after this many rounds."""

    @property
    def actions(self) -> list[str]:
        return [f"a{i}" for i in range(self.expected.shape[1])]

    def earned(self, choices: Integers) -> Floats:
        """The expected reward of each choice."""
        return np.asarray(self.expected[np.arange(len(choices)), choices])

    def share_of_best(self, earned: Floats, start: int = 0, end: int | None = None) -> float:
        """What some rounds earned, over what the best actions would have."""
        return float(earned[start:end].sum() / self.expected[start:end].max(axis=1).sum())

    def episode(self) -> Episode:
        actions, rows = self.actions, zip(self.shown, self.expected, self.rewards)
        return Episode([Round(self.contexts[i], actions, mean, paid) for i, mean, paid in rows])


def play(world: World, seed: int, spec: Json) -> Floats:
    """The expected reward of each of Regretless's choices."""
    pipeline = Pipeline({"task": "bandit", "seed": seed} | spec)
    actions = world.actions
    batch = pipeline.parse([encode({"features": x, "actions": actions}) for x in world.contexts])
    task = pipeline._task
    assert isinstance(task, Bandit)
    return world.earned(_play(task, batch, world.shown, world.rewards, world.period))


@compiled
def _play(
    task: Bandit, batch: Batch, shown: Integers, rewards: DoubleMatrix, period: int
) -> Integers:
    """Each decision and each update is the one that a request would have had."""
    choices, places = np.empty_like(shown), np.empty_like(shown)
    probabilities = np.empty(len(shown))
    for time, item in enumerate(shown):
        batch.places[item, DRAW] = time
        batch.select(item, task.example)
        task.run_item(batch, item, False, True)
        first = batch.places[item, ROWS] + 1
        places[time] = task.order[first]
        row = first + places[time]
        choices[time], probabilities[time] = batch.positions[row], task.probabilities[row]
        if (time + 1) % period:
            continue
        for past in range(time + 1 - period, time + 1):
            taught = shown[past]
            batch.places[taught, CHOSEN] = places[past]
            batch.numbers[taught, TARGET] = rewards[past, choices[past]]
            batch.numbers[taught, PROBABILITY] = probabilities[past]
            batch.select(taught, task.example)
            task.run_item(batch, taught, True, False)
    return choices
