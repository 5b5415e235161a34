"""Signs that a holdout's comparison cannot be trusted."""

import math

from msgspec import Struct, field

from regretless_service.stats.hints.wording import Hint, hint
from regretless_service.stats.lift.comparison import Comparison

_UNEVEN = 4.5
"""Standard errors."""
_CHANCE, _SHORTEST_RUN, _PRIOR = 1e-9, 30, 5.0
_VISITS, _RETURNING = 1000, 0.005


class Checks(Struct):
    visits: int = 0
    """Decisions that named a subject."""
    anonymous: int = 0
    heard: dict[str, int] = field(default_factory=lambda: {"model": 0, "holdout": 0})
    run_of: str = "model"
    run: int = 0
    """Reports in a row that came for that group."""
    run_since: int = 0

    def hear(self, group: str, time: int) -> None:
        if group != self.run_of or not self.run:
            self.heard[self.run_of] += self.run
            self.run_of, self.run, self.run_since = group, 0, time
        self.run += 1

    def hints(self, comparison: Comparison, share: float) -> list[Hint]:
        found = self._uneven(comparison, share), self._missing(share), self._single(comparison)
        return list(filter(None, found))

    def _uneven(self, comparison: Comparison, share: float) -> Hint | None:
        model, holdout = comparison.model, comparison.holdout
        subjects = model.subjects + holdout.subjects
        sampling = share**2 * (model.squared_weights - model.subjects)
        sampling += (1 - share) ** 2 * (holdout.squared_weights - holdout.subjects)
        error = math.sqrt(subjects * share * (1 - share) + sampling)
        if abs(holdout.subjects - share * subjects) <= _UNEVEN * error + 5:
            return None
        cause = (
            f"The holdout has {holdout.subjects / subjects:.1%} of the subjects, not "
            f"{100 * share:g}%"
        )
        remedy = (
            "Something picks subjects by their group, such as a new id after a holdout's answer. "
            "Give each person one id."
        )
        return hint("uneven_groups", cause, remedy, comparison.since)

    def _missing(self, share: float) -> Hint | None:
        silent = "holdout" if self.run_of == "model" else "model"
        share = share if silent == "holdout" else 1 - share
        chance = (self.heard[silent] + _PRIOR * share) / (sum(self.heard.values()) + _PRIOR)
        if self.run < max(math.log(_CHANCE) / math.log1p(-chance), _SHORTEST_RUN):
            return None
        cause = f"None of the last {self.run:,} rewards was for the `{silent}` group"
        remedy = (
            "If its rewards are being lost, the lift is wrong. Report them whatever the answer's "
            "`group`."
        )
        return hint("group_without_rewards", cause, remedy, self.run_since)

    def _single(self, comparison: Comparison) -> Hint | None:
        groups = comparison.model, comparison.holdout
        returns = self.visits + self.anonymous - sum(each.subjects for each in groups)
        error = math.sqrt(sum(each.squared_weights - each.subjects for each in groups))
        if self.visits < _VISITS or returns + 3 * error > _RETURNING * self.visits:
            return None
        cause = f"Almost no subject has come twice in {self.visits:,} decisions"
        remedy = (
            "If `subject` is the id of a visit, one person lands in both groups. Send an id that "
            "lasts."
        )
        return hint("single_visits", cause, remedy, comparison.since)
