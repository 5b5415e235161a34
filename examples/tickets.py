"""Suggest tags for support tickets, and learn from the tags that each ticket ends up with.

Start `regretless serve`, then run this file. The tickets are simulated.
"""

import random

from regretless_client import Client

COMPLAINTS = {
    "billing": ["I was charged twice", "the invoice is wrong", "please refund my payment"],
    "login": ["my password is rejected", "I cannot sign in", "the reset link has expired"],
    "speed": ["pages load slowly", "search takes a minute", "the export times out"],
    "mobile": ["the app crashes on Android", "nothing fits on my iPhone"],
}
OPENINGS = ["Hello,", "Since yesterday", "Urgent:", "Once again"]
TICKETS = 50

world = random.Random(0)


def new_ticket():
    tags = world.sample(list(COMPLAINTS), world.choice([1, 2]))
    complaints = " and ".join(world.choice(COMPLAINTS[tag]) for tag in tags)
    return {"text": f"{world.choice(OPENINGS)} {complaints}"}, tags


with Client(model="example-tickets") as client:
    client.delete()  # so that each run starts afresh
    client.create({"task": "multilabel", "features": {"text": ["text"]}})  # no tags are declared

    for day in range(1, 5):
        right = 0
        for _ in range(TICKETS):
            ticket, tags = new_ticket()
            suggested = client.predict(ticket, threshold=0.5).labels
            right += {label.id for label in suggested} == set(tags)
            client.learn(ticket, labels=tags)
        print(f"day {day}: {right / TICKETS:.0%} of tickets got exactly their tags")

    text = "Charged twice, and now my password has expired"
    print(f"{text}:", *sorted(label.id for label in client.predict({"text": text}, k=2).labels))
