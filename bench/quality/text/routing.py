"""RouterDC's prompts as a bandit among seven language models, rewarded by the answer's score."""

import gzip
import json
from pathlib import Path

import numpy as np

from bench.tables import header, row
from regretless import Model


def prompts(data: Path, seeds: range) -> None:
    with gzip.open(data / "routing/routerdc.jsonl.gz", "rt") as file:
        rows = [json.loads(line) for line in file]
    models = list(rows[0]["quality"])
    header("routerdc, mean quality in %", *(f"seed {each}" for each in seeds))
    best = max(np.mean([each["quality"][name] for each in rows]) for name in models)
    row("the best fixed model, in hindsight", *(best for _ in seeds))
    for name, features in (("no prompt", None), ("words", {}), ("embedded", {"embed": ["text"]})):
        means = []
        for seed in seeds:
            model = Model({"task": "bandit", "features": features or {}, "seed": seed})
            rewards = []
            for place in np.random.default_rng(seed).permutation(len(rows)):
                context = {} if features is None else {"text": rows[place]["prompt"]}
                answer = model.predict(context, actions=models)
                rewards.append(rows[place]["quality"][answer["action"]])
                taken = {field: answer[field] for field in ("action", "probability")}
                model.learn(context, actions=models, **taken, reward=rewards[-1])
            means.append(np.mean(rewards))
        row(name, *means)
