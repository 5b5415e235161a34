"""Settles how a decision with outcomes will wait: its terms, and when silence counts."""

from collections.abc import Mapping

from regretless.host import lot_of
from regretless_service.log.decisions import Decision, Terms
from regretless_service.log.spec_fields import OutcomeSpec, Rewards
from regretless_service.stats.delays import MOST_ACTIONS, Delays, Schedule

SHORTEST_WAIT = 5000
"""Milliseconds, or a quarter of a short window. Reports that follow at once then come first."""

_DRIFT = 1.1
"""A schedule is kept until its counts have grown by this factor."""


class Waits:
    """For one model. It keeps the schedules that it has worked out."""

    def __init__(self) -> None:
        self._schedules: dict[tuple[str, str | None], tuple[Schedule, float, float]] = {}

    def settle(
        self,
        decision: Decision,
        outcomes: Mapping[str, OutcomeSpec],
        delays: Mapping[str, Delays],
        now: int,
    ) -> None:
        """Fill in its `outcomes`, `waits` and `rewards`."""
        decision.outcomes = [_terms(*each) for each in outcomes.items()]
        decision.rewards = Rewards(
            window_seconds=max(each.window_seconds for each in outcomes.values()),
            remember_seconds=max(each.remember_seconds for each in outcomes.values()),
        )
        for place, pick in enumerate(decision.picks):
            waits = []
            for terms in decision.outcomes:
                wait = terms.window
                if terms.is_early and terms.default is not None and decision.group != "holdout":
                    schedule = self._schedule(terms.name, delays[terms.name], pick.action, now)
                    lot = lot_of(f"{place} {terms.name} {decision.event_id}") or 0.5
                    wait = max(schedule.wait(lot, wait), min(SHORTEST_WAIT, wait // 4))
                waits.append(wait)
            decision.waits.append(waits)

    def _schedule(self, outcome: str, delays: Delays, action: str, now: int) -> Schedule:
        own = delays.actions.get(action)
        key, cohort = (outcome, action if own else None), own or delays.pooled
        heard = cohort.heard + 1 if cohort else 1
        schedule, until, most_heard = self._schedules.get(key, (None, 0, 0))
        if schedule is None or now > until or heard > most_heard:
            if len(self._schedules) > 16 * MOST_ACTIONS:
                self._schedules.clear()
            age = min(now - cohort.began, delays.window) if cohort else 0
            schedule = delays.schedule(key[1], now)
            self._schedules[key] = schedule, now + (_DRIFT - 1) * age, _DRIFT * heard
        return schedule


def _terms(name: str, outcome: OutcomeSpec) -> Terms:
    window, is_early = outcome.join_settings.window, outcome.learn_at == "reward"
    is_budgeted = outcome.budget is not None
    return Terms(
        name, window, outcome.default, outcome.aggregate, is_early, outcome.worth, is_budgeted
    )
