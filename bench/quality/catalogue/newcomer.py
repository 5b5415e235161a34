"""A simulated shop of 10,000 items, to which a new one comes that most visitors would like.

An item has one of 20 categories, and an appeal with a long tail. Each of 2,000 visitors favours
two categories, and clicks an item of those with its appeal, and any other with a tenth of that.
The shop loads ten likes of each visitor, and serves 2,000 pages. Then the newcomer is added, amid
50 other new items of ordinary appeal. It suits seven visitors in ten, and nothing in its features
or their histories says which.
"""

from typing import NamedTuple

import numpy as np

from bench.quality.catalogue.players import SLOTS, teach
from regretless import Model

ITEMS, CATEGORIES, VISITORS, OTHERS = 10_000, 20, 2000, 50
BEFORE, AFTER, STRETCH = 2000, 5000, 500


class Shop(NamedTuple):
    """The chance of a click, by a visitor whom it suits, on the best old items and on the new."""

    best: float
    newcomer: float


SHOPS = [Shop(0.2, 0.5), Shop(0.04, 0.1), Shop(0.5, 0.5)]


def shares_of_suited_pages(seed: int, shop: Shop) -> list[float]:
    """How many of the pages that suit the newcomer show it, in each stretch after its arrival."""
    generator, count = np.random.default_rng(seed), ITEMS + OTHERS + 1
    categories = generator.integers(CATEGORIES, size=count)
    appeals = shop.best * np.minimum(generator.lognormal(-2.3, 1, count), 1)
    favoured = generator.integers(CATEGORIES, size=(VISITORS, 2))
    newcomer, is_suited = ITEMS + generator.integers(OTHERS), generator.random(VISITORS) < 0.7

    def chances(visitor: int, items: np.ndarray) -> np.ndarray:
        usual = appeals[items] * np.where(np.isin(categories[items], favoured[visitor]), 1, 0.1)
        return np.where(items == newcomer, shop.newcomer * is_suited[visitor], usual)

    model = Model({"task": "bandit", "catalogue": {"skip": "liked"}, "seed": seed})
    items = [{"id": i, "features": {"category": f"c{each}"}} for i, each in enumerate(categories)]
    model.catalogue.update(items[:ITEMS])
    for visitor in range(VISITORS):
        weights = chances(visitor, np.arange(ITEMS))
        liked = generator.choice(ITEMS, 10, replace=False, p=weights / weights.sum())
        model.catalogue.add_interactions({"subject": visitor, "action": each} for each in liked)

    has_it, pages = np.zeros(VISITORS, bool), np.full(AFTER, np.nan)
    for number in range(-BEFORE, AFTER):
        if number == 0:
            model.catalogue.update(items[ITEMS:])
        visitor = int(generator.integers(VISITORS))
        page = model.predict(subject=visitor, slots=SLOTS)
        shown = np.array([int(slot["action"]) for slot in page["slots"]])
        clicks = generator.random(SLOTS) < chances(visitor, shown)
        teach(model, page, clicks.tolist(), subject=visitor)
        if number >= 0 and is_suited[visitor] and not has_it[visitor]:
            pages[number], has_it[visitor] = newcomer in shown, newcomer in shown[clicks]
    return np.nanmean(pages.reshape(-1, STRETCH), axis=1).tolist()
