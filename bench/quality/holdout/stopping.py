"""A model that earns 30% less than its baseline, on two workers, with `stop_if_worse`."""

import numpy as np

from bench.local_service import local_model
from bench.tables import header

RATES = {"baseline": 0.1, "other": 0.07}
SPEC = {
    "outcomes": {"click": {}, "purchase": {"worth": 0.01}},
    "holdout": {"share": 0.1, "stop_if_worse": ["purchase"]},
}
"""It chases clicks, which `other` gets more of."""


async def stop(url: str, seed: int, most: int = 100_000) -> None:
    random = np.random.default_rng(seed)
    async with local_model(SPEC, url, workers=2) as model:
        for count in range(1000, most + 1, 1000):
            requests = (
                {"subject": f"s{count - each}", "actions": list(RATES)} for each in range(1000)
            )
            rewards = [
                {
                    "event_id": each["event_id"],
                    "outcomes": {
                        "click": int(random.random() < (0.5 if each["action"] == "other" else 0.2)),
                        "purchase": int(random.random() < RATES[each["action"]]),
                    },
                }
                for each in await model.post("/predict", requests)
            ]
            await model.post("/reward", rewards)
            stats = await model.stats()
            if stats[0]["lift"]["stopped"]:
                break
        shown = set()
        for _ in model.workers:
            answers = await model.post("/predict", [{"actions": list(RATES)}] * 200)
            shown |= {each["action"] for each in answers}
    hints = [{hint["code"] for hint in each["hints"]} for each in stats]
    told = sum("stopped" in each for each in hints)
    print(f"| {seed} | {count:,} | {told} of 2 | {', '.join(sorted(shown))} |", flush=True)


async def stops(new_url, seeds: range) -> None:
    header("seed", "subjects until stopped", "workers with the hint", "shown after it")
    for seed in seeds:
        await stop(new_url(), seed)
