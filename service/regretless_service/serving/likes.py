"""Logs a reward above 0 as a like at once, while its decision stays open.

A page with one click waits until its window ends, and the subject's next page should not. The
closing says the same again, so nothing is lost if this step is.
"""

import contextlib
from collections.abc import Iterable

from regretless.inputs.catalogue import Like
from regretless_service.errors import UnavailableError
from regretless_service.log.catalogue import operations_for
from regretless_service.log.records import load_decision
from regretless_service.log.showings import asked_in
from regretless_service.log.writer import COMMIT_EVENTS, Writer
from regretless_service.store.interface import ModelKey, Store
from regretless_service.store.operations import DECISION, Signal


async def log_likes(
    store: Store, key: ModelKey, writer: Writer, accepted: Iterable[tuple[bytes, Signal]]
) -> None:
    """`accepted` has signals that were just joined, by event id."""
    rewards = [(event_id, signal) for event_id, signal in accepted if (signal.reward or 0) > 0]
    with contextlib.suppress(UnavailableError):
        for start in range(0, len(rewards), COMMIT_EVENTS):
            part = rewards[start : start + COMMIT_EVENTS]
            events = await store.bulk.look_up(key, [DECISION + event_id for event_id, _ in part])
            likes = [
                Like(subject, pick.action, signal.time)
                for (_, signal), held in zip(part, events)
                if held.payload and (subject := asked_in(held.payload).subject) is not None
                for pick in load_decision(held.head).picks
                if pick.slot == signal.slot
            ]
            for operation in operations_for("likes", "items", likes):
                await writer.write(operation)
