"""What the tasks that choose among labels share: the meaning of a vector, and `accuracy`.

Both lie above the stack, so they work with any reduction and can be turned on in a live model.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from regretless.errors import SpecError
from regretless.features.batch import ASKED, ASKED_CHANCE, ASKED_RIGHT, Batch
from regretless.features.example import CONTEXT
from regretless.inputs.requests import Request
from regretless.layer import Layer
from regretless.learners.meaning.meaning import Meaning
from regretless.native import Doubles, Floats, Integers, borrowing, grown, scratch
from regretless.reductions.ranking import Truth
from regretless.tasks.centering import CenteringTask
from regretless.tasks.fair_tests import FairTests
from regretless.tasks.task import Answer
from regretless.tasks.triage.evidence import Evidence
from regretless.tasks.triage.gate import Gate
from regretless.tasks.triage.report import automation

LEAST_ACCURACY, MOST_ACCURACY = 0.5, 0.9999
_EXAMPLES_OF_A_LABEL = 3.0
"""With so many for each label, the stack is worth as much as a mixture that knows no vector."""


@borrowing
def stands_for(batch: Batch, item: int) -> float:
    """How many answers an example stands for: more than one if it is an audit."""
    chance = batch.numbers[item, ASKED_CHANCE]
    return 1.0 / chance if 1e-3 < chance <= 1.0 else 1.0


class Classifier(CenteringTask):
    """For each item a subclass calls `take_up`, then `blend` and `take_in` if that says so."""

    options: ClassVar[tuple[str, ...]] = (*CenteringTask.options, "accuracy")

    meaning: Meaning
    evidence: Evidence
    fair_tests: FairTests

    truth: Truth = scratch()
    blended: Doubles = scratch()
    """Each label's score: the stack's, until `blend`."""
    targets: Doubles = scratch()
    weights: Doubles = scratch()
    divides_targets: bool = scratch()
    """Whether an example's labels share one unit of relevance."""
    is_fair: bool = scratch()
    cosine: float = scratch()
    """The item's familiarity to `meaning`; NaN if that did not score it."""
    confidences: Doubles = scratch()
    familiarities: Integers = scratch()
    """With `confidences`, an entry for each item that is answered."""
    _gate: Gate | None = None
    _seed: int = 0

    @classmethod
    def settle(cls, given: Mapping[str, Any], spec: Mapping[str, Any]) -> Mapping[str, Any]:
        settled = super().settle(given, spec)
        if (accuracy := given.get("accuracy")) is None:
            return settled
        if type(accuracy) is not float or not LEAST_ACCURACY <= accuracy <= MOST_ACCURACY:
            detail = f"give a share from {LEAST_ACCURACY} to {MOST_ACCURACY}, such as 0.95"
            raise SpecError(detail, "/accuracy")
        if spec["reduction"]["name"] == "active":
            detail = "it chooses which labels to ask for by itself: leave out `active`"
            raise SpecError(detail, "/accuracy")
        return {**settled, "accuracy": accuracy}

    def tune(self, spec: Mapping[str, Any], learner: Layer) -> None:
        super().tune(spec, learner)
        self.evidence.tune(spec.get("accuracy", 0.0))
        self._seed = spec["seed"]

    def stats(self) -> dict[str, Any]:
        if not self.evidence.accuracy:
            return super().stats()
        return super().stats() | {"automation": automation(self.evidence, self._current_gate())}

    def triaged(self, answers: list[Answer], requests: Sequence[Request]) -> list[Answer]:
        """With an `accuracy`, each answer says whether to ask a person."""
        if self.evidence.accuracy:
            gate, confidences = self._current_gate(), self.confidences[: len(answers)].tolist()
            for at, (answer, request) in enumerate(zip(answers, requests)):
                confidence = math.nan if answer["label"] is None else confidences[at]
                familiarity = int(self.familiarities[at])
                answer |= gate.decide(confidence, familiarity, request.event_id or "")
        return answers

    def _current_gate(self) -> Gate:
        evidence = self.evidence
        if self._gate is None or self._gate.made_from != (evidence.labels, evidence.accuracy):
            self._gate = Gate(evidence, self._seed)
        return self._gate

    @borrowing
    def take_up(self, label_count: int) -> bool:
        """Whether the item has a vector that `meaning` can use."""
        self.cosine, self.is_fair = math.nan, False
        return len(self.example.vectors) > 0 and self._fits(label_count)

    def _fits(self, label_count: int) -> bool:
        return self.meaning.fits(self.example.vector(CONTEXT), label_count)

    def start_meaning(self, vector: Floats, label_count: int) -> None:
        learned = float(self.learned)
        self.meaning.start(vector, learned / (learned + _EXAMPLES_OF_A_LABEL * label_count + 50.0))
        self.meaning.read(vector)

    def blend(self, count: int) -> None:
        if count and self.meaning.prototypes.size:
            self.meaning.read(self.example.vector(CONTEXT))
            self.meaning.score(self.blended[:count])
            self.cosine = self.meaning.familiarity

    def test(self) -> None:
        """Find whether the item, whose `truth` is read, is a fair test."""
        labels = self.truth.labels
        self.is_fair = self.fair_tests.admit(self.example, labels[0] if len(labels) else -1)

    def take_in(self, count: int) -> bool:
        """Learn after `blend` of `count` labels. If True, the item's must then be `remember`ed."""
        truth, meaning = self.truth, self.meaning
        if not self._fits(truth.label_count):
            return False
        self.start_meaning(self.example.vector(CONTEXT), truth.label_count)
        is_known = not meaning.mixture.is_exclusive or truth.labels[0] < count
        if self.is_fair and is_known and not math.isnan(self.cosine):
            self.targets = grown(self.targets, truth.label_count)
            self.weights = grown(self.weights, truth.label_count)
            share = 1.0 / max(len(truth.labels), 1) if self.divides_targets else 1.0
            truth.encode(share, self.targets, self.weights)
            meaning.weigh(self.blended[:count], self.targets, self.weights)
        meaning.observe()
        return True

    def keep_confidence(self, batch: Batch, item: int, confidence: float) -> None:
        """With an `accuracy`, for every item. NaN if the answer had no rival."""
        self.confidences = grown(self.confidences, batch.count)
        self.familiarities = grown(self.familiarities, batch.count)
        self.confidences[item] = confidence
        self.familiarities[item] = self.evidence.familiarity(self.example, self.cosine)

    def add_evidence(self, batch: Batch, item: int, is_right: bool) -> None:
        """After `keep_confidence` and `test`. `is_right` is said of the model as it is now."""
        evidence, confidence, asked = self.evidence, self.confidences[item], batch.numbers[item]
        weight = stands_for(batch, item)
        if not math.isnan(asked[ASKED]):
            evidence.add_answer(asked[ASKED], weight, asked[ASKED_RIGHT] > 0.0)
            evidence.add_asked(weight, asked[ASKED_RIGHT] > 0.0)
        elif self.is_fair and not math.isnan(confidence):
            evidence.add_answer(confidence, 1.0, is_right)
        if self.is_fair and is_right:
            evidence.add_familiarity(self.familiarities[item], weight)
        evidence.learn_words(self.example)
