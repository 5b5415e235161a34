"""Recommend four of 20,000 products on each page, given nothing but the visitor's id.

Start `regretless serve`, then run this file. The visitors are simulated: each has a hobby that the
shop is never told, and mostly clicks the products that serve it.
"""

import random

from regretless_client import Client

HOBBIES = ["running", "baking", "chess", "gardening", "painting", "fishing", "sewing", "cycling"]
PRODUCTS, VISITORS = 20_000, 200

world = random.Random(0)
category_of = {f"sku-{number}": world.choice(HOBBIES) for number in range(PRODUCTS)}
hobby_of = {f"visitor-{number}": world.choice(HOBBIES) for number in range(VISITORS)}


def clicks(visitor, product):
    return world.random() < (0.4 if category_of[product] == hobby_of[visitor] else 0.02)


with Client(model="example-shop") as client:
    client.delete()  # so that each run starts afresh
    client.create({"task": "bandit", "catalogue": {"skip": "shown"}})
    client.update_catalogue(
        {"id": product, "features": {"category": category, "price": world.randint(5, 200)}}
        for product, category in category_of.items()
    )
    # Half of the visitors have ordered before.
    suited = {hobby: [p for p in category_of if category_of[p] == hobby] for hobby in HOBBIES}
    client.add_interactions(
        {"subject": visitor, "action": product}
        for visitor in list(hobby_of)[::2]
        for product in world.sample(suited[hobby_of[visitor]], 2)
    )

    for day in range(1, 6):
        clicked = 0
        for visitor in hobby_of:
            page = client.decide(subject=visitor, slots=4)
            for slot in page.slots:
                if clicks(visitor, slot.action):  # A slot with no click earns 0 in the end.
                    client.reward(page.event_id, 1, slot=slot.id)
                    clicked += 1
        print(f"day {day}: {clicked / VISITORS:.2f} clicks a page")
    print(f"at random: {4 * (0.4 + 7 * 0.02) / 8:.2f} clicks a page")

    bargains = client.decide(subject="visitor-0", slots=4, filter={"price": {"max": 10}})
    print(f"bargains for someone who likes {hobby_of['visitor-0']}:")
    for slot in bargains.slots:
        print(" ", slot.action, client.get_item(slot.action).features)
