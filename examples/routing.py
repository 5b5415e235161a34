"""Route prompts between language models by quality minus cost, when 5% of answers are judged.

Start `regretless serve`, then run this file. The prompts, models and judge are simulated.
"""

import asyncio
import itertools
import random
from statistics import fmean

from regretless_client import AsyncClient

COSTS = {"large": 0.30, "medium": 0.12, "small": 0.02}
"""In units of quality. The first is the baseline: what you would use without a router."""
QUALITY = {
    "chat": {"large": 0.92, "medium": 0.88, "small": 0.90},
    "summary": {"large": 0.92, "medium": 0.90, "small": 0.55},
    "proof": {"large": 0.90, "medium": 0.45, "small": 0.20},
}
JUDGED = 0.05
PROMPTS = 200

world = random.Random(0)
numbers = itertools.count()


async def serve_prompts(client):
    """The true mean of quality minus cost: as routed, and had the large model answered all."""
    kinds = world.choices(list(QUALITY), k=PROMPTS)
    decisions = await client.decide_batch(
        {"features": {"kind": kind}, "actions": list(COSTS), "event_id": f"prompt-{next(numbers)}"}
        for kind in kinds
    )
    values = [
        QUALITY[kind][each.action] - COSTS[each.action] for kind, each in zip(kinds, decisions)
    ]
    # Pick the answers to judge at random. Judging only complaints would bias what is learned.
    await client.reward_batch(
        {"event_id": decision.event_id, "reward": value + world.gauss(0, 0.1)}
        for decision, value in zip(decisions, values)
        if world.random() < JUDGED
    )
    return fmean(values), fmean(QUALITY[kind]["large"] - COSTS["large"] for kind in kinds)


async def main():
    async with AsyncClient(model="example-routing") as client:
        await client.delete()  # so that each run starts afresh
        # An answer that nobody judged is not a bad answer: with no default, it teaches nothing.
        # Judgements are scarce, so a tenth of the prompts go to any model, to keep all on trial.
        await client.create(
            {
                "task": "bandit",
                "rewards": {"default": None},
                "explore": {"name": "ucb", "floor": 0.1},
            }
        )
        for day in range(1, 5):
            routed, large = zip(*[await serve_prompts(client) for _ in range(8)])
            print(f"day {day}: routed {fmean(routed):.2f}, always large {fmean(large):.2f}")
        stats = (await client.describe()).stats
        print(f"learned from {stats['learned']} of {stats['decisions']} prompts")


asyncio.run(main())
