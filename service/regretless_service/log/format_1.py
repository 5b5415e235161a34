"""Decisions as release 0.1.0 stored them, with their chances inside the answer that was given."""

import msgspec
from msgspec import Raw, Struct

from regretless.host import Choice, Pick
from regretless_service.log.decisions import Decision, LabelQuery
from regretless_service.log.spec_fields import Rewards
from regretless_service.log.versions import Versioned, load
from regretless_service.store.operations import SignalKind


class _Choice(Struct):
    action: str
    probability: float
    baseline: str
    eligible: int
    slot: str | None = None
    distribution: dict[str, float] | None = None


class _Decision(Versioned):
    event_id: str
    time: int
    mode: str
    model_version: int
    rewards: Rewards
    choices: list[_Choice]
    answer: Raw
    shown_by: tuple[SignalKind, ...] = ()
    preferred: str | None = None
    uptime: int = 0


def migrate_decision(head: bytes) -> Decision:
    """The same decision in today's form. Its `format` stays 1."""
    old = load(_Decision, head)
    fields = msgspec.structs.asdict(old)
    del fields["choices"], fields["answer"], fields["preferred"]
    answer = msgspec.json.decode(old.answer)
    if not old.choices:
        return Decision(**fields, choice=None, query=LabelQuery(answer["query_weight"], old.answer))
    ranking, probabilities, scores = (
        [entry[name] for entry in answer["ranking"]] for name in ("id", "probability", "score")
    )
    picks = [
        Pick(
            *(each.action, each.probability, each.baseline, each.eligible, each.slot),
            [each.distribution.get(action) for action in ranking] if each.distribution else None,
        )
        for each in old.choices
    ]
    choice = Choice(picks, ranking, probabilities, scores, old.preferred or "")
    return Decision(**fields, choice=choice)
