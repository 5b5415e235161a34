"""False alarms of the hints on healthy worlds, their delays after faults, and their cost.

    python -m bench.quality.hints

The default bandit plays each world once a seed. Its choices are then logged with simulated time,
under several kinds of traffic. A fault is laid over such a recording: the bandit does not react.
"""

import math
import random
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from bench import tables
from bench.quality.bandit import simulators
from bench.quality.bandit.episode import Json, Round
from harness.simulated_log import START, WATCHERS, SimulatedLog
from regretless import Model
from regretless_service.stats.aggregators import AGGREGATORS
from regretless_service.stats.hints.wording import DAY, HOUR

SEEDS = range(2)
LENGTH, NIGHTLY = 9000, 1500
TIMEOUT = 20_000
LOOK = 25
"""Decisions between two looks at the hints."""


class Visit(NamedTuple):
    features: Json
    actions: Any
    action: str
    score: float
    reward: float | None
    worst: float
    """What the action that is least likely to pay would have earned."""


def shop(seed: int, values: list[float], rates: list[float], spread: float = 0) -> list[Round]:
    """Offers that pay their value at their rate, to visitors with sparse and numeric fields."""
    generator, rounds = np.random.default_rng(seed), []
    actions, worth = [f"offer{n}" for n in range(len(values))], np.array(values, dtype=float)
    for _ in range(LENGTH):
        features: Json = {
            "user": f"u{generator.integers(3000)}",
            "income": int(generator.lognormal(11, 0.7)),
            "basket": round(generator.lognormal(3, 1.5), 2),
        }
        for name, share in ("coupon", 0.03), ("referrer", 0.5), ("city", 0.85):
            if generator.random() < share:
                features[name] = f"v{generator.integers(20)}"
        paid = (generator.random(len(rates)) < rates) * generator.lognormal(0, spread)
        rounds.append(Round(features, actions, worth * rates, worth * paid))
    return rounds


def signed(seed: int) -> list[Round]:
    """Rewards of -1 and 1, which rise from the one to the other as the model learns."""
    rounds = shop(seed, [2] * 10, [0.05] * 9 + [0.95])
    return [Round(r.features, r.actions, r.expected, np.asarray(r.rewards) - 1) for r in rounds]


WORLDS: dict[str, Callable[[int], Any]] = {
    "One best action": lambda seed: shop(seed, [1] * 10, [0.1] * 9 + [0.9]),
    "Rewards of -1 and 1": signed,
    "5 at 20%, or 300 at 1%": lambda seed: shop(seed, [5, 300], [0.2, 0.01]),
    "Lognormal baskets": lambda seed: shop(seed, [20, 40, 90], [0.1, 0.06, 0.02], spread=1.2),
    "Rare clicks": lambda seed: simulators.rare_clicks(seed).rounds[:LENGTH],
    "Catalogue": lambda seed: simulators.catalogue(seed).rounds[:3000],
    "Drift": lambda seed: simulators.drift(seed).rounds[simulators.CHANGE - 8000 :][:12_000],
}


def record(rounds: list[Round], batch: int = 1) -> list[Visit]:
    """The default bandit's choices, when it learns after every `batch` of them."""
    model, visits, waiting = Model({"task": "bandit"}), [], []
    for turn in rounds:
        assert turn.rewards is not None
        answer = model.predict(turn.features, actions=turn.actions)
        action, score = answer["action"], answer["ranking"][0]["score"]
        ids = [each if isinstance(each, str) else each["id"] for each in turn.actions]
        reward, worst = turn.rewards[[ids.index(action), turn.expected.argmin()]].tolist()
        visits.append(Visit(turn.features, turn.actions, action, score, reward, worst))
        waiting.append((turn, action, answer["probability"], reward))
        if len(waiting) == batch:
            for past, shown, chance, earned in waiting:
                model.learn(
                    past.features,
                    actions=past.actions,
                    action=shown,
                    probability=chance,
                    reward=earned,
                )
            waiting = []
    return visits


def send(log: SimulatedLog, visit: Visit, delay: int = 2000, **more: Any) -> None:
    features = visit.features | more
    log.decide(
        features, visit.action, visit.reward, actions=visit.actions, score=visit.score, delay=delay
    )


def steady(visits: list[Visit], chance: random.Random) -> Iterator[SimulatedLog]:
    """100 a second. Good outcomes come within seconds, and the others after a timeout."""
    log = SimulatedLog()
    for visit in visits:
        send(log, visit, chance.randrange(5000) if (visit.reward or 0) > 0 else TIMEOUT)
        log.wait(10)
        # Until the first timeout only clicks have been reported, and `clicks_only` says so.
        if log.time > START + TIMEOUT:
            yield log


def seasonal(visits: list[Visit], chance: random.Random) -> Iterator[SimulatedLog]:
    """Nights with a twentieth of the day's traffic. Zeros are left to a window of an hour."""
    log = SimulatedLog(learn_at="window_end", window_seconds=3600)
    for visit in visits:
        season = math.sin(2 * math.pi * (log.time - START) / DAY)
        delay = int(chance.lognormvariate(11, 1.2))
        clock = {"hour": log.time // HOUR % 24, "season": season}
        send(log, visit._replace(reward=visit.reward or None), delay, **clock)
        log.wait(int(chance.expovariate((1.1 + season) / 30_000)))
        yield log


def nightly(visits: list[Visit], chance: random.Random) -> Iterator[SimulatedLog]:
    """A day's rewards come at its end, the good ones first."""
    log = SimulatedLog(window_seconds=2 * DAY / 1000)
    for visit in visits:
        night = DAY - (log.time - START) % DAY
        send(log, visit, night + chance.randrange(1000) + 1000 * ((visit.reward or 0) <= 0))
        log.wait(DAY // NIGHTLY)
        yield log


def false_alarms() -> dict[int, list[Visit]]:
    """Gives the recordings of `Drift`, before its change."""
    tables.header("Healthy world", "Runs", "With a hint")
    kept = {}
    for name, world in WORLDS.items():
        runs, alarms = 0, Counter[str]()
        for seed in SEEDS:
            rounds = world(seed)
            visits = record(rounds)
            plays = [(steady, visits), (seasonal, visits)]
            if name != "Catalogue":
                plays.append((nightly, record(rounds, NIGHTLY)))
            for traffic, played in plays:
                logs = enumerate(traffic(played, random.Random(seed)))
                codes = {code for n, log in logs if n % LOOK == 0 for code in log.hints()}
                alarms.update([f"{traffic.__name__}: {', '.join(sorted(codes))}"] * bool(codes))
                runs += 1
            kept[seed] = visits[:8000]
        print(f"| {name} | {runs} | {alarms.total()} {dict(alarms) or ''} |", flush=True)
    return kept


Fault = Callable[[Visit, int], Visit]


def rewards(change: Callable[[Any], float | None]) -> Fault:
    return lambda visit, _: visit._replace(reward=change(visit.reward))


def fields(change: Callable[[Json, int], Json]) -> Fault:
    return lambda visit, n: visit._replace(features=visit.features | change(visit.features, n))


def tagged(visit: Visit, n: int) -> Visit:
    return visit._replace(actions=[{"id": a, "features": {"ad": f"{n}{a}"}} for a in visit.actions])


def huge(visit: Visit, n: int) -> Visit:
    return visit._replace(reward=1e9) if n in (0, 100, 200) else visit


LONG_WINDOW = {"learn_at": "window_end", "window_seconds": 7 * 86_400}
FAULTS: list[tuple[str, str, Fault, Json]] = [
    ("Rewards stop", "no_rewards", rewards(lambda _: None), {}),
    ("The same, with `window_end` and a week", "no_rewards", rewards(lambda _: None), LONG_WINDOW),
    ("Sign flipped", "reward_jump", rewards(lambda reward: -reward), {}),
    ("Rewards times 100", "reward_jump", rewards(lambda reward: reward * 100), {}),
    ("Rewards over 1,000", "reward_jump", rewards(lambda reward: reward / 1000), {}),
    ("Rewards plus 10", "reward_jump", rewards(lambda reward: reward + 10), {}),
    ("Every reward 0", "reward_jump", rewards(lambda _: 0.0), {}),
    ("Three rewards of 10⁹", "reward_outlier", huge, {}),
    ("One poor action", "one_action", lambda v, _: v._replace(action="a0", reward=v.worst), {}),
    ("A field vanishes", "feature_change", fields(lambda *_: {"segment": None}), {}),
    ("A field times 100", "feature_change", fields(lambda f, _: {"x0": f["x0"] * 100}), {}),
    ("A field over 1,000", "feature_change", fields(lambda f, _: {"x0": f["x0"] / 1000}), {}),
    ("A number as a string", "feature_change", fields(lambda f, _: {"x0": f"{f['x0']:.0f}"}), {}),
    ("A counter", "unique_feature", fields(lambda _, n: {"order": 5000 + n}), {}),
    ("A timestamp", "unique_feature", fields(lambda _, n: {"at": 1.8e9 + n / 10}), {}),
    ("An id in an action", "unique_feature", tagged, {}),
]
BEFORE, DURING, PACE = 4000, 2000, 100


def delays(visits: list[Visit], code: str, fault: Fault, spec: Json) -> tuple[float, float]:
    """Seconds from a fault to its hint, and from its mending to the hint's end."""
    log, told = SimulatedLog(**spec), math.inf
    for n, visit in enumerate(visits[: BEFORE + DURING], -BEFORE):
        send(log, fault(visit, n) if n >= 0 else visit)
        log.wait(PACE)
        if n % 10 == 9 and code in log.hints() and n >= 0:
            told = min(told, (n + 1) * PACE / 1000)
    for n in range(40_000):
        if n % 10 == 0 and code not in log.hints():
            return told, n * PACE / 1000
        send(log, visits[n % len(visits)])
        log.wait(PACE)
    return told, math.inf


def cost(visits: list[Visit], names: Sequence[str]) -> float:
    """Microseconds of CPU an entry, at 1,000 decisions a second."""
    log = SimulatedLog()
    log.history = []
    for visit in visits * 4:
        send(log, visit)
        log.wait(1)
    adds = [AGGREGATORS[name]().add for name in names]
    began = time.process_time()
    for entry, stored in log.history:
        for add in adds:
            add(entry, stored)
    return (time.process_time() - began) / len(log.history) * 1e6


def main() -> None:
    recordings = false_alarms().values()
    tables.header("Fault", "Hint", "Appears after", "Goes after")
    for name, code, fault, spec in FAULTS:
        told, gone = map(max, zip(*(delays(visits, code, fault, spec) for visits in recordings)))
        print(f"| {name} | `{code}` | {told:,.0f} s | {gone:,.0f} s |", flush=True)
    tables.header("Aggregators", "µs an entry")
    for names in WATCHERS, ["dates"]:
        least = min(cost(visits, names) for visits in [*recordings] * 3)
        print(f"| {', '.join(names)} | {least:.1f} |")


if __name__ == "__main__":
    main()
