"""Stored decisions, made by hand."""

from regretless.host import Choice, Pick
from regretless_service.log.decisions import Decision
from regretless_service.log.spec_fields import Rewards


def decision(event_id="id", time=0, action="a", chances=None, rewards=None, **fields):
    """Its baseline is the first of `chances`."""
    chances = chances or {"a": 1.0}
    pick = Pick(action, chances[action], next(iter(chances)), len(chances))
    choice = Choice([pick], list(chances), list(chances.values()), [0.0] * len(chances), action)
    facts = {"mode": "online", "model_version": 0, "rewards": rewards or Rewards(), **fields}
    return Decision(event_id=event_id, time=time, uptime=time, choice=choice, **facts)
