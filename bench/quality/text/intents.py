"""Telling a request's intent, from none, a few or all of a set's examples."""

import csv
import gzip
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from bench.tables import header, row
from regretless import Model
from regretless.embedding.encoder import load_encoder
from regretless.embedding.model_files import DEFAULT_MODEL

Rows = list[tuple[str, str]]
FEATURES = {"embed": ["text"]}


class Intents(NamedTuple):
    name: str
    train: Rows
    test: Rows

    @classmethod
    def read(cls, data: Path, name: str) -> "Intents":
        def rows(part: str) -> Rows:
            with gzip.open(data / f"text/{name}.{part}.csv.gz", "rt", newline="") as file:
                return [(each["text"], each["label"]) for each in csv.DictReader(file)]

        return cls(name, rows("train"), rows("test"))

    @property
    def names(self) -> dict[str, str]:
        """Each label, in words."""
        return {
            label: label.replace("_", " ") for label in sorted({each for _, each in self.train})
        }

    def split(self, each: int | None, seed: int) -> tuple[Rows, Rows]:
        """So many examples of each class, and the rest, both shuffled."""
        counts, first, rest = Counter[str](), [], []
        for place in np.random.default_rng(seed).permutation(len(self.train)):
            counts[label := self.train[place][1]] += 1
            (first if counts[label] <= (each or len(self.train)) else rest).append(
                self.train[place]
            )
        return first, rest


def taught(rows: Rows, **spec: object) -> Model:
    model = Model({"task": "multiclass", "features": FEATURES} | spec)
    for text, label in rows:
        model.learn({"text": text}, label=label)
    return model


def accuracy(model: Model, rows: Rows) -> float:
    return float(np.mean([model.predict({"text": text})["label"] == label for text, label in rows]))


def logistic_regression(train: Rows, test: Rows) -> float:
    """In batch, on the same embeddings, with the best of three penalties in hindsight."""

    def embedded(rows: Rows) -> np.ndarray:
        embed = load_encoder(DEFAULT_MODEL).embed
        vectors = np.array([np.frombuffer(embed(text), np.int8) for text, _ in rows], float)
        return np.c_[vectors / np.linalg.norm(vectors, axis=1, keepdims=True), np.ones(len(rows))]

    labels, truth = np.unique([label for _, label in train], return_inverse=True)
    inputs, targets, found = embedded(train), np.eye(len(labels))[truth], []

    def loss(flat: np.ndarray, penalty: float) -> tuple[float, np.ndarray]:
        scores = inputs @ flat.reshape(-1, len(labels))
        scores -= logsumexp(scores, axis=1, keepdims=True)
        slope = (inputs.T @ (np.exp(scores) - targets)).ravel()
        return penalty * flat @ flat / 2 - (scores * targets).sum(), slope + penalty * flat

    weights = np.zeros(inputs.shape[1] * len(labels))
    for penalty in (0.1, 0.03, 0.01):
        options = {"maxiter": 80}
        weights = minimize(loss, weights, (penalty,), "L-BFGS-B", True, options=options).x
        answers = labels[(embedded(test) @ weights.reshape(-1, len(labels))).argmax(axis=1)]
        found.append(np.mean(answers == [label for _, label in test]))
    return float(max(found))


def classes(intents: Intents, seeds: range) -> None:
    header(f"{intents.name}, % right", "words", "embedded", "logistic regression")
    described = taught([])
    described.describe_labels(intents.names)
    row("only the labels' names", None, accuracy(described, intents.test), None)
    for each in (5, 10, None):
        figures = []
        for seed in seeds if each else seeds[:1]:
            train = intents.split(each, seed)[0]
            models = taught(train, features={"text": ["text"]}), taught(train)
            figures.append([accuracy(model, intents.test) for model in models])
            figures[-1].append(logistic_regression(train, intents.test))
        row(f"{each} examples a class" if each else "all, one pass", *np.mean(figures, axis=0))


def bandit(intents: Intents, seeds: range, rounds: int = 10_000) -> None:
    header(f"{intents.name} as a bandit, % wrong", *(f"seed {each}" for each in seeds))
    described = [{"id": label, "features": {"text": text}} for label, text in intents.names.items()]
    for name, actions in (("described by names", described), ("bare ids", list(intents.names))):
        errors = []
        for seed in seeds:
            model, wrong = Model({"task": "bandit", "features": FEATURES, "seed": seed}), []
            for text, label in intents.split(None, seed)[0][:rounds]:
                request = {"features": {"text": text}, "actions": actions}
                answer = model.predict(**request)
                wrong.append(answer["action"] != label)
                taken = {field: answer[field] for field in ("action", "probability")}
                model.learn(**request, **taken, reward=1 - wrong[-1])
            errors.append(np.mean(wrong))
        row(name, *errors)


def triage(intents: Intents, seeds: range) -> None:
    """From 5 examples a class. A person labels what the model asks about, and nothing else."""
    said = ("`share`", "from", "to", "`accuracy`", "from", "to")
    header(f"{intents.name} with `accuracy: 0.95`, %", "automated", "of those, right", *said)
    fields = ("share", "share_lower", "share_upper", "accuracy", "lower", "upper")
    for seed in seeds:
        first, rest = intents.split(5, seed)
        model, automated = taught(first, accuracy=0.95, seed=seed), []
        for text, label in rest:
            answer = model.predict({"text": text})
            if answer["query"]:
                model.learn({"text": text}, label=label, event_id=answer["event_id"])
            else:
                automated.append(answer["label"] == label)
        stats = model.stats()["automation"]
        shares = len(automated) / len(rest), np.mean(automated)
        row(f"seed {seed}", *shares, *(stats[each] for each in fields))
