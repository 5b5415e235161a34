"""Takes requests through a pipeline in slices whose cost is known, so that none stalls the rest.

Reading a body takes time in proportion to its bytes, unless the spec has crosses. What the layers
then take is in proportion to `Batch.measure`, at a `Pace` that is the model's own.
"""

import contextlib
import dataclasses
import functools
import math
import time
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Any, TypeVar

from regretless.errors import ExampleError, LimitError
from regretless.host import Batch, Pipeline, TrainingExample, add_labels
from regretless.inputs.limits import UNLIMITED, Limits
from regretless.inputs.requests import Request
from regretless_service.runtime.scheduling import Pace, Slices, in_thread

SLICE_ITEMS, SLICE_BYTES = 32, 2**16
"""What crosses into the engine together."""
INLINE_BYTES, INLINE_CROSSES = 2**17, 200_000
"""The most that is read on the event loop."""
LABEL_WORK = 32
"""Of answering with one label."""
LARGE_MODEL = 64 * 2**20
"""Bytes. Past these, one new feature may grow a table for longer than others should wait."""

T = TypeVar("T")


async def parsed(
    pipeline: Pipeline,
    bodies: Sequence[bytes],
    requests: Sequence[Request] = (),
    limits: Limits | None = None,
) -> AsyncIterator[Batch]:
    """A batch for each slice, in order. An error names its place among all the bodies."""
    limits = limits or pipeline.limits
    slices, start, most = Slices(), 0, SLICE_ITEMS
    while start < len(bodies):
        end, size, last = start, 0, min(start + most, len(bodies))
        while end < last and size < SLICE_BYTES:
            end, size = end + 1, size + len(bodies[end])
        try:
            batch = await _parse(pipeline, bodies[start:end], requests[start:end], limits, size)
        except ExampleError as error:
            error.item = start + (error.item or 0)
            raise
        if batch is None:
            most = 1
            continue
        yield batch
        if (start := end) < len(bodies):
            await slices.pause()


async def _parse(
    pipeline: Pipeline,
    bodies: Sequence[bytes],
    requests: Sequence[Request],
    limits: Limits,
    size: int,
) -> Batch | None:
    """None if their crosses are so many that they must be read one by one."""
    parse = functools.partial(pipeline.parse, bodies, requests, resolved=True)
    if not pipeline.spec["features"]["crosses"]:
        if size <= INLINE_BYTES:
            return parse(limits=limits)
    else:
        if size <= INLINE_BYTES:
            few = min(limits.crossed_features, INLINE_CROSSES // len(bodies))
            with contextlib.suppress(LimitError):
                trial = dataclasses.replace(limits, crossed_features=few)
                return parse(limits=trial)
        if len(bodies) > 1:
            return None
    return await in_thread(lambda: parse(limits=limits))


async def measured(
    pipeline: Pipeline, bodies: Sequence[bytes], requests: Sequence[Request], most: int
) -> AsyncIterator[Batch]:
    """`parsed`, unless several bodies have more than `most` features between them."""
    async for batch in parsed(pipeline, bodies, requests):
        if len(bodies) > 1 and (most := most - batch.measure()[0]) < 0:
            raise LimitError(
                "the batch has more features than --max-batch-features allows, counting each "
                "product of a feature of the context with one of an action; split it",
                "/items",
            )
        yield batch


class Engine:
    """Runs the batches of one pipeline. Its callers see to it that only one runs at a time."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline, pipeline.keeps_prices = pipeline, False
        self._answering, self._learning = Pace(), Pace()
        self._size, self._weighed_at = 0, -math.inf

    @property
    def size(self) -> int:
        """The pipeline's bytes, as of the last second."""
        if (now := time.monotonic()) > self._weighed_at + 1:
            self._size, self._weighed_at = self.pipeline.nbytes, now
        return self._size

    async def answer(
        self, batches: list[Batch], step: Callable[[Pipeline, Batch], list[T]]
    ) -> list[T]:
        """What `step`, which learns nothing, gives for each item."""
        results: list[T] = []
        slices = Slices()
        for batch in batches:
            run = functools.partial(step, self.pipeline, batch)
            results += await self._answering.run(self._work(batch), run)
            if batch is not batches[-1]:
                await slices.pause()
        return results

    async def learn(
        self, examples: Sequence[TrainingExample], requests: Sequence[Request] = ()
    ) -> list[dict[str, Any] | None]:
        """Learn in order. With `requests`, each result is the prediction from before the update.

        An example that the pipeline cannot read gives None: it was accepted under another spec.
        """
        results: list[dict[str, Any] | None] = []
        unreadable: list[int] = []
        while (start := len(results)) < len(examples):
            if unreadable and unreadable[-1] == start:
                results.append(None)
                unreadable.pop()
                continue
            part = slice(start, unreadable[-1] if unreadable else len(examples))
            bodies = [example.body for example in examples[part]]
            try:
                async for batch in parsed(self.pipeline, bodies, requests[part], UNLIMITED):
                    add_labels(batch, examples[len(results) :][: len(batch)])
                    results += await self._learn(batch, bool(requests))
            except ExampleError as error:
                unreadable.append(start + (error.item or 0))
        return results

    async def _learn(self, batch: Batch, answering: bool) -> Sequence[dict[str, Any]]:
        pipeline = self.pipeline
        run = functools.partial(pipeline.learn if answering else pipeline.train, batch)
        answers = await self._learning.run(
            self._work(batch), run, may_stall=self.size > LARGE_MODEL
        )
        return answers or [{}] * len(batch)

    def _work(self, batch: Batch) -> int:
        work = batch.measure()[1]
        if (labels := self.pipeline.labels) is not None:
            work += LABEL_WORK * sum(min(each.k or 0, labels.count) for each in batch.requests)
        return work
