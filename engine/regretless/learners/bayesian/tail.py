"""The diagonal tail: an independent Gaussian weight for each pair of terms that has been seen.

A weight keeps what the examples said of it, a precision τ and a precision-weighted mean h, apart
from its prior variance v. Its posterior has the variance p = 1/(1/v + τ) and the mean p·h, so a
newly learned prior applies to all weights at once. The update is assumed-density filtering: to one
weight, the uncertainty of the others is more noise.
"""

from typing import NamedTuple

from regretless.learners.bayesian.basis import SKETCHED
from regretless.learners.bayesian.priors import FEATURE, SURPLUS, Priors, field_factor, kind_factor
from regretless.learners.bayesian.terms import Terms
from regretless.learners.joint import cross
from regretless.native import Doubles, Integers, Struct, borrowing, compiled, grown
from regretless.native.lanes import prefetch
from regretless.structures.index import BYTES_PER_ROW, Index, find_all

BYTES_PER_WEIGHT = BYTES_PER_ROW + 24

_MOST_EVIDENCE = 50_000.0
"""Beyond this τ, old examples fade."""


class Partner(NamedTuple):
    """The term of an action that the terms of the context are multiplied by."""

    key: int
    value: float
    group: int
    side: int
    has_block: bool
    """If so, pairs with a dense coordinate keep the means that they had, and the block learns."""


@compiled
def _factors(partner: Partner, kind: int, group: int, slot: int) -> tuple[int, int]:
    """Where the factors of the prior are, for a partner's pair with a term of the context."""
    kind = SURPLUS if slot == SKETCHED else kind
    return kind_factor(kind, partner.side), field_factor(group, partner.side, partner.group)


class Tail(Struct):
    index: Index
    evidence: Doubles
    """τ and h, for each row of the index."""

    @borrowing
    def estimate(
        self, context: Terms, slots: Integers, partner: Partner, priors: Priors
    ) -> tuple[float, float]:
        """The mean and the variance of the pairs' part of a prediction."""
        values, kinds, groups = context.values, context.kinds, context.groups
        evidence, factors, rows = self.evidence, priors.factors, context.rows
        count = context.crossed if partner.side == FEATURE else context.size
        find_all(self.index.slots, context.crossing[:count], partner.key, rows)
        for i in range(count):
            prefetch(evidence, 2 * rows[i])
        mean = variance = 0.0
        for i in range(count):
            kind, field = _factors(partner, kinds[i], groups[i], slots[i])
            spread, value = float(factors[kind] * factors[field]), values[i] * partner.value
            row = rows[i]
            if row >= 0:
                spread /= 1.0 + spread * evidence[2 * row]
                mean += value * spread * evidence[2 * row + 1]
            if not (partner.has_block and slots[i] >= 0):
                variance += value * value * spread
        return mean, variance

    def experience(self, key: int) -> float:
        """About how many examples a partner has learned from."""
        row = self.index.find(cross(0, key))
        return float(self.evidence[2 * row]) if row >= 0 else 0.0

    def update(
        self,
        context: Terms,
        slots: Integers,
        partner: Partner,
        priors: Priors,
        error: float,
        variance: float,
    ) -> None:
        """Learn from a prediction that fell short by `error` and had `variance`."""
        for i in range(context.crossed if partner.side == FEATURE else context.size):
            if partner.has_block and slots[i] >= 0:
                continue
            row, is_new = self.index.claim(cross(context.keys[i], partner.key))
            if is_new:
                self.evidence = grown(self.evidence, 2 * row + 2)
                self.evidence[2 * row] = self.evidence[2 * row + 1] = 0.0
            precision, pull = self.evidence[2 * row], self.evidence[2 * row + 1]
            kind, field = _factors(partner, context.kinds[i], context.groups[i], slots[i])
            prior = float(priors.factors[kind] * priors.factors[field])
            spread, value = prior / (1.0 + prior * precision), context.values[i] * partner.value
            part = value * spread * pull
            priors.note(kind, part * spread / prior)
            priors.note(field, part * spread / prior)
            noise = max(variance - value * value * spread, 1e-6 * variance)
            precision += value * value / noise
            kept = _MOST_EVIDENCE / max(precision, _MOST_EVIDENCE)
            self.evidence[2 * row] = kept * precision
            self.evidence[2 * row + 1] = kept * (pull + value * (error + part) / noise)

    def widen(self, most: float) -> None:
        """Fade the evidence of each weight, until it is worth fewer than `most` examples."""
        evidence = self.evidence
        for row in range(self.index.count):
            kept = most / (most + evidence[2 * row])
            evidence[2 * row] *= kept
            evidence[2 * row + 1] *= kept
