"""What a commit can ask of a store. Each operation happens whole or not at all."""

from typing import Any, Literal, NamedTuple

from msgspec import Struct

MOST_REWARDS = 1000
"""A decision closes at its thousandth reward, so that its record stays small."""


class Event(Struct, gc=False):
    """A decision or an example, ready to be stored."""

    id: bytes
    """Empty for an example that needs no protection from repeats."""
    fingerprint: bytes
    """Equal for a request and its retry."""
    head: bytes
    payload: bytes
    digest: bytes


class Terms(Struct, frozen=True, gc=False):
    """The reward settings that the join needs. A decision keeps those it was made under."""

    window: int
    """Milliseconds of uptime for which rewards are taken."""
    remember: int
    """Milliseconds of uptime, after the window, for which the id is known."""
    once: bool
    """Whether every reward after the first is a duplicate."""
    eager: bool
    """Whether the first reward closes the decision."""


class Decide(Struct, gc=False):
    """Hold decisions until they close.

    `done` has, for each, an empty string, or the head stored earlier under its id. `full` means
    that they would take the pending decisions past `cap`.
    """

    events: list[Event]
    terms: Terms
    cap: int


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


class Reward(Struct, gc=False):
    """Join rewards. `done` has `accepted`, `duplicate`, `unknown` or `late` for each."""

    signals: list[Signal]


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
