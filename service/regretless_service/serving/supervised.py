"""A model that answers questions and is taught examples. The other kinds build on it.

An error about one of several items has that item's position in `item`, and none of them is stored.
"""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from msgspec import UNSET

from regretless.errors import ExampleError, MalformedError
from regretless.host import Batch, Pipeline
from regretless_service.log.records import Example
from regretless_service.log.specs import Spec
from regretless_service.log.writer import Writer, event_of
from regretless_service.replication.follower import Awaited, Follower
from regretless_service.runtime.context import Context
from regretless_service.runtime.engine import measured
from regretless_service.runtime.scheduling import Batcher, Slices, each_in_slices
from regretless_service.serving.batch_limits import ScoreLimit
from regretless_service.serving.requests import Answer, Sent, SignalCall
from regretless_service.store.interface import ModelKey
from regretless_service.store.operations import Event

CHECKED_FIRST = 2**20
"""Bytes. A longer call is read twice, so that refusing it never holds all its features at once."""

T = TypeVar("T")


class Predicted(NamedTuple, Generic[T]):
    """What the engine gave for one call, and the model that gave it."""

    results: list[T]
    version: int
    spec: Spec


class Supervised:
    """Serves calls from a follower's replica, and logs examples through a writer."""

    counters: ClassVar[tuple[str, ...]] = ()
    """Those of the store's that belong in its `stats`."""

    def __init__(self, context: Context, key: ModelKey, writer: Writer, follower: Follower) -> None:
        self._context, self._key, self._writer, self._follower = context, key, writer, follower
        self._predictions: Batcher[Sequence[Sent], Predicted[Any]] = Batcher(self._predict_together)
        self._validations: Batcher[Sequence[Sent], None] = Batcher(self._validate_together)

    async def predict(self, items: Sequence[Sent]) -> list[Answer]:
        """Answer each item."""
        await self._check(items)
        answers, version, _ = await self._ask_engine(items)
        for answer in answers:
            answer["model_version"] = version
        return answers

    async def learn(self, items: Sequence[Sent]) -> list[Answer]:
        """Log the examples and learn them, each once if it has an `event_id`."""
        await self._check(items)
        await self._validations.submit(items, len(items))
        return await self._log_examples(items, {})

    async def signal(self, calls: Sequence[SignalCall]) -> list[Answer]:
        """Only a bandit takes any."""
        task = self._follower.replica.spec.task
        detail = f"a {task} model makes no decisions to report on; teach it with /learn"
        raise ExampleError(detail, "/model")

    def _run(self, pipeline: Pipeline, batch: Batch) -> list[Any]:
        return pipeline.predict(batch)

    def _check_item(self, sent: Sent) -> None:
        if getattr(sent.request, "defer", None):
            detail = "only a bandit's decisions can be deferred: leave `defer` out"
            raise ExampleError(detail, "/defer")

    async def _check(self, items: Sequence[Sent]) -> None:
        def check(sent: Sent) -> None:
            scores.add(sent.request)
            pipeline.check(sent.request)
            self._check_item(sent)
            try:
                sent.body.decode()  # features stay raw, and what is logged must read back as JSON
            except UnicodeDecodeError:
                raise MalformedError("the body is not UTF-8") from None

        pipeline = self._follower.replica.pipeline
        scores = ScoreLimit(pipeline, self._context.settings.max_batch_scores, len(items))
        await each_in_slices(check, items)

    async def _ask_engine(self, items: Sequence[Sent]) -> Predicted[Any]:
        if (size := sum([len(sent.body) for sent in items])) > CHECKED_FIRST and len(items) > 1:
            await self._validations.submit(items, len(items))
        return await self._predictions.submit(items, len(items), size)

    def _batches(self, calls: list[Sequence[Sent]]) -> AsyncIterator[Batch]:
        items = [sent for call in calls for sent in call]
        bodies, requests = [sent.body for sent in items], [sent.request for sent in items]
        most = self._context.settings.max_batch_features
        return measured(self._follower.replica.pipeline, bodies, requests, most)

    async def _predict_together(
        self, calls: list[Sequence[Sent]]
    ) -> list[Predicted[Any] | Exception]:
        async def predict(group: list[Sequence[Sent]]) -> list[Predicted[Any]]:
            replica = self._follower.replica
            batches = [batch async for batch in self._batches(group)]
            results = iter(await replica.engine.answer(batches, self._run))
            version, spec = replica.pipeline.version, replica.spec
            return [Predicted([next(results) for _ in call], version, spec) for call in group]

        async with self._follower.running:
            return await _sparing_the_valid(predict, calls)

    async def _validate_together(self, calls: list[Sequence[Sent]]) -> list[Exception | None]:
        async def validate(group: list[Sequence[Sent]]) -> list[None]:
            async for _ in self._batches(group):
                pass
            return [None] * len(group)

        return await _sparing_the_valid(validate, calls)

    async def _log_examples(
        self, items: Sequence[Sent], weights: Mapping[str | None, float]
    ) -> list[Answer]:
        """`weights` replace those of the examples that have these event ids."""

        def event(sent: Sent) -> Event:
            event_id = sent.request.event_id
            return event_of(event_id, Example(event_id, weights.get(event_id, UNSET)), sent.body)

        follower, events = self._follower, await each_in_slices(event, items)
        remember = follower.replica.spec.rewards.join_settings.remember
        awaited = {event.digest: Awaited(sent.request) for event, sent in zip(events, items)}
        follower.awaited |= awaited
        try:
            sequences = await self._writer.log_examples(events, remember)
        finally:
            for digest in awaited:
                del follower.awaited[digest]
        answers, version, slices = [], follower.replica.pipeline.version, Slices()
        for sent, sequence, learned in zip(items, sequences, awaited.values()):
            answer: Answer = {"status": "accepted" if sequence else "duplicate"}
            if sequence:
                answer["prediction"] = learned.prediction or await self._predict_late(sent)
                if sent.request.event_id in weights:
                    answer["weight"] = weights[sent.request.event_id]
            answers.append(answer | {"model_version": version})
            await slices.pause()
        return answers

    async def _predict_late(self, sent: Sent) -> Answer | None:
        """For an example that this worker did not learn: it is frozen, or loaded a checkpoint."""
        async with self._follower.running:
            try:
                batches = [batch async for batch in self._batches([[sent]])]
            except ExampleError:
                return None
            return (await self._follower.replica.engine.answer(batches, Pipeline.predict))[0]


async def _sparing_the_valid(
    step: Callable[[list[Sequence[Sent]]], Awaitable[list[T]]], calls: list[Sequence[Sent]]
) -> list[T | Exception]:
    """Run `step` on all the calls at once, or, if one is invalid, on each alone."""
    try:
        return list(await step(calls))
    except ExampleError as error:
        if len(calls) == 1:
            return [error]
    return [(await _sparing_the_valid(step, [call]))[0] for call in calls]
