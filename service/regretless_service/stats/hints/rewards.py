"""Feeds a bandit's decisions and rewards to the checks on them, and words what those find."""

import math
from typing import Any

import msgspec
from msgspec import Struct, field

from regretless.host import Choice
from regretless_service.log.changes import Change, Periods, covers
from regretless_service.log.decisions import Closed, Decision
from regretless_service.log.records import Record
from regretless_service.log.spec_fields import Rewards
from regretless_service.log.specs import Spec
from regretless_service.stats.aggregator import Aggregator
from regretless_service.stats.hints.collapse import Collapse
from regretless_service.stats.hints.jumps import Jumps
from regretless_service.stats.hints.outliers import Outliers
from regretless_service.stats.hints.runs import NEW_NORMAL, Incident
from regretless_service.stats.hints.silence import Silence
from regretless_service.stats.hints.wording import DAY, HOUR, MINUTE, Hint, forgetting, hint
from regretless_service.store.interface import Moment
from regretless_service.store.log import Entry, body_of

SILENT_CLOSED, SILENT_WAITING = 20, 200
"""With no reward ever, this many decisions closed, or waiting, are a warning."""

SKIPS, INTERVAL, SETTLED = 10, 50, 2000
"""While nothing is odd, so many rewards within so many milliseconds are not checked for a jump.
That begins after `SETTLED` decisions, and spares no reward beyond the lowest or the highest."""

PROMPT = MINUTE
LONGEST_BODY = 16_384
"""Of an example. Of longer ones, a share is read that costs no more."""

STAYS = {
    "no_rewards": (15 * MINUTE, 1000),
    "reward_jump": (15 * MINUTE, 1000),
    "reward_outlier": (HOUR, 20_000),
}
"""How long an incident is told after it is over: a time or so many decisions, whichever is less."""

ALL_ZERO = "Every reward has been 0"
SEND = "Send each outcome to `/reward`, with this `model` and the decision's `event_id`."
MEND = "Mend what sends them, and declare `{}.range` to have impossible ones refused."
MEANT = "If the change is meant, this goes after a day."
LOOK = "Look for spoilt rewards or a changed field just before that, and forget their period."


class _Taught(Struct, gc=False):
    action: str | int
    reward: float


_decode = msgspec.json.Decoder(_Taught).decode


class Past(Struct):
    """An incident that is over, with the time and the count of decisions at which that showed."""

    incident: Incident
    time: int
    decisions: int


class RewardWatch(Aggregator):
    """Clicks close at once and the rest a window later, so closings alone are a biased sample.

    A decision that its reward closes is therefore counted when it is made. One that always waits
    for its window is counted when it closes, which is in the order in which they were made.
    """

    began: int | None = None
    """The time of the first decision counted. Release 0.1.0 did not log one when it was made."""
    time: int = 0
    decisions: int = 0
    unrewarded: int = 0
    is_bandit: bool = True
    forgotten: Periods = ()
    skips: int = 0
    skips_until: int = 0
    lowest: float = 0.0
    highest: float = 0.0
    any_reward: Silence = field(default_factory=Silence)
    any_gain: Silence = field(default_factory=Silence)
    jumps: Jumps = field(default_factory=Jumps)
    outliers: Outliers = field(default_factory=Outliers)
    collapse: Collapse = field(default_factory=Collapse)
    past: dict[str, Past] = field(default_factory=dict)

    def add(self, entry: Entry, record: Record) -> None:
        self.time = entry.time
        # `type` is several times quicker than `isinstance` on a Struct.
        if type(record) is Decision:
            if self.began is None:
                self.began = record.time
            choice, is_eager = record.choice, record.rewards.learn_at == "reward"
            if choice and is_eager and len(choice.picks) == 1 and not record.outcomes:
                self._count(record, choice)
        elif type(record) is Closed:
            self._close(record)
        elif type(record) is Change:
            self._change(entry.kind, record)
        elif self.is_bandit and entry.kind == b"example":
            self._read(entry)

    def decided(self, decision: Decision) -> None:
        """With `reported`, what one that watches a named outcome takes in place of entries."""
        self.time = decision.time
        self.began = decision.time if self.began is None else self.began
        self.decisions += 1
        self.any_reward.decided(decision.time)
        self.any_gain.decided(decision.time)

    def reported(self, action: str, value: float, made: int, time: int) -> None:
        self.time = time
        self._hear(value, made, max(time - made, 0))
        self._take(action, value, math.inf, made, time - made <= PROMPT)

    def _hear(self, reward: float, made: int, delay: int) -> None:
        if outage := self.any_reward.rewarded(made, delay):
            self._remember("no_rewards", outage)
            self.any_gain.length = 0
        if reward and (zeros := self.any_gain.rewarded(made, delay)):
            self._remember_jump(Incident(ALL_ZERO, zeros.since, zeros.until))

    def _count(self, decision: Decision, choice: Choice) -> None:
        time = decision.time
        self.decisions += 1
        self.any_reward.decided(time)
        self.any_gain.decided(time)
        if decision.is_chosen:
            self.collapse.decided(choice.picks[0].action, time)

    def _close(self, closed: Closed) -> None:
        decision, slots = closed.decision, closed.slots
        made, choice, settings = decision.time, decision.choice, decision.rewards
        if choice is None:
            return
        is_counted = self.began is not None and made >= self.began
        is_eager = settings.learn_at == "reward" and len(slots) == 1
        if is_counted and not is_eager and (slots[0].seen or any(slot.seen for slot in slots)):
            self._count(decision, choice)
        for slot in slots:
            if not slot.reports or (reward := slot.reward) is None:
                self.unrewarded += slot.seen
                continue
            came = slot.reports[0].time
            delay = came - made if is_eager and came > made else 0
            if is_counted:
                self._hear(reward, made, delay)
            score = choice.scores[0] if slot is slots[0] else math.inf
            is_prompt = delay <= PROMPT
            is_ordinary = self._take(slot.pick.action, reward, score, made, is_prompt)
            if is_ordinary and is_prompt and (gain := reward - (settings.default or 0)):
                self.collapse.earned(gain)

    def _read(self, entry: Entry) -> None:
        if entry.sequence % (len(entry.payload) // LONGEST_BODY * 2 + 1):
            return
        try:
            taught = _decode(body_of(entry.payload))
        except (ValueError, RecursionError):  # erased, or of another task
            return
        self.decisions += 1
        self._take(str(taught.action), taught.reward, math.inf, entry.time, True)

    def _take(self, action: str, reward: float, score: float, made: int, is_prompt: bool) -> bool:
        """Whether the reward is an ordinary one."""
        if self.forgotten and covers(self.forgotten, made):
            return False
        jumps = self.jumps
        if self.skips and self.time < self.skips_until and self.lowest <= reward <= self.highest:
            self.skips -= 1
        else:
            if jump := jumps.add(action, reward, score, made, is_prompt):
                self._remember_jump(jump)
            self.lowest, self.highest = min(self.lowest, reward), max(self.highest, reward)
            self.skips = SKIPS if self.decisions > SETTLED and jumps.is_quiet else 0
            self.skips_until = self.time + INTERVAL
        if reward and (outlier := self.outliers.add(reward, made)):
            if jumps.scale.raised:
                self.past.pop("reward_outlier", None)
            else:
                self._remember("reward_outlier", outlier)
            return False
        return True

    def _remember(self, code: str, incident: Incident) -> None:
        self.past[code] = Past(incident, self.time, self.decisions)

    def _remember_jump(self, jump: Incident) -> None:
        """One that follows closely is taken for a part of the first."""
        if first := self._recent("reward_jump", self.time):
            earlier = jump if jump.since < first.since else first
            jump = Incident(earlier.cause, earlier.since, max(first.until, jump.until))
        self._remember("reward_jump", jump)

    def _change(self, kind: bytes, change: Change) -> None:
        self.is_bandit, self.forgotten = change.spec.task == "bandit", change.forgotten
        origin = change.origin
        if kind == b"reset" or (kind == b"load" and origin is None):
            self.jumps, self.outliers, self.collapse = Jumps(), Outliers(), Collapse()
            self.past = {}
        elif origin and origin.kind == "snapshot":
            self._undo(origin.time, self.time)
        elif origin and origin.kind == "forgetting" and change.forgotten:
            self._undo(change.forgotten[-1].start, change.forgotten[-1].end)

    def _undo(self, start: int, end: int) -> None:
        """What is usual stays known, so a cause that goes on is soon told again."""
        for run in self.jumps.runs:
            if run.since <= end and start <= run.last:
                run.clear()
        for code, past in list(self.past.items()):
            if past.incident.since <= end and start <= past.incident.until:
                del self.past[code]
        if "reward_outlier" not in self.past:
            self.outliers.count = 0
        self.collapse.run, self.collapse.incident = 0, None

    def report(self, spec: Spec, stats: dict[str, Any], now: Moment) -> None:
        if spec.task == "bandit" and not spec.outcomes:
            stats["hints"] += self.hints(
                spec.rewards, stats["rewarded"], stats["pending"], now.time
            )

    def hints(
        self, rewards: Rewards, rewarded: int, pending: int, now: int, place: str = "rewards"
    ) -> list[Hint]:
        """`place` is where the spec has `rewards`."""
        mend = MEND.format(place)
        hints = [self._silence(rewards, rewarded, pending, now), self._jump(now, mend)]
        if outlier := self._recent("reward_outlier", now):
            hints.append(_spoilt("reward_outlier", outlier, mend))
        collapse = self.collapse.incident
        if collapse and now - collapse.until <= DAY and not self.any_reward.is_odd:
            hints.append(hint("one_action", collapse.cause, LOOK, collapse.since))
        return list(filter(None, hints))

    def _recent(self, code: str, now: int) -> Incident | None:
        past, (time, decisions) = self.past.get(code), STAYS[code]
        if past and now - past.time <= time and self.decisions - past.decisions <= decisions:
            return past.incident
        return None

    def _silence(self, rewards: Rewards, rewarded: int, pending: int, now: int) -> Hint | None:
        silence = self.any_reward
        if not rewarded:
            since = self.time if self.began is None else self.began
            # A window of many hours may be there for a nightly batch.
            is_due = rewards.window_seconds * 1000 < 6 * HOUR or self.time - since > DAY + HOUR
            if self.unrewarded >= SILENT_CLOSED or (is_due and pending >= SILENT_WAITING):
                return hint("no_rewards", "No decision has had a reward yet", SEND, since)
            return None
        if silence.is_odd and now - silence.last <= DAY + rewards.join_settings.window:
            cause = f"Rewards have stopped: {silence.length:,} decisions in a row have had none"
            outage = Incident(cause, silence.since, silence.last)
        elif (past := self._recent("no_rewards", now)) and not silence.was_made_up_for(past):
            outage = Incident("Rewards are back, but none came for a while", past.since, past.until)
        else:
            return None
        if rewards.default is None:
            return hint("no_rewards", outage.cause, SEND, outage.since, outage.until)
        return _spoilt("no_rewards", outage, SEND)

    def _jump(self, now: int, mend: str) -> Hint | None:
        jump, gains = self.jumps.current(), self.any_gain
        # Rewards are still reported, or it is an outage.
        if not jump and gains.is_odd and 2 * self.any_reward.length < gains.length:
            jump = Incident(ALL_ZERO, gains.since, gains.last)
        if jump and jump.until - jump.since <= NEW_NORMAL and now - self.time <= DAY:
            return _spoilt("reward_jump", jump, f"{mend} {MEANT}")
        jump = self._recent("reward_jump", now)
        return _spoilt("reward_jump", jump, mend) if jump else None


def _spoilt(code: str, incident: Incident, remedy: str) -> Hint:
    since, until = incident.since, incident.until
    return hint(code, incident.cause, f"{remedy} {forgetting(since, until)}", since, until)
