"""The part of a model's log that is retained."""

from msgspec import Struct

from regretless_service.log.changes import Periods
from regretless_service.log.decisions import Decision
from regretless_service.serving.model import ServedModel
from regretless_service.serving.worker import Worker
from regretless_service.stats.verdict import window_end_of
from regretless_service.store.interface import ModelKey


class Span(Struct):
    """The log of a model as it was at one moment."""

    key: ModelKey
    task: str
    first: int
    last: int
    since: int
    """The log may have lost rewarded decisions from before this time, but not their neighbours."""
    uptime: int
    """Every decision whose window ended before this is in it."""
    forgotten: Periods = ()

    def has_settled(self, decision: Decision) -> bool:
        """Whether it would have all of this decision, whatever its reward."""
        return self.covers(decision.time, window_end_of(decision)[0])

    def covers(self, start: int, end: int) -> bool:
        """From a time to an uptime."""
        return self.since <= start and end < self.uptime


async def span_of(worker: Worker, name: str) -> Span:
    """The retained log, with all that was acknowledged before this call."""

    async def measure(model: ServedModel) -> Span:
        now = await worker.context.clock.now()
        await model.settle()
        replica = model.follower.replica
        task, last, forgotten = replica.spec.task, replica.sequence, replica.forgotten
        first = (await worker.context.store.read(model.key, 0)).entries[0]
        since = first.time if first.sequence > 1 else 0
        return Span(model.key, task, first.sequence, last, since, now.uptime, forgotten)

    return await worker.using(name, measure)
