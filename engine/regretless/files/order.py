"""Whether rows seem sorted by their labels."""

from collections.abc import Iterable

import msgspec
import numpy as np
import xxhash

from regretless.native import Doubles

FEWEST_ROWS = 20
_SORTED = 0.3


class _Labels(msgspec.Struct):
    label: msgspec.Raw = msgspec.Raw()
    labels: msgspec.Raw = msgspec.Raw()
    costs: msgspec.Raw = msgspec.Raw()
    reward: msgspec.Raw = msgspec.Raw()


_LABELS = msgspec.json.Decoder(_Labels)


class Order:
    """Von Neumann's ratio of the squared steps between neighbours to twice the variance.

    It is near 1 in a random order, and near 0 in a sorted one. A class counts as a number that is
    drawn from its name.
    """

    def __init__(self, task: str) -> None:
        self._is_numeric = task in ("regression", "bandit")
        self.count = 0
        self._origin = self._last = self._sum = self._squares = self._steps = 0.0

    def add_bodies(self, bodies: Iterable[bytes]) -> None:
        rows = map(_LABELS.decode, bodies)
        texts = (bytes(row.label or row.labels or row.costs or row.reward) for row in rows)
        self.add(np.array([self._number(text) for text in texts if text not in (b"", b"null")]))

    def _number(self, text: bytes) -> float:
        if self._is_numeric and text[-1:].isdigit():
            return min(max(float(text), -1e100), 1e100)
        return xxhash.xxh3_64_intdigest(text) / 2**64

    def add(self, labels: Doubles) -> None:
        if not len(labels):
            return
        if not self.count:
            self._origin = labels[0]
        labels = labels - self._origin
        self._steps += np.square(np.diff(labels, prepend=self._last)).sum()
        self._sum, self._squares = self._sum + labels.sum(), self._squares + np.square(labels).sum()
        self._last, self.count = labels[-1], self.count + len(labels)

    @property
    def is_constant(self) -> bool:
        return self.count >= FEWEST_ROWS and not self._squares

    @property
    def is_sorted(self) -> bool:
        spread = self._squares - self._sum**2 / max(self.count, 1)
        return self.count >= FEWEST_ROWS and bool(self._steps < _SORTED * 2 * spread)
