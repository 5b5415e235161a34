"""Route prompts among language models on a budget, when one answer in five is judged.

Install `regretless[text]`, start `regretless serve`, then run this file. The router reads each
prompt, and is never told its kind. The language models and their judge are simulated.
"""

import asyncio
import itertools
import random
from statistics import fmean

from regretless_client import AsyncClient

DOLLARS = {"large": 0.0030, "medium": 0.0008, "small": 0.0001}
"""For a call. The first is the baseline: what you would use without a router."""
QUALITY = {
    "chat": {"large": 0.92, "medium": 0.90, "small": 0.88},
    "summary": {"large": 0.92, "medium": 0.88, "small": 0.50},
    "proof": {"large": 0.90, "medium": 0.40, "small": 0.20},
}
PROMPTS = {
    "chat": ["Hi! Any fun facts about {}?", "Tell me a joke about {}", "Do you like {}?"],
    "summary": ["Summarise this report on {}", "Give me the gist of the article about {}"],
    "proof": ["Prove by induction that the number of {} is even", "Derive a tight bound for {}"],
}
TOPICS = ["trains", "primes", "bees", "chess games", "rivers", "elections", "stars", "recipes"]
JUDGED, AT_ONCE = 0.2, 20

world, numbers = random.Random(0), itertools.count()


async def serve_prompts(client):
    """The true quality and the cost of some calls."""
    kinds = world.choices(list(QUALITY), k=AT_ONCE)
    prompts = [world.choice(PROMPTS[kind]).format(world.choice(TOPICS)) for kind in kinds]
    decisions = await client.decide_batch(
        {"features": {"text": text}, "actions": list(DOLLARS), "event_id": f"call-{next(numbers)}"}
        for text in prompts
    )
    calls = [(QUALITY[k][each.action], DOLLARS[each.action]) for k, each in zip(kinds, decisions)]
    await client.reward_batch(
        {"event_id": each.event_id, "outcomes": {"cost": cost}}
        for each, (_, cost) in zip(decisions, calls)
    )
    # Pick the answers to judge at random. Judging only complaints would bias what is learned.
    await client.reward_batch(
        {"event_id": each.event_id, "outcomes": {"quality": quality + world.gauss(0, 0.1)}}
        for each, (quality, _) in zip(decisions, calls)
        if world.random() < JUDGED
    )
    return calls


async def main():
    async with AsyncClient(model="example-routing") as client:
        await client.delete()  # so that each run starts afresh
        # An answer that nobody judged is not a bad answer: with no default, it teaches nothing.
        outcomes = {"quality": {"default": None}, "cost": {"worth": 0, "default": None}}
        await client.create(
            {"task": "bandit", "features": {"embed": ["text"]}, "outcomes": outcomes}
        )
        for budget in (0.0014, 0.0007):
            await client.update({"outcomes": {"cost": {"budget": {"per_decision": budget}}}})
            calls = [call for _ in range(100) for call in await serve_prompts(client)]
            quality, cost = map(fmean, zip(*calls))
            print(f"budget ${budget:.4f}: spent ${cost:.5f} a call, quality {quality:.2f}")
        large = fmean(each["large"] for each in QUALITY.values())
        print(f"always large: spent ${DOLLARS['large']:.5f} a call, quality {large:.2f}")


asyncio.run(main())
