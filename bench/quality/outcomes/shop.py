"""A shop whose most clicked offers are the least bought, and whose purchases come days late.

Six offers are live at a time, each for ten days. Half of all purchases take over a day, and those
after seven are lost. The figure is the purchases expected, as a share of the best offer's.
"""

import heapq
from typing import Literal

import numpy as np

from bench.local_service import Json, local_model
from bench.tables import header, row

HOUR, DAY = 3600, 86_400
DAYS, DECISIONS_AN_HOUR, LIVE, LIFE = 28, 60, 6, 10 * DAY
WINDOW = 7 * DAY

Telling = Literal["waits for the window", "learns early", "is told at once"]


def spec_for(telling: Telling) -> Json:
    purchase: Json = {"window_seconds": WINDOW}
    if telling == "waits for the window":
        purchase["learn_at"] = "window_end"
    return {"outcomes": {"click": {"worth": 0.01}, "purchase": purchase}}


async def play(
    telling: Telling, rates: np.ndarray, medians: np.ndarray, live: list[list[int]], seed: int
) -> list[int]:
    """The offers shown. `rates` are of purchases within the window; `live` is for each hour."""
    random, shown, coming = np.random.default_rng(seed), [], []
    async with local_model(spec_for(telling) | {"seed": seed}) as model:
        for hour, offers in enumerate(live):
            now, request = hour * HOUR, {"actions": [f"offer {each}" for each in offers]}
            ids = [f"{hour}.{number}" for number in range(DECISIONS_AN_HOUR)]
            answers = await model.post("/predict", (request | {"event_id": each} for each in ids))
            rewards = []
            for event_id, answer in zip(ids, answers):
                shown.append(offer := int(answer["action"].split()[1]))
                outcomes = {"click": int(random.random() < 0.3 - 2 * rates[offer])}
                is_bought, delay = random.random() < rates[offer], WINDOW
                while delay >= WINDOW - HOUR:
                    delay = medians[offer] * random.lognormal()
                if telling == "is told at once":
                    outcomes["purchase"] = int(is_bought)
                elif is_bought:
                    heapq.heappush(coming, (now + delay, event_id))
                rewards.append({"event_id": event_id, "outcomes": outcomes})
            while coming and coming[0][0] <= now:
                rewards.append({"event_id": heapq.heappop(coming)[1], "outcomes": {"purchase": 1}})
            await model.post("/reward", rewards)
            await model.skip(HOUR)
    return shown


async def changing_offers(seeds: range) -> None:
    header("% of the best offer's purchases, if it", *(f"seed {each}" for each in seeds), "mean")
    firsts = [hour * HOUR * LIVE // LIFE for hour in range(24 * DAYS)]
    live, means = [list(range(first, first + LIVE)) for first in firsts], []
    for telling in Telling.__args__:
        shares = []
        for seed in seeds:
            rates = np.random.default_rng([seed, 1]).uniform(0.01, 0.1, firsts[-1] + LIVE)
            shown = await play(telling, rates, np.full(len(rates), DAY), live, seed)
            shares.append(rates[shown].mean() / rates[live].max(axis=1).mean())
        means.append(np.mean(shares))
        row(telling, *shares, means[-1])
    print(
        f"\nLearning early closes {(means[1] - means[0]) / (means[2] - means[0]):.0%} of the gap."
    )


async def slow_buyers(seeds: range) -> None:
    """The better of two offers has buyers who take three days, and the other's take an hour."""
    header("% shown the better offer, by week", "1", "2", "3", "4")
    rates, live = np.array([0.05, 0.07]), [[0, 1]] * 24 * DAYS
    for name, median in (("its buyers are slow", 3 * DAY), ("its buyers are as quick", HOUR)):
        medians = np.array([HOUR, median])
        shown = [await play("learns early", rates, medians, live, seed) for seed in seeds]
        row(name, *np.reshape(shown, (len(seeds), 4, -1)).mean(axis=(0, 2)))


async def change_of_worth() -> None:
    header("% shown the clicked offer", "before", "in the next decisions")
    async with local_model({"outcomes": {"click": {"worth": 0.01}, "purchase": {}}}) as model:
        random, shares = np.random.default_rng(0), []
        chances = {"clicked": (0.3, 0.02), "bought": (0.1, 0.1)}
        for turn in range(51):
            if turn == 50:
                await model.patch({"outcomes": {"click": {"worth": 5}}})
            ids = [f"{turn}.{number}" for number in range(100)]
            requests = ({"event_id": each, "actions": list(chances)} for each in ids)
            actions = [each["action"] for each in await model.post("/predict", requests)]
            shares.append(actions.count("clicked") / 100)
            drawn = (random.random((100, 2)) < [chances[each] for each in actions]).astype(int)
            rewards = (
                {"event_id": each, "outcomes": {"click": click, "purchase": purchase}}
                for each, (click, purchase) in zip(ids, drawn.tolist())
            )
            await model.post("/reward", rewards)
    row("a click's worth goes from 0.01 to 5", *shares[-2:])
