"""Stores decisions before they are answered. A retry gets the answer that was stored."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from regretless.errors import LimitError
from regretless_service.errors import PendingLimitError, StoreUnavailableError
from regretless_service.log.records import Decision, encode, load
from regretless_service.log.specs import Rewards, Spec, terms_of
from regretless_service.replication.follower import Follower
from regretless_service.runtime.context import Context
from regretless_service.runtime.time_slices import each_in_turns
from regretless_service.serving.choices import decision_of
from regretless_service.serving.requests import Answer, Sent
from regretless_service.serving.retries import event_of, write_once
from regretless_service.store.operations import Decide, Event


class Predicted(NamedTuple):
    """The engine's answers to one call, and the model that gave them."""

    answers: list[Answer]
    version: int
    spec: Spec


async def decide(
    context: Context,
    follower: Follower,
    items: Sequence[Sent],
    predicted: Predicted,
    rewards: Rewards,
) -> list[Answer]:
    """Store each answer as a decision under `rewards`, and give what the caller is told."""
    (answers, version, spec), settings = predicted, context.settings

    def head_at(at: int) -> Decision:
        return decision_of(items[at].request, answers[at], spec.mode, version, rewards)

    def event_at(at: int) -> Event:
        head = heads[at]
        head.time, head.uptime = now
        slots = [choice.slot for choice in head.choices if choice.slot is not None]
        return event_of(head.event_id, encode(head), items[at].body, slots)

    heads = await each_in_turns(head_at, range(len(items)))
    try:
        now = await context.clock.now()
        events = await each_in_turns(event_at, range(len(items)))
        operation = Decide(events, terms_of(rewards), settings.max_pending, now.uptime)
        outcome, _ = await write_once(follower, operation)
    except StoreUnavailableError:
        if not settings.keep_deciding:
            raise
        return [_stamped(answer, head, logged=False) for answer, head in zip(answers, heads)]
    if outcome.status == "full" and len(items) > settings.max_pending:
        detail = f"at most {settings.max_pending} decisions may await a reward; split the batch"
        raise LimitError(detail)
    if outcome.status == "full":
        raise PendingLimitError(
            f"at most {settings.max_pending} decisions may await a reward; "
            "shorten `rewards.window_seconds` or raise --max-pending"
        )
    return [
        _repeated(earlier) if earlier else _stamped(answer, head)
        for answer, head, earlier in zip(answers, heads, outcome.items)
    ]


def _stamped(answer: Answer, decision: Decision, *, logged: bool = True) -> Answer:
    version = decision.model_version
    return {"event_id": decision.event_id, **answer, "logged": logged, "model_version": version}


def _repeated(head: bytes) -> Answer:
    """The answer that a stored decision was first given."""
    decision = load(Decision, head)
    return _stamped(msgspec.json.decode(decision.answer), decision)
