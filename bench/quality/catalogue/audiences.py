"""Users whose likes are known: the earlier half may be loaded, and the later half is clicked."""

import csv
import gzip
import random
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

LEAST_LIKES = 10


@dataclass(frozen=True)
class Audience:
    """Items and users are numbered from 0."""

    features: list[dict[str, Any]]
    known: list[list[int]]
    """Oldest first."""
    later: list[set[int]]

    def without_history(self) -> "Audience":
        return replace(self, known=[[] for _ in self.known])


def _halved(features: list[dict[str, Any]], users: list[list[int]]) -> Audience:
    users = [likes for likes in users if len(likes) >= LEAST_LIKES]
    known = [likes[: len(likes) // 2] for likes in users]
    return Audience(features, known, [set(likes[len(likes) // 2 :]) for likes in users])


def movielens(data: Path) -> Audience:
    """A like is a rating of 4 or more. A film has its genres and its year."""
    folder, numbers, features = data / "catalogue" / "ml-latest-small", {}, []
    with gzip.open(folder / "movies.csv.gz", "rt") as file:
        for row in csv.DictReader(file):
            numbers[row["movieId"]] = len(features)
            year = re.search(r"\((\d{4})\)\s*$", row["title"])
            features.append({"genres": row["genres"].split("|"), "year": year and int(year[1])})
    likes = defaultdict(list)
    with gzip.open(folder / "ratings.csv.gz", "rt") as file:
        for row in csv.DictReader(file):
            if float(row["rating"]) >= 4:
                likes[row["userId"]].append((int(row["timestamp"]), numbers[row["movieId"]]))
    return _halved(features, [[film for _, film in sorted(own)] for own in likes.values()])


def delicious(data: Path, users: int = 1500) -> Audience:
    """Each bookmark is a user who likes its tags, in a random order. A tag has no features."""
    with gzip.open(data / "multilabel" / "delicious.train.txt.gz", "rt") as file:
        lists = [line.split()[0] for line in list(file)[1 : 1 + users]]
    tags = [[int(tag) for tag in each.split(",")] for each in lists if ":" not in each]
    generator = random.Random(0)
    count = 1 + max(map(max, tags))
    return _halved([{}] * count, [generator.sample(own, len(own)) for own in tags])
