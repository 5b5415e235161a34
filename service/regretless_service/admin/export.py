"""Reading a model's retained log: as rows to export or replay, and its latest decisions."""

import asyncio
from collections.abc import AsyncIterator, Collection
from typing import Any

import msgspec
from msgspec import Raw, Struct

from regretless.errors import ExampleError
from regretless.evaluation.explanation import explain
from regretless.evaluation.logged import Facts
from regretless.files.dsjson_writer import event_of
from regretless.inputs.subject import LearnAbout
from regretless_service.errors import LogTrimmedError
from regretless_service.log.logged_json import values_of, with_categories
from regretless_service.log.records import Closed, Example, encode, record_of
from regretless_service.serving.model import ServedModel
from regretless_service.serving.worker import Worker
from regretless_service.stats.verdict import turn_of
from regretless_service.store.interface import ModelKey, Store
from regretless_service.store.log import Entry, body_of

MOST_SEARCHED = 4096
"""Entries that one call for recent decisions looks through."""

_decode_fields = msgspec.json.Decoder(dict[str, Raw]).decode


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


async def span_of(worker: Worker, name: str) -> Span:
    """The retained log, with all that was acknowledged before this call."""

    async def measure(model: ServedModel) -> Span:
        follower, now = model.follower, await worker.context.clock.now()
        await follower.sync()
        while follower.backlog:
            await follower.sync()
        replica = follower.replica
        first = (await worker.context.store.read(follower.key, 0)).entries[0]
        since = first.time if first.sequence > 1 else 0
        task, last = replica.spec.task, replica.sequence
        return Span(follower.key, task, first.sequence, last, since, now.uptime)

    return await worker.using(name, measure)


async def continued(store: Store, span: Span, after: int) -> Span:
    """The part of `span` that follows an export which ended at `after`, if the two join up.

    What is settled in it is judged as if the log began there. So each export is unbiased alone, and
    any number of them are together.
    """
    if after > span.last:
        raise ExampleError(
            f"`after` is past the log's last entry, {span.last}; was the model created anew?"
        )
    if 0 < after < span.first - 1:
        raise LogTrimmedError(
            f"entries {after + 1} to {span.first - 1} are no longer retained; continue after "
            f"{span.first - 1}, and export more often or raise --retention-bytes"
        )
    if not after or not (entries := (await store.read(span.key, after)).entries):
        return span
    return msgspec.structs.replace(span, since=entries[0].time)


async def pages(store: Store, span: Span, after: int = 0) -> AsyncIterator[list[Entry]]:
    """The entries of `span` that follow a sequence number, and are still retained."""
    while after < span.last:
        entries = (await store.read(span.key, after)).entries
        if not (entries := [entry for entry in entries if entry.sequence <= span.last]):
            return
        yield entries
        after = entries[-1].sequence


def rows_of(entries: list[Entry], span: Span) -> list[bytes]:
    """A `LoggedRow`, as JSON, for each example, plain decision and slot."""
    return [encode(row) for entry in entries for row in _rows(entry, span)]


def as_jsonl(entries: list[Entry], span: Span) -> bytes:
    return b"".join(row + b"\n" for row in rows_of(entries, span))


def as_dsjson(entries: list[Entry], span: Span, categorical: Collection[str] = ()) -> bytes:
    """Vowpal Wabbit takes every number for a magnitude, so `categorical` ones become strings."""
    rows = (with_categories(values_of(row), categorical) for row in rows_of(entries, span))
    return b"".join(event_of(row) + b"\n" for row in rows if row.get("reward") is not None)


def _rows(entry: Entry, span: Span) -> list[dict[str, Any]]:
    record = record_of(entry)
    if not isinstance(record, Example | Closed):
        return []
    sent = _decode_fields(body_of(entry.payload)) if entry.payload else {}
    fields: dict[str, Any] = {key: sent[key] for key in sent if key in LearnAbout.__struct_fields__}
    if isinstance(record, Example):
        facts = Facts(kind="example", sequence=entry.sequence, time=entry.time)
        facts.event_id = record.event_id
        if record.weight is not msgspec.UNSET:
            fields["weight"] = record.weight
        rows = [fields | {"log": facts}]
    else:
        fields.pop("event_id", None)
        rows = [fields | slot for slot in _slots(entry, record, span)]
    for row in rows:
        row["log"].erased = not entry.payload
    return rows


def _slots(entry: Entry, closed: Closed, span: Span) -> list[dict[str, Any]]:
    decision, rows = closed.decision, []
    for position, slot in enumerate(closed.slots):
        row: dict[str, Any] = {}
        if slot.id is None:
            row["event_id"] = decision.event_id
        if slot.reward is not None and entry.payload:
            row |= {"action": slot.action, "probability": slot.probability, "reward": slot.reward}
            if slot.id is not None:
                earlier = [other.action for other in closed.slots[:position]]
                row |= {"slot": slot.id, "earlier": earlier}
        row["log"] = Facts(
            kind="decision",
            sequence=entry.sequence,
            time=decision.time,
            event_id=decision.event_id,
            mode=decision.mode,
            model_version=decision.model_version,
            slot=slot.id,
            action=slot.action,
            probability=slot.probability,
            baseline=slot.baseline,
            distribution=slot.distribution,
            seen=slot.seen,
            reward=slot.reward,
            rewards=[{"time": each.time, "reward": each.reward} for each in slot.reports],
            window_seconds=decision.rewards.window_seconds,
            closed_by=closed.closing.closed_by,
            settled=span.since <= decision.time and turn_of(decision)[0] < span.uptime,
        )
        rows.append(row)
    return rows


async def recent(
    worker: Worker, name: str, limit: int, before: int | None, explained: bool
) -> list[dict[str, Any]]:
    """The last decisions to close before a sequence number, newest first."""

    async def find(model: ServedModel) -> list[dict[str, Any]]:
        span = await span_of(worker, name)
        end = span.last if before is None else min(span.last, before - 1)
        stop, stride = max(span.first - 1, end - MOST_SEARCHED), limit
        found: list[Entry] = []
        while end > stop and len(found) < limit and span.task == "bandit":
            part, end = msgspec.structs.replace(span, last=end), max(stop, end - stride)
            entries = [
                each async for page in pages(worker.context.store, part, end) for each in page
            ]
            found += [entry for entry in reversed(entries) if entry.kind == b"decision"]
            stride *= 4
        decisions = []
        for entry in found[:limit]:
            decisions.append(_shown(entry, model if explained else None))
            await asyncio.sleep(0)
        return decisions

    return await worker.using(name, find)


def _shown(entry: Entry, explainer: ServedModel | None) -> dict[str, Any]:
    closed = record_of(entry)
    assert isinstance(closed, Closed)
    decision, body = closed.decision, body_of(entry.payload)
    outcomes = [
        {
            "action": slot.action,
            "probability": slot.probability,
            "baseline": slot.baseline,
            "seen": slot.seen,
            "reward": slot.reward,
        }
        for slot in closed.slots
    ]
    slots = [{"id": slot.id} | each for slot, each in zip(closed.slots, outcomes) if slot.id]
    explanation = None
    if explainer is not None and body:
        try:
            explanation = explain(explainer.follower.replica.pipeline, body, closed.slots[0].action)
        except ExampleError:  # a model file loaded since then may read features differently
            explanation = None
    return {
        "sequence": entry.sequence,
        "event_id": decision.event_id,
        "time": decision.time,
        "closed_at": entry.time,
        "closed_by": closed.closing.closed_by,
        "mode": decision.mode,
        "model_version": decision.model_version,
        **outcomes[0],
        "slots": slots or None,
        "ranking": msgspec.json.decode(decision.answer)["ranking"],
        "request": values_of(body) if body else None,
        "explanation": explanation,
    }
