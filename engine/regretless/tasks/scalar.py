"""The tasks whose answer is one number: `binary` and `regression`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from regretless.errors import ExampleError
from regretless.features.batch import TARGET, WEIGHT, Batch
from regretless.inputs.limits import LARGEST_NUMBER, Limits
from regretless.inputs.requests import LearnRequest, Request
from regretless.layer import Demand
from regretless.learners.interface import Regressor
from regretless.native import Doubles, grown, scratch
from regretless.tasks.binary_figures import BinaryFigures
from regretless.tasks.centering import CenteringTask
from regretless.tasks.classifier import Classifier, stands_for
from regretless.tasks.task import Answer
from regretless.tasks.trivial import Classes, Numbers


class Scalar(CenteringTask):
    teaches: ClassVar = ("label",)

    base: Regressor
    values: Doubles = scratch()

    def score(self, value: float, label: float, weight: float) -> None:
        """Add a prediction to the progressive measures."""

    def revise(self, batch: Batch, item: int, value: float, learning: bool) -> float:
        """The answer, given the stack's."""
        return value

    def run_item(self, batch: Batch, item: int, learning: bool, answering: bool) -> None:
        self.apply_centering(batch, item, learning)
        if learning:
            label, weight = batch.numbers[item, TARGET], batch.numbers[item, WEIGHT]
            value = self.revise(batch, item, self.base.learn(self.example, 0, label, weight), True)
            self.score(value, label, weight * stands_for(batch, item))
        else:
            value = self.revise(batch, item, self.base.predict(self.example, 0), False)
        if answering:
            self.values = grown(self.values, batch.count)
            self.values[item] = value


class Regression(Scalar):
    """Its progressive loss is the squared error."""

    name: ClassVar = "regression"
    defaults: ClassVar = {"reduction": "direct", "learner": "bayesian"}
    figures: ClassVar = (*Scalar.figures, "trivial")

    trivial: Numbers

    @classmethod
    def prefer(cls, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """Only `bayesian` and the exact `lbfgs` find the labels' units by themselves."""
        learner = given.get("learner")
        name = learner.get("name") if isinstance(learner, Mapping) else learner
        if name in (None, "bayesian", "lbfgs"):
            return cls.defaults
        return {**cls.defaults, "reduction": "standardized"}

    def score(self, value: float, label: float, weight: float) -> None:
        self.progress.add((value - label) ** 2, weight)
        self.trivial.add(label, weight)

    def stats(self) -> dict[str, Any]:
        return super().stats() | self.trivial.report()

    def check(self, request: Request, limits: Limits) -> None:
        label = request.label if isinstance(request, LearnRequest) else 0
        if type(label) not in (int, float) or not abs(label) <= LARGEST_NUMBER:  # type: ignore[arg-type]
            raise ExampleError(f"the label must be a number within ±{LARGEST_NUMBER:g}", "/label")

    def answers(self, batch: Batch, requests: Sequence[Request]) -> list[Answer]:
        return [{"value": value} for value in self.values[: len(requests)].tolist()]


class Binary(Scalar, Classifier):
    """Its progressive loss is the share of wrong labels."""

    name: ClassVar = "binary"
    defaults: ClassVar = {"reduction": "direct", "learner": {"name": "linear", "loss": "logistic"}}
    figures: ClassVar = (*Scalar.figures, "trivial", "odds")

    trivial: Classes
    odds: BinaryFigures

    def setup(self, demand: Demand) -> Demand:
        self.meaning.mixture.is_exclusive = True
        self.truth.labels, self.truth.label_count, self.blended = (
            np.zeros(1, np.int64),
            2,
            np.zeros(2),
        )
        return replace(demand, probabilities=True)

    def score(self, value: float, label: float, weight: float) -> None:
        truth = int(label > 0.5)
        self.progress.add(0.0 if (value > 0.5) == truth else 1.0, weight)
        self.trivial.add(truth, weight)
        self.odds.add(value, truth, weight)

    def stats(self) -> dict[str, Any]:
        stats, trivial = super().stats() | self.trivial.report(), self.odds.trivial()
        for name, value in self.odds.values().items():
            stats |= {f"progressive_{name}": value, f"trivial_{name}": trivial[name]}
        return stats

    def revise(self, batch: Batch, item: int, value: float, learning: bool) -> float:
        has_vector, truth = self.take_up(2), self.truth
        if not has_vector and not self.evidence.accuracy:
            return value
        has_rival = self.fair_tests.total > 0.0
        teaches = learning and batch.numbers[item, WEIGHT] > 0.0
        if teaches:
            truth.labels[0] = batch.numbers[item, TARGET] > 0.5
            truth.weight = batch.numbers[item, WEIGHT]
            self.test()
        if has_vector:
            self.blended[0], self.blended[1] = 1.0 - value, value
            self.blend(2)
            value = self.blended[1]
            if teaches and self.take_in(2):
                self.meaning.remember(truth.labels[0], truth.weight, batch.rows.vector_at(0))
        if self.evidence.accuracy:
            confidence = min(max(value, 1.0 - value), 1.0)
            self.keep_confidence(batch, item, confidence if has_rival else math.nan)
            if teaches:
                self.add_evidence(batch, item, (value > 0.5) == truth.labels[0])
        return value

    def check(self, request: Request, limits: Limits) -> None:
        if isinstance(request, LearnRequest) and not isinstance(request.label, bool):
            raise ExampleError("the label must be true or false", "/label")

    def answers(self, batch: Batch, requests: Sequence[Request]) -> list[Answer]:
        values = self.values[: len(requests)].clip(0.0, 1.0).tolist()
        answers = [{"label": value > 0.5, "probability": value} for value in values]
        return self.triaged(answers, requests)
