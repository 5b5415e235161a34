"""An active learner. Each query is stored as a decision that chose nothing, so it teaches nothing.

Its label arrives later as an example under the same id, whose log entry then has the weight.
"""

import asyncio
from collections.abc import Sequence
from typing import ClassVar

import msgspec
from msgspec import Raw

from regretless.host import Pipeline
from regretless.inputs.limits import LARGEST_WEIGHT
from regretless_service.errors import EventConflictError, StoreUnavailableError
from regretless_service.log.decisions import Decision, LabelQuery
from regretless_service.log.records import load_decision
from regretless_service.log.versions import encode
from regretless_service.log.writer import COMMIT_EVENTS
from regretless_service.runtime.scheduling import each_in_slices
from regretless_service.serving.requests import Answer, Sent, mint_id
from regretless_service.serving.supervised import Supervised
from regretless_service.store.operations import Signal


class ActiveLearner(Supervised):
    """Its answers say whether an example is worth labelling."""

    counters: ClassVar = ("pending",)

    async def _serve(self, items: Sequence[Sent]) -> list[Answer]:
        """Only the answers that ask for a label are stored."""
        try:
            repeats = await self._weights_of_queries(items)
        except StoreUnavailableError:
            if not self._context.settings.keep_deciding:
                raise
            repeats = {}
        for _, request, _ in items:
            request.event_id = request.event_id or mint_id()
        predictions, version, spec = await self._run(items, Pipeline.predict)
        ids = [str(request.event_id) for _, request, _ in items]
        answers = [
            {"event_id": event_id, **prediction, "model_version": version}
            for event_id, prediction in zip(ids, predictions)
        ]

        def query(at: int) -> Decision:
            asked = LabelQuery(
                predictions[at].get("query_weight", 0.0), Raw(encode(predictions[at]))
            )
            return Decision(
                event_id=ids[at],
                time=0,
                uptime=0,
                mode=spec.mode,
                model_version=version,
                rewards=spec.rewards,
                choice=None,
                query=asked,
            )

        kept = [
            at for at, each in enumerate(predictions) if each.get("query") or ids[at] in repeats
        ]
        if not kept:
            return answers
        try:
            queries = await each_in_slices(query, kept)
            recorded = await self._writer.record(queries, [items[at] for at in kept])
        except EventConflictError as error:
            error.item = kept[error.item or 0]
            raise
        for at, (stored, logged, _) in zip(kept, recorded):
            assert stored.query is not None
            answers[at] = {"event_id": ids[at], **msgspec.json.decode(stored.query.prediction)}
            answers[at] |= {"logged": logged, "model_version": stored.model_version}
        return answers

    async def learn(self, items: Sequence[Sent]) -> list[Answer]:
        """An example that answers a query has its own weight, times the query's."""
        await self._validations.submit(items, len(items), await self._check(items))
        queries = await self._weights_of_queries(items)
        weights: dict[str | None, float] = {}
        for _, request, _ in items:
            if request.event_id in queries:
                own = getattr(request, "weight", None)
                weight = (1.0 if own is None else own) * queries[request.event_id]
                weights[request.event_id] = min(weight, LARGEST_WEIGHT)
        answers = await self._log_examples(items, weights)
        # Answered queries are pending no more. They are still remembered, for retries.
        cancel = Signal((await self._context.clock.now()).time, kind="cancel")
        await self._writer.join([(each.encode(), cancel) for each in weights if each])
        return answers

    async def _weights_of_queries(self, items: Sequence[Sent]) -> dict[str, float]:
        """By event id, for each query that the store remembers among `items`."""
        ids = [request.event_id.encode() for _, request, _ in items if request.event_id]
        weights = {}
        for start in range(0, len(ids), COMMIT_EVENTS):
            heads = await self._context.store.heads(self._key, ids[start : start + COMMIT_EVENTS])
            for decision in map(load_decision, filter(None, heads)):
                if decision.query is not None:
                    weights[decision.event_id] = decision.query.weight
            await asyncio.sleep(0)
        return weights
