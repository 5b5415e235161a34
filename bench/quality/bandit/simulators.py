"""Simulated problems. Every reward is a click: 1 with the action's expected reward, else 0."""

import numpy as np

from bench.quality.bandit.episode import Episode, Floats, Json, Round

CHANGE = 20_000
"""The round at which `drift` changes."""


def rare_clicks(seed: int) -> Episode:
    """Two types of user and two actions, clicked 4% and 3% of the time, swapped by type."""
    generator = np.random.default_rng(seed)
    users = [{"type": "a"}, {"type": "b"}]
    rates = np.array([[0.04, 0.03], [0.03, 0.04]])
    types = generator.integers(2, size=100_000)
    clicks = _clicks(generator, rates[types])
    actions = ["first", "second"]
    return Episode([Round(users[t], actions, rates[t], c) for t, c in zip(types, clicks)])


def catalogue(seed: int) -> Episode:
    """100 candidates a round from 5,000 items, of which 1% are replaced every 1,000 rounds.

    The log-odds of a click add up the liking of the user's segment for the item's category, the
    match of taste and style, a dislike of price that fades with age, and the item's own appeal,
    which no feature shows. The user's device and the item's brand do not matter.
    """
    generator = np.random.default_rng(seed)
    length, stocked, replaced = 20_000, 5000, 50
    total = stocked + replaced * length // 1000
    category, brand = generator.integers(20, size=total), generator.integers(100, size=total)
    style, dearness = generator.normal(size=(total, 4)).round(2), generator.normal(size=total)
    appeal, liking = generator.normal(0, 0.5, total), generator.normal(0, 0.7, (8, 20))
    items: list[Json] = [
        {
            "id": f"item{i}",
            "features": {
                "category": f"c{category[i]}",
                "brand": f"b{brand[i]}",
                "price": round(30 * float(np.exp(0.4 * dearness[i])), 2),
                "style": style[i].tolist(),
            },
        }
        for i in range(total)
    ]
    stock, rounds = np.arange(stocked), []
    for time in range(length):
        if time and time % 1000 == 0:
            first = stocked + replaced * (time // 1000 - 1)
            stock[generator.choice(stocked, replaced, replace=False)] = first + np.arange(replaced)
        segment, age = int(generator.integers(8)), int(generator.integers(18, 71))
        taste = generator.normal(size=4).round(2)
        user = {
            "segment": f"s{segment}",
            "device": f"d{generator.integers(3)}",
            "age": age,
            "taste": taste.tolist(),
        }
        shown = stock[generator.choice(stocked, 100, replace=False)]
        odds = liking[segment, category[shown]] + 0.3 * style[shown] @ taste + appeal[shown]
        rates = _sigmoid(odds - 0.4 * dearness[shown] * (70 - age) / 52 - 2)
        rounds.append(Round(user, [items[i] for i in shown], rates, _clicks(generator, rates)))
    return Episode(rounds)


def drift(seed: int) -> Episode:
    """Ten actions whose log-odds are linear in six numbers and two categories.

    After 20,000 of 40,000 rounds, each action takes over the behaviour of its neighbour.
    """
    generator = np.random.default_rng(seed)
    length, count = 2 * CHANGE, 10
    numbers = generator.normal(size=(length, 6)).round(3)
    segment, device = generator.integers(6, size=length), generator.integers(3, size=length)
    odds = numbers @ generator.normal(0, 0.35, (6, count)) + generator.normal(-1.5, 0.4, count)
    odds += generator.normal(0, 0.7, (6, count))[segment]
    odds += generator.normal(0, 0.3, (3, count))[device]
    odds[CHANGE:] = np.roll(odds[CHANGE:], 1, axis=1)
    rates = _sigmoid(odds)
    clicks = _clicks(generator, rates)
    actions, rounds = [f"a{i}" for i in range(count)], []
    for time in range(length):
        features: Json = {f"x{i}": value for i, value in enumerate(numbers[time].tolist())}
        features |= {"segment": f"s{segment[time]}", "device": f"d{device[time]}"}
        rounds.append(Round(features, actions, rates[time], clicks[time]))
    return Episode(rounds)


def router(seed: int) -> Episode:
    """Route a prompt, given as a unit vector of 384 numbers, to one of six models.

    A prompt is a point near one of twelve topics in 24 hidden dimensions, embedded linearly with
    noise. A model's log-odds of success depend on the topic and on the hidden point. A seventh,
    somewhat better model arrives after half of the 40,000 rounds. Only 5% are rewarded.
    """
    generator = np.random.default_rng(seed)
    length, hidden = 40_000, 24
    topic = generator.integers(12, size=length)
    spread = generator.normal(size=(length, hidden))
    points = generator.normal(size=(12, hidden))[topic] + 0.6 * spread
    vectors = points @ generator.normal(size=(hidden, 384)) / np.sqrt(hidden)
    vectors += generator.normal(0, 0.5, vectors.shape) + generator.normal(0, 0.7, 384)
    vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).round(4)
    odds = generator.normal(size=(12, 7))[topic] + spread @ generator.normal(0, 0.1, (hidden, 7))
    rates = _sigmoid(odds + np.append(generator.normal(0, 0.3, 6), 0.7))
    clicks, rewarded = _clicks(generator, rates), generator.random(length) < 0.05
    models, rounds = [f"model{i}" for i in range(7)], []
    for time in range(length):
        count = 6 if time < length // 2 else 7
        rewards = clicks[time, :count] if rewarded[time] else None
        features = {"prompt": vectors[time].tolist()}
        rounds.append(Round(features, models[:count], rates[time, :count], rewards))
    return Episode(rounds)


def _sigmoid(odds: Floats) -> Floats:
    return 1 / (1 + np.exp(-odds))


def _clicks(generator: np.random.Generator, rates: Floats) -> Floats:
    return (generator.random(rates.shape) < rates).astype(np.float64)
