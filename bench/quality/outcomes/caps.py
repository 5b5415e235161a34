"""A `max_share` of 0.2 on a coupon that is best for all five segments, and gains most in one."""

import numpy as np

from bench.local_service import local_model
from bench.tables import header, row

RATES = {"none": [0.1] * 5, "banner": [0.12] * 5, "coupon": [0.15, 0.18, 0.22, 0.27, 0.45]}
TURNS, BATCH = 1000, 20


async def capped(seeds: range) -> None:
    header("% shown the coupon, later half", "all", *(f"rate {each}" for each in RATES["coupon"]))
    for seed in seeds:
        random, shown = np.random.default_rng(seed), []
        segments = random.integers(5, size=(TURNS, BATCH))
        async with local_model({"max_share": {"coupon": 0.2}, "seed": seed}) as model:
            for turn, own in enumerate(segments):
                requests = (
                    {"event_id": f"{turn}.{n}", "features": {"is": f"s{each}"}, "actions": [*RATES]}
                    for n, each in enumerate(own)
                )
                answers = await model.post("/predict", requests)
                shown.append([each["action"] == "coupon" for each in answers])
                rewards = (
                    {
                        "event_id": answer["event_id"],
                        "reward": int(random.random() < RATES[answer["action"]][each]),
                    }
                    for answer, each in zip(answers, own)
                )
                await model.post("/reward", rewards)
        later, segments = np.array(shown[TURNS // 2 :]), segments[TURNS // 2 :]
        row(f"seed {seed}", later.mean(), *(later[segments == each].mean() for each in range(5)))
