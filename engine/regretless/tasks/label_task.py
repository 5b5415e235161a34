"""What the tasks that answer with a list of labels share."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

from regretless.features.batch import HAS_CANDIDATES, THRESHOLD, WEIGHT, Batch, K
from regretless.features.example import CONTEXT
from regretless.inputs.limits import Limits
from regretless.inputs.requests import Request
from regretless.native import Bytes, Doubles, Integers, borrowing, grown, scratch
from regretless.reductions.ranking import Ranker, Ranking
from regretless.tasks.classifier import Classifier, stands_for
from regretless.tasks.labels import Labels
from regretless.tasks.task import Answer, Task, check_ids

DEFAULT_K = 5
_BLENDED = 128
"""How many of its best labels the stack scores for `meaning`. The others count as hopeless."""


class LabelTask(Task):
    """Keeps the labels, and the part of each item's ranking that its request asked for."""

    asks: ClassVar = {"k": False, "threshold": False, "candidates": False}

    labels: Labels
    ranking: Ranking = scratch()
    candidates: Integers = scratch()
    is_listed: Bytes = scratch()
    answer_ends: Integers = scratch()
    answer_labels: Integers = scratch()
    answer_scores: Doubles = scratch()

    def check(self, request: Request, limits: Limits) -> None:
        check_ids("candidates", request.candidates or (), limits.actions, limits)

    def stats(self) -> dict[str, Any]:
        labels, retired = self.labels, int(self.labels.retired.sum())
        counts = {"labels": labels.count - retired, "labels_retired": retired}
        return super().stats() | counts | {"labels_skipped": labels.skipped}

    @borrowing
    def keep_distinct(self, numbers: Integers) -> int:
        """Move the labels that are known and not retired to the front, once each, and count them.

        A request can give one label twice, by two of its names.
        """
        if self.labels.count > len(self.is_listed):
            self._reserve_listed()
        is_listed, size = self.is_listed, 0
        for label in numbers:
            if label >= 0 and is_listed[label] == 0 and not self.labels.is_retired(label):
                numbers[size], is_listed[label] = label, 1
                size += 1
        for label in numbers[:size]:
            is_listed[label] = 0
        return size

    def _reserve_listed(self) -> None:
        self.is_listed = grown(self.is_listed, self.labels.count)

    def asked(self, batch: Batch, item: int) -> int:
        """How many labels an item wants."""
        return DEFAULT_K if math.isnan(batch.numbers[item, K]) else int(batch.numbers[item, K])

    def start_ranking(self, batch: Batch, item: int, k: int) -> None:
        """Begin to rank the known labels, or those among the item's candidates."""
        self.ranking.start(self.labels.count, k)
        if len(self.labels.retired):
            self.ranking.retired = self.labels.retired
        if batch.places[item, HAS_CANDIDATES]:
            first, end = batch.candidates(item)
            self.candidates = grown(self.candidates, end - first)
            for name in range(first, end):
                self.candidates[name - first] = self.labels.find(batch.names.keys[name])
            size = self.keep_distinct(self.candidates[: end - first])
            self.ranking.restrict(self.candidates[:size])

    def keep_answer(
        self, batch: Batch, item: int, threshold: float, low: float, high: float
    ) -> None:
        """Keep the best of the finished ranking, clipped, down to `threshold` (NaN: none)."""
        ranking, end = self.ranking, self.answer_ends[item - 1] if item else 0
        self.answer_ends = grown(self.answer_ends, batch.count)
        self.answer_labels = grown(self.answer_labels, end + ranking.size)
        self.answer_scores = grown(self.answer_scores, end + ranking.size)
        for place in range(min(ranking.size, self.asked(batch, item))):
            score = min(max(ranking.scores[place], low), high)
            if not score < threshold:
                self.answer_labels[end], self.answer_scores[end] = ranking.labels[place], score
                end += 1
        self.answer_ends[item] = end

    def kept(self, count: int) -> Iterator[list[tuple[int, float]]]:
        """For each item, the labels that were kept, with their scores."""
        ends = self.answer_ends[:count].tolist()
        labels, scores = self.answer_labels[: ends[-1]], self.answer_scores[: ends[-1]]
        pairs = list(zip(labels.tolist(), scores.tolist()))
        return (pairs[start:end] for start, end in zip([0, *ends], ends))


class RankingTask(LabelTask, Classifier):
    """A label task over a `Ranker`. A subclass defines `score`."""

    base: Ranker
    scored_depth: int = scratch()
    """How many of the best labels `score` looks at."""
    untaught: int
    """How many of the newest labels were described, and never shown to the stack."""
    given: Integers = scratch()
    own: Ranking = scratch()
    """The stack's, where that is not the answer."""
    is_describing: bool = scratch()
    """While it is set, an item's vector is the description of its label."""

    def score(self) -> None:
        """Add to the progressive measures, from the finished `ranking` and the `truth`."""

    def is_learnable(self) -> bool:
        return self.truth.label_count > 0

    def run_item(self, batch: Batch, item: int, learning: bool, answering: bool) -> None:
        if self.is_describing:
            self._describe(batch, item)
            return
        self.apply_centering(batch, item, learning)
        k, known = self.asked(batch, item) if answering else 1, self.labels.count
        has_vector = self.take_up(known + batch.labels(item)[1] - batch.labels(item)[0])
        is_direct = not has_vector and not self.untaught
        if learning and k > self.scored_depth > 1 and is_direct:
            # A longer answer may search more widely, and the measures must not depend on that.
            self.start_ranking(batch, item, k)
            if self.ranking.label_count:
                self.base.predict(self.example, 0, self.ranking)
            self.ranking.finish()
            self.keep_answer(batch, item, batch.numbers[item, THRESHOLD], 0.0, 1.0)
            k, answering = 1, False
        self.start_ranking(batch, item, max(k, self.scored_depth))
        if learning:
            self._read_truth(batch, item)
        teaches = learning and self.is_learnable()
        ranking = self.ranking if is_direct else self.own
        if not is_direct:
            ranking.start(known - self.untaught, max(k, _BLENDED))
        if teaches:
            self.base.learn(self.example, 0, self.truth, ranking)
            self.untaught = 0
        elif ranking.label_count:
            self.base.predict(self.example, 0, ranking)
        teaches = teaches and self.truth.weight > 0.0
        if teaches and (has_vector or self.evidence.accuracy):
            self.test()
        if not is_direct:
            self._rank_by_meaning(batch, item, has_vector, teaches)
        self.ranking.finish()
        if self.evidence.accuracy:
            self._triage(batch, item, teaches)
        if learning:
            self.truth.weight *= stands_for(batch, item)
            self.score()
        if answering:
            self.keep_answer(batch, item, batch.numbers[item, THRESHOLD], 0.0, 1.0)

    def _rank_by_meaning(self, batch: Batch, item: int, has_vector: bool, teaches: bool) -> None:
        own, count = self.own, self.ranking.label_count
        if not has_vector:
            for place in range(own.size):
                self.ranking.offer(own.labels[place], own.scores[place])
            return
        scores = self.blended = grown(self.blended, count)
        for label in range(count):
            scores[label] = 0.0
        for place in range(own.size):
            scores[own.labels[place]] = own.scores[place]
        self.blend(count)
        self.ranking.offer_all(scores[:count])
        if teaches and self.take_in(count):
            first, end = batch.labels(item)
            for label in self.truth.labels:
                place = 0
                for name in range(first, min(end, len(batch.name_vectors))):
                    if (
                        batch.name_vectors[name]
                        and self.labels.key(label) == batch.names.keys[name]
                    ):
                        place = batch.name_vectors[name]
                self.meaning.remember(label, self.truth.weight, batch.rows.vector_at(place))

    def _triage(self, batch: Batch, item: int, teaches: bool) -> None:
        ranking = self.ranking
        has_rival = ranking.size > 0 and ranking.label_count > 1
        confidence = min(max(ranking.scores[0], 0.0), 1.0) if has_rival else math.nan
        self.keep_confidence(batch, item, confidence)
        if teaches:
            self.add_evidence(batch, item, has_rival and ranking.labels[0] == self.truth.labels[0])

    def _describe(self, batch: Batch, item: int) -> None:
        vector, known = self.example.vector(CONTEXT), self.labels.count
        if self.meaning.fits(vector, known + (self.labels.find(batch.names.keys[item]) < 0)):
            label = self.labels.claim(batch, item)
            self.untaught += self.labels.count - known
            self.start_meaning(vector, self.labels.count)
            self.meaning.describe(label)

    def _read_truth(self, batch: Batch, item: int) -> None:
        (first, middle), (_, end) = batch.labels(item), batch.candidates(item)
        if end - first > len(self.given):
            self.given = grown(self.given, end - first)
        for name in range(first, end):
            self.given[name - first] = self.labels.claim(batch, name)
        relevant, reviewed = self.given[: middle - first], self.given[middle - first : end - first]
        truth = self.truth
        truth.labels = relevant[: self.keep_distinct(relevant)]
        truth.reviewed = reviewed[: self.keep_distinct(reviewed)]
        truth.is_reviewed = batch.places[item, HAS_CANDIDATES] != 0
        truth.label_count, truth.weight = self.labels.count, batch.numbers[item, WEIGHT]

    def listed(self, requests: Sequence[Request]) -> list[list[Answer]]:
        """For each request, its `labels`."""
        names = self.labels.names()
        return [
            [{"id": names[label], "score": score} for label, score in kept]
            for kept in self.kept(len(requests))
        ]
