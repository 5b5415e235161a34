"""A model that asks for labels. Each query is stored as a decision that chose nothing.

Its label arrives later as an example under the same id, whose log entry then has the weight or,
under `accuracy`, what was answered.
"""

import asyncio
from collections.abc import Sequence
from typing import ClassVar

import msgspec
from msgspec import Raw

from regretless.errors import ExampleError
from regretless.host import Pipeline, Query
from regretless.inputs.limits import LARGEST_WEIGHT
from regretless.inputs.requests import NO_FEATURES
from regretless_service.errors import EventConflictError, StoreUnavailableError
from regretless_service.log.decisions import Decision, LabelQuery
from regretless_service.log.records import load_decision
from regretless_service.log.versions import encode
from regretless_service.log.writer import COMMIT_EVENTS
from regretless_service.runtime.scheduling import each_in_slices
from regretless_service.serving.requests import Answer, LearnItem, Sent, mint_id
from regretless_service.serving.supervised import Supervised
from regretless_service.store.log import body_of
from regretless_service.store.operations import DECISION, EXAMPLE, Signal

_OF_THE_QUERY = ("features", "subject")

_members = msgspec.json.Decoder(dict[str, Raw]).decode
_example = msgspec.json.Decoder(LearnItem).decode


class ActiveLearner(Supervised):
    """Its answers say whether an example is worth labelling."""

    counters: ClassVar = ("pending",)

    async def _serve(self, items: Sequence[Sent]) -> list[Answer]:
        """Only the answers that ask for a label are stored."""
        try:
            repeats = await self._queries_among(items)
        except StoreUnavailableError:
            if not self._context.settings.keep_deciding:
                raise
            repeats = {}
        for sent in items:
            sent.request.event_id = sent.request.event_id or mint_id()
        predictions, version, spec = await self._run(items, Pipeline.predict)
        ids = [str(sent.request.event_id) for sent in items]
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
        items = await self._validated(await self._completed(items))
        queries = await self._queries_among(items)
        weights: dict[str | None, float] = {}
        for request in (sent.request for sent in items):
            if request.event_id in queries:
                own = getattr(request, "weight", None)
                weight = (1.0 if own is None else own) * queries[request.event_id].weight
                weights[request.event_id] = min(weight, LARGEST_WEIGHT)
        items = await each_in_slices(lambda sent: self._tied(sent, queries), items)
        answers = await self._log_examples(items, weights)
        # Answered queries are pending no more. They are still remembered, for retries.
        cancel = Signal((await self._context.clock.now()).time, kind="cancel")
        await self._writer.join([(each.encode(), cancel) for each in weights if each])
        return answers

    async def _completed(self, items: Sequence[Sent]) -> Sequence[Sent]:
        """An example that is only an id and a label takes its features from the query."""
        bare = [
            at
            for at, sent in enumerate(items)
            if sent.request.event_id and sent.request.features is NO_FEATURES
        ]
        completed, engine = list(items), self._follower.replica.spec.engine
        for start in range(0, len(bare), COMMIT_EVENTS):
            part = bare[start : start + COMMIT_EVENTS]
            ids = [str(items[at].request.event_id).encode() for at in part]
            fields = [prefix + each for each in ids for prefix in (DECISION, EXAMPLE)]
            found = await self._context.store.bulk.look_up(self._key, fields)
            for at, query, example in zip(part, found[::2], found[1::2]):
                if query.payload:
                    completed[at] = _with_features(items[at], body_of(query.payload))
                elif "accuracy" in engine and not example.state:
                    detail = "no query is open under this id: send the `features` with the label"
                    raise ExampleError(detail, "/features", item=at)
        return completed

    def _tied(self, sent: Sent, queries: dict[str, LabelQuery]) -> Sent:
        """An example with the answer that it checks, if triage asked for its label."""
        stored = queries.get(sent.request.event_id or "")
        if not (stored and (query := Query.of(msgspec.json.decode(stored.prediction)))):
            return sent
        assert isinstance(sent.request, LearnItem)
        pipeline = self._follower.replica.pipeline
        return sent._replace(resolved=query.answered(pipeline, sent.input, sent.request.label))

    async def _queries_among(self, items: Sequence[Sent]) -> dict[str, LabelQuery]:
        """By event id, for each query that the store remembers among `items`."""
        ids = [sent.request.event_id.encode() for sent in items if sent.request.event_id]
        queries = {}
        for start in range(0, len(ids), COMMIT_EVENTS):
            heads = await self._context.store.heads(self._key, ids[start : start + COMMIT_EVENTS])
            for decision in map(load_decision, filter(None, heads)):
                if decision.query is not None:
                    queries[decision.event_id] = decision.query
            await asyncio.sleep(0)
        return queries


def _with_features(sent: Sent, query: bytes) -> Sent:
    """The subject comes along, so that erasing it reaches the example."""
    asked = {name: each for name, each in _members(query).items() if name in _OF_THE_QUERY}
    own = {name: each for name, each in _members(sent.body).items() if name != "model"}
    body = encode(asked | own)
    return Sent(body, _example(body), bare=sent.body)
