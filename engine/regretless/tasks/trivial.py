"""How well one does without looking at the features. A model's figure means little without it.

The trivial answer is the better of two: the best constant, chosen in hindsight, and the previous
example's label. The second wins where examples come sorted or in runs, and there a model that
only echoes its last lesson seems excellent.
"""

from typing import Any

import numpy as np

from regretless.native import Doubles, Struct, borrowing, grown

PREVIOUS = "the previous example's label"

_CLEARLY = 0.7


def better_of(constant: str, loss: float | None, echo_loss: float | None) -> dict[str, Any]:
    """`trivial_answer` and `trivial_loss`. The constant stands unless it is clearly beaten."""
    if loss is not None and echo_loss is not None and echo_loss < _CLEARLY * loss:
        return {"trivial_answer": PREVIOUS, "trivial_loss": echo_loss}
    return {"trivial_answer": constant, "trivial_loss": loss}


class Tally(Struct):
    """A sum for each label."""

    sums: Doubles

    @borrowing
    def add(self, label: int, amount: float) -> None:
        if label >= len(self.sums):
            self._reserve(label + 1)
        if label >= 0:
            self.sums[label] += amount

    def _reserve(self, size: int) -> None:
        self.sums = grown(self.sums, size)

    def largest(self, count: int) -> float:
        """The total of the `count` largest sums."""
        rest = max(len(self.sums) - count, 0)
        return float((np.partition(self.sums, rest)[rest:] if rest else self.sums).sum())


class Classes(Struct):
    """The trivial answer where one label is right."""

    weights: Tally
    total: float
    previous: int
    echoed: float
    """The weight of the labels that equalled the one before."""

    @borrowing
    def add(self, label: int, weight: float) -> None:
        self.weights.add(label, weight)
        self.echoed += weight if label == self.previous and self.total > 0.0 else 0.0
        self.total, self.previous = self.total + weight, label

    def report(self, *, with_echo: bool = True) -> dict[str, Any]:
        total = self.total
        loss = max(1 - self.weights.largest(1) / total, 0.0) if total else None
        echo_loss = 1 - self.echoed / total if total and with_echo else None
        return better_of("the commonest label", loss, echo_loss)


class Numbers(Struct):
    """The trivial answer under the squared error."""

    total: float
    mean: float
    squares: float
    """Of the distances from the mean (West, 1979)."""
    previous: float
    echo_squares: float
    first_weight: float

    @borrowing
    def add(self, label: float, weight: float) -> None:
        if weight > 0.0:
            if self.total > 0.0:
                self.echo_squares += weight * (label - self.previous) ** 2
            else:
                self.first_weight = weight
            self.total, self.previous, offset = self.total + weight, label, label - self.mean
            self.mean += offset * weight / self.total
            self.squares += weight * offset * (label - self.mean)

    def report(self) -> dict[str, Any]:
        later = self.total - self.first_weight
        loss = max(self.squares, 0.0) / self.total if self.total else None
        return better_of("the mean label", loss, self.echo_squares / later if later > 0 else None)
