"""Notices a bandit that used several actions, now uses one, and earns clearly less for it."""

import math

from msgspec import Struct, field

from regretless_service.stats.hints.runs import NEW_NORMAL, Incident

BLOCK = 200
"""Decisions that are judged together."""

DOMINANT, VARIED = 0.85, 0.7
"""The leading action's share in a collapse, and at most before one."""

LOSS, ERRORS = 0.25, 5
"""The least fall of the mean reward, as a share of it and in standard errors."""

SETTLED, MEMORY, TRIAL = 3, 10, 10
"""Blocks: before any is judged, that the usual figures span, and that clear a leader."""


class Collapse(Struct):
    """Rewards are what they add to the default, so a decision without one counts as 0."""

    counts: dict[str, int] = field(default_factory=dict)
    length: int = 0
    began: int = 0
    total: float = 0.0
    squares: float = 0.0
    blocks: int = 0
    usual_lead: float = 0.0
    usual_mean: float = 0.0
    usual_square: float = 0.0
    leader: str = ""
    run: int = 0
    """Blocks that `leader` has dominated."""
    run_mean: float = 0.0
    since: int = 0
    incident: Incident | None = None

    def decided(self, action: str, time: int) -> None:
        if not self.length:
            self.began = time
        self.counts[action] = self.counts.get(action, 0) + 1
        self.length += 1
        if self.length == BLOCK:
            self._judge(time)
            self.counts, self.length, self.total, self.squares = {}, 0, 0.0, 0.0

    def earned(self, gain: float) -> None:
        self.total += gain
        self.squares += gain * gain

    def _judge(self, time: int) -> None:
        leader = max(self.counts, key=self.counts.__getitem__)
        lead, mean = self.counts[leader] / BLOCK, self.total / BLOCK
        if self.run and (leader != self.leader or lead < VARIED):
            self.run, self.incident = 0, None
        if not self.run and lead >= DOMINANT:
            self.leader, self.since = leader, self.began
        if self.run or (lead >= DOMINANT and self.blocks >= SETTLED and self.usual_lead <= VARIED):
            self._extend(mean, time)
            return
        self.blocks = min(self.blocks + 1, MEMORY)
        self.usual_lead += (lead - self.usual_lead) / self.blocks
        self.usual_mean += (mean - self.usual_mean) / self.blocks
        self.usual_square += (self.squares / BLOCK - self.usual_square) / self.blocks

    def _extend(self, mean: float, time: int) -> None:
        self.run += 1
        self.run_mean += (mean - self.run_mean) / min(self.run, MEMORY)
        variance = max(self.usual_square - self.usual_mean**2, 0)
        error = math.sqrt(variance / BLOCK * (1 / min(self.run, MEMORY) + 1 / self.blocks))
        self.incident = None
        if self.usual_mean - self.run_mean > max(LOSS * abs(self.usual_mean), ERRORS * error):
            cause = (
                f"Nearly all choices go to the action `{self.leader}`, and earn clearly less than "
                "when they varied"
            )
            self.incident = Incident(cause, self.since, time)
        if time - self.since > NEW_NORMAL or (self.run >= TRIAL and not self.incident):
            self.run, self.blocks, self.incident = 0, 0, None
