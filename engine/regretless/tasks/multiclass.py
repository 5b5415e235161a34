"""The `multiclass` task: one label is right."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from regretless import registry
from regretless.errors import ExampleError, LimitError
from regretless.features.batch import Batch
from regretless.inputs.limits import Limits
from regretless.inputs.requests import LearnRequest, Request
from regretless.layer import Demand
from regretless.tasks.label_task import RankingTask
from regretless.tasks.task import Answer
from regretless.tasks.trivial import Classes, Tally


class Multiclass(RankingTask):
    """Its progressive loss is the share of wrong labels."""

    name: ClassVar = "multiclass"
    defaults: ClassVar = {"reduction": "softmax", "learner": "linear"}
    teaches: ClassVar = ("label",)
    figures: ClassVar = (*RankingTask.figures, "trivial", "mistakes")

    trivial: Classes
    mistakes: Tally

    @classmethod
    def prefer(cls, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """One-against-all over a learner that cannot take the gradients of a softmax."""
        learner = given.get("learner")
        name = str(learner.get("name") if isinstance(learner, Mapping) else learner)
        if name in registry.REGISTRY["learner"] and not hasattr(
            registry.load("learner", name), "descend_range"
        ):
            return {**cls.defaults, "reduction": "oaa"}
        return cls.defaults

    def setup(self, demand: Demand) -> Demand:
        self.meaning.mixture.is_exclusive = True
        return demand

    def check(self, request: Request, limits: Limits) -> None:
        super().check(request, limits)
        if isinstance(request, LearnRequest):
            if type(request.label) not in (str, int) or request.label == "":
                raise ExampleError("the label must be a non-empty string or an integer", "/label")
            if len(str(request.label)) > limits.id_length:
                detail = f"a label may have at most {limits.id_length} characters"
                raise LimitError(detail, "/label")

    def is_learnable(self) -> bool:
        return len(self.truth.labels) == 1

    def score(self) -> None:
        ranking, truth = self.ranking, self.truth
        is_right = ranking.size > 0 and self.is_learnable() and ranking.labels[0] == truth.labels[0]
        self.progress.add(0.0 if is_right else 1.0, truth.weight)
        label = truth.labels[0] if self.is_learnable() else -1
        self.trivial.add(label, truth.weight)
        self.mistakes.add(label, 0.0 if is_right else truth.weight)

    def stats(self) -> dict[str, Any]:
        """The balanced loss is the mean of the labels' own, so rare labels count in full."""
        weights = self.trivial.weights.sums
        losses = self.mistakes.sums[weights > 0] / weights[weights > 0]
        balanced = {
            "progressive_balanced_loss": float(losses.mean()) if len(losses) else None,
            "trivial_balanced_loss": 1 - 1 / len(losses) if len(losses) else None,
        }
        return super().stats() | self.trivial.report() | balanced

    def answers(self, batch: Batch, requests: Sequence[Request]) -> list[Answer]:
        answers: list[Answer] = [
            {"label": labels[0]["id"] if labels else None, "labels": labels}
            for labels in self.listed(requests)
        ]
        return self.triaged(answers, requests)
