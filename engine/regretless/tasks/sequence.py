"""The `sequence` task: a label for each token. Labels such as `B-PER` and `I-PER` mark spans."""

from collections import abc
from typing import Any, ClassVar

from regretless.errors import ExampleError, LimitError
from regretless.features.batch import WEIGHT, Batch
from regretless.features.tokens import BEGIN, INSIDE, TokenReader, span_role
from regretless.inputs.limits import Limits
from regretless.inputs.requests import LearnRequest, Request
from regretless.native import Integers, Struct, grown, scratch
from regretless.reductions.search.interface import NO_SPAN, Tagger, Tags
from regretless.tasks.labels import Labels
from regretless.tasks.task import Answer, Task, check_ids
from regretless.tasks.trivial import Classes

OUTSIDE = "O"
"""Every token's label until the model has seen one."""


class SpanScore(Struct):
    """Weighted counts of spans. One is right if its type and both its ends are."""

    true: float
    found: float
    right: float

    def add(self, heads: Integers, truth: Integers, predicted: Integers, weight: float) -> None:
        agrees = False  # whether the same span is open in both
        for label, guess in zip(truth, predicted):
            head, guessed_head = heads[label], heads[guess] if guess >= 0 else NO_SPAN
            goes_on = head != NO_SPAN and head != label
            guess_goes_on = guessed_head != NO_SPAN and guessed_head != guess
            self.right += weight if agrees and not goes_on and not guess_goes_on else 0.0
            self.true += weight if head == label else 0.0
            self.found += weight if guess >= 0 and guessed_head == guess else 0.0
            agrees = label == guess and (head == label or (agrees and goes_on))
        self.right += weight if agrees else 0.0

    def report(self) -> dict[str, float | None]:
        ratios = {
            "precision": (self.right, self.found),
            "recall": (self.right, self.true),
            "f1": (2 * self.right, self.found + self.true),
        }
        return {
            f"progressive_span_{name}": part / whole if whole else None
            for name, (part, whole) in ratios.items()
        }


class Sequence(Task):
    """Its progressive loss is Hamming loss: the share of tokens that were labelled wrongly."""

    name: ClassVar = "sequence"
    defaults: ClassVar = {"reduction": "search", "learner": "linear"}
    asks: ClassVar = {"tokens": True}
    teaches: ClassVar = ("labels",)
    reader: ClassVar = TokenReader
    figures: ClassVar = (*Task.figures, "trivial", "spans")

    base: Tagger
    labels: Labels
    tags: Tags
    spans: SpanScore
    trivial: Classes
    tokens: int
    truth: Integers = scratch()
    predicted: Integers = scratch()
    """For each token of the batch, in order, its label; -1 if no label was known."""
    answered: int = scratch()

    def check(self, request: Request, limits: Limits) -> None:
        count = len(request.tokens or ())
        if count > limits.actions:
            detail = f"`tokens` may have at most {limits.actions} entries: send one sentence a call"
            raise LimitError(detail, "/tokens")
        if isinstance(request, LearnRequest):
            given = len(check_ids("labels", request.labels or (), limits.labels, limits))
            if given != count:
                detail = (
                    f"give one label for each token: there are {count} tokens and {given} labels"
                )
                raise ExampleError(detail, "/labels")

    def stats(self) -> dict[str, Any]:
        counts = {"labels": self.labels.count, "labels_skipped": self.labels.skipped}
        figures = self.trivial.report(with_echo=False) | self.spans.report()
        return super().stats() | figures | counts | {"tokens": self.tokens}

    def run_item(self, batch: Batch, item: int, learning: bool, answering: bool) -> None:
        count, start = self.example.action_count(), self.answered if item and answering else 0
        self.answered = start + count
        self.predicted = grown(self.predicted, start + count)
        predicted = self.predicted[start : start + count]
        if self.tags.count:
            self.base.predict(self.example, 0, self.tags, predicted)
        else:
            for position in range(count):
                predicted[position] = -1
        if learning:
            self._learn(batch, item, predicted)

    def _learn(self, batch: Batch, item: int, predicted: Integers) -> None:
        count, weight, wrong = len(predicted), batch.numbers[item, WEIGHT], 0
        if not self._read_truth(batch, item, count):
            self.progress.add(0.0, 0.0)
            return
        truth = self.truth[:count]
        for position in range(count):
            wrong += predicted[position] != truth[position]
            self.trivial.add(truth[position], weight)
        self.progress.add(wrong / count, weight * count)
        self.spans.add(self.tags.heads, truth, predicted, weight)
        self.tokens += count
        if weight > 0.0:
            self.base.learn(self.example, 0, self.tags, truth, weight)

    def _read_truth(self, batch: Batch, item: int, count: int) -> bool:
        """Number an item's labels. False if there are none, or one is beyond the cap on labels."""
        (first, end), tags, names = batch.labels(item), self.tags, batch.names
        if count == 0 or end - first != count:
            return False
        self.truth = truth = grown(self.truth, count)
        for position in range(count):
            name = first + position
            truth[position] = label = self.labels.claim(batch, name)
            if label < 0:
                return False
            if label == tags.count:
                role = span_role(batch.text, names.starts[name], names.ends[name])
                tags.heads, tags.count = grown(tags.heads, label + 1), label + 1
                tags.heads[label] = label if role == BEGIN else NO_SPAN
                if role == INSIDE:  # The reader saw to it that its span is open.
                    tags.heads[label] = tags.heads[truth[position - 1]]
        return True

    def answers(self, batch: Batch, requests: abc.Sequence[Request]) -> list[Answer]:
        names = self.labels.names()
        numbers = self.predicted[: self.answered].tolist()
        labels = [names[number] if number >= 0 else OUTSIDE for number in numbers]
        answers, start = [], 0
        for request in requests:
            end = start + len(request.tokens or ())
            answers.append({"labels": labels[start:end]})
            start = end
        return answers
