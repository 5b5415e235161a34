"""How well an action fits a context: the cosine of their vectors, corrected by experience.

    fit(x, a) = x·dₐ + (x - μ)·cₐ        after an outcome:  cₐ += rate·surprise·(x - μ)

dₐ is the action's vector and μ the contexts' mean. The surprise is how much better the outcome was
than predicted, as a share of the range of outcomes. So an action's description moves towards the
contexts in which it did well (Rocchio, Relevance Feedback in Information Retrieval, 1971).
"""

from regretless.native import Floats, Struct, grown
from regretless.structures.dense import blend, dot
from regretless.structures.index import Index

_RATE = 0.2


class Fits(Struct):
    budget: int
    """Bytes. Past them, the actions that were not chosen of late lose their corrections."""
    index: Index
    corrections: Floats

    def correction(self, owner: int, offset: Floats) -> float:
        """`offset` is x - μ."""
        row = self.index.find(owner)
        return dot(offset, self.corrections[row * len(offset) :]) if row >= 0 else 0.0

    def learn(self, owner: int, offset: Floats, surprise: float) -> None:
        size = len(offset)
        if size == 0:
            return
        self.index.capacity = max(self.budget // (6 * size + 64), 1)
        row, is_new = self.index.claim(owner)
        self.corrections = grown(self.corrections, (row + 1) * size)
        own = self.corrections[row * size : (row + 1) * size]
        blend(own, 0.0 if is_new else 1.0, offset, _RATE * min(max(surprise, -1.0), 1.0))
