"""Choose a discount by the revenue that it brings later, and prove the gain with a holdout.

Start `regretless serve`, then run this file. The shoppers are simulated: the deepest discount gets
the most clicks, and earns the most only from those who came from a price comparison site.
"""

import random
import time

from regretless_client import Client

PRICES = {"full price": 50, "10% off": 45, "40% off": 30}
"""The first is the baseline: what you would offer without a model."""
CLICKS = {"full price": 0.2, "10% off": 0.3, "40% off": 0.6}
BUYS = {
    "newsletter": {"full price": 0.30, "10% off": 0.31, "40% off": 0.33},
    "comparison": {"full price": 0.02, "10% off": 0.05, "40% off": 0.45},
}
SHOPPERS, VISITS = 20_000, 1000
WINDOW = {"window_seconds": 2, "learn_at": "window_end"}
"""Short enough to wait for. A real shop would allow a week, and learn each order as it comes."""

world = random.Random(0)
source_of = {f"shopper-{number}": world.choice(list(BUYS)) for number in range(SHOPPERS)}

with Client(model="example-prices") as client:
    client.delete()  # so that each run starts afresh
    client.create(
        {
            "task": "bandit",
            "outcomes": {
                "click": {"worth": 0.05, **WINDOW},
                "revenue": {"aggregate": "sum", "range": [0, 500], **WINDOW},
            },
            "holdout": {"share": 0.2, "segments": ["source"], "stop_if_worse": ["revenue"]},
        }
    )
    for day in range(1, 13):
        shoppers = world.sample(list(source_of), VISITS)
        offers = client.decide_batch(
            {
                "event_id": f"{day}-{each}",
                "subject": each,
                "features": {"source": source_of[each]},
                "actions": list(PRICES),
            }
            for each in shoppers
        )
        client.reward_batch(
            {"event_id": offer.event_id, "outcomes": {"click": 1}}
            for offer in offers
            if world.random() < CLICKS[offer.action]
        )
        time.sleep(0.5)
        # Shoppers pay in the evening. The checkout knows who they are, and no event id.
        client.reward_batch(
            {"subject": each, "outcomes": {"revenue": PRICES[offer.action]}}
            for each, offer in zip(shoppers, offers)
            if world.random() < BUYS[source_of[each]][offer.action]
        )
        lift = client.describe().stats["lift"]
        print(f"day {day}: {lift['outcomes']['revenue']['detail']}")

    for source, finding in sorted(lift["segments"]["source"].items()):
        print(f"{source}: {finding['verdict']}")
