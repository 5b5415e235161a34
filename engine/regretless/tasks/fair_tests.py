"""Tells the examples on which a prediction says something about the next one.

One that was learned before, as in a second pass, is too easy. So is one in a run of the same label
that chance would not give, as in a sorted file: the model has just learned to expect that label.
"""

from regretless.features.example import CONTEXT, Example
from regretless.native import Doubles, Struct, grown
from regretless.structures.hashing import combine
from regretless.structures.index import Index

_REMEMBERED = 2**17
_UNLIKELY = 0.01


class FairTests(Struct):
    seen: Index
    counts: Doubles
    total: float
    """Of the examples before the run under way."""
    label: int
    run: int

    def __init__(self) -> None:
        super().__init__(seen=Index(_REMEMBERED))

    def admit(self, example: Example, label: int) -> bool:
        """Count an example, and say if it is a fair test. `label` is its first, or -1."""
        key = 0
        for i in range(example.starts[CONTEXT], example.ends[CONTEXT]):
            key ^= combine(example.keys[i], int(example.values[i] * 1024.0))
        is_new = self.seen.claim(key)[1]
        self.counts = grown(self.counts, max(label, self.label) + 2)
        if label != self.label:
            self.counts[self.label + 1] += self.run
            self.total += self.run
            self.label, self.run = label, 0
        share = (self.counts[label + 1] + 1.0) / (self.total + 1.0)
        self.run += 1
        return bool(is_new and share ** (self.run - 1.0) > _UNLIKELY)
