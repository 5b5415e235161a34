"""`serve --archive`: a model's log is written out as Parquet before it is trimmed.

Whoever checkpoints a model, and so holds its lease, writes the next part. The log is never trimmed
past the last archived entry, which stays in it and ties the two together by its chained hash. If
the archive is out of reach, the log grows, and nothing is lost.
"""

import asyncio
import functools
import logging
from collections.abc import AsyncIterator, Callable

import msgspec

from regretless.host import Facts, log_table
from regretless_service.admin import export
from regretless_service.admin.archive_files import CHAIN_LENGTH, NO_CHAIN, ArchiveFiles, Part
from regretless_service.admin.span import Span
from regretless_service.errors import UnavailableError, UnknownModelError
from regretless_service.log.changes import covers
from regretless_service.serving.worker import DEFAULT, Worker
from regretless_service.store.bulk import log_pages
from regretless_service.store.interface import GoneError, ModelKey, Store
from regretless_service.store.lease import Lease
from regretless_service.store.log import Entry

logger = logging.getLogger(__name__)

DUE_ENTRIES, DUE_MILLISECONDS = 50_000, 3_600_000
"""Entries are written when so many wait, or one has waited so long, or trimming has caught up."""
PART_BYTES = 16 * 2**20
"""Of rows as JSON."""
LEASE_SECONDS = 60

_files_at = functools.cache(ArchiveFiles)


class _Row(msgspec.Struct):
    log: Facts


_decode_row = msgspec.json.Decoder(_Row).decode


def _chain_of(entry: Entry) -> str:
    return entry.chain[:CHAIN_LENGTH].decode()


async def _open(location: str) -> ArchiveFiles:
    return await asyncio.to_thread(_files_at, location)


async def _last_part(store: Store, key: ModelKey, parts: list[Part]) -> Part | None:
    """The newest part that ends with an entry of the log."""
    for part in sorted(parts, key=lambda each: each.last, reverse=True):
        entries = (await store.read(key, part.last - 1)).entries
        if entries and entries[0].sequence > part.last:
            break
        if entries and _chain_of(entries[0]) == part.chain:
            return part
    return None


async def keep(worker: Worker, key: ModelKey, before: int, lease: Lease) -> int:
    """Archive the entries `before` one, if that is due. Gives the entry to trim up to."""
    store, part = worker.context.store, None
    try:
        files = await _open(worker.context.settings.archive)
        part = await _last_part(store, key, await asyncio.to_thread(files.parts, key))
        if part is None or await _is_due(worker, key, part, before):
            async for written in _write_parts(worker, files, key, part, before, lease):
                part = written
    except UnavailableError as error:
        logger.warning("Cannot archive %s, so its log is not trimmed: %s", key.name, error)
    return min(part.last, before) if part else 1


async def _is_due(worker: Worker, key: ModelKey, part: Part, before: int) -> bool:
    store, now = worker.context.store, (await worker.context.clock.now()).time
    if before - 1 <= part.last:
        return False
    return (
        before - part.last > DUE_ENTRIES
        or (await store.read(key, 0)).entries[0].sequence >= part.last
        or (await store.read(key, part.last)).entries[0].time < now - DUE_MILLISECONDS
    )


async def _write_parts(
    worker: Worker, files: ArchiveFiles, key: ModelKey, part: Part | None, before: int, lease: Lease
) -> AsyncIterator[Part]:
    record, last = await worker.record(key.name), before - 1
    now = await worker.context.clock.now()
    span = Span(key, record.spec.task, 1, last, 0, now.uptime, record.forgotten)
    first: Entry | None = None
    rows: list[bytes] = []
    async for entries in log_pages(worker.context.store, key, part.last if part else 0, last):
        first, end = first or entries[0], entries[-1]
        rows += await asyncio.to_thread(export.rows_of, entries, span)
        if end.sequence < last and sum(map(len, rows)) < PART_BYTES:
            continue
        chains = part.chain if part else NO_CHAIN, _chain_of(end)
        part = Part(first.sequence, end.sequence, *chains, files.folder_of(key))
        period = log_table.Period(first.time if first.sequence > 1 else 0, end.time)
        if not await lease.renew():
            raise UnavailableError("another worker has taken over")
        about = log_table.About(log_table.FORMAT, span.task, period, now.time - now.uptime)
        await asyncio.to_thread(files.write, part, rows, about)
        yield part
        first, rows = None, []


async def _line(store: Store, files: ArchiveFiles, key: ModelKey) -> list[Part]:
    """The parts that lead up to the log with no gap, oldest first."""
    parts = await asyncio.to_thread(files.parts, key)
    by_end = {(part.last, part.chain): part for part in parts}
    line, part = [], await _last_part(store, key, parts)
    while part:
        line.append(part)
        part = by_end.get((part.first - 1, part.before))
    return line[::-1]


async def widened(worker: Worker, span: Span) -> Span:
    """`span`, reaching back as far as the archive does, if there is one."""
    if not (location := worker.context.settings.archive):
        return span
    files = await _open(location)
    line = await _line(worker.context.store, files, span.key)
    if not line or line[0].first >= span.first:
        return span
    period = (await asyncio.to_thread(files.about, line[0])).period
    assert period is not None
    return msgspec.structs.replace(span, first=line[0].first, since=period.since)


async def rows_in(
    store: Store, location: str, span: Span
) -> AsyncIterator[tuple[list[bytes], int]]:
    """The rows of `span`, in lots, each with its last sequence. The archive has trimmed ones."""
    after = span.first - 1
    line: list[Part] = []
    while after < span.last:
        entries = [
            e for e in (await store.read(span.key, after)).entries if e.sequence <= span.last
        ]
        if location and not (entries and entries[0].sequence == after + 1):
            files = await _open(location)
            if not line or line[-1].last <= after:
                line = await _line(store, files, span.key)
            if not (
                part := next((one for one in line if one.first <= after + 1 <= one.last), None)
            ):
                raise UnavailableError(f"entry {after + 1} is in neither the log nor the archive")
            facts = ((row, _decode_row(row).log) for row in files.rows(part, span))
            rows = [
                row
                for row, log in facts
                if after < log.sequence <= span.last and not covers(span.forgotten, log.time)
            ]
            yield rows, (after := min(part.last, span.last))
        elif entries:
            yield export.rows_of(entries, span), (after := entries[-1].sequence)
        else:
            return


async def erase(worker: Worker, subjects: frozenset[str], is_wanted: Callable[[str], bool]) -> int:
    """Erase from the archives of some models, deleted ones too. Call it after erasing their logs.

    Gives the number of rows.
    """
    files, count = await _open(worker.context.settings.archive), 0
    names = {*await asyncio.to_thread(files.names), *await worker.context.store.names()}
    for name in sorted(filter(is_wanted, names)):
        # Whoever is writing a part may have read its entries before they were erased.
        await _alone(worker, name, lambda: 0)
        for part in await asyncio.to_thread(files.parts_of_namesakes, name):
            if await asyncio.to_thread(files.mentions, part, subjects):
                count += await _alone(worker, name, functools.partial(files.erase, part, subjects))
    return count


async def _alone(worker: Worker, name: str, work: Callable[[], int]) -> int:
    """Work under a model's lease, or for one that is deleted, under that of `default`."""
    try:
        key = (await worker.find(name)).key
    except UnknownModelError:
        key = (await worker.find(DEFAULT)).key
    try:
        async with Lease(worker.context.store, key).held(LEASE_SECONDS) as is_held:
            if is_held:
                return await asyncio.to_thread(work)
    except GoneError:
        pass
    raise UnavailableError(f"the archive of {name!r} is busy; erase again")


def attach(worker: Worker) -> None:
    """Have a worker archive what it trims, if its settings ask for that."""
    if worker.context.settings.archive:
        worker.context.before_trimming.append(functools.partial(keep, worker))
