"""How good a model's answers are, by the measures that are usual for its task.

Each measure is also given for the *trivial* answer: the best that ignores the features, chosen in
hindsight on the same rows.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from heapq import nlargest
from typing import Any, ClassVar

import numpy as np

from regretless.inputs.requests import PLAIN, LearnRequest, id_of
from regretless.native import Doubles, compiled
from regretless.tasks.bandit.outcome_spec import outcomes_of
from regretless.tasks.binary_figures import BinaryFigures

Answer = Mapping[str, Any]
Values = dict[str, float | None]

DEPTHS = (1, 3, 5)
MOST_UNSUPPORTED = 0.01
"""The share of a bandit's choices that a log may have given no chance."""
LEAST_MEAN_WEIGHT = 0.5
"""Inverse propensity weights average 1 where a log covers a policy."""

_BINS = 1 << 18
_MOST_VALUES = 1 << 16


class Measures:
    """Running measures, in which each example counts by its weight."""

    is_loss: ClassVar[bool] = True
    """Whether less is better in the first measure, by which models are compared."""

    def __init__(self, spec: Mapping[str, Any]) -> None:
        self._spec = spec
        self._sums: defaultdict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])
        self._tally: defaultdict[Any, float] = defaultdict(float)
        self._weight = self._total = 0.0
        self.rows = 0

    def add(self, truth: LearnRequest, answer: Answer) -> None:
        self._weight = 1.0 if truth.weight is None else truth.weight
        self._total += self._weight
        self._add(truth, answer)
        self.rows += 1

    def _add(self, truth: LearnRequest, answer: Answer) -> None:
        raise NotImplementedError

    def _count(self, name: str, part: float, whole: float = 1) -> None:
        self._sums[name][0] += self._weight * part
        self._sums[name][1] += self._weight * whole

    def _ratios(self) -> dict[str, float]:
        return {name: part / whole for name, (part, whole) in self._sums.items() if whole}

    def values(self) -> Values:
        """The measures that these rows define."""
        return dict(self._values()) if self._total else {}

    def _values(self) -> Mapping[str, float | None]:
        return self._ratios()

    def trivial(self) -> Values:
        return dict(self._trivial()) if self._total else {}

    def _trivial(self) -> Mapping[str, float | None]:
        raise NotImplementedError

    def merit(self) -> float:
        """One figure to compare passes by; higher is better."""
        return self._merit(self.values())

    def is_better_than_trivial(self) -> bool:
        return self.merit() > self._merit(self.trivial())

    def _merit(self, values: Values) -> float:
        value = next(iter(values.values()), None) or 0.0
        return -value if self.is_loss else value

    def doubts(self) -> list[str]:
        """What the user must know before believing the figures."""
        return []


class _Regression(Measures):
    """The trivial answers are the mean for `rmse` and the median for `mae`."""

    def __init__(self, spec: Mapping[str, Any]) -> None:
        super().__init__(spec)
        self._mean = self._squares = 0.0

    def _add(self, truth: LearnRequest, answer: Answer) -> None:
        label, weight = float(truth.label or 0), self._weight
        self._count("rmse", (answer["value"] - label) ** 2)
        self._count("mae", abs(answer["value"] - label))
        if weight:
            offset = label - self._mean
            self._mean += offset * weight / self._total
            self._squares += weight * offset * (label - self._mean)
            self._tally[label] += weight
        if len(self._tally) > _MOST_VALUES:
            self._merge_neighbours()

    def _merge_neighbours(self) -> None:
        """Put labels in groups of about equal weight, each at its mean, to bound the memory."""
        labels, weights = np.array(sorted(self._tally.items())).T
        groups = (np.cumsum(weights) - weights) * (_MOST_VALUES / 4 / self._total)
        _, firsts = np.unique(groups.astype(int), return_index=True)
        sums, weights = np.add.reduceat(labels * weights, firsts), np.add.reduceat(weights, firsts)
        self._tally.clear()
        for label, weight in zip((sums / weights).tolist(), weights.tolist()):
            self._tally[label] += weight

    def _values(self) -> Values:
        ratios = self._ratios()
        return {**ratios, "rmse": math.sqrt(ratios["rmse"])}

    def _trivial(self) -> Values:
        labels, weights = np.array(sorted(self._tally.items())).T
        median = labels[np.searchsorted(np.cumsum(weights), weights.sum() / 2)]
        return {
            "rmse": math.sqrt(max(self._squares, 0.0) / self._total),
            "mae": float(np.average(abs(labels - median), weights=weights)),
        }


@compiled
def _add_all(figures: BinaryFigures, cells: Doubles) -> None:
    for at in range(0, len(cells), 3):
        figures.add(cells[at], int(cells[at + 1]), cells[at + 2])


class _Binary(Measures):
    def __init__(self, spec: Mapping[str, Any]) -> None:
        super().__init__(spec)
        self._figures = BinaryFigures(_BINS)
        self._waiting: list[float] = []

    def _add(self, truth: LearnRequest, answer: Answer) -> None:
        self._count("error", answer["label"] != truth.label)
        self._tally[truth.label] += self._weight
        self._waiting += (answer["probability"], bool(truth.label), self._weight)
        if len(self._waiting) >= _MOST_VALUES:
            self._caught_up()

    def _caught_up(self) -> BinaryFigures:
        _add_all(self._figures, np.array(self._waiting, float))
        self._waiting = []
        return self._figures

    def _values(self) -> Values:
        return {"log_loss": None, **self._ratios(), **self._caught_up().values()}

    def _trivial(self) -> Values:
        error = max(1 - max(self._tally.values()) / self._total, 0.0)
        return {"log_loss": None, "error": error, **self._caught_up().trivial()}

    def doubts(self) -> list[str]:
        return _one_label(self._tally)


class _Multiclass(Measures):
    """`balanced_error` is the mean of the classes' own errors, so rare ones count in full."""

    def __init__(self, spec: Mapping[str, Any]) -> None:
        super().__init__(spec)
        self._mistakes: defaultdict[str, float] = defaultdict(float)

    def _add(self, truth: LearnRequest, answer: Answer) -> None:
        label = str(truth.label)
        self._count("error", answer["label"] != label)
        if self._weight:
            self._tally[label] += self._weight
            self._mistakes[label] += self._weight * (answer["label"] != label)

    def _values(self) -> Values:
        errors = [self._mistakes[label] / weight for label, weight in self._tally.items()]
        return {**self._ratios(), "balanced_error": sum(errors) / len(errors)}

    def _trivial(self) -> Values:
        error = max(1 - max(self._tally.values()) / self._total, 0.0)
        return {"error": error, "balanced_error": 1 - 1 / len(self._tally)}

    def doubts(self) -> list[str]:
        return _one_label(self._tally)


def _one_label(tally: Mapping[Any, float]) -> list[str]:
    return ["every row has the same label, so the figures say little"] * (len(tally) == 1)


class _Multilabel(Measures):
    """Recall is not defined for an example without labels, which therefore does not count."""

    def __init__(self, spec: Mapping[str, Any]) -> None:
        super().__init__(spec)
        self._shares: defaultdict[str, float] = defaultdict(float)

    def _add(self, truth: LearnRequest, answer: Answer) -> None:
        relevant = set(map(id_of, truth.labels or ()))
        hits = [label["id"] in relevant for label in answer["labels"]]
        for k in DEPTHS:
            self._count(f"precision@{k}", sum(hits[:k]), k)
        for k in DEPTHS:
            self._count(f"recall@{k}", sum(hits[:k]) / max(len(relevant), 1), bool(relevant))
        for label in relevant:
            self._tally[label] += self._weight
            self._shares[label] += self._weight / len(relevant)

    def _trivial(self) -> Values:
        return {
            f"{kind}@{k}": sum(nlargest(k, tally.values())) / whole
            for kind, tally in (("precision", self._tally), ("recall", self._shares))
            for k in DEPTHS
            if (whole := self._sums[f"{kind}@{k}"][1])
        }

    def _merit(self, values: Values) -> float:
        """The mean over depths varies less from one sample to another than the figure at 1."""
        kind = "recall" if self._spec.get("optimize") == "recall" else "precision"
        return sum(values.get(f"{kind}@{k}") or 0.0 for k in DEPTHS) / len(DEPTHS)


class _CostSensitive(Measures):
    """The trivial answer is one class wherever it is listed, and a random one elsewhere."""

    def __init__(self, spec: Mapping[str, Any]) -> None:
        super().__init__(spec)
        self._at_random = self._cheapest = 0.0
        self._without_choice = 0

    def _add(self, truth: LearnRequest, answer: Answer) -> None:
        costs = truth.costs or {}
        known = [label["id"] for label in answer["labels"] if label["id"] in costs]
        cost = costs[known[0]] if known else max(costs.values())
        least, mean = min(costs.values()), sum(costs.values()) / len(costs)
        self._count("cost", cost)
        self._count("regret", cost - least)
        self._at_random += self._weight * mean
        self._cheapest += self._weight * least
        self._without_choice += len(costs) == 1
        for label, each in costs.items():
            self._tally[label] += self._weight * (mean - each)

    def _trivial(self) -> Values:
        cost = self._at_random - max(self._tally.values())
        return {"cost": cost / self._total, "regret": max(cost - self._cheapest, 0) / self._total}

    def doubts(self) -> list[str]:
        share = self._without_choice / max(self.rows, 1)
        doubt = f"{share:.0%} of the rows list one cost, so any model has no regret on them"
        return [doubt] * (share >= 0.1)


class _Bandit(Measures):
    """The trivial answer is the log's own policy. Each outcome is averaged by itself."""

    is_loss: ClassVar = False

    def _add(self, truth: LearnRequest, answer: Answer) -> None:
        assert truth.action is not None
        assert truth.probability is not None
        chances = {entry["id"]: entry["probability"] for entry in answer["ranking"]}
        chance = chances.get(id_of(truth.action), 0.0)
        ratio = chance / truth.probability
        square = (self._weight * ratio) ** 2
        self._count("unsupported", 1 - chance if truth.probability == 1 else 0)
        self._count("weight", ratio)
        self._tally["squared weights"] += square
        firsts = {PLAIN: truth.reward} if truth.reward is not None else truth.outcomes or {}
        for values, is_new in ((firsts, True), (truth.increments or {}, False)):
            for name, value in values.items():
                self._count(f"ips_value {name}", ratio * value, is_new)
                self._count(f"snips_value {name}", ratio * value, ratio * is_new)
                self._count(f"logged_value {name}", value, is_new)
                for power in range(not is_new, 3):
                    self._tally[name, power] += square * value**power

    def _ratios(self) -> dict[str, float]:
        ratios, outcomes = super()._ratios(), outcomes_of(self._spec).items()
        return ratios | {
            kind: sum(each["worth"] * ratios.get(f"{kind} {name}", 0.0) for name, each in outcomes)
            for kind in ("ips_value", "snips_value", "logged_value")
        }

    def _standard_error(self, name: str) -> float:
        total, weights = self._sums[f"snips_value {name}"]
        if not weights:
            return 0.0
        ones, rewards, squares = (self._tally[name, power] for power in range(3))
        value = total / weights
        return math.sqrt(max(squares - 2 * value * rewards + value * value * ones, 0.0)) / weights

    def _values(self) -> Values:
        ratios, squares = self._ratios(), self._tally["squared weights"]
        values: Values = dict.fromkeys(["ips_value", "snips_value", "snips_standard_error"])
        if ratios["unsupported"] <= MOST_UNSUPPORTED and ratios["weight"] > LEAST_MEAN_WEIGHT:
            outcomes = outcomes_of(self._spec).items()
            errors = (each["worth"] * self._standard_error(name) for name, each in outcomes)
            values = {
                "ips_value": ratios["ips_value"],
                "snips_value": ratios["snips_value"],
                "snips_standard_error": math.hypot(*errors),
            }
        effective = self._sums["weight"][0] ** 2 / squares if squares else 0.0
        return {**values, "effective_rows": effective, "logged_value": ratios["logged_value"]}

    def _trivial(self) -> Values:
        return dict.fromkeys(["ips_value", "snips_value"], self._ratios()["logged_value"])

    def is_better_than_trivial(self) -> bool:
        value = self.values().get("snips_value")
        return value is None or value > self._ratios()["logged_value"]

    def doubts(self) -> list[str]:
        values = self.values()
        if (value := values.get("snips_value")) is None:
            return [
                "the log cannot tell what the model would earn: it seldom or never tries what the "
                "model would choose. Log decisions that explore, with their true probabilities"
            ]
        gain = value - self._ratios()["logged_value"]
        error, rows = values["snips_standard_error"] or 0.0, values["effective_rows"] or 0.0
        doubt = "the gain over the log may be chance: it rests on too few rows; see `evaluate`"
        return [doubt] * (gain > 0 and (gain < 2 * error or rows < 30))


class _Sequence(Measures):
    is_loss: ClassVar = False

    def _add(self, truth: LearnRequest, answer: Answer) -> None:
        right = list(map(id_of, truth.labels or ()))
        given = [label or "O" for label in answer["labels"]]
        wanted, found = spans(right), spans(given)
        agreed = len(wanted & found)
        self._count("span_f1", 2 * agreed, len(wanted) + len(found))
        self._count("span_precision", agreed, len(found))
        self._count("span_recall", agreed, len(wanted))
        self._count("token_accuracy", sum(a == b for a, b in zip(right, given)), len(right))
        for label in right:
            self._tally[label] += self._weight

    def _trivial(self) -> Values:
        """It finds no span."""
        values: Values = {name: 0.0 for name in self._ratios() if name.startswith("span_")}
        if tokens := self._sums["token_accuracy"][1]:
            values["token_accuracy"] = max(self._tally.values()) / tokens
        return values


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


_OF_TASKS: dict[str, type[Measures]] = {
    "regression": _Regression,
    "binary": _Binary,
    "multiclass": _Multiclass,
    "multilabel": _Multilabel,
    "cost_sensitive": _CostSensitive,
    "bandit": _Bandit,
    "sequence": _Sequence,
}


def measures_for(spec: Mapping[str, Any]) -> Measures:
    return _OF_TASKS[spec["task"]](spec)
