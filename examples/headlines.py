"""Choose a headline for each reader, when clicks come late and nobody reports a non-click.

Start `regretless serve`, then run this file. The readers are simulated.
"""

import random
import time

from regretless_client import Client

HEADLINES = ["plain", "question", "numbers"]
CLICK_RATES = {
    "phone": {"plain": 0.10, "question": 0.40, "numbers": 0.15},
    "desktop": {"plain": 0.15, "question": 0.10, "numbers": 0.40},
}
READERS = 200

world = random.Random(0)

with Client(model="example-headlines") as client:
    client.delete()  # so that each run starts afresh
    # A headline with no click after two seconds earned 0. A real site would wait for minutes.
    client.create({"task": "bandit", "rewards": {"window_seconds": 2, "learn_at": "window_end"}})

    for wave in range(1, 5):
        devices = world.choices(list(CLICK_RATES), k=READERS)
        decisions = client.decide_batch(
            {"features": {"device": device}, "actions": HEADLINES, "event_id": f"{wave}-{visit}"}
            for visit, device in enumerate(devices)
        )
        clicks = [
            {"event_id": decision.event_id, "reward": 1}
            for device, decision in zip(devices, decisions)
            if world.random() < CLICK_RATES[device][decision.action]
        ]
        time.sleep(0.2)  # people read before they click
        client.reward_batch(clicks)
        print(f"wave {wave}: {len(clicks) / READERS:.0%} clicked")
        while client.describe().stats["pending"]:
            time.sleep(0.2)

    for device in CLICK_RATES:
        # A page should not wait long: after `fallback_after` seconds it gets the first headline.
        decision = client.decide({"device": device}, actions=HEADLINES, fallback_after=5)
        client.cancel(decision.event_id)  # nobody saw this one
        best = max(decision.ranking, key=lambda entry: entry.score)
        print(f"{device}: {best.id}")
