"""A model that answers questions and is taught examples. The other kinds build on it.

An error about one of several items has that item's position in `item`, and none of them is stored.
"""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from typing import Any, ClassVar, TypeVar

from msgspec import UNSET

from regretless.errors import ExampleError, LimitError, MalformedError
from regretless.host import Batch, Pipeline
from regretless_service.log.records import Example
from regretless_service.log.specs import Spec
from regretless_service.log.writer import Writer, event_of
from regretless_service.replication.follower import Awaited, Follower
from regretless_service.runtime.context import Context
from regretless_service.runtime.engine import measured
from regretless_service.runtime.scheduling import Slices, each_in_slices
from regretless_service.serving.batch_limits import ScoreLimit
from regretless_service.serving.candidates import Candidates
from regretless_service.serving.embeddings import embedded
from regretless_service.serving.requests import Answer, Sent, SignalCall
from regretless_service.store.interface import ModelKey
from regretless_service.store.log import fingerprint_of
from regretless_service.store.operations import Event

CHECKED_FIRST = 2**20
"""Bytes. A longer call is read twice, so that refusing it never holds all its features at once."""

T = TypeVar("T")


class Supervised:
    """Serves calls from a follower's replica, and logs examples through a writer."""

    counters: ClassVar[tuple[str, ...]] = ()
    """Those of the store's that belong in its `stats`."""

    def __init__(self, context: Context, key: ModelKey, writer: Writer, follower: Follower) -> None:
        self._context, self._key, self._writer, self._follower = context, key, writer, follower
        self.candidates = Candidates(context, key, follower)

    async def predict(self, items: Sequence[Sent]) -> list[Answer]:
        """Answer each item."""
        return await self._ask(items)

    async def learn(self, items: Sequence[Sent]) -> list[Answer]:
        """Log the examples and learn them, each once if it has an `event_id`."""
        return await self._log_examples(await self._validated(items), {})

    async def signal(self, calls: Sequence[SignalCall]) -> list[Answer]:
        """Only a bandit takes any."""
        task = self._follower.replica.spec.task
        detail = f"a {task} model makes no decisions to report on; teach it with /learn"
        raise ExampleError(detail, "/model")

    def _check_item(self, sent: Sent) -> None:
        if getattr(sent.request, "defer", None):
            detail = "only a bandit's decisions can be deferred: leave `defer` out"
            raise ExampleError(detail, "/defer")

    async def _check(self, items: Sequence[Sent]) -> int:
        """Gives their size in bytes."""

        def check(sent: Sent) -> int:
            scores.add(sent.request)
            pipeline.check(sent.request)
            self._check_item(sent)
            try:
                sent.body.decode()  # features stay raw, and what is logged must read back as JSON
            except UnicodeDecodeError:
                raise MalformedError("the body is not UTF-8") from None
            return len(sent.body)

        pipeline, settings = self._follower.replica.pipeline, self._context.settings
        scores = ScoreLimit(pipeline, settings.max_batch_scores, len(items))
        return sum(await each_in_slices(check, items))

    async def embedded(self, items: Sequence[Sent]) -> Sequence[Sent]:
        """Checked items, with the embeddings of their texts if the model reads any by meaning."""
        if not (pipeline := self._follower.replica.pipeline).embeds:
            return items
        return await embedded(pipeline, items, self._context.settings.max_batch_features)

    async def _validated(self, items: Sequence[Sent]) -> Sequence[Sent]:
        """Examples that can be logged."""
        await self._check(items)
        await self._validate(items)
        return await self.embedded(items)

    async def _ask(self, items: Sequence[Sent]) -> list[Any]:
        """Check a call, and `_serve` it."""
        if await self._check(items) > CHECKED_FIRST and len(items) > 1:
            await self._validate(items)
        return await self._serve(await self.embedded(items))

    async def _serve(self, items: Sequence[Sent]) -> list[Any]:
        """A result for each item."""
        answers, version, _ = await self._run(items, Pipeline.predict)
        for answer in answers:
            answer["model_version"] = version
        return answers

    async def _run(
        self, items: Sequence[Sent], step: Callable[[Pipeline, Batch], list[T]]
    ) -> tuple[list[T], int, Spec]:
        """What `step` gives for each item, with the version and spec of the model that gave it."""
        async with self._follower.running:
            replica = self._follower.replica
            results = await replica.engine.answer([each async for each in self._read(items)], step)
            return results, replica.pipeline.version, replica.spec

    async def _validate(self, items: Sequence[Sent]) -> None:
        async for _ in self._read(items):
            pass

    async def _read(self, items: Sequence[Sent]) -> AsyncIterator[Batch]:
        """An item's size is refused last, since any other limit says more about the cause."""
        bodies, requests = [sent.input for sent in items], [sent.request for sent in items]
        pipeline, settings = self._follower.replica.pipeline, self._context.settings
        async for batch in measured(pipeline, bodies, requests, settings.max_batch_features):
            yield batch
        for position, sent in enumerate(items):
            if len(sent.body) > settings.max_item_bytes:
                detail = f"one item may have at most {settings.max_item_bytes} bytes"
                raise LimitError(f"{detail}; send less, or raise --max-item-bytes", item=position)

    async def _log_examples(
        self, items: Sequence[Sent], weights: Mapping[str | None, float]
    ) -> list[Answer]:
        """`weights` replace those of the examples that have these event ids."""

        def event(sent: Sent) -> Event:
            event_id = sent.request.event_id
            made = event_of(Example(event_id, weights.get(event_id, UNSET)), sent)
            if sent.bare:  # A retry will be like that.
                made.fingerprint = fingerprint_of(sent.bare)
            return made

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
        try:
            (answer,), _, _ = await self._run([sent], Pipeline.predict)
        except ExampleError:
            return None
        return answer
