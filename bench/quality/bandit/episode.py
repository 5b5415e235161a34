"""One run of a bandit problem, and the loop that plays it."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Json = dict[str, Any]
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Round:
    """A request, and what each of its actions would earn."""

    features: Json
    actions: Sequence[str | Json]
    expected: Floats
    rewards: Floats | None
    """None if the reward never comes, so that the decision is dropped."""


@dataclass(frozen=True)
class Episode:
    """Rounds in order. A reward is learned `delay` rounds after its decision."""

    rounds: Sequence[Round]
    delay: int = 0


class Player(Protocol):
    """A bandit under test."""

    def choose(self, turn: Round) -> tuple[int, float]:
        """The position of the chosen action, and its probability."""

    def learn(self, turn: Round, position: int, probability: float, reward: float) -> None:
        """Learn from an earlier choice."""


def play(player: Player, episode: Episode) -> Floats:
    """The expected reward of each choice that `player` makes."""
    earned = np.empty(len(episode.rounds))
    waiting: deque[tuple[Round, int, float]] = deque()
    for time, turn in enumerate(episode.rounds):
        position, probability = player.choose(turn)
        earned[time] = turn.expected[position]
        waiting.append((turn, position, probability))
        if len(waiting) > episode.delay:
            past, position, probability = waiting.popleft()
            if past.rewards is not None:
                player.learn(past, position, probability, float(past.rewards[position]))
    return earned
