"""What a commit can ask of a store. Each operation happens whole or not at all."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from msgspec import Struct, json

from regretless_service.store.cells import Cell
from regretless_service.store.log import Entry

MOST_REWARDS = 1000
"""A decision closes at its thousandth reward, so that its record stays small."""

CLOSED_BYTES = 2**19
"""Closing a decision copies its head. Past this many, a commit leaves the rest for the next."""

MOST_EARLY_CANCELS = 100
"""Slots that can be cancelled one by one before their decision arrives."""

DECISION, EXAMPLE = b"d", b"e"
"""Before an event id: the two have ids of their own."""

SignalKind = Literal["reward", "activate", "cancel"]


class Event(Struct, gc=False):
    """A decision or an example, ready to be stored."""

    id: bytes
    """Empty for an example that needs no protection from repeats."""
    fingerprint: bytes
    """Equal for a request and its retry."""
    head: bytes
    payload: bytes
    digest: bytes
    slots: Sequence[str] = ()
    """The ids of a slate's slots. A plain decision has one slot, whose id is empty."""
    owner: str = ""
    """A decision is `listed` under this while it is open."""


class JoinSettings(Struct, frozen=True, gc=False):
    """The reward settings that the join needs. A decision keeps those it was made under."""

    window: int
    """Milliseconds of uptime for which rewards are taken."""
    remember: int
    """Milliseconds of uptime, after the window, for which the id is known."""
    once: bool
    """Whether every reward after a slot's first is a duplicate."""
    eager: bool
    """Whether the decision closes once each slot is rewarded or cancelled."""


class Decide(Struct, gc=False):
    """Log decisions as `made`, and hold them until they close, which logs each as `decision`.

    `done` has, for each, an empty string, or the head stored earlier under its id. `full` means
    that they would take the pending decisions past `cap`.
    """

    events: list[Event]
    settings: JoinSettings
    cap: int
    uptime: int
    """When they were made. Windows run from then, so that they end in the order that heads say."""


class LogExamples(Struct, gc=False):
    """Log examples. `done` has, for each, its sequence number, or 0 if its id was known."""

    events: list[Event]
    remember: int
    kind: bytes = b"example"
    """That of their entries."""


class Probe(Struct, gc=False):
    """Store nothing, and say what `Decide` or `LogExamples` would make of these events' ids.

    `done` has the number of ids that are new. The events need no head or payload.
    """

    prefix: bytes
    """`DECISION` or `EXAMPLE`."""
    events: list[Event]


class Signal(Struct, omit_defaults=True, gc=False):
    """What the application reported about a decision. Its closing entry lists these, as JSON."""

    time: int
    reward: float | None = None
    reward_id: str | None = None
    kind: SignalKind = "reward"
    slot: str | None = None
    """None for the whole decision, which only a slate's reward may not address."""
    by_subject: bool = False
    """Whether it came for a subject, and so is in the log by itself too."""

    @property
    def repeat_key(self) -> bytes:
        """What it shares with its repeats alone; empty if they cannot be told."""
        return json.encode([self.slot, self.reward_id]) if self.reward_id else b""


class JoinSignals(Struct, gc=False):
    """Join signals with their decisions, by event id.

    `done` has `accepted`, `duplicate`, `unknown`, `wrong_slot` or `late` for each. A cancelled slot
    takes no more signals, and a decision closes when all its slots are cancelled. A cancellation of
    an unknown id is accepted, and waits for its decision. Past `CLOSED_BYTES` the list ends early,
    but never before its first.
    """

    signals: list[tuple[bytes, Signal]]
    patience: int = 0
    """Milliseconds of uptime for which a cancellation waits."""


class CloseEarly(Struct, gc=False):
    """End these windows now. `done` has 1 for each that was open, and may end early too."""

    event_ids: list[bytes]


class Amend(Struct, gc=False):
    """Log a change to the model and replace its record; `stale` if that is not `expected`."""

    kind: bytes
    head: bytes
    expected: bytes
    record: bytes
    frees: bool = False
    """Whether it lets something be deleted, so that a full store must take it."""


class Swap(Struct, gc=False):
    """Log entries and replace cells, if each key in `expected` still has that value.

    Otherwise it is `stale`. `full` means that it would take the pending decisions past `cap`.
    """

    expected: dict[bytes, bytes]
    entries: list[Entry]
    """The store gives each its sequence number, its time and its chain."""
    cells: list[Cell]
    """No key comes twice. An empty value removes the cell."""
    counts: dict[str, int]
    """To add to the counters."""
    late_rewards: int = 0
    cap: int | None = None
    """Only a swap of new decisions has one. That teaches nothing, and finds them if sent twice."""


Operation = Decide | LogExamples | Probe | JoinSignals | CloseEarly | Amend | Swap


def only_decides(operation: Operation | None) -> bool:
    """Whether it teaches nothing, and needs no receipt to be harmless when it is sent again."""
    if isinstance(operation, Swap):
        return operation.cap is not None
    return isinstance(operation, Decide | Probe)


class Outcome(NamedTuple):
    """What came of an operation. Unless it is `done`, nothing was changed.

    `mismatch` (of events) has a [position, fingerprint, payload] for each event
    whose id is known under another fingerprint. The payload is empty if it is no longer kept.
    """

    status: Literal["done", "full", "mismatch", "stale"]
    items: list[Any]
