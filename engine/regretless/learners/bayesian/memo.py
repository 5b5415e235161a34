"""What the `tail` has said of an action's features in the present context. Actions share many."""

import numpy as np

from regretless.learners.bayesian.priors import Priors
from regretless.learners.bayesian.tail import Partner, Tail
from regretless.learners.bayesian.terms import Terms
from regretless.native import Doubles, Integers, Struct, borrowing

_PLACES = 256


class Memo(Struct):
    """Each key has one place, and takes it from any other."""

    turn: int
    tags: Integers
    """For each place its key, and the turn in which it was filled."""
    parts: Doubles
    """For each place, the mean and the variance at a value of 1."""

    def __init__(self) -> None:
        super().__init__(turn=1, tags=np.zeros(2 * _PLACES), parts=np.zeros(2 * _PLACES))

    def clear(self) -> None:
        """Call it when the context or the model changes."""
        self.turn += 1

    @borrowing
    def estimate(
        self, tail: Tail, context: Terms, slots: Integers, partner: Partner, priors: Priors
    ) -> tuple[float, float]:
        """`Tail.estimate`."""
        tags, parts, at = self.tags, self.parts, 2 * (partner.key & (_PLACES - 1))
        if tags[at] != partner.key or tags[at + 1] != self.turn:
            unit = Partner(partner.key, 1.0, partner.group, partner.side, partner.has_block)
            parts[at], parts[at + 1] = tail.estimate(context, slots, unit, priors)
            tags[at], tags[at + 1] = partner.key, self.turn
        return partner.value * parts[at], partner.value * partner.value * parts[at + 1]
