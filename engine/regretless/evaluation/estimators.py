"""Estimates of a policy's mean reward from decisions that another policy made.

With w the policy's chance of the logged action over the logged probability, r the reward, and q any
reward model that was fixed before r was seen:

    IPS = Σ wr / n                       unbiased, and noisy
    self-normalised = Σ wr / Σ w         slightly biased, and always within the rewards' range
    doubly robust = Σ (E q + w(r - q)) / n     unbiased, and the less noisy the better q is
    effective sample size = (Σ w)² / Σ w²

All three need the logs to have given some chance to whatever the policy would do. The interval,
from `betting`, holds without that, and widens instead.
"""

from typing import Literal, NamedTuple, TypedDict

import numpy as np
from msgspec import Struct, field

from regretless.evaluation import betting
from regretless.native import Doubles

MOST_UNSUPPORTED = 0.01
"""A policy with more of its probability on actions that had no chance gets no point estimate."""

Verdict = Literal["better", "worse", "too_early", "unsupported"]


class Bounded(TypedDict):
    """An estimate with its interval. Each is None if the logs cannot give it."""

    estimate: float | None
    lower: float | None
    upper: float | None


class Rounds(NamedTuple):
    """Logged decisions as one policy sees them, with an entry for each in every array."""

    rewards: Doubles
    weights: Doubles
    ceilings: Doubles
    """The largest weight that any action would have had; infinite if unbounded or unknown."""
    unsupported: Doubles
    """The policy's probability on actions that had no chance."""
    expected: Doubles | None = None
    """A reward model's estimate for the policy."""
    fitted: Doubles | None = None
    """Its estimate for the logged action."""

    @classmethod
    def as_logged(cls, rewards: Doubles) -> "Rounds":
        """As the policy that made the decisions sees them."""
        ones = np.ones(len(rewards))
        return cls(rewards, ones, ones, np.zeros(len(rewards)))


class Game(Struct):
    """The state of one confidence sequence, in a form that can be stored."""

    lead: bool = False
    """Whether it is about the policy's reward minus the logged policy's."""
    state: list[float] = field(default_factory=lambda: betting.new_game().tolist())

    def add(self, rounds: Rounds) -> None:
        game = np.array(self.state)
        rewards, weights, ceilings = (np.array(each, np.float64) for each in rounds[:3])
        betting.play(game, rewards, weights, ceilings, self.lead)
        self.state = game.tolist()

    def around(self, estimate: float | None) -> Bounded:
        """The interval, with `estimate` moved into it if need be."""
        if not self.state[betting.ROUNDS]:
            return Bounded(estimate=None, lower=None, upper=None)
        lower, upper = betting.interval(np.array(self.state), self.lead)
        within = None if estimate is None else min(max(estimate, lower), upper)
        return Bounded(estimate=within, lower=lower, upper=upper)

    @property
    def reward_range(self) -> list[float]:
        """What the interval takes the lowest and the highest possible reward to be."""
        return self.state[betting.LOW : betting.HIGH + 1]


class PolicyValue(Struct):
    """What a policy would have earned, in constant memory. Add the decisions in their order."""

    count: int = 0
    rewards: float = 0.0
    weights: float = 0.0
    squared_weights: float = 0.0
    weighted_rewards: float = 0.0
    robust_rewards: float = 0.0
    unsupported_mass: float = 0.0
    value_game: Game = field(default_factory=Game)
    lead_game: Game | None = None

    @classmethod
    def with_lead(cls) -> "PolicyValue":
        """One that is also compared with the logged policy."""
        return cls(lead_game=Game(lead=True))

    def add(self, rounds: Rounds) -> None:
        rewards, weights = rounds.rewards, np.minimum(rounds.weights, betting.HEAVIEST)
        self.count += len(rewards)
        self.rewards += float(rewards.sum())
        self.weights += float(weights.sum())
        self.squared_weights += float((weights * weights).sum())
        self.weighted_rewards += float((weights * rewards).sum())
        self.unsupported_mass += float(rounds.unsupported.sum())
        robust = weights * rewards
        if rounds.expected is not None and rounds.fitted is not None:
            robust = rounds.expected + weights * (rewards - rounds.fitted)
        self.robust_rewards += float(robust.sum())
        self.value_game.add(rounds)
        if self.lead_game is not None:
            self.lead_game.add(rounds)

    @property
    def unsupported(self) -> float:
        """The share of the policy's choices that the logs gave no chance."""
        return self.unsupported_mass / max(self.count, 1)

    @property
    def ips(self) -> float | None:
        return self._ratio(self.weighted_rewards, self.count)

    @property
    def snips(self) -> float | None:
        return self._ratio(self.weighted_rewards, self.weights)

    @property
    def doubly_robust(self) -> float | None:
        return self._ratio(self.robust_rewards, self.count)

    @property
    def effective_sample_size(self) -> float:
        return self.weights**2 / self.squared_weights if self.squared_weights else 0.0

    def _ratio(self, total: float, divisor: float) -> float | None:
        return total / divisor if divisor and self.unsupported <= MOST_UNSUPPORTED else None

    def value(self) -> Bounded:
        """The mean reward: the self-normalised estimate, and the interval."""
        return self.value_game.around(self.snips)

    def lead(self) -> Bounded:
        """The mean reward minus the logged policy's."""
        assert self.lead_game is not None
        own = self.value()["estimate"]
        return self.lead_game.around(None if own is None else own - self.rewards / self.count)

    def summary(self) -> dict[str, object]:
        """`value`, and how far the logs support it."""
        return {
            **self.value(),
            "effective_sample_size": self.effective_sample_size,
            "unsupported": self.unsupported,
        }


def negated(bounded: Bounded) -> Bounded:
    estimate, lower, upper = (
        None if each is None else 0.0 - each
        for each in (bounded["estimate"], bounded["upper"], bounded["lower"])
    )
    return Bounded(estimate=estimate, lower=lower, upper=upper)


def verdict_on(gain: Bounded, unsupported: float) -> Verdict:
    """What an interval for a difference of rewards says."""
    if gain["lower"] is not None and gain["lower"] > 0:
        return "better"
    if gain["upper"] is not None and gain["upper"] < 0:
        return "worse"
    return "unsupported" if unsupported > MOST_UNSUPPORTED else "too_early"
