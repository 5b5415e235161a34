"""A bandit's log with simulated time, fed straight to the aggregators that give hints."""

import heapq
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from regretless.host import Choice, Pick
from regretless_service.log.changes import Change, Origin, Period
from regretless_service.log.decisions import Closing, Decision, close
from regretless_service.log.records import Example, Record
from regretless_service.log.specs import fill
from regretless_service.stats.aggregators import AGGREGATORS
from regretless_service.stats.hints.pulse import Pulse
from regretless_service.stats.hints.wording import Hint
from regretless_service.store.interface import Moment
from regretless_service.store.log import MADE, SALT_BYTES, Entry
from regretless_service.store.operations import Signal

START = 1_800_000_000_000
WATCHERS = "clicks_only", "rewards", "fields"


class SimulatedLog:
    """Joins rewards as a store does. `history`, if it is a list, gets each entry and its record."""

    def __init__(self, task: str = "bandit", **rewards: Any) -> None:
        self.spec = fill({"task": task, "rewards": rewards} if rewards else {"task": task})
        self.aggregators = {name: AGGREGATORS[name]() for name in WATCHERS}
        self.time, self.sequence = START, 0
        self.history: list[tuple[Entry, Record]] | None = None
        self._pulse = Pulse()
        self._counters = Counter(decisions=0, rewarded=0, pending=0)
        self._due: list[tuple[int, int, Decision | None, list[Signal]]] = []
        self._append(b"create", Change(spec=self.spec))

    def wait(self, milliseconds: int) -> None:
        end = self.time + milliseconds
        while self._due and self._due[0][0] <= end:
            self.time, _, decision, signals = heapq.heappop(self._due)
            if decision is None:
                self._counters["rewarded"] += 1
            else:
                self._counters["pending"] -= 1
                self._append(b"decision", close(decision, Closing("window", signals)))
        self.time = end

    def decide(
        self,
        features: Mapping[str, Any],
        action: str,
        reward: float | None,
        *,
        actions: Sequence[Any] = (),
        score: float = 0.0,
        delay: int = 2000,
    ) -> None:
        """Its reward, unless that is None, comes after `delay`."""
        settings, time = self.spec.rewards, self.time
        decision = Decision(
            event_id="",
            time=time,
            uptime=time,
            mode="online",
            model_version=0,
            rewards=settings,
            choice=Choice([Pick(action, 1.0, action, 2)], [action], [1.0], [score], action),
        )
        self._append(MADE, decision, {"features": features, "actions": actions or [action]})
        self._counters["decisions"] += 1
        self._counters["pending"] += 1
        closes, signals = time + settings.join_settings.window, []
        if reward is not None and time + delay < closes:
            signals = [Signal(time + delay, reward)]
            heapq.heappush(self._due, (time + delay, 2 * self.sequence, None, []))
            if settings.learn_at == "reward":
                closes = time + delay
        heapq.heappush(self._due, (closes, 2 * self.sequence + 1, decision, signals))

    def teach(self, **body: Any) -> None:
        self._append(b"example", Example(), body)

    def forget(self, start: int, end: int) -> None:
        periods = (Period(start, end),)
        origin = Origin("forgetting", self.sequence, self.time, periods)
        self._append(b"load", Change(spec=self.spec, origin=origin, forgotten=periods))

    def roll_back(self, time: int) -> None:
        self._append(b"load", Change(spec=self.spec, origin=Origin("snapshot", 1, time, ())))

    def reset(self) -> None:
        self._append(b"reset", Change(spec=self.spec))

    def hints(self) -> dict[str, Hint]:
        """By code."""
        stats: dict[str, Any] = {"hints": [], **self._counters}
        for aggregator in self.aggregators.values():
            aggregator.report(self.spec, stats, Moment(self.time, self.time))
        stats["hints"] += self._pulse.hints(self.spec, stats, self.time)
        return {hint["code"]: hint for hint in stats["hints"]}

    def _append(self, kind: bytes, record: Record, body: object = None) -> None:
        self.sequence += 1
        payload = b"" if body is None else bytes(SALT_BYTES) + msgspec.json.encode(body)
        entry = Entry(self.sequence, self.time, kind, b"", b"", b"", payload=payload)
        if self.history is not None:
            self.history.append((entry, record))
        for aggregator in self.aggregators.values():
            aggregator.add(entry, record)
