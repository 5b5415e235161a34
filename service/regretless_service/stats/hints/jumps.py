"""Notices rewards that change their sign, scale or level."""

import math

from msgspec import Struct, field

from regretless_service.stats.hints.runs import NEW_NORMAL, Incident, Rarity, Rescaling, Run, Size

SCALE = math.log(4)
KNOWN = 20
"""Rewards other than 0 that tell an action's usual size."""

MOST_ACTIONS = 50
MEMORY = 300

NEVER, SELDOM = 0.002, 0.05
"""Shares of a sign."""

NEW_SIGN_RUN, SELDOM_SIGN_RUN, SIGN_RUN, SCALE_RUN, LEVEL_RUN = 4, 7, 40, 12, 100
"""Odd rewards in a row that make a jump."""


class Jumps(Struct):
    """Sizes are kept by action, so that a turn to an action with larger rewards is no jump."""

    negative: Rarity = field(default_factory=Rarity)
    positive: Rarity = field(default_factory=Rarity)
    zero: Rarity = field(default_factory=Rarity)
    nonzero: Rarity = field(default_factory=Rarity)
    scale: Rescaling = field(default_factory=Rescaling)
    overall: Size = field(default_factory=Size)
    sizes: dict[str, Size] = field(default_factory=dict)

    def add(
        self, action: str, reward: float, score: float, made: int, is_prompt: bool
    ) -> Incident | None:
        """Gives the incident that this reward ends, if any.

        A rise that the `score` foresaw is learning. Rewards that are not prompt may come sorted.
        """
        run = self._raised()
        size = self.sizes.get(action)
        if size is None and len(self.sizes) >= MOST_ACTIONS:
            size = self.overall
        is_known = size is not None and size.count >= KNOWN
        # While one is raised, its opposite must not get used to it, or the mending would be a jump.
        if is_prompt:
            if run is None or run is self.zero:
                self.zero.add(not reward, made, LEVEL_RUN)
            if run is None or run is self.nonzero:
                self.nonzero.add(reward != 0, made, LEVEL_RUN, is_known and score < reward / 2)
        if reward:
            if run is not self.positive:
                _add_sign(self.negative, reward < 0, made, is_prompt)
            if run is not self.negative:
                _add_sign(self.positive, reward > 0, made, is_prompt and is_known and score < 0)
            self._add_size(action, size, math.log(abs(reward)), made)
        if run is None or run.raised or run.last - run.since > NEW_NORMAL:
            return None
        # The model's own recovery may look like a jump in level.
        self.zero.clear()
        self.nonzero.clear()
        return self._incident(run)

    def current(self) -> Incident | None:
        """The most telling of those that go on."""
        run = self._raised()
        return self._incident(run) if run else None

    @property
    def is_quiet(self) -> bool:
        signs = self.negative.evidence + self.positive.evidence
        return signs + self.scale.evidence + self.zero.evidence + self.nonzero.evidence == 0

    @property
    def runs(self) -> tuple[Run, ...]:
        return self.negative, self.positive, self.scale, self.zero, self.nonzero

    def _raised(self) -> Run | None:
        if self.negative.raised or self.positive.raised:
            return self.negative if self.negative.raised else self.positive
        if self.scale.raised:
            return self.scale
        if self.zero.raised or self.nonzero.raised:
            return self.zero if self.zero.raised else self.nonzero
        return None

    def _incident(self, run: Run) -> Incident:
        if run is self.scale:
            cause = f"Rewards became {self.scale.change}"
        elif run is self.zero:
            cause = "Rewards, which were seldom 0, fell to 0"
        elif run is self.nonzero:
            cause = "Rewards, which were mostly 0, ceased to be"
        else:
            cause = f"Rewards changed sign, to {'negative' if run is self.negative else 'positive'}"
        return Incident(cause, run.since, run.last)

    def _add_size(self, action: str, size: Size | None, logarithm: float, made: int) -> None:
        scale = self.scale
        if size is not None and size.count >= KNOWN:
            logarithm = scale.judge(size, logarithm, made, SCALE, SCALE_RUN)
        if scale.is_calm:
            if size is None:
                size = self.sizes[action] = Size()
            size.add(logarithm, MEMORY)
            if size is not self.overall and len(self.sizes) >= MOST_ACTIONS:
                self.overall.add(logarithm, MEMORY)
        elif scale.is_new_normal:
            self.scale, self.overall, self.sizes = Rescaling(), Size(), {}


def _add_sign(sign: Rarity, has_it: bool, made: int, may_begin: bool) -> None:
    """The rarer a sign was, the shorter a run tells: a bandit soon flees from flipped rewards."""
    share = sign.before if sign.evidence else sign.share
    if sign.count < SIGN_RUN or share >= SELDOM:
        sign.add(has_it, made, SIGN_RUN, may_begin)
    elif share >= NEVER:
        sign.add(has_it, made, SELDOM_SIGN_RUN, may_begin)
    else:
        sign.add(has_it, made, NEW_SIGN_RUN)
