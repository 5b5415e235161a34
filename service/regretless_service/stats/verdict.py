"""A bandit's closed decisions, put back in order and counted on a scoreboard.

A rewarded decision is logged at once and an unrewarded one a window later, so at any moment the end
of the log is too good to be true. Each decision is therefore held until its own window has ended,
and they are counted in the order in which their windows end, which no outcome can influence.
"""

import copy
import heapq
import struct
from typing import Any

import msgspec
from msgspec import Struct, field

from regretless.host import Choice, Outcome, Scoreboard, lot_of
from regretless_service.log.decisions import Closed, Decision
from regretless_service.log.specs import Mode
from regretless_service.store.log import Entry

MOST_HELD = 50_000
"""Past this, only a sample of the decisions is counted, drawn by a hash of their ids."""

SWEEPING = 5000
"""Milliseconds after a window was closed during which the store may have a backlog of them."""

APPRENTICE = (
    "An apprentice always answers the baseline, so its logs cannot show a gain. "
    "Set `mode` to `online` to find out."
)

_HELD = struct.Struct(">QdQddddIId")
"""A `window_end_of` and an `Outcome`. The first is never negative, so the bytes sort by it.

A checkpoint writes tens of thousands at once, and as JSON numbers they would stall the worker.
"""


def window_end_of(decision: Decision) -> tuple[int, float]:
    """When a decision's window ends, on the store's uptime, and a lot in [0, 1) to break ties."""
    ends = decision.uptime + round(decision.rewards.window_seconds * 1000)
    return ends, lot_of(decision.event_id)


class RunningVerdict(Struct):
    """Of a slate it counts the first slot: only there is the baseline's choice always on offer."""

    board: Scoreboard = field(default_factory=Scoreboard)
    since: int = 0
    """When the model was last reset or replaced. Earlier decisions were not its own."""
    held: list[bytes] = field(default_factory=list)
    """A heap, by `window_end_of`."""
    swept_at: int = 0
    sampled_share: float = 1.0
    sampled_until: int = 0

    def add(self, entry: Entry, closed: Closed) -> None:
        decision, slot = closed.decision, closed.slots[0]
        ends, lot = window_end_of(decision)
        counts = decision.time >= self.since and decision.mode != "apprentice"
        is_drawn = lot < self.sampled_share or ends > self.sampled_until
        if counts and is_drawn and decision.choice and slot.reward is not None:
            outcome = _outcome(decision.time, decision.choice, slot.reward)
            heapq.heappush(self.held, _HELD.pack(ends, lot, *outcome))
        if closed.closing.closed_by == "window":
            self.swept_at = entry.time
            self._release(ends)
        elif entry.time > self.swept_at + SWEEPING:
            self._release(decision.uptime)
        if len(self.held) > MOST_HELD:
            self._thin()

    def _release(self, uptime: int) -> None:
        """Count the decisions whose windows ended before `uptime`. All of them must be logged."""
        held, bar = self.held, uptime.to_bytes(8)
        while held and held[0] < bar:
            self.board.add(_HELD.unpack(heapq.heappop(held))[2:])
        if uptime > self.sampled_until:
            self.sampled_share = 1.0

    def _thin(self) -> None:
        """The same rule then applies to their contemporaries that are yet to close."""
        self.sampled_until = max(self.sampled_until, _HELD.unpack(max(self.held))[0])
        while True:
            self.held = [each for each in self.held if _HELD.unpack(each)[1] < self.sampled_share]
            if len(self.held) <= MOST_HELD * 3 // 4:
                return heapq.heapify(self.held)
            self.sampled_share /= 2

    def report(self, mode: Mode, uptime: int) -> dict[str, Any]:
        """The figures as of `uptime`, up to which the store has been swept. It changes nothing."""
        ahead = RunningVerdict(copy.deepcopy(self.board), held=list(self.held))
        ahead._release(uptime)
        report = ahead.board.report()
        if mode == "apprentice" and not report["decisions"]:
            report |= {"verdict": "unsupported", "detail": APPRENTICE}
        return report | {"history": msgspec.to_builtins(ahead.board.points())}


def _outcome(time: int, choice: Choice, reward: float) -> Outcome:
    pick = choice.picks[0]
    chances = pick.chances or choice.probabilities
    possible = [chance for chance in chances if chance]
    of_baseline = chances[choice.ranking.index(pick.baseline)] or 0.0
    took = 1.0 if pick.action == pick.baseline else 0.0
    facts = pick.eligible, len(possible), min(possible)
    return time, reward, pick.probability, took, of_baseline, *facts
