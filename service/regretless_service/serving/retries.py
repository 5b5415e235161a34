"""Tells a retry from a different request under a used event id.

The store compares only fingerprints of the bytes. Where they differ it hands back the request that
it has, and the slower comparison by meaning happens here, so a first attempt never pays for it.
"""

from collections.abc import Sequence

from regretless_service.errors import EventConflictError
from regretless_service.replication.follower import Follower, Written
from regretless_service.serving.requests import LearnItem, PredictItem, fingerprint_of, same_request
from regretless_service.store.log import body_of, digest_of, salted
from regretless_service.store.operations import Decide, Event, Teach


def event_of(event_id: str | None, head: bytes, body: bytes, slots: Sequence[str] = ()) -> Event:
    """What the store needs to keep a request."""
    identity, payload = (event_id or "").encode(), salted(body)
    return Event(identity, fingerprint_of(body), head, payload, digest_of(payload), slots)


async def write_once(
    follower: Follower, operation: Decide | Teach, requests: Sequence[PredictItem | LearnItem] = ()
) -> Written:
    """Commit `operation`, or raise `EventConflictError` with nothing of it stored."""
    events = operation.events
    firsts: dict[bytes, Event] = {}
    for position, event in enumerate(events):
        if event.id and (first := firsts.setdefault(event.id, event)) is not event:
            _adopt(event, position, first.fingerprint, first.payload)
    while True:
        written = await follower.write(operation, len(events), requests)
        if written.outcome.status != "mismatch":
            return written
        for position, fingerprint, payload in written.outcome.items:
            _adopt(events[position], position, fingerprint, payload)


def _adopt(event: Event, position: int, fingerprint: bytes, payload: bytes) -> None:
    """Give `event` the fingerprint of the earlier request under its id, if it asks the same."""
    if not same_request(body_of(event.payload), body_of(payload)):
        detail = f"{event.id.decode()!r} was used for a different request; send a new id"
        raise EventConflictError(detail, "/event_id", item=position)
    event.fingerprint = fingerprint
