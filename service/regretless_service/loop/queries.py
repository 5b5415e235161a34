"""An active learner's queries. Each is stored as a decision with no choices, so teaches nothing.

Its label arrives later as an example under the same id, whose log entry then has the weight.
"""

from collections.abc import Iterable, Sequence

import msgspec

from regretless.limits import LARGEST_WEIGHT
from regretless_service.loop.follower import Follower
from regretless_service.loop.items import CancelItem, Sent
from regretless_service.loop.records import Decision, Report, encode, load
from regretless_service.loop.specs import terms_of
from regretless_service.store.operations import Decide, Event, Reward, Signal

_NO_FINGERPRINT = b"?"


async def recall(follower: Follower, ids: Iterable[str | None]) -> dict[str, float]:
    """The probability of each query that the store remembers under one of `ids`.

    With a cap of 0, `Decide` stores nothing. Under a wrong fingerprint it tells which ids it knows,
    and under the right ones it gives their heads.
    """
    terms = terms_of(follower.replica.spec.rewards)
    wanted = [Event(each.encode(), _NO_FINGERPRINT, b"", b"", b"") for each in set(ids) if each]
    while wanted:
        outcome, _ = await follower.write(Decide(wanted, terms, 0), len(wanted))
        if outcome.status != "mismatch":
            break
        known = [Event(wanted[at].id, mark, b"", b"", b"") for at, mark, _ in outcome.items]
        outcome, _ = await follower.write(Decide(known, terms, 0), len(known))
        if outcome.status == "done":  # Otherwise one was forgotten between the two.
            queries = [load(Decision, head) for head in outcome.items]
            answers = {each.event_id: msgspec.json.decode(each.answer) for each in queries}
            return {key: it["query_probability"] for key, it in answers.items() if it.get("query")}
    return {}


async def weights_of(follower: Follower, items: Sequence[Sent]) -> dict[str | None, float]:
    """By event id, the weight of each example that answers a query: its own, over P."""
    chances = await recall(follower, (request.event_id for _, request in items))
    weights: dict[str | None, float] = {}
    for _, request in items:
        if request.event_id in chances:
            own = getattr(request, "weight", None)
            weight = (1.0 if own is None else own) / chances[request.event_id]
            weights[request.event_id] = min(weight, LARGEST_WEIGHT)
    return weights


async def close(follower: Follower, ids: Iterable[str | None], now: int) -> None:
    """Answered queries are pending no more. They are still remembered, for retries."""
    report = encode(Report(now, kind=CancelItem.kind))
    signals = [Signal(each.encode(), b"", report, CancelItem.kind) for each in ids if each]
    await follower.write(Reward(signals), len(signals))
