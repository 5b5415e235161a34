"""What follows a decision that has outcomes, and rewards that come by subject.

Such a decision is logged once, as `opened`. It then waits in a cell, as a `Waiting` beside a
request that has only the actions shown. Each time that this changes, a `Step` logs the new state
and what it teaches, with that short request as its payload. So a step is learned whole, however
long ago its decision was trimmed.

The structs that a cell holds are arrays, to be small: add fields only at their ends.
"""

import math

import msgspec
from msgspec import Struct, field

from regretless.host import Choice
from regretless.inputs.limits import LARGEST_NUMBER
from regretless_service.log.decisions import Group, Terms
from regretless_service.log.versions import Versioned
from regretless_service.store.log import Entry

OPENED, STEP, REPORT = b"opened", b"outcome", b"report"
"""The kinds of their entries."""


class Tally(Struct, array_like=True, gc=False):
    """One outcome of one slot. Ages are in milliseconds of uptime."""

    wait: int
    """The age at which it learns the default, if nothing has come."""
    expected: float | None = None
    """For a budget, the estimate that the decision was made with."""
    value: float | None = None
    """What the reports add up to."""
    delay: int | None = None
    """The age at the first report."""
    taught: float | None = None
    is_final: bool = False


class Shown(Struct, array_like=True, gc=False):
    """One slot of a slate, or a plain decision's only one."""

    action: str
    probability: float
    baseline: str
    slot: str | None
    tallies: list[Tally]
    is_seen: bool
    """False while it is deferred."""
    is_cancelled: bool = False


class Odds(Struct, frozen=True, array_like=True, gc=False):
    """What the off-policy verdict needs of the first slot's distribution."""

    of_baseline: float
    eligible: int
    possible: int
    least: float


def odds_of(choice: Choice) -> Odds:
    pick = choice.picks[0]
    chances = pick.chances or choice.probabilities
    possible = [chance for chance in chances if chance]
    of_baseline = chances[choice.ranking.index(pick.baseline)] or 0.0
    return Odds(of_baseline, pick.eligible, len(possible), min(possible))


class Waiting(Struct, array_like=True, gc=False):
    """A decision with outcomes, in a size that does not depend on its candidates."""

    event_id: str
    fingerprint: bytes
    time: int
    mode: str
    model_version: int
    group: Group | None
    terms: list[Terms]
    remember: int
    is_shown_by_reward: bool
    odds: Odds
    slots: list[Shown]
    rewards: int = 0
    repeats: list[int] = field(default_factory=list)
    """Hashes of the reward ids that it has had."""
    closed_by: str = ""

    @property
    def window(self) -> int:
        return max(each.window for each in self.terms)

    def values_of(self, shown: Shown) -> dict[str, float]:
        """What a slot has taught so far, or would have if it were not in the holdout."""
        pairs = zip(self.terms, shown.tallies)
        return {terms.name: tally.taught for terms, tally in pairs if tally.taught is not None}

    def reward_of(self, shown: Shown) -> float | None:
        """The worth of those values. None if there are none, or the slot was cancelled."""
        values = {} if shown.is_cancelled else self.values_of(shown)
        total = math.fsum(each.worth * values.get(each.name, 0.0) for each in self.terms)
        return max(-LARGEST_NUMBER, min(total, LARGEST_NUMBER)) if values else None


class Lesson(Struct, omit_defaults=True, gc=False):
    """What a step teaches of one slot, in the fields of `/learn`."""

    place: int
    outcomes: dict[str, float] = field(default_factory=dict)
    increments: dict[str, float] = field(default_factory=dict)


class Gain(Struct, omit_defaults=True, gc=False):
    """A report that a step took in."""

    place: int
    outcome: str
    value: float
    change: float
    """To what the outcome's reports add up to."""
    delay: int | None = None
    """Only for its first report."""
    by_subject: bool = False


class Step(Versioned, kw_only=True, omit_defaults=True):
    """The head of an `outcome` entry."""

    event_id: str
    sequence: int
    """Of the decision's own entry. 0 if that is the one before."""
    uptime: int
    """When the decision was made."""
    waiting: Waiting
    lessons: list[Lesson] = field(default_factory=list)
    gains: list[Gain] = field(default_factory=list)
    ended: int = 0
    """How many tallies that have a default it taught for the first time, or gave up."""

    def opened_in(self, entry: Entry) -> int:
        """The sequence number of the decision's own entry, given this step's."""
        return self.sequence or entry.sequence - 1

    def taught_by(self, lesson: Lesson) -> dict[str, object]:
        """The fields that make its request a body of `/learn`."""
        slots = self.waiting.slots
        shown = slots[lesson.place]
        fields: dict[str, object] = {"action": shown.action, "probability": shown.probability}
        if shown.slot is not None:
            earlier = [each.action for each in slots[: lesson.place]]
            fields |= {"slot": shown.slot, "earlier": earlier}
        values = {"outcomes": lesson.outcomes, "increments": lesson.increments}
        return fields | {name: each for name, each in values.items() if each}

    def bodies(self, request: bytes) -> list[bytes]:
        """A body of `/learn` for each lesson."""
        labels = (msgspec.json.encode(self.taught_by(each)) for each in self.lessons)
        return [b"%b,%b" % (request[:-1], each[1:]) for each in labels]


class Report(Versioned, kw_only=True, omit_defaults=True):
    """The head of a `report` entry: a reward by subject. The payload has the subject and action."""

    outcomes: dict[str, float]
    group: Group | None = None
    event_id: str | None = None
    """Of the decision that it went to, if any."""
    slot: str | None = None
    delay: int | None = None
    is_plain: bool = False
    """Whether that decision is one without `outcomes`."""
    receipt: bytes = b""
    """The key of the cell that knows its `reward_id`."""
    forgets: int = 0
    """The uptime at which that cell goes."""
