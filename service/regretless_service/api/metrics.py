"""`/metrics`, for Prometheus. Whichever worker answers, it answers for the whole server."""

import asyncio
import contextlib
import itertools
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from fastapi import APIRouter, Request, Response
from prometheus_client import generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
    UnknownMetricFamily,
)

from regretless_service.api import stat_metrics
from regretless_service.api.access import Grant
from regretless_service.api.dependencies import TheGrant, TheWorker
from regretless_service.api.meter import BUCKETS, Tally
from regretless_service.api.stat_metrics import Sample
from regretless_service.api.worker_metrics import STALE_SECONDS, Bulletin, Copy
from regretless_service.errors import StoreUnavailableError, UnavailableError
from regretless_service.log.changes import ModelRecord
from regretless_service.log.versions import load
from regretless_service.replication.manifest import Manifest
from regretless_service.serving.worker import Worker
from regretless_service.store.interface import END, GoneError

router = APIRouter(tags=["health"])

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"

COUNTERS = {
    "decisions": ("decisions", "Decisions stored."),
    "rewarded": ("decisions_rewarded", "Decisions that got a reward."),
    "expired": ("decisions_expired", "Decisions whose window closed with no reward."),
    "cancelled": ("decisions_cancelled", "Decisions withdrawn."),
    "late_rewards": ("late_rewards", "Rewards refused because their window had closed."),
    "unknown_rewards": ("unknown_rewards", "Rewards refused because their id was not known."),
}
"""The store's counters of a bandit, with their names here."""

GAUGES = {
    "pending_decisions": "Decisions that await a reward.",
    "join_ratio": "Decisions rewarded, as a share of those rewarded or expired.",
    "checkpoint_age_seconds": "Time since the newest checkpoint.",
    "checkpoint_lag_entries": "Entries that a restart would replay.",
    "lag_entries": "Entries that the slowest worker of this server has yet to apply.",
    "learned_examples": "Examples learned.",
}

_TEXT: dict[int | str, dict[str, Any]] = {
    200: {"content": {"text/plain": {"schema": {"type": "string"}}}}
}


class Figures(NamedTuple):
    """One model's."""

    name: str
    log_entries: int
    counters: dict[str, int]
    gauges: dict[str, float]
    progress: dict[str, float]
    samples: list[Sample]


@dataclass
class Scrape:
    """A collector of what has been gathered already."""

    families: list[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.families


@router.get("/metrics", response_class=Response, responses=_TEXT)
async def metrics(worker: TheWorker, grant: TheGrant, request: Request) -> Response:
    """Requests to this server's workers, and the state of every model that the key reaches."""
    bulletins: list[Bulletin] = await request.app.state.board.read(worker)
    live = [each for each in bulletins if time.time() - each.time < STALE_SECONDS]
    try:
        models = await _gather(worker, live, grant)
    except UnavailableError:
        models = None
    families = [
        GaugeMetricFamily("regretless_workers", "Workers heard from lately.", len(live)),
        GaugeMetricFamily("regretless_store_up", "Whether the store answers.", models is not None),
        *_of_requests(bulletins),
        *_of_models(models or []),
        *_of_stats(models or []),
    ]
    return Response(
        await asyncio.to_thread(generate_latest, Scrape(families)), media_type=MEDIA_TYPE
    )


async def _gather(worker: Worker, live: list[Bulletin], grant: Grant) -> list[Figures]:
    """Loads no model, and passes over one that is damaged, of a later release or just deleted."""
    now = (await worker.context.clock.now()).time
    models = []
    for name in filter(grant.reaches, await worker.context.store.names()):
        await asyncio.sleep(0)  # SQLite never waits, and there may be thousands
        copies = [each.models[name] for each in live if name in each.models]
        try:
            with contextlib.suppress(GoneError):
                models.append(await _figures(worker, name, copies, now))
        except StoreUnavailableError:
            raise
        except UnavailableError:
            continue
    return models


async def _figures(worker: Worker, name: str, copies: list[Copy], now: int) -> Figures:
    store = worker.context.store
    if (stored := await store.find(name)) is None:
        raise GoneError
    end = (await store.read(stored.key, END)).sequence
    figures = Figures(name, end, {}, {"checkpoint_lag_entries": end - 1}, {}, [])
    gauges = figures.gauges
    if load(ModelRecord, stored.record).spec.task == "bandit":
        counted = stored.counters
        figures.counters.update({counter: counted[counter] for counter in COUNTERS})
        gauges["pending_decisions"] = counted["pending"]
        if settled := counted["rewarded"] + counted["expired"]:
            gauges["join_ratio"] = counted["rewarded"] / settled
    if stored.manifest:
        newest = load(Manifest, stored.manifest).checkpoints[0]
        gauges["checkpoint_age_seconds"] = max(0, now - newest.time) / 1000
        gauges["checkpoint_lag_entries"] = end - newest.sequence
    if copies := [copy for copy in copies if copy.generation == stored.key.generation]:
        first = copies[0]
        copies.sort(key=lambda copy: copy.sequence)
        gauges["lag_entries"] = max(0, end - copies[0].sequence)
        gauges["learned_examples"] = copies[-1].learned
        figures.progress.update(copies[-1].progress)
        # The answering worker's bulletin is the first, and has just read its stats.
        figures.samples.extend(first.samples)
    return figures


def _of_requests(bulletins: list[Bulletin]) -> Iterator[Metric]:
    by_route: defaultdict[str, list[Tally]] = defaultdict(list)
    for bulletin in bulletins:
        for route, tally in bulletin.requests.items():
            by_route[route].append(tally)
    requests = CounterMetricFamily("regretless_requests", "Answers.", labels=["route", "status"])
    latency = HistogramMetricFamily("regretless_request_seconds", "Latency.", labels=["route"])
    for route, tallies in sorted(by_route.items()):
        statuses = sum((Counter(tally.statuses) for tally in tallies), Counter[int]())
        for status, count in sorted(statuses.items()):
            requests.add_metric([route, str(status)], count)
        below = itertools.accumulate(map(sum, zip(*(tally.buckets for tally in tallies))))
        buckets = list(zip([*map(str, BUCKETS), "+Inf"], below))
        latency.add_metric([route], buckets, sum(tally.seconds for tally in tallies))
    yield from (requests, latency)


def _of_models(models: list[Figures]) -> Iterator[Metric]:
    counters = {
        counter: CounterMetricFamily(f"regretless_{name}", meaning, labels=["model"])
        for counter, (name, meaning) in COUNTERS.items()
    }
    gauges = {
        name: GaugeMetricFamily(f"regretless_{name}", meaning, labels=["model"])
        for name, meaning in GAUGES.items()
    }
    name, labels = "regretless_log_entries", ["model"]
    logged = CounterMetricFamily(name, "Entries ever logged.", labels=labels)
    alias = UnknownMetricFamily(name, f"The older name of {name}_total.", labels=labels)
    for model in models:
        logged.add_metric([model.name], model.log_entries)
        alias.add_metric([model.name], model.log_entries)
        for counter, count in model.counters.items():
            counters[counter].add_metric([model.name], count)
        for name, value in (model.gauges | model.progress).items():
            if name not in gauges:
                meaning = f"`{name}` of the model's stats."
                gauges[name] = GaugeMetricFamily(f"regretless_{name}", meaning, labels=["model"])
            gauges[name].add_metric([model.name], value)
    yield from (*counters.values(), logged, alias, *gauges.values())


def _of_stats(models: list[Figures]) -> Iterable[Metric]:
    families = {
        name: GaugeMetricFamily(f"regretless_{name}", meaning)
        for name, meaning in stat_metrics.GAUGES.items()
    }
    for model in models:
        for gauge, labels, value in model.samples:
            families[gauge].add_sample(
                f"regretless_{gauge}", {"model": model.name, **labels}, value
            )
    return families.values()
