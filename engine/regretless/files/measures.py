"""How good a model's answers are, by the measures that are usual for its task."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from regretless.inputs.requests import LearnRequest, id_of

Answer = Mapping[str, Any]
Terms = dict[str, tuple[float, float]]
"""One example's share of each measure's numerator and denominator."""

DEPTHS = (1, 3, 5)
_SMALLEST_PROBABILITY = 1e-15


def _regression(truth: LearnRequest, answer: Answer) -> Terms:
    miss = answer["value"] - truth.label
    return {"rmse": (miss * miss, 1), "mae": (abs(miss), 1)}


def _binary(truth: LearnRequest, answer: Answer) -> Terms:
    chance = answer["probability"] if truth.label else 1 - answer["probability"]
    return {
        "log_loss": (-math.log(max(chance, _SMALLEST_PROBABILITY)), 1),
        "error": (answer["label"] != truth.label, 1),
    }


def _multiclass(truth: LearnRequest, answer: Answer) -> Terms:
    return {"error": (answer["label"] != str(truth.label), 1)}


def _multilabel(truth: LearnRequest, answer: Answer) -> Terms:
    relevant = set(map(id_of, truth.labels or ()))
    hits = [label["id"] in relevant for label in answer["labels"]]
    precision = {f"precision@{k}": (sum(hits[:k]), k) for k in DEPTHS}
    # Recall is not defined for an example without labels, which therefore does not count.
    share = 1 / max(len(relevant), 1)
    return {**precision, **{f"recall@{k}": (sum(hits[:k]) * share, bool(relevant)) for k in DEPTHS}}


def _cost_sensitive(truth: LearnRequest, answer: Answer) -> Terms:
    costs = truth.costs or {}
    known = [label["id"] for label in answer["labels"] if label["id"] in costs]
    cost = costs[known[0]] if known else max(costs.values())
    return {"cost": (cost, 1), "regret": (cost - min(costs.values()), 1)}


def _bandit(truth: LearnRequest, answer: Answer) -> Terms:
    assert truth.action is not None
    assert truth.probability is not None
    assert truth.reward is not None
    chances = {entry["id"]: entry["probability"] for entry in answer["ranking"]}
    ratio = chances.get(id_of(truth.action), 0.0) / truth.probability
    return {
        "ips_value": (ratio * truth.reward, 1),
        "snips_value": (ratio * truth.reward, ratio),
        "logged_value": (truth.reward, 1),
    }


def _sequence(truth: LearnRequest, answer: Answer) -> Terms:
    right = list(map(id_of, truth.labels or ()))
    given = [label or "O" for label in answer["labels"]]
    wanted, found = spans(right), spans(given)
    agreed = len(wanted & found)
    return {
        "span_f1": (2 * agreed, len(wanted) + len(found)),
        "span_precision": (agreed, len(found)),
        "span_recall": (agreed, len(wanted)),
        "token_accuracy": (sum(a == b for a, b in zip(right, given)), len(right)),
    }


def spans(tags: Sequence[str]) -> set[tuple[int, int, str]]:
    """The (start, end, kind) of each span in BIO, BIOES or BILOU tags, by the CoNLL rules."""
    found = set()
    start, kind = 0, ""
    for at, tag in enumerate([*tags, "O"]):
        mark, name = (tag[0], tag[2:]) if tag[1:2] == "-" and tag[0] in "BIESLU" else ("O", "")
        if kind and (mark in "BSUO" or name != kind):
            found.add((start, at, kind))
            kind = ""
        if name and not kind:
            start, kind = at, name
        if kind and mark in "ESLU":
            found.add((start, at + 1, kind))
            kind = ""
    return found


_TERMS: dict[str, Callable[[LearnRequest, Answer], Terms]] = {
    "regression": _regression,
    "binary": _binary,
    "multiclass": _multiclass,
    "multilabel": _multilabel,
    "cost_sensitive": _cost_sensitive,
    "bandit": _bandit,
    "sequence": _sequence,
}
_LOSSES = {"rmse", "log_loss", "error", "cost"}


class Measures:
    """Running measures, in which each example counts by its weight."""

    def __init__(self, spec: Mapping[str, Any]) -> None:
        self._terms = _TERMS[spec["task"]]
        self._prefers_recall = spec.get("optimize") == "recall"
        self._sums: defaultdict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])
        self.rows = 0

    def add(self, truth: LearnRequest, answer: Answer) -> None:
        weight = 1.0 if truth.weight is None else truth.weight
        for name, (numerator, denominator) in self._terms(truth, answer).items():
            self._sums[name][0] += weight * numerator
            self._sums[name][1] += weight * denominator
        self.rows += 1

    def values(self) -> dict[str, float]:
        """The measures that are defined so far."""
        values = {name: top / bottom for name, (top, bottom) in self._sums.items() if bottom}
        if "rmse" in values:
            values["rmse"] = math.sqrt(values["rmse"])
        return values

    def merit(self) -> float:
        """One figure to compare passes by; higher is better."""
        values = self.values()
        kind = "recall@" if self._prefers_recall else "precision@"
        # The mean over depths varies less from one sample to another than the figure at 1.
        if ranked := [value for name, value in values.items() if name.startswith(kind)]:
            return sum(ranked) / len(ranked)
        name, value = next(iter(values.items()), ("", 0.0))
        return -value if name in _LOSSES else value
