"""What a commit can ask of a store. Each operation happens whole or not at all."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from msgspec import Struct

MOST_REWARDS = 1000
"""A decision closes at its thousandth reward, so that its record stays small."""

MOST_EARLY_CANCELS = 100
"""Slots that can be cancelled one by one before their decision arrives."""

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


class Terms(Struct, frozen=True, gc=False):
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
    """Hold decisions until they close.

    `done` has, for each, an empty string, or the head stored earlier under its id. `full` means
    that they would take the pending decisions past `cap`.
    """

    events: list[Event]
    terms: Terms
    cap: int
    uptime: int
    """When they were made. Windows run from then, so that they end in the order that heads say."""


class Teach(Struct, gc=False):
    """Log examples. `done` has, for each, its sequence number, or 0 if its id was known."""

    events: list[Event]
    remember: int


class Signal(Struct, gc=False):
    """Something that the application reported about a decision."""

    event_id: bytes
    id: bytes
    """Makes a repeat harmless; may be empty."""
    json: bytes
    """What the decision's entry will list, in `outcome.signals`."""
    kind: SignalKind = "reward"
    slot: bytes = b""
    """Empty for the whole decision, which only a slate's reward may not address."""


class Reward(Struct, gc=False):
    """Join rewards, and the signals that say whether a decision was seen.

    `done` has `accepted`, `duplicate`, `unknown`, `wrong_slot` or `late` for each. A cancelled slot
    takes no more signals, and a decision closes when all its slots are cancelled. A cancellation of
    an unknown id is accepted, and waits for its decision.
    """

    signals: list[Signal]
    patience: int = 0
    """Milliseconds of uptime for which a cancellation waits."""


class Amend(Struct, gc=False):
    """Log a change to the model and replace its record; `stale` if that is not `expected`."""

    kind: bytes
    head: bytes
    expected: bytes
    record: bytes


Operation = Decide | Teach | Reward | Amend


class Outcome(NamedTuple):
    """What came of an operation. Unless it is `done`, nothing was changed.

    `mismatch` (from `Decide` and `Teach`) has a [position, fingerprint, payload] for each event
    whose id is known under another fingerprint. The payload is empty if it is no longer kept.
    """

    status: Literal["done", "full", "mismatch", "stale"]
    items: list[Any]
