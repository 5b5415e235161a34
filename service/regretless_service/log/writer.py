"""Commits to one model's log. Calls that are in flight together share a round trip.

The writer learns nothing. A decision is answered as soon as its own commit is, and the follower
only hears that the log has grown. A commit that teaches brings back the new entries, and hands
them over for its callers to wait on.
"""

import asyncio
import functools
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

from msgspec.structs import replace

from regretless.errors import LimitError
from regretless_service.errors import (
    EventConflictError,
    PendingLimitError,
    StoreFullError,
    StoreUnavailableError,
    UnavailableError,
)
from regretless_service.log.decisions import Decision
from regretless_service.log.idempotency import adopt
from regretless_service.log.outcomes import OPENED
from regretless_service.log.records import Example, load_decision
from regretless_service.log.versions import encode
from regretless_service.runtime.context import Context
from regretless_service.runtime.scheduling import Batcher, each_in_slices
from regretless_service.store.cells import owner_of
from regretless_service.store.interface import END, ModelKey, Tail
from regretless_service.store.log import MADE, Entry, digest_of, fingerprint_of, salted
from regretless_service.store.operations import (
    DECISION,
    EXAMPLE,
    Amend,
    CloseEarly,
    Decide,
    Event,
    JoinSignals,
    LogExamples,
    Operation,
    Outcome,
    Probe,
    Signal,
    Swap,
    only_decides,
)

SWEEP = 64
"""Events that a commit sweeps, beyond two for each that it adds: one to close, one to forget."""
COMMIT_EVENTS, COMMIT_BYTES = 128, 2**19
"""A longer batch takes several commits, since the store does nothing else during one."""

T = TypeVar("T")


class Listener(Protocol):
    """The follower, as the writer sees it."""

    @property
    def is_shared(self) -> bool:
        """Whether another may learn in its place, so that only a change of the model waits."""

    async def position(self) -> int:
        """The last entry that it has. It raises if the log is one that it cannot follow."""

    def notice(self, end: Tail, made: list[tuple[Entry, Decision]]) -> None:
        """Hear where the log ends after a commit that teaches nothing, and what it was to add."""

    def follow(self, tail: Tail) -> Awaitable[None]:
        """Apply a page, and go on to where the log then ended."""


class Asked(Protocol):
    """A request's body as it was sent, and as it was resolved if that changed it."""

    @property
    def body(self) -> bytes: ...

    @property
    def resolved(self) -> bytes: ...

    @property
    def subject(self) -> str | None: ...


class Opener(Protocol):
    """Stores decisions that have outcomes. It answers as a store does `Decide` and `Probe`."""

    async def open(self, events: list[Event], cap: int) -> Outcome: ...

    async def probe(self, events: list[Event]) -> Outcome: ...


Attempt = Callable[[list[Event]], Awaitable[Outcome]]


class _Write(NamedTuple):
    operation: Operation | None
    items: int
    teaches: bool
    queued_at: float


class _Written(NamedTuple):
    outcome: Outcome
    learned: Awaitable[None] | None


class Recorded(NamedTuple):
    """A decision, and whether it is stored: with --keep-deciding it may not be."""

    decision: Decision
    logged: bool
    is_sticky: bool | None = None
    """Whether it is an earlier one, given again. None unless the spec has `sticky_seconds`."""


class OwnEvent(Event):
    """An event, with what its head says."""

    record: Decision | Example | None = None


def event_of(record: Decision | Example, asked: Asked, slots: Sequence[str] = ()) -> Event:
    """What the store needs to keep a request."""
    identity, payload = (record.event_id or "").encode(), salted(asked.body, asked.resolved)
    head, digest = encode(record), digest_of(payload)
    is_listed = isinstance(record, Decision) and record.choice and asked.subject is not None
    owner = owner_of(asked.subject or "") if is_listed else ""
    return OwnEvent(
        identity, fingerprint_of(asked.body), head, payload, digest, slots, owner, record
    )


class Writer:
    """A worker's only way to add to the log of a model that it has loaded."""

    def __init__(self, context: Context, key: ModelKey, follower: Listener) -> None:
        self.backlog = False
        """Whether the last commit may have left events that were due."""
        self.is_waking = False
        """Whether the last commit found a cell that is due to wake."""
        self._context, self._key, self._follower = context, key, follower
        self._failed_at, self._failure = 0.0, StoreUnavailableError("")
        self._commits: Batcher[_Write, _Written] = Batcher(self._commit)

    async def record(
        self, decisions: list[Decision], asked: Sequence[Asked], opener: Opener | None = None
    ) -> list[Recorded]:
        """Date and store decisions that share their `rewards`. A retry gets the stored one."""
        settings = self._context.settings
        cap = settings.most_pending(has_outcomes=opener is not None)

        def event(position: int) -> Event:
            decision = decisions[position]
            decision.time, decision.uptime = now
            slots = [pick.slot for pick in decision.picks if pick.slot is not None]
            return event_of(decision, asked[position], slots)

        def decide(events: list[Event]) -> Awaitable[Outcome]:
            if opener:
                return opener.open(events, cap)
            return self._write_events(
                Decide(events, decisions[0].rewards.join_settings, cap, now.uptime)
            )

        try:
            now = await self._context.clock.now()
            events = await each_in_slices(event, range(len(decisions)))
            probe = opener.probe if opener else functools.partial(self._probe, DECISION)
            heads = await self._store_once(events, decide, probe, cap)
        except StoreUnavailableError:
            if not settings.keep_deciding:
                raise
            return [Recorded(decision, False) for decision in decisions]
        if heads is None:
            raise _too_many_pending(len(decisions), cap)
        return await each_in_slices(
            lambda each: Recorded(load_decision(each[1]) if each[1] else each[0], True),
            zip(decisions, heads),
        )

    async def log_examples(self, events: list[Event], remember: int) -> list[int]:
        """For each, its sequence number, or 0 if its id was known. They are learned by then."""

        def log(part: list[Event]) -> Awaitable[Outcome]:
            return self._write_events(LogExamples(part, remember))

        return await self._store_once(events, log, functools.partial(self._probe, EXAMPLE)) or []

    async def join(self, signals: list[tuple[bytes, Signal]], patience: int = 0) -> list[str]:
        """The status of each. The decisions that they close are learned by then."""
        statuses = await self._in_parts(lambda part: JoinSignals(part, patience), signals)
        return [status.decode() for status in statuses]

    async def close_early(self, event_ids: list[bytes]) -> int:
        """End these decisions' windows now, and say how many were open."""
        return sum(await self._in_parts(CloseEarly, event_ids))

    async def _in_parts(
        self, operation: Callable[[list[T]], Operation], items: list[T]
    ) -> list[Any]:
        """The store may take only the first items of a part."""
        results: list[Any] = []
        while part := items[len(results) : len(results) + COMMIT_EVENTS]:
            results += (await self.write(operation(part), len(part))).items
        return results

    async def write(self, operation: Operation | None, items: int = 1, size: int = 0) -> Outcome:
        """Commit an operation, or with None only sweep. All but a decision wait to be learned."""
        is_shared = self._follower.is_shared
        teaches = isinstance(operation, Amend) if is_shared else not only_decides(operation)
        write = _Write(operation, items, teaches, time.monotonic())
        if isinstance(operation, Amend) and operation.frees:  # A full store takes it only alone.
            ((outcome, learned),) = await self._commit([write])
        else:
            outcome, learned = await self._commits.submit(write, items, size)
        if teaches and learned is not None:
            await asyncio.shield(learned)
        return outcome

    async def finish(self) -> None:
        """Wait for the commits that are under way."""
        await self._commits.finish()

    async def _store_once(
        self, events: list[Event], attempt: Attempt, probe: Attempt, cap: int | None = None
    ) -> list[Any] | None:
        """A conflict of ids refuses them all, so a long batch is probed before any is stored."""
        firsts: dict[bytes, Event] = {}
        for position, event in enumerate(events):
            if event.id and (first := firsts.setdefault(event.id, event)) is not event:
                adopt(event, position, first.fingerprint, first.payload)
        parts = _parts_of(events)
        if len(parts) > 1 and not await self._has_room(events, parts, probe, cap):
            return None
        items = []
        for part in parts:
            try:
                outcome = await _matching(events, part, attempt)
            except EventConflictError as error:
                if not part.start:
                    raise
                raise UnavailableError(
                    f"a part of the batch was stored, and then {error}"
                ) from None
            if outcome.status == "full":
                return None
            items += outcome.items
        return items

    async def _has_room(
        self, events: list[Event], parts: list[slice], probe: Attempt, cap: int | None
    ) -> bool:
        fresh = sum([(await _matching(events, part, probe)).items[0] for part in parts])
        if cap is None or not fresh:
            return True
        stored = await self._context.store.find(self._key.name)
        return not stored or stored.counters["pending"] + fresh <= cap

    def _probe(self, prefix: bytes, events: list[Event]) -> Awaitable[Outcome]:
        bare = [Event(each.id, each.fingerprint, b"", b"", b"") for each in events]
        return self._write_events(Probe(prefix, bare))

    def _write_events(self, operation: Decide | LogExamples | Probe) -> Awaitable[Outcome]:
        size = sum([len(event.head) + len(event.payload) for event in operation.events])
        return self.write(operation, len(operation.events), size)

    async def _commit(self, writes: list[_Write]) -> list[_Written]:
        """Writes that queued behind a failed commit share its fate, and wait for no time-out."""
        if writes[-1].queued_at < self._failed_at:
            raise StoreUnavailableError(self._failure.detail)
        context, follower = self._context, self._follower
        operations = [write.operation for write in writes if write.operation is not None]
        teaches = any(write.teaches for write in writes)
        sweep = SWEEP + 2 * sum(write.items for write in writes)
        try:
            position, now = await follower.position(), await context.clock.now()
            after = position if teaches else END
            commit = await context.store.commit(
                self._key, operations, now, after=after, sweep=sweep
            )
        except StoreUnavailableError as error:
            if not isinstance(error, StoreFullError):
                self._failed_at, self._failure = time.monotonic(), error
            raise
        self.backlog, self.is_waking = commit.swept == sweep, commit.is_waking
        learned = follower.follow(commit.tail) if teaches else None
        if not teaches:
            follower.notice(
                commit.tail, [] if follower.is_shared else _made_by(operations, now.time)
            )
        outcomes = iter(commit.outcomes)
        return [
            _Written(Outcome("done", []) if write.operation is None else next(outcomes), learned)
            for write in writes
        ]


async def _matching(events: list[Event], part: slice, attempt: Attempt) -> Outcome:
    own = events[part]
    while (outcome := await attempt(own)).status == "mismatch":
        for position, fingerprint, payload in outcome.items:
            adopt(own[position], part.start + position, fingerprint, payload)
            await asyncio.sleep(0)
    return outcome


def _made_by(operations: list[Operation], time: int) -> list[tuple[Entry, Decision]]:
    made = []
    for operation in operations:
        if isinstance(operation, Swap):
            opened = (each for each in operation.entries if each.kind == OPENED)
            made += [(replace(each, time=time), load_decision(each.head)) for each in opened]
        for event in operation.events if isinstance(operation, Decide) else ():
            if isinstance(event, OwnEvent) and isinstance(event.record, Decision):
                entry = Entry(0, time, MADE, event.head, b"", event.digest, b"", event.payload)
                made.append((entry, event.record))
    return made


def _parts_of(events: list[Event]) -> list[slice]:
    parts, start, size = [], 0, 0
    for end, event in enumerate(events, 1):
        size += len(event.head) + len(event.payload)
        if end - start == COMMIT_EVENTS or size >= COMMIT_BYTES or end == len(events):
            parts.append(slice(start, end))
            start, size = end, 0
    return parts


def _too_many_pending(count: int, most: int) -> Exception:
    detail = f"at most {most} decisions may await a reward"
    if count > most:
        return LimitError(f"{detail}; split the batch")
    return PendingLimitError(
        f"{detail}. Make room with POST /models/{{name}}/pending/close or /pending/drop, and then "
        "shorten `rewards.window_seconds` or raise --max-pending"
    )
