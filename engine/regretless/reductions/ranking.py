"""The interface of multiclass and multilabel reductions. Labels are numbered as they arrive."""

import math

from regretless.features.example import Example
from regretless.native import Bytes, Doubles, Integers, Interface, Struct, borrowing, grown


class Truth(Struct):
    """The labels of an example."""

    label_count: int
    """How many labels the model knows, this example's included."""
    labels: Integers
    """The relevant labels: exactly one in a multiclass example, and maybe none otherwise."""
    weight: float
    is_reviewed: bool
    reviewed: Integers
    """If `is_reviewed`, the only labels that may be taken as negative. It may hold positives."""

    @borrowing
    def encode(self, positive: float, targets: Doubles, weights: Doubles) -> None:
        """A binary problem for each label: `positive` if it is relevant, and 0 if it is not."""
        for label in range(self.label_count):
            targets[label], weights[label] = 0.0, 0.0 if self.is_reviewed else self.weight
        for label in self.reviewed:
            weights[label] = self.weight
        for label in self.labels:
            targets[label], weights[label] = positive, self.weight


class Ranking(Struct):
    """Keeps the `k` best of the labels that a reduction offers. Of equals, the older label wins."""

    label_count: int
    """How many labels the model knew before this example."""
    k: int
    is_restricted: bool
    candidates: Integers
    """If `is_restricted`, the only labels wanted. A sublinear reduction should score just these."""
    wanted: Bytes
    retired: Bytes
    """Not 0 for a label that is never wanted. It may end before the labels do."""
    size: int
    labels: Integers
    scores: Doubles
    """A heap with the worst first, until `finish` sorts it with the best first."""

    def start(self, label_count: int, k: int) -> None:
        self.label_count, self.k, self.size = label_count, min(k, label_count), 0
        if self.k > len(self.labels):
            self.labels, self.scores = grown(self.labels, self.k), grown(self.scores, self.k)
        if self.is_restricted:
            for label in self.candidates:
                self.wanted[label] = 0
            self.is_restricted, self.candidates = False, self.candidates[:0]
        if len(self.retired):
            self.retired = self.retired[:0]

    def restrict(self, candidates: Integers) -> None:
        self.wanted = grown(self.wanted, self.label_count)
        self.is_restricted, self.candidates = True, candidates
        for label in candidates:
            self.wanted[label] = 1

    @borrowing
    def allows(self, label: int) -> bool:
        if label < len(self.retired) and self.retired[label] != 0:
            return False
        return label < self.label_count and (not self.is_restricted or self.wanted[label] != 0)

    @borrowing
    def bar(self) -> float:
        """No label that scores below this can enter any more."""
        return -math.inf if self.size < self.k else self.scores[0] if self.k else math.inf

    @borrowing
    def offer(self, label: int, score: float) -> None:
        """Offer a label, once. Answers clip scores to [0, 1], after ranking them."""
        if not self.allows(label):
            return
        if self.size < self.k:
            at = self.size
            self.size += 1
            while at > 0 and self._beats((at - 1) // 2, label, score):
                self._put(at, self.labels[(at - 1) // 2], self.scores[(at - 1) // 2])
                at = (at - 1) // 2
            self._put(at, label, score)
        elif not self._beats(0, label, score):
            self._sink(label, score, self.size)

    @borrowing
    def offer_all(self, scores: Doubles) -> None:
        """Offer every label, with its position as its number."""
        bar = self.bar()
        for label in range(min(len(scores), self.label_count)):
            if scores[label] >= bar:
                self.offer(label, scores[label])
                bar = self.bar()

    @borrowing
    def finish(self) -> None:
        for size in range(self.size - 1, 0, -1):
            label, score = self.labels[size], self.scores[size]
            self._put(size, self.labels[0], self.scores[0])
            self._sink(label, score, size)

    @borrowing
    def _put(self, at: int, label: int, score: float) -> None:
        self.labels[at], self.scores[at] = label, score

    @borrowing
    def _beats(self, at: int, label: int, score: float) -> bool:
        return bool(
            self.scores[at] > score or (self.scores[at] == score and self.labels[at] < label)
        )

    @borrowing
    def _sink(self, label: int, score: float, size: int) -> None:
        """Replace the worst of the heap's first `size` entries."""
        at, child = 0, 1
        while child < size:
            if child + 1 < size and self._beats(
                child, self.labels[child + 1], self.scores[child + 1]
            ):
                child += 1
            if self._beats(child, label, score):
                break
            self._put(at, self.labels[child], self.scores[child])
            at, child = child, 2 * child + 1
        self._put(at, label, score)


class Ranker(Interface):
    """Offers labels, with their scores, to a ranking."""

    def predict(self, example: Example, instance: int, ranking: Ranking) -> None: ...

    def learn(self, example: Example, instance: int, truth: Truth, ranking: Ranking) -> None: ...
