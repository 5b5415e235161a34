"""VW's seeded results, kept on disk: they change only with VW or with the problem."""

import hashlib
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import numpy as np

from bench.quality.bandit import vowpal
from bench.quality.bandit.episode import Episode, Floats

CACHE = Path(__file__).parents[2] / ".cache" / "bandit"


def earned_by(setting: vowpal.Setting, episode: Episode, seed: int) -> Floats:
    """The expected reward of each of VW's choices."""
    sample = [
        (turn.features, turn.actions, turn.expected.round(6).tolist(), str(turn.rewards))
        for turn in episode.rounds[::499]
    ]
    identity = (version("vowpalwabbit"), setting, seed, len(episode.rounds), episode.delay, sample)
    name = hashlib.sha256(repr(identity).encode()).hexdigest()[:24]
    return _cached(CACHE / f"{name}.npz", lambda: vowpal.run(setting, episode, seed))


def _cached(path: Path, compute: Callable[[], Floats]) -> Floats:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(".part.npz")
        np.savez_compressed(unfinished, earned=compute())
        unfinished.replace(path)
    with np.load(path) as stored:
        return np.asarray(stored["earned"])
