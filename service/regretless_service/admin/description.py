"""A model as it is now: its spec, its stack, and its stats with their hints."""

from typing import Any

from regretless_service.admin.amendments import stored_model
from regretless_service.replication.replica import Replica
from regretless_service.serving.model import ServedModel
from regretless_service.serving.worker import Worker
from regretless_service.stats.hints.refusals import refused_rewards
from regretless_service.stats.hints.settings import batch_learner, many_pending
from regretless_service.store.interface import Moment


async def describe(worker: Worker, name: str) -> dict[str, Any]:
    """It has all that was acknowledged before this call."""

    async def work(model: ServedModel) -> dict[str, Any]:
        now = await worker.context.clock.now()
        await model.settle()
        return await description_of(worker, model, now)

    return await worker.using(name, work)


async def description_of(worker: Worker, model: ServedModel, now: Moment) -> dict[str, Any]:
    """Of a loaded model as it stands, whose windows must have been swept up to `now`."""
    counters = (await stored_model(worker, model)).counters
    # The store also counts refused rewards, but a 4xx must leave `stats` as they were.
    counted = {counter: counters[counter] for counter in model.calls.counters}
    most = worker.context.settings.most_pending(has_outcomes=bool(model.spec.outcomes))
    fields = await model.inspect(lambda replica: _fields_of(replica, counted, most, now))
    refused = refused_rewards(counters, now.time) if "decisions" in counted else None
    return fields | {
        "name": model.key.name,
        "generation": model.key.generation,
        "refused_rewards": refused,
    }


def _fields_of(
    replica: Replica, counted: dict[str, int], most_pending: int, now: Moment
) -> dict[str, Any]:
    pipeline = replica.pipeline
    stats = {**pipeline.stats(), "learned": pipeline.version, "hints": [], **counted}
    if pipeline.is_batch:
        stats["hints"].append(batch_learner(replica.dates.created))
    if replica.catalogue and replica.spec.catalogue:
        stats["catalogue"] = replica.catalogue.stats()
    if replica.skipped:
        stats["skipped_after_load"] = replica.skipped
    for aggregator in replica.aggregators.values():
        aggregator.report(replica.spec, stats, now)
    stats["hints"] += replica.pulse.hints(replica.spec, stats, now.time)
    window = max(each.join_settings.window for each in replica.spec.joins.values())
    oldest = max(replica.dates.created, replica.dates.modified - window)
    stats["hints"] += many_pending(counted.get("pending", 0), most_pending, oldest)
    return {
        "spec": replica.spec.flat(),
        "stack": pipeline.stack,
        "stats": stats,
        "started": replica.dates.created,
        "forgotten_periods": [{"from": each.start, "to": each.end} for each in replica.forgotten],
        "model_version": pipeline.version,
    }
