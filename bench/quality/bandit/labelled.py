"""Labelled data as bandit problems: each class is an action, and the right one earns 1."""

import csv
import gzip
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from bench.quality.bandit.episode import Episode, Json, Round

ROWS = 10_000

BAKE_OFF = {
    "letter": "D. Slate",
    "pendigits": "E. Alpaydin, F. Alimoglu",
    "segment": "Vision Group, University of Massachusetts",
    "marketing": "Impact Resources Inc.",
    "nursery": "V. Rajkovic, M. Bohanec, B. Zupan",
    "abalone": "W. Nash et al.",
    "shuttle": "J. Catlett, NASA",
    "connect-4": "J. Tromp",
    "covertype": "J. Blackard, D. Dean, C. Anderson",
    "adult": "B. Becker, R. Kohavi",
    "magic": "R. K. Bock et al.",
    "mushroom": "J. Schlimmer",
}
CREATORS = BAKE_OFF | {
    "mnist": "Y. LeCun, C. Cortes, C. Burges",
    "banking77": "I. Casanueva et al., PolyAI, CC BY 4.0",
}


def read(data: Path, name: str, shuffle: int | None = None) -> Episode:
    """The first rows of a set, in file order or after a seeded shuffle."""
    path = data / ("text/banking77.train" if name == "banking77" else f"tabular/{name}")
    with gzip.open(f"{path}.csv.gz", "rt", newline="") as file:
        header, *rows = csv.reader(file)
    actions = sorted({row[-1] for row in rows})
    if shuffle is not None:
        rows = [rows[i] for i in np.random.default_rng(shuffle).permutation(len(rows))]
    rows = rows[:ROWS]
    readers = [_reader({row[column] for row in rows}) for column in range(len(header) - 1)]
    payoffs = dict(zip(actions, np.eye(len(actions))))
    rounds = []
    for row in rows:
        features = {key: parse(cell) for key, parse, cell in zip(header, readers, row) if cell}
        rounds.append(Round(features, actions, payoffs[row[-1]], payoffs[row[-1]]))
    return Episode(rounds)


def _reader(cells: set[str]) -> Callable[[str], float | str]:
    number = re.compile(r"(-?\d*\.?\d+([eE][-+]?\d+)?)?")
    if not all(number.fullmatch(cell) for cell in cells):
        return str
    return {cell: float(cell) for cell in cells if cell}.__getitem__


def late(episode: Episode) -> Episode:
    """Every reward comes 1,000 rounds after its decision."""
    return replace(episode, delay=1000)


def with_rewards(episode: Episode, scale: float = 1, shift: float = 0) -> Episode:
    """The player sees rewards in other units; the loss is still the share of wrong choices."""
    return Episode(
        [replace(turn, rewards=turn.expected * scale + shift) for turn in episode.rounds]
    )


def with_numbers(episode: Episode, scale: float = 1, shift: float = 0) -> Episode:
    """Every numeric feature in other units."""

    def convert(features: Json) -> Json:
        return {k: v if isinstance(v, str) else v * scale + shift for k, v in features.items()}

    return Episode([replace(turn, features=convert(turn.features)) for turn in episode.rounds])


def cluttered(episode: Episode) -> Episode:
    """Ten Gaussian numbers, ten categories of five values and a unique id, all useless."""
    generator = np.random.default_rng(0)
    rounds = []
    for time, turn in enumerate(episode.rounds):
        numbers, levels = generator.normal(size=10).round(3), generator.integers(5, size=10)
        clutter: Json = {f"noise{i}": float(value) for i, value in enumerate(numbers)}
        clutter |= {f"junk{i}": f"v{level}" for i, level in enumerate(levels)}
        rounds.append(replace(turn, features=turn.features | clutter | {"row": f"r{time}"}))
    return Episode(rounds)
