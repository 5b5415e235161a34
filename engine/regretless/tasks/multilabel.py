"""The `multilabel` task: rank the labels, any number of which are relevant."""

from collections.abc import Sequence
from typing import ClassVar

from regretless.features.batch import Batch
from regretless.limits import Limits
from regretless.requests import LearnRequest, Request
from regretless.tasks.label_task import RankingTask
from regretless.tasks.task import Answer, check_ids


class Multilabel(RankingTask):
    """Its progressive loss is the share of examples whose best label is not relevant."""

    name: ClassVar = "multilabel"
    defaults: ClassVar = {"reduction": "ova", "learner": "linear"}
    teaches: ClassVar = ("labels",)

    def check(self, request: Request, limits: Limits) -> None:
        super().check(request, limits)
        if isinstance(request, LearnRequest):
            check_ids("labels", request.labels or (), limits.labels, limits)

    def score(self) -> None:
        loss = 1.0
        for label in self.truth.labels:
            loss -= self.ranking.size > 0 and label == self.ranking.labels[0]
        self.progress.add(loss, self.truth.weight)

    def answers(self, batch: Batch, requests: Sequence[Request]) -> list[Answer]:
        meaning = self.base._target.score_meaning  # type: ignore[attr-defined]
        return [{"labels": labels, "score_meaning": meaning} for labels in self.listed(requests)]
