"""Slates on a simulated page with position bias, beside Vowpal Wabbit's `--ccb_explore_adf`.

    python -m bench.quality.slates

The page has four slots, and each visit offers 12 of 30 articles. A visitor belongs to one of five
segments and uses a phone or a desktop; an article has one of six topics. An article that is looked
at is clicked with the probability σ(-1.5 + its appeal + the segment's liking for its topic), where
appeals are drawn from N(0, 0.5²) and likings from N(0, 1). The chance that a slot is looked at
falls with its position, and faster on a phone. Every slot reports its click or its absence.

The measure is the expected number of clicks on a page, over the whole run, learning included.
"""

import argparse
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from vowpalwabbit import Workspace

from regretless import Model

ARTICLES, OFFERED, TOPICS, SEGMENTS, SLOTS = 30, 12, 6, 5, 4
ATTENTION = {"desktop": [1.0, 0.7, 0.5, 0.35], "phone": [1.0, 0.5, 0.25, 0.12]}


@dataclass(frozen=True)
class Visit:
    """A request, and for each slot and action the chance of a click."""

    features: dict[str, str]
    actions: list[dict[str, Any]]
    chances: NDArray[np.float64]
    luck: NDArray[np.float64]
    """A slot is clicked if its luck is below its chance, whoever fills it."""

    def click(self, slot: int, position: int) -> float:
        return float(self.luck[slot] < self.chances[slot, position])


def visits(count: int, seed: int) -> Iterator[Visit]:
    generator = np.random.default_rng(seed)
    topics, appeals = generator.integers(TOPICS, size=ARTICLES), generator.normal(0, 0.5, ARTICLES)
    likings = generator.normal(size=(SEGMENTS, TOPICS))
    articles = [{"id": f"a{i}", "features": {"topic": f"t{each}"}} for i, each in enumerate(topics)]
    for _ in range(count):
        segment, device = generator.integers(SEGMENTS), list(ATTENTION)[generator.integers(2)]
        offered = generator.permutation(ARTICLES)[:OFFERED]
        interest = 1 / (1 + np.exp(1.5 - appeals[offered] - likings[segment, topics[offered]]))
        yield Visit(
            {"segment": f"s{segment}", "device": device},
            [articles[each] for each in offered],
            np.outer(ATTENTION[device], interest),
            generator.random(SLOTS),
        )


class Player(Protocol):
    def __call__(self, visit: Visit) -> list[int]:
        """Fill the page, and learn from its clicks. Gives each slot's place in `visit.actions`."""


def regretless(spec: dict[str, Any], seed: int) -> Player:
    model = Model({"task": "bandit", "seed": seed, **spec})

    def play(visit: Visit) -> list[int]:
        slots = model.predict(visit.features, actions=visit.actions, slots=SLOTS)["slots"]
        ids, shown = [each["id"] for each in visit.actions], [slot["action"] for slot in slots]
        for place, slot in enumerate(slots):
            model.learn(
                visit.features,
                actions=visit.actions,
                slots=SLOTS,
                slot=slot["id"],
                earlier=shown[:place],
                action=slot["action"],
                probability=slot["probability"],
                reward=visit.click(place, ids.index(slot["action"])),
            )
        return [ids.index(action) for action in shown]

    return play


def vowpal(flags: str, seed: int) -> Player:
    workspace = Workspace(f"--ccb_explore_adf --quiet --random_seed {seed} {flags}")

    def play(visit: Visit) -> list[int]:
        lines = ["ccb shared |x " + " ".join(f"{k}={v}" for k, v in visit.features.items())]
        lines += [
            f"ccb action |a {each['id']} {each['features']['topic']}" for each in visit.actions
        ]
        # VW samples each slot itself, and lists the chosen action first.
        drawn = [each[0] for each in workspace.predict(lines + ["ccb slot |"] * SLOTS)]
        labels = [
            f"ccb slot {position}:{-visit.click(slot, position)}:{probability} |"
            for slot, (position, probability) in enumerate(drawn)
        ]
        workspace.learn(lines + labels)
        return [position for position, _ in drawn]

    return play


def at_random(seed: int) -> Player:
    generator = random.Random(seed)
    return lambda visit: generator.sample(range(OFFERED), SLOTS)


def best_possible(seed: int) -> Player:
    return lambda visit: np.argsort(-visit.chances[0])[:SLOTS].tolist()


PLAYERS: dict[str, Callable[[int], Player]] = {
    "random": at_random,
    "VW `--ccb_explore_adf`": lambda seed: vowpal("", seed),
    "VW with `-q xa`": lambda seed: vowpal("-q xa", seed),
    "VW with `-q xa --squarecb`": lambda seed: vowpal("-q xa --squarecb", seed),
    'Regretless, `"learner": "linear"`': lambda seed: regretless({"learner": "linear"}, seed),
    "Regretless, default": lambda seed: regretless({}, seed),
    "best possible": best_possible,
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Slates on a simulated page, beside VW.")
    parser.add_argument("--visits", type=int, default=5000)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--data", help="Not used: the page is simulated.")
    options = parser.parse_args()
    pages = [list(visits(options.visits, seed)) for seed in range(options.seeds)]
    print("| player | clicks a page | by seed |\n|---|---|---|")
    for name, make in PLAYERS.items():
        means = []
        for seed, page in enumerate(pages):
            play = make(seed)
            means.append(np.mean([each.chances[range(SLOTS), play(each)].sum() for each in page]))
        by_seed = ", ".join(f"{mean:.3f}" for mean in means)
        print(f"| {name} | {np.mean(means):.3f} | {by_seed} |", flush=True)


if __name__ == "__main__":
    main()
