"""What an action's vector says, as terms whose weights all actions and contexts share.

They are its numbers; how well it `fits` the context, less the mean of those on offer; and
its *lead*, the softmax of those fits. So what one action earns for fitting its context teaches
all, and a new action is judged by its description.
"""

import math

from regretless.features.example import CONTEXT, COORDINATE, Example
from regretless.learners.bayesian.basis import ABSENT
from regretless.learners.bayesian.fits import Fits
from regretless.learners.bayesian.priors import FEATURE, Priors
from regretless.learners.bayesian.tail import Partner, Tail
from regretless.learners.bayesian.terms import CONSTANT, Terms
from regretless.learners.bayesian.topics import Topics
from regretless.native import Doubles, Integers, Struct, grown
from regretless.structures.dense import dot
from regretless.structures.hashing import combine, key_of

_DIRECTION, _COSINE, _LEAD = map(key_of, ["direction", "cosine", "lead"])
_SHARPNESS = 16.0
_SCALE = 3.0
"""It widens the first prior of the two terms that compare an action with the context."""


class Directions(Struct):
    """Working memory. Call `compare` for each example, then `read` for an action."""

    is_empty: bool
    """Whether no action has a vector, so that there is nothing to `read`."""
    cosines: Doubles
    leads: Doubles
    terms: Terms
    slots: Integers

    def compare(self, example: Example, instance: int, topics: Topics, fits: Fits) -> None:
        """`topics` has read the context."""
        count, self.is_empty = example.action_count(), True
        if len(example.vectors) == 0:
            return
        self.cosines, self.leads = grown(self.cosines, count), grown(self.leads, count)
        cosines, leads, context = self.cosines, self.leads, example.vector(CONTEXT)
        spread = topics.spread()
        best, total, compared, odds = -math.inf, 0.0, 0, 0.0
        for action in range(count):
            own = example.vector(action + 1)
            self.is_empty &= len(own) == 0
            cosines[action] = math.nan
            if len(own) and len(context):
                learned = fits.correction(
                    combine(instance, example.action_id(action)), topics.offset
                )
                cosines[action] = (dot(own[: len(context)], context) + learned) / spread
                best, total, compared = (
                    max(best, cosines[action]),
                    total + cosines[action],
                    compared + 1,
                )
        for action in range(count):
            is_compared = not math.isnan(cosines[action])
            leads[action] = math.exp(_SHARPNESS * (cosines[action] - best)) if is_compared else 0.0
            cosines[action] = cosines[action] - total / compared if is_compared else 0.0
            odds += leads[action]
        for action in range(count):
            is_compared = leads[action] > 0.0
            leads[action] = leads[action] / odds - 1.0 / compared if is_compared else 0.0

    def read(self, example: Example, action: int) -> None:
        vector, terms = example.vector(action + 1), self.terms
        terms.start(len(vector) + 2)
        terms.add(_COSINE, _SCALE * self.cosines[action], _COSINE, CONSTANT, False)
        terms.add(_LEAD, _SCALE * self.leads[action], _LEAD, CONSTANT, False)
        for i in range(len(vector)):
            terms.add(combine(_DIRECTION, i), vector[i], _DIRECTION, COORDINATE, False)
        terms.crossed = terms.size
        if terms.size > len(self.slots):
            self.slots = grown(self.slots, terms.size)
            for i in range(len(self.slots)):
                self.slots[i] = ABSENT

    def estimate(self, tail: Tail, instance: int, priors: Priors) -> tuple[float, float]:
        """The mean and the variance of the part of the action last read."""
        return tail.estimate(self.terms, self.slots, self._partner(instance), priors)

    def update(
        self, tail: Tail, instance: int, priors: Priors, error: float, variance: float
    ) -> None:
        tail.update(self.terms, self.slots, self._partner(instance), priors, error, variance)

    def _partner(self, instance: int) -> Partner:
        return Partner(combine(instance, _DIRECTION), 1.0, _DIRECTION, FEATURE, False)
