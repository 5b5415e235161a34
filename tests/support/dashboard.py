"""Traffic for the dashboard to show, and ways to find its parts."""

import random


def play(service, name, rounds, actions=("plain", "winner"), features=None):
    """Rounds of 50 decisions. Only the last action earns anything, and only on a phone."""
    generator = random.Random(0)
    for _ in range(rounds):
        devices = generator.choices(["phone", "phone", "phone", "desktop"], k=50)
        items = [{"features": features or {"device": each}, "actions": actions} for each in devices]
        answers = service.post("/predict/batch", model=name, items=items)["items"]
        rewards = [
            {
                "event_id": answer["event_id"],
                "reward": int(answer["action"] == actions[-1] and device == "phone"),
            }
            for device, answer in zip(devices, answers)
        ]
        service.post("/reward/batch", model=name, items=rewards)


def card(page, name):
    return page.get_by_role("region", name=name, exact=True)


def fits_its_width(page):
    return page.locator("html").evaluate("html => html.scrollWidth <= html.clientWidth")
