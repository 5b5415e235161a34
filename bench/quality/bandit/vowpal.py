"""Vowpal Wabbit as a player, and the settings that it is tried with."""

import random
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from vowpalwabbit import Workspace

from bench.quality.bandit.episode import Episode, Floats, Json, Round, play


@dataclass(frozen=True)
class Setting:
    """Flags after `--cb_explore_adf`. The context is namespace `x`, and the action `a`."""

    flags: str
    native: bool = False
    """Let VW's own `--cbify` play the labelled rows, rather than our loop."""
    zero_cost: int = 1
    """The reward that costs nothing. At 1, an untrained VW is an optimist."""

    def __str__(self) -> str:
        return f"`{self.flags}`" + ("" if self.zero_cost else ", cost = −reward")


def run(setting: Setting, episode: Episode, seed: int) -> Floats:
    """The expected reward of each of VW's choices."""
    if setting.native:
        return _cbify(setting, episode, seed)
    return play(VowpalPlayer(setting, seed), episode)


class VowpalPlayer:
    """VW behind its Python binding, as a service would wrap it."""

    def __init__(self, setting: Setting, seed: int) -> None:
        self.workspace = Workspace(f"--cb_explore_adf --quiet -b 22 {setting.flags}")
        self.zero_cost = setting.zero_cost
        self.random = random.Random(seed)
        self.action_lines: dict[str, str] = {}

    def choose(self, turn: Round) -> tuple[int, float]:
        # Normalised here, because on ties `--regcbopt` gives each leader probability 1.
        masses = self.workspace.predict(self._lines(turn))
        (position,) = self.random.choices(range(len(masses)), masses)
        return position, masses[position] / sum(masses)

    def learn(self, turn: Round, position: int, probability: float, reward: float) -> None:
        lines = self._lines(turn)
        lines[1 + position] = f"0:{self.zero_cost - reward}:{probability} {lines[1 + position]}"
        self.workspace.learn(lines)

    def _lines(self, turn: Round) -> list[str]:
        return [f"shared |x {as_text(turn.features)}", *map(self._action_line, turn.actions)]

    def _action_line(self, action: str | Json) -> str:
        name = action if isinstance(action, str) else action["id"]
        if name not in self.action_lines:
            features = "" if isinstance(action, str) else f" |f {as_text(action['features'])}"
            self.action_lines[name] = f"|a {_token(name)}{features}"
        return self.action_lines[name]


def _cbify(setting: Setting, episode: Episode, seed: int) -> Floats:
    labels = np.array([turn.expected.argmax() + 1 for turn in episode.rounds])
    with tempfile.TemporaryDirectory() as folder:
        rows, choices = Path(folder, "rows"), Path(folder, "choices")
        rows.write_text(
            "".join(f"{y} |x {as_text(turn.features)}\n" for y, turn in zip(labels, episode.rounds))
        )
        flags = f"--cbify {len(episode.rounds[0].actions)} --cb_explore_adf {setting.flags}"
        files = ["--data", str(rows), "--predictions", str(choices)]
        Workspace(arg_list=[*flags.split(), *files, "--quiet", f"--random_seed={seed}"]).finish()
        return (np.loadtxt(choices) == labels).astype(np.float64)


def as_text(features: Json) -> str:
    return " ".join(_words(features))


def _words(features: Json) -> Iterator[str]:
    for name, value in features.items():
        if isinstance(value, list):
            yield from (f"{name}{i}:{number}" for i, number in enumerate(value))
        elif not isinstance(value, str):
            if value:
                yield f"{name}:{value}"
        elif " " in value:
            yield from (f"{name}={word}" for word in re.findall(r"\w+", value.lower()))
        else:
            yield f"{name}={_token(value)}"


def _token(text: str) -> str:
    return re.sub(r"[\s:|]", "_", text)
