"""Routing prompts among four language models on a budget, with ParetoBandit's measured calls.

No router sees the prompt. The mark is the best fixed mix of models at that cost, in hindsight.
"""

import gzip
import importlib.util
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog

from bench.local_service import Json, LocalModel, local_model
from bench.tables import header

BUDGETS = (0.00006, 0.0002, 0.0006, 0.002, 0.01)


class Calls(NamedTuple):
    """A row for each prompt, and a column for each model."""

    models: list[str]
    quality: np.ndarray
    cost: np.ndarray

    @classmethod
    def read(cls, data: Path) -> "Calls":
        with gzip.open(data / "routing/paretobandit.jsonl.gz", "rt") as file:
            rows = [json.loads(line) for line in file]
        models = list(rows[0]["cost"])
        tables = ([[each[n][m] for m in models] for each in rows] for n in ("quality", "cost"))
        return cls(models, *map(np.array, tables))

    def shuffled(self, seed: int) -> "Calls":
        order = np.random.default_rng(seed).permutation(len(self.cost))
        return Calls(self.models, self.quality[order], self.cost[order])

    def best_mix(self, budget: float) -> float:
        quality, cost = self.quality.mean(axis=0), self.cost.mean(axis=0)
        return float(-linprog(-quality, [cost / budget], [1], [np.ones(len(cost))], [1]).fun)


def spec_for(budget: float, seed: int) -> Json:
    cost = {"worth": 0, "budget": {"per_decision": budget}}
    return {"outcomes": {"quality": {"default": None}, "cost": cost}, "seed": seed}


async def route(model: LocalModel, calls: Calls, rows: range, judged: int = 1) -> list[int]:
    """One call at a time. The quality is told for one in `judged`."""
    chosen = []
    for at in rows:
        (answer,) = await model.post("/predict", [{"event_id": str(at), "actions": calls.models}])
        chosen.append(own := calls.models.index(answer["action"]))
        outcomes = {"cost": calls.cost[at, own]}
        outcomes |= {"quality": calls.quality[at, own]} if at % judged == 0 else {}
        await model.post("/reward", [{"event_id": str(at), "outcomes": outcomes}])
        model.clock.skip(0.1)
    return chosen


async def ours(calls: Calls, budget: float, judged: int, seed: int) -> list[int]:
    async with local_model(spec_for(budget, seed)) as model:
        return await route(model, calls, range(len(calls.cost)), judged)


async def peer(calls: Calls, budget: float, judged: int, seed: int) -> list[int]:
    """It is told each model's mean cost beforehand, as its registry needs prices."""
    from pareto_bandit import BanditRouter, FeatureService
    from pareto_bandit.budget_pacer import BudgetPacer
    from pareto_bandit.storage import EphemeralContextStore

    np.random.seed(seed)
    prices = calls.cost.mean(axis=0) * 1e6 / 600
    router = BanditRouter.create(
        {m: {"input_cost_per_m": p, "output_cost_per_m": p} for m, p in zip(calls.models, prices)},
        priors="none",
        budget_pacer=BudgetPacer(budget),
        feature_service=FeatureService.for_precomputed(2),
        context_store=EphemeralContextStore(),
        cost_penalty=0.0,
    )
    chosen = []
    for at in range(len(calls.cost)):
        name, log = router.route(np.array([0.0, 1.0]))
        chosen.append(own := calls.models.index(name))
        log.cost_usd = calls.cost[at, own]
        if at % judged == 0:
            router.process_feedback(log.request_id, calls.quality[at, own])
        else:
            router.budget_pacer.observe(log.cost_usd)
    return chosen


async def budgets(data: Path, seeds: range) -> None:
    calls = Calls.read(data)
    players = {"Regretless": ours}
    players |= {"paretobandit": peer} if importlib.util.find_spec("pareto_bandit") else {}
    columns = [f"{name}: {each}" for name in players for each in ("quality", "most spent")]
    header("judged", "budget", "best mix", *columns)
    for judged in (1, 5):
        for budget in BUDGETS:
            cells = [f"1 in {judged}", f"${budget:.5f}", f"{calls.best_mix(budget):.3f}"]
            for player in players.values():
                quality, spent = [], []
                for seed in seeds:
                    own = calls.shuffled(seed)
                    at = np.arange(len(own.cost)), await player(own, budget, judged, seed)
                    quality.append(own.quality[at].mean())
                    spent.append(own.cost[at].mean() / budget)
                cells += [f"{np.mean(quality):.3f}", f"{max(spent):.0%}"]
            print(f"| {' | '.join(cells)} |", flush=True)


async def halving(data: Path, new_url, seeds: range, budget: float = 0.0003) -> None:
    header("spent ÷ budget, on two workers", "before", "next 500", "the 500 after", "the rest")
    for seed in seeds:
        calls, middle = Calls.read(data).shuffled(seed), 1500
        async with local_model(spec_for(budget, seed), new_url(), workers=2) as model:
            chosen = await route(model, calls, range(middle))
            await model.patch({"outcomes": {"cost": {"budget": {"per_decision": budget / 2}}}})
            chosen += await route(model, calls, range(middle, len(calls.cost)))
        costs = calls.cost[np.arange(len(chosen)), chosen]
        costs[middle:] *= 2
        parts = np.split(costs / budget, [middle, middle + 500, middle + 1000])
        print(f"| seed {seed} | {' | '.join(f'{each.mean():.2f}' for each in parts)} |", flush=True)
