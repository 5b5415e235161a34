"""The `multilabel` task: rank the labels, any number of which are relevant."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from regretless import registry
from regretless.errors import SpecError
from regretless.features.batch import Batch
from regretless.inputs.limits import Limits
from regretless.inputs.requests import LearnRequest, Request
from regretless.layer import Demand, Layer
from regretless.native import Doubles, Struct
from regretless.tasks.centering import CenteringTask
from regretless.tasks.label_task import RankingTask
from regretless.tasks.task import Answer, check_ids
from regretless.tasks.trivial import Tally, better_of

REPORTED = (1, 3, 5)
"""The k at which `stats` gives precision and recall."""

_PREFERRED: dict[str, Any] = {
    "precision": "ova",
    "recall": ["ova_n", {"name": "plt", "normalized": True}],
}


class Popularity(Struct):
    """What always answering the commonest labels would find and recall, and of how much."""

    found: Tally
    recalled: Tally
    total_weight: float
    labelled_weight: float

    def report(self) -> dict[str, Any]:
        total, labelled = self.total_weight, self.labelled_weight
        loss = max(1 - self.found.largest(1) / total, 0.0) if total else None
        stats = better_of("the commonest labels", loss, None)
        for k in REPORTED:
            found, recalled = self.found.largest(k), self.recalled.largest(k)
            stats[f"trivial_precision_at_{k}"] = found / k / total if total else None
            stats[f"trivial_recall_at_{k}"] = recalled / labelled if labelled else None
        return stats


class Multilabel(RankingTask):
    """Its progressive loss is the share of examples whose best label is not relevant.

    A reduction says whether it is `normalized`, which makes it consistent for recall and not for
    precision, and has a `score_meaning`.
    """

    name: ClassVar = "multilabel"
    options: ClassVar = ("optimize", *CenteringTask.options)
    teaches: ClassVar = ("labels",)
    figures: ClassVar = (
        *RankingTask.figures,
        *("trivial", "found", "recalled", "total_weight", "labelled_weight"),
    )

    trivial: Popularity
    found: Doubles
    recalled: Doubles
    """For each k, the weighted sums of the relevant labels in the best k, and of their share."""
    total_weight: float
    labelled_weight: float

    @classmethod
    def prefer(cls, given: Mapping[str, Any]) -> Mapping[str, Any]:
        goal = given.get("optimize", "precision")
        if not isinstance(goal, str) or goal not in _PREFERRED:
            raise SpecError("choose `precision` or `recall`", "/optimize")
        return {"reduction": _PREFERRED[goal]}

    @classmethod
    def settle(cls, given: Mapping[str, Any], spec: Mapping[str, Any]) -> Mapping[str, Any]:
        reduction, name = spec["reduction"], spec["reduction"]["name"]
        is_normalized = reduction.get("normalized", registry.load(cls.name, name).normalized)
        goal = "recall" if is_normalized else "precision"
        if given.get("optimize", goal) != goal:
            reason = "divides" if is_normalized else "does not divide"
            raise SpecError(
                f"`{name}` as given {reason} an example's weight among its labels, so it ranks for "
                f"{goal}, and no ranking is the best for both: leave out `reduction` or `optimize`",
                "/optimize",
            )
        return {"optimize": goal, **super().settle(given, spec)}

    def setup(self, demand: Demand) -> Demand:
        self.scored_depth = max(REPORTED)
        self.found, self.recalled = np.zeros(self.scored_depth), np.zeros(self.scored_depth)
        return demand

    def tune(self, spec: Mapping[str, Any], learner: Layer) -> None:
        super().tune(spec, learner)
        self.divides_targets = spec["optimize"] == "recall"

    def check(self, request: Request, limits: Limits) -> None:
        super().check(request, limits)
        if isinstance(request, LearnRequest):
            check_ids("labels", request.labels or (), limits.labels, limits)

    def score(self) -> None:
        ranking, relevant, weight, hits = self.ranking, self.truth.labels, self.truth.weight, 0
        for place in range(self.scored_depth):
            for label in relevant:
                hits += place < ranking.size and label == ranking.labels[place]
            if place == 0:
                self.progress.add(1.0 - hits, weight)
            self.found[place] += weight * hits
            self.recalled[place] += weight * hits / max(len(relevant), 1)
        self.total_weight += weight
        self.labelled_weight += weight * min(len(relevant), 1)
        trivial = self.trivial
        trivial.total_weight += weight
        trivial.labelled_weight += weight * min(len(relevant), 1)
        for label in relevant:
            trivial.found.add(label, weight)
            trivial.recalled.add(label, weight / len(relevant))

    def stats(self) -> dict[str, Any]:
        """Recall leaves out the examples that have no labels."""
        found, recalled = self.found.tolist(), self.recalled.tolist()
        total, labelled, stats = self.total_weight, self.labelled_weight, super().stats()
        for k in REPORTED:
            stats[f"progressive_precision_at_{k}"] = found[k - 1] / k / total if total else None
            stats[f"progressive_recall_at_{k}"] = recalled[k - 1] / labelled if labelled else None
        return stats | self.trivial.report()

    def answers(self, batch: Batch, requests: Sequence[Request]) -> list[Answer]:
        meaning = self.base._target.score_meaning  # type: ignore[attr-defined]
        return [{"labels": labels, "score_meaning": meaning} for labels in self.listed(requests)]
