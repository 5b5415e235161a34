"""Notices that rewards have stopped, by how many decisions went by without one."""

from msgspec import Struct

from regretless_service.stats.hints.runs import Incident

MISSED = 40
"""A silence is odd once, at the usual rate, it would have had this many rewards."""

SHORTEST = 100
"""Decisions."""

MEMORY = 400
"""Rewards, after which the recent counts are halved."""


class Silence(Struct):
    """Decisions and rewards are counted as they come, so the order of closings does not matter."""

    decisions: int = 0
    rewards: int = 0
    recent_decisions: float = 0.0
    recent_rewards: float = 0.0
    length: int = 0
    """Decisions since the last reward. The other counts do not have them yet."""
    since: int = 0
    last: int = 0
    quickest: int = 0
    """About the shortest delay of recent rewards."""
    pause_since: int = 0
    pause_until: int = 0
    """The last long silence."""
    batching: int = 0
    """How long decisions of that silence waited for rewards that did come in the end."""

    def decided(self, time: int) -> None:
        if not self.length:
            self.since = time
        self.length += 1
        self.last = time

    def rewarded(self, made: int, delay: int) -> Incident | None:
        """Gives the outage that this ends, if any."""
        ended = None
        if self.length >= SHORTEST and (not self.rewards or self._missed() >= MISSED / 2):
            if self.is_odd and made >= self.since:
                ended = Incident("stopped", self.since, max(self.since, made - 1))
            self.pause_since, self.pause_until, self.batching = self.since, made + delay, 0
            if ended:
                self.length = 0  # an outage says nothing of the usual rate
        if self.pause_until > made >= self.pause_since:
            self.batching = max(self.batching, self.pause_until - made)
        elif self.batching and made > self.pause_until + 3 * self.batching:
            self.batching = 0
        if delay <= self.quickest or not self.rewards:
            self.quickest = delay
        else:
            self.quickest += self.quickest // 50
        if length := self.length:
            self.decisions += length
            self.recent_decisions += length
            self.length = 0
        self.rewards += 1
        self.recent_rewards += 1
        if self.recent_rewards > MEMORY:
            self.recent_decisions /= 2
            self.recent_rewards /= 2
        return ended

    @property
    def is_odd(self) -> bool:
        if self.length < SHORTEST or self.rewards < 10 or self._missed() < MISSED:
            return False
        return self.last - self.since >= max(3 * self.quickest, 1.5 * self.batching)

    def was_made_up_for(self, outage: Incident) -> bool:
        """Whether its rewards came after all, in a batch."""
        return outage.since == self.pause_since and 2 * self.batching > outage.until - outage.since

    def _missed(self) -> float:
        recent = self.recent_rewards / max(self.recent_decisions, 1)
        return self.length * min(recent, self.rewards / max(self.decisions, 1), 1)
