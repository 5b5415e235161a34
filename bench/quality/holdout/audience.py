"""Simulated subjects, added to the service's own `Comparison` a thousand at a time."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from regretless_service.stats.lift.comparison import (
    BUCKETS,
    COVARIATE,
    SEGMENT_BUCKETS,
    SUBJECTS,
    Comparison,
    Table,
)
from regretless_service.stats.lift.roster import MOST_SUBJECTS

Floats = NDArray[np.float64]
Earnings = Callable[[np.random.Generator, Floats], Floats]
"""What subjects earn, given by what factor their group raises each one's chances."""

LOOK = 1000
OUTCOME = {"reward": 1.0}


def clicks(rate: float = 0.02) -> Earnings:
    return lambda random, factors: 1.0 * (random.random(len(factors)) < rate * factors)


def revenue(rate: float = 0.02) -> Earnings:
    """Baskets are lognormal, with a median of 40 and σ = 1."""
    buys = clicks(rate)
    return lambda random, factors: buys(random, factors) * 40 * random.lognormal(size=len(factors))


def returning(random: np.random.Generator, factors: Floats) -> Floats:
    """Visits follow Zipf's law up to 1,000, and each subject has a click rate of its own."""
    visits = np.minimum(random.zipf(2.0, len(factors)), 1000)
    rates = np.minimum(random.beta(0.5, 24.5, len(factors)) * factors, 1.0)
    return 1.0 * random.binomial(visits, rates)


def looks(
    earnings: Earnings, gain: float, subjects: int, seed: int, share: float = 0.1, segments: int = 0
) -> Iterator[tuple[int, Comparison]]:
    """The comparison after every `LOOK` subjects. Past the roster's size, counts are sampled."""
    random, comparison = np.random.default_rng(seed), Comparison()
    sizes = 1 / np.arange(1, segments + 1)
    for count in range(LOOK, subjects + 1, LOOK):
        is_held = random.random(LOOK) < share
        values = earnings(random, np.where(is_held, 1.0, 1.0 + gain))
        buckets = random.integers(BUCKETS, size=LOOK)
        places = random.choice(segments, LOOK, p=sizes / sizes.sum()) + 1 if segments else buckets
        for group, own in ((comparison.model, ~is_held), (comparison.holdout, is_held)):
            weight = 2 ** (group.subjects // MOST_SUBJECTS).bit_length()
            weights = weight * (random.integers(weight, size=LOOK) == 0)
            group.subjects += int(weights[own].sum())
            _add(group.overall, buckets[own], weights[own], values[own])
            for segment in range(1, segments + 1):
                table = group.segments.setdefault(segment, Table(SEGMENT_BUCKETS))
                its = own & (places == segment)
                _add(table, buckets[its], weights[its], (weights * values)[its])
        yield count, comparison


def _add(table: Table, buckets: NDArray[np.int64], weights: Floats, values: Floats) -> None:
    for name, amounts in ((SUBJECTS, weights), (COVARIATE, 0 * weights), ("reward", values)):
        table.add(name, 0, 0.0)
        column = np.frombuffer(table.columns[name])
        column += np.bincount(buckets % table.size, amounts, table.size)
