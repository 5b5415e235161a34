"""A seeded, learnable stream for each task, and a spec for each registered layer."""

import random

from regretless import SpecError
from regretless.assembly.spec import complete
from regretless.registry import REGISTRY

COLOURS = ["red", "green", "blue"]


def context(rng, colour):
    return {
        "colour": colour,
        "size": rng.gauss(0, 1),
        "user": {"tags": rng.sample("abcdef", 2), "bio": "likes " + rng.choice(["tea", "jam"])},
        "vector": [rng.random(), rng.random()],
    }


def bandit(rng, colour, colours):
    actions = [{"id": each, "features": {"length": len(each)}} for each in colours]
    action = rng.choice(colours)
    taught = {"action": action, "probability": 1 / len(colours), "reward": float(action == colour)}
    return {"actions": actions}, taught


# For each task: (fields to predict with, further fields to learn from). The colour decides.
FIELDS = {
    "bandit": bandit,
    "binary": lambda rng, colour, colours: ({}, {"label": colour == "red"}),
    "regression": lambda rng, colour, colours: ({}, {"label": float(colour == "red")}),
    "multiclass": lambda rng, colour, colours: ({}, {"label": colour}),
    "multilabel": lambda rng, colour, colours: (
        {},
        {"labels": [colour, "extra"][: 1 + (rng.random() < 0.2)]},
    ),
    "cost_sensitive": lambda rng, colour, colours: (
        {},
        {"costs": {each: float(each != colour) for each in colours}},
    ),
    "sequence": lambda rng, colour, colours: (
        {"tokens": ["a", colour, {"word": "car", "wheels": rng.choice([3, 4]), "new": True}]},
        {"labels": ["O", f"B-{colour}", f"I-{colour}"]},
    ),
}

# For each task: whether an answer is the right one for a colour.
IS_RIGHT = {
    "bandit": lambda answer, colour: (
        max(answer["ranking"], key=lambda each: each["probability"])["id"] == colour
    ),
    "binary": lambda answer, colour: answer["label"] == (colour == "red"),
    "regression": lambda answer, colour: (answer["value"] > 0.5) == (colour == "red"),
    "multiclass": lambda answer, colour: answer["label"] == colour,
    "multilabel": lambda answer, colour: answer["labels"][0]["id"] == colour,
    "cost_sensitive": lambda answer, colour: answer["label"] == colour,
    "sequence": lambda answer, colour: answer["labels"] == ["O", f"B-{colour}", f"I-{colour}"],
}


def stream(task, count, seed=0, colours=COLOURS):
    """Pairs of the arguments of `predict` and the further ones of `learn`."""
    rng = random.Random(seed)
    for number in range(count):
        colour = rng.choice(colours)
        asked, taught = FIELDS[task](rng, colour, colours)
        yield {"features": context(rng, colour), "event_id": f"{seed}-{number}", **asked}, taught


def teach(model, count, seed=0, colours=COLOURS, passes=1):
    examples = list(stream(model.spec["task"], count, seed, colours))
    for _ in range(passes):
        for asked, taught in examples:
            model.learn(**asked, **taught)
        model.end_pass()
    return model


def stored_bytes(model):
    return sum(getattr(each, "nbytes", 0) for each in model._pipeline.snapshot().state.values())


def every_spec():
    """Every reduction and explorer once, and every learner under each task that takes it."""
    specs = {}
    for task in REGISTRY["task"]:
        for name in REGISTRY[task]:
            specs[f"{task}-{name}"] = {"task": task, "reduction": name}
    for name in REGISTRY["explore"]:
        specs[f"explore-{name}"] = {"task": "bandit", "explore": name}
    for name in REGISTRY["learner"]:
        for task in ("bandit", "binary", "multiclass"):
            try:
                complete({"task": task, "learner": name})
            except SpecError:
                continue
            specs[f"{task}-over-{name}"] = {"task": task, "learner": name}
    return specs


def digest(model):
    return model._pipeline.snapshot().digest()
