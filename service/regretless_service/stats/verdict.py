"""A bandit's closed decisions, put back in order and counted on a scoreboard.

A rewarded decision is logged at once and an unrewarded one a window later, so at any moment the end
of the log is too good to be true. Each decision is therefore held until its own window has ended,
and they are counted in the order in which their windows end, which no outcome can influence.
"""

import copy
import heapq
import struct
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct, field

from regretless.host import Outcome, Pick, Scoreboard, lot_of
from regretless_service.log.decisions import Closed, Decision, is_chosen
from regretless_service.log.outcomes import Odds, Shown, Step, odds_of
from regretless_service.log.spec_fields import Mode
from regretless_service.stats.hints.wording import DAY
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
        decision, reward = closed.decision, closed.slots[0].reward
        ends, lot = window_end_of(decision)
        if decision.is_chosen and decision.choice and reward is not None:
            pick, odds = decision.picks[0], odds_of(decision.choice)
            self._hold(ends, lot, _outcome(decision.time, reward, pick, odds))
        self._sweep(entry.time, closed.closing.closed_by, decision.uptime, ends)

    def add_step(self, entry: Entry, step: Step) -> None:
        """The last step of a decision with outcomes. Its reward is what they are worth."""
        waiting = step.waiting
        ends, reward = step.uptime + waiting.window, waiting.reward_of(waiting.slots[0])
        if is_chosen(waiting.mode, waiting.group) and reward is not None:
            outcome = _outcome(waiting.time, reward, waiting.slots[0], waiting.odds)
            self._hold(ends, lot_of(waiting.event_id), outcome)
        self._sweep(entry.time, waiting.closed_by, step.uptime, ends)

    def _hold(self, ends: int, lot: float, outcome: Outcome) -> None:
        if outcome[0] >= self.since and (lot < self.sampled_share or ends > self.sampled_until):
            heapq.heappush(self.held, _HELD.pack(ends, lot, *outcome))

    def _sweep(self, time: int, closed_by: str, made: int, ends: int) -> None:
        if closed_by == "window":
            self.swept_at = time
            self._release(ends)
        elif time > self.swept_at + SWEEPING:
            self._release(made)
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
        report["needed"] = _needed(report)
        if report["verdict"] == "too_early":
            report["detail"] += _outlook(report["needed"], ahead.board.points())
        return report | {"history": msgspec.to_builtins(ahead.board.points())}


def _needed(report: dict[str, Any]) -> int | None:
    """About how many more decisions a verdict takes, if intervals narrow as 1/√n.

    A gain that seems smaller than a tenth of the reward is taken to be that.
    """
    gain, live = report["gain"], report["live"]["estimate"]
    if report["verdict"] != "too_early" or None in (live, *gain.values()):
        return 0 if report["verdict"] in ("better", "worse") else None
    reach = (
        gain["estimate"] - gain["lower"]
        if gain["estimate"] > 0
        else gain["upper"] - gain["estimate"]
    )
    if not (size := max(abs(gain["estimate"]), abs(live) / 10)):
        return None
    needed = report["decisions"] * (min(reach / size, 1e6) ** 2 - 1)
    return max(int(float(f"{needed:.1g}")), 1)


def _outlook(needed: int | None, points: Sequence[Any]) -> str:
    quicker = " A `holdout` in the spec gives a verdict much sooner."
    if needed is None:
        return quicker
    first, last = points[0], points[-1]
    days = needed * (last.time - first.time) / max(last.decisions - first.decisions, 1) / DAY
    time = f", or {days:,.0f} days of this traffic" if days >= 1.5 else ""
    return f" That takes about {needed:,} more decisions{time}.{quicker}"


def _outcome(time: int, reward: float, pick: Pick | Shown, odds: Odds) -> Outcome:
    took = 1.0 if pick.action == pick.baseline else 0.0
    facts = odds.of_baseline, odds.eligible, odds.possible, odds.least
    return time, reward, pick.probability, took, *facts
