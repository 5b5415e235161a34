"""Play a problem with Regretless and with each of VW's settings."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from msgspec.json import encode

from bench.quality.bandit.episode import Floats, Json, Round, play
from bench.quality.bandit.peer_results import earned_by
from bench.quality.bandit.problems import Problem
from bench.quality.bandit.vowpal import Setting
from regretless.assembly.pipeline import Pipeline
from regretless.inputs.requests import PredictRequest


class RegretlessPlayer:
    """A model fed as the service feeds it: a decision is learned from the body that asked it."""

    def __init__(self, spec: Json, seed: int) -> None:
        self.pipeline = Pipeline({"task": "bandit", "seed": seed} | spec)
        self.decisions = 0

    def choose(self, turn: Round) -> tuple[int, float]:
        self.decisions += 1
        ids = _ids(turn)
        body = encode({"features": turn.features, "actions": turn.actions})
        request = PredictRequest(actions=ids, event_id=str(self.decisions))
        (answer,) = self.pipeline.predict(self.pipeline.parse([body], [request]))
        return ids.index(answer["action"]), answer["probability"]

    def learn(self, turn: Round, position: int, probability: float, reward: float) -> None:
        outcome = {"action": _ids(turn)[position], "probability": probability, "reward": reward}
        body = encode({"features": turn.features, "actions": turn.actions, **outcome})
        self.pipeline.train(self.pipeline.parse([body]))


def _ids(turn: Round) -> list[str]:
    return [action if isinstance(action, str) else action["id"] for action in turn.actions]


@dataclass(frozen=True)
class Result:
    """The problem's measure, for each seed and round."""

    problem: Problem
    ours: Floats
    peers: dict[Setting, Floats]

    @property
    def best(self) -> Setting | None:
        """VW's best setting, in hindsight."""
        pick = max if self.problem.measure == "click rate" else min
        return pick(self.peers, key=lambda s: self.problem.figure(self.peers[s]), default=None)

    def curves(self) -> list[Floats]:
        """Ours and, if VW ran, its default's and its best setting's."""
        if self.best is None:
            return [self.ours]
        return [self.ours, self.peers[self.problem.grid[0]], self.peers[self.best]]

    def figures(self) -> list[float]:
        return [self.problem.figure(each) for each in self.curves()]


def measure(
    problem: Problem, data: Path, spec: Json, seeds: int | None = None, vw: bool = True
) -> Result:
    """Everyone plays the same episodes."""
    ours: list[Floats] = []
    peers: dict[Setting, list[Floats]] = {setting: [] for setting in problem.grid if vw}
    for seed in range(min(problem.seeds, seeds or problem.seeds)):
        episode = problem.episode(data, seed)
        ours.append(problem.curve(episode, play(RegretlessPlayer(spec, seed), episode)))
        for setting, curves in peers.items():
            curves.append(problem.curve(episode, earned_by(setting, episode, seed)))
    return Result(problem, np.array(ours), {s: np.array(curves) for s, curves in peers.items()})
