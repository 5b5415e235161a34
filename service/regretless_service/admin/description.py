"""A model as it is now: its spec, its stack, and its stats with their hints."""

from collections.abc import Mapping
from typing import Any

from regretless_service.admin.amendments import stored_model
from regretless_service.replication.replica import Replica
from regretless_service.serving.model import ServedModel
from regretless_service.serving.worker import Worker
from regretless_service.stats.traffic import refused_rewards
from regretless_service.store.interface import Moment

BATCH_LEARNER = (
    "Examples sent here are logged, but change no answer: this learner fits whole files. Export "
    "the log, train on it, and upload the model."
)
CROWDED = 0.8
"""The share of --max-pending from which a hint warns of it."""


async def describe(worker: Worker, name: str) -> dict[str, Any]:
    """It has all that was acknowledged before this call."""

    async def work(model: ServedModel) -> dict[str, Any]:
        now = await worker.context.clock.now()
        await model.settle()
        counters = (await stored_model(worker, model)).counters
        # The store also counts refused rewards, but a 4xx must leave `stats` as they were.
        counted = {counter: counters[counter] for counter in model.calls.counters}
        fields = await model.inspect(lambda replica: _fields_of(replica, counted, now))
        fields["stats"]["hints"] += _crowding(counters, worker.context.settings.max_pending)
        refused = refused_rewards(counters) if "decisions" in counted else None
        return fields | {
            "name": name,
            "generation": model.key.generation,
            "refused_rewards": refused,
        }

    return await worker.using(name, work)


def _fields_of(replica: Replica, counted: dict[str, int], now: Moment) -> dict[str, Any]:
    pipeline = replica.pipeline
    stats = {**pipeline.stats(), "learned": pipeline.version, "hints": [], **counted}
    if pipeline.is_batch:
        stats["hints"].append({"code": "batch_learner", "detail": BATCH_LEARNER})
    if replica.skipped:
        stats["skipped_after_load"] = replica.skipped
    for aggregator in replica.aggregators.values():
        aggregator.report_at(now.uptime, replica.spec, stats)
    return {
        "spec": replica.spec.flat(),
        "stack": pipeline.stack,
        "stats": stats,
        "started": replica.dates.created,
        "forgotten_periods": [{"from": each.start, "to": each.end} for each in replica.forgotten],
        "model_version": pipeline.version,
    }


def _crowding(counters: Mapping[str, int], most: int) -> list[dict[str, Any]]:
    if counters["pending"] < CROWDED * most:
        return []
    detail = (
        f"{counters['pending']:,} decisions await a reward, and at {most:,} new ones are refused. "
        "Shorten `rewards.window_seconds` or raise --max-pending. To make room at once, POST "
        "/models/{name}/pending/close or /pending/drop."
    )
    return [{"code": "many_pending", "detail": detail}]
