"""Bounds the answer to a call, which can be thousands of times the size of its body."""

from regretless.errors import LimitError
from regretless.host import Pipeline
from regretless.inputs.requests import LearnRequest, Request

SLOTS_OF_MOST_ACTIONS = 10
"""A slate's record has each action's chance in each slot, and the store takes it in one step."""


class ScoreLimit:
    """Counts the scores that the items of one call ask for."""

    def __init__(self, pipeline: Pipeline, most: int, items: int) -> None:
        self._most, self._items = most, items
        self._known = 0 if pipeline.labels is None else pipeline.labels.count
        self._taught: set[object] = set()
        self._scores = 0
        self._most_chances = SLOTS_OF_MOST_ACTIONS * pipeline.limits.actions

    def add(self, request: Request) -> None:
        """Raise a `LimitError` if this item is one too many."""
        slots = request.slots
        if isinstance(request, LearnRequest):
            slots = None  # An example is about one slot of its slate, and a question about all.
            self._taught.update(request.labels or request.costs or [request.label])
            self._taught.update(request.candidates or ())
        times = len(slots) if isinstance(slots, list) else slots or 1
        chances = len(request.actions or ()) * times
        if times > 1 and chances > self._most_chances:
            detail = f"actions times slots may be at most {self._most_chances}; offer fewer"
            raise LimitError(detail, "/slots")
        self._scores += chances + len(request.tokens or ())
        self._scores += min(request.k or 0, self._known + len(self._taught))
        if self._scores > self._most:
            raise LimitError(
                f"a call may ask for at most {self._most} scores, counting its actions (once for "
                "each slot), tokens and `k` labels; split it, or ask for fewer",
                "/items" if self._items > 1 else "",
            )
