"""A row of an exported log: a `/learn` body, with what else is known of it under `log`."""

import heapq
import itertools
from typing import Generic, TypeVar

import xxhash

from regretless.files.log_facts import Facts
from regretless.inputs.subject import LearnAbout

T = TypeVar("T")


class LoggedRow(LearnAbout, kw_only=True):
    """A row of any file of bandit feedback."""

    log: Facts | None = None

    @property
    def is_evidence(self) -> bool:
        """Whether estimates may rest on it. Every row is learned from."""
        facts = self.log
        if facts is None:
            return not self.earlier
        is_chosen = facts.mode not in ("apprentice", "stopped") and facts.group != "holdout"
        is_whole = bool(facts.settled) and facts.kind != "outcome"  # That has only one action.
        return is_whole and is_chosen and not (self.earlier or facts.earlier)


class Reordering(Generic[T]):
    """Turns the order in which decisions closed into the order in which they were made.

    The first depends on their rewards. A candidate that met them so would learn of each click
    before it was scored on the non-clicks beside it.
    """

    def __init__(self) -> None:
        self._held: list[tuple[int, int, int, T]] = []
        self._arrivals = itertools.count()

    def push(self, facts: Facts | None, item: T) -> list[T]:
        """Take an item, and give those that nothing still to come can precede."""
        if facts is None or facts.window_seconds is None:
            return [item]
        lot = xxhash.xxh3_64_intdigest((facts.event_id or "").encode())
        heapq.heappush(self._held, (facts.time, lot, next(self._arrivals), item))
        open_for = 0 if facts.closed_by == "window" else facts.window_seconds * 1000
        return self.release(facts.time - open_for)

    def release(self, before: float) -> list[T]:
        """The items that were decided before a time."""
        ready = []
        while self._held and self._held[0][0] < before:
            ready.append(heapq.heappop(self._held)[-1])
        return ready
