"""Playing small bandit problems, and reading a model's answer as arrays."""

import json

import numpy as np

from regretless import Model

ACTIONS = ["a", "b", "c"]


def bandit(**spec):
    return Model({"task": "bandit", **spec})


def play(model, rounds, reward_of, features=None, actions=ACTIONS):
    """Decide and learn. Gives the actions chosen."""
    chosen = []
    for _ in range(rounds):
        answer = model.predict(features, actions=actions)
        action, probability = answer["action"], answer["probability"]
        model.learn(
            features,
            actions=actions,
            action=action,
            probability=probability,
            reward=reward_of(action),
        )
        chosen.append(action)
    return chosen


def train(model, examples):
    model._pipeline.train(model._pipeline.parse([json.dumps(each).encode() for each in examples]))


def column(model, field, features=None, actions=ACTIONS):
    """Each action's `probability` or `score`, in the order of `actions`."""
    ranking = model.predict(features, actions=actions)["ranking"]
    by_id = {each["id"]: each[field] for each in ranking}
    return np.array([by_id[each if isinstance(each, str) else each["id"]] for each in actions])
