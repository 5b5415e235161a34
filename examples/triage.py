"""Sort a bank's tickets from descriptions alone, and ask a person only when that is needed.

Install `regretless[text]`, start `regretless serve`, then run this file. The tickets are simulated.
"""

import random

from regretless_client import Client

DESCRIPTIONS = {
    "card_lost": "My card is lost or stolen",
    "refund": "I want my money back for a purchase",
    "sign_in": "I cannot log in to my account",
}
TICKETS = {
    "card_lost": ["a pickpocket took my Visa", "I left my card on a train", "my wallet is gone"],
    "refund": ["the shop owes me a reimbursement", "undo this charge", "I returned the shoes"],
    "sign_in": ["my password is rejected", "the app locked me out", "no login code arrives"],
}
OPENINGS = ["Hello,", "Help:", "Sorry to bother you, but", "Urgent:", "Good morning,", "Again"]
ENDINGS = ["", "What now?", "Thanks.", "This was yesterday.", "Please call me.", "Can you help?"]
A_DAY = 100

world = random.Random(0)

with Client(model="example-triage") as client:
    client.delete()  # so that each run starts afresh
    client.create({"task": "multiclass", "features": {"embed": ["text"]}, "accuracy": 0.9})
    client.describe_labels(DESCRIPTIONS)

    for day in range(1, 5):
        unchecked = []
        for number in range(A_DAY):
            truth = world.choice(list(TICKETS))
            parts = world.choice(OPENINGS), world.choice(TICKETS[truth]), world.choice(ENDINGS)
            ticket = {"text": "{} {}. {}".format(*parts)}
            answer = client.predict(ticket, event_id=f"ticket-{day}-{number}")
            if answer.query:  # A person sorts this one, and the model learns from that.
                client.learn(ticket, label=truth, event_id=answer.event_id)
            else:
                unchecked.append(answer.label == truth)
        print(f"day {day}: {len(unchecked)} of {A_DAY} automated, {sum(unchecked)} of them rightly")

    stranger = client.predict({"text": "Which wine goes with grilled fish?"})
    print(f"a question about wine goes to a person: {stranger.query} ({stranger.query_reason})")
