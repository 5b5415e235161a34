"""Small catalogues, and ways to use them."""

from regretless import Model


def shop(count=200, features=lambda number: {"aisle": f"a{number % 10}"}, **catalogue):
    model = Model({"task": "bandit", "catalogue": catalogue})
    model.catalogue.update({"id": number, "features": features(number)} for number in range(count))
    return model


def like(model, subject, *items, **fields):
    model.catalogue.add_interactions({"subject": subject, "action": i, **fields} for i in items)


def candidates(model, **asked):
    return {int(each["id"]) for each in model.predict(**asked)["ranking"]}


def best(model, count=1, **asked):
    ranking = sorted(model.predict(**asked)["ranking"], key=lambda each: -each["score"])
    return {int(each["id"]) for each in ranking[:count]}


def signals(model, item, **asked):
    return model.predict(actions=[item], **asked)["actions"][0]["features"]["retrieval"]


def visit(model, reward_of, slots=4, **asked):
    """Show a page and report on it. Gives the items shown."""
    page = model.predict(slots=slots, **asked)
    shown = [slot["action"] for slot in page["slots"]]
    for place, slot in enumerate(page["slots"]):
        model.learn(
            **asked,
            actions=page["actions"],
            slots=slots,
            slot=place,
            earlier=shown[:place],
            action=slot["action"],
            probability=slot["probability"],
            reward=float(reward_of(int(slot["action"]))),
        )
    return list(map(int, shown))


def digest(model):
    return model._pipeline.snapshot().digest(), model.catalogue._stored.snapshot().digest()
