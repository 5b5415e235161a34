"""An active learner's queries. Each is stored as a decision with no choices, so teaches nothing.

Its label arrives later as an example under the same id, whose log entry then has the weight.
"""

from collections.abc import Iterable, Sequence

import msgspec

from regretless.inputs.limits import LARGEST_WEIGHT
from regretless_service.errors import EventConflictError, StoreUnavailableError
from regretless_service.log.records import Decision, Report, encode, load
from regretless_service.replication.follower import Follower
from regretless_service.runtime.batching import Batcher
from regretless_service.runtime.context import Context
from regretless_service.serving.bandit import Predicted, decide
from regretless_service.serving.requests import Answer, CancelItem, Sent, mint_id
from regretless_service.store.interface import ModelKey
from regretless_service.store.operations import Reward, Signal


async def ask(
    context: Context,
    follower: Follower,
    items: Sequence[Sent],
    predictions: Batcher[Sequence[Sent], Predicted],
) -> list[Answer]:
    """An answer for each item. Only those that ask for a label are stored."""
    try:
        repeats = await recall(context, follower.key, items)
    except StoreUnavailableError:
        if not context.settings.keep_deciding:
            raise
        repeats = {}
    for _, request in items:
        request.event_id = request.event_id or mint_id()
    answers, version, spec = await predictions.submit(items, len(items))
    ids = [request.event_id for _, request in items]
    kept = [at for at, each in enumerate(answers) if each.get("query") or ids[at] in repeats]
    stored = {}
    if kept:
        asked, queries = [items[at] for at in kept], [answers[at] for at in kept]
        try:
            predicted = Predicted(queries, version, spec)
            decided = await decide(context, follower, asked, predicted, spec.rewards)
        except EventConflictError as error:
            error.item = kept[error.item or 0]
            raise
        stored = dict(zip(kept, decided))
    return [
        stored.get(at) or {"event_id": ids[at], **answer, "model_version": version}
        for at, answer in enumerate(answers)
    ]


async def recall(context: Context, key: ModelKey, items: Sequence[Sent]) -> dict[str, float]:
    """By event id, the `query_weight` of each query that the store remembers among `items`."""
    ids = [request.event_id.encode() for _, request in items if request.event_id]
    heads = await context.store.heads(key, ids) if ids else []
    queries = [load(Decision, head) for head in heads if head]
    answers = {each.event_id: msgspec.json.decode(each.answer) for each in queries}
    return {name: each["query_weight"] for name, each in answers.items() if each.get("query")}


async def weights_of(
    context: Context, key: ModelKey, items: Sequence[Sent]
) -> dict[str | None, float]:
    """By event id, the weight of each example that answers a query: its own, times the query's."""
    queries = await recall(context, key, items)
    weights: dict[str | None, float] = {}
    for _, request in items:
        if request.event_id in queries:
            own = getattr(request, "weight", None)
            weight = (1.0 if own is None else own) * queries[request.event_id]
            weights[request.event_id] = min(weight, LARGEST_WEIGHT)
    return weights


async def close(follower: Follower, ids: Iterable[str | None], now: int) -> None:
    """Answered queries are pending no more. They are still remembered, for retries."""
    report = encode(Report(now, kind=CancelItem.kind))
    signals = [Signal(each.encode(), b"", report, CancelItem.kind) for each in ids if each]
    await follower.write(Reward(signals), len(signals))
