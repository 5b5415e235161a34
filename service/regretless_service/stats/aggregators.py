"""Statistics added up from the log, so that every replica has the same, and checkpoints keep them.

To add some, subclass `Aggregator` and add a line to `AGGREGATORS`. Its fields are its stored
state. They need defaults, from which one that an older checkpoint lacks starts, and they keep their
stored names: a checkpoint with a name that is not known here is refused.
"""

from typing import Any

from msgspec import Struct, field

from regretless_service.log.decisions import Closed
from regretless_service.log.records import Record
from regretless_service.log.specs import Spec
from regretless_service.stats.traffic import Arrivals, Shares, join_rate
from regretless_service.stats.unique_features import Identifiers
from regretless_service.stats.verdict import RunningVerdict
from regretless_service.store.log import MADE, Entry, body_of

ENOUGH = 10
"""Events that make a pattern."""

RECENT = 1000
"""Events that a moving average spans."""


class Aggregator(Struct, forbid_unknown_fields=True):
    """A summary of a model's log. It must depend on nothing but the entries, and never raise."""

    def add(self, entry: Entry, record: Record) -> None:
        """Take in the next entry, of whatever kind."""
        raise NotImplementedError

    def report(self, spec: Spec, stats: dict[str, Any]) -> None:
        """Add to a model's `stats`, which has the engine's figures and the store's counters."""
        raise NotImplementedError

    def report_at(self, uptime: int, spec: Spec, stats: dict[str, Any]) -> None:
        """`report`, for an aggregator that needs to know up to when the store has been swept."""
        self.report(spec, stats)


class ClicksOnly(Aggregator):
    """Notices an application that reports only good outcomes while learning at each reward.

    Its clicks are then learned at once and its non-clicks a window later, which flatters whatever
    was shown last.
    """

    rewarded: int = 0
    unrewarded: int = 0
    lowest: float | None = None
    highest: float | None = None

    def add(self, entry: Entry, record: Record) -> None:
        if not isinstance(record, Closed) or record.decision.rewards.learn_at != "reward":
            return
        for slot in record.slots:
            if slot.reports and (reward := slot.reward) is not None:
                self.rewarded += 1
                self.lowest = reward if self.lowest is None else min(self.lowest, reward)
                self.highest = reward if self.highest is None else max(self.highest, reward)
            else:
                self.unrewarded += slot.seen

    def report(self, spec: Spec, stats: dict[str, Any]) -> None:
        default = spec.rewards.default
        if spec.rewards.learn_at != "reward" or default is None or self.lowest is None:
            return
        # Until the first windows end, the only sign is one reward value and many decisions waiting.
        waiting = stats["pending"] if self.lowest == self.highest else 0
        silent = self.unrewarded + waiting >= max(ENOUGH, self.rewarded / 20)
        if self.rewarded >= ENOUGH and self.lowest > default and silent:
            detail = (
                "Only rewards above the default are reported, so they are learned a whole window "
                "before the decisions that earn nothing. Set `rewards.learn_at` to `window_end`."
            )
            stats["hints"].append({"code": "clicks_only", "detail": detail})


class Agreement(Aggregator):
    """How often an apprentice's best-scored action was the baseline, in recent closed decisions."""

    decisions: int = 0
    share: float | None = None

    def add(self, entry: Entry, record: Record) -> None:
        if entry.kind in (b"reset", b"load"):
            self.decisions, self.share = 0, None
        elif isinstance(record, Closed) and record.decision.mode == "apprentice":
            choice = record.decision.choice
            agrees = choice is not None and choice.best == choice.picks[0].baseline
            self.decisions += 1
            share = self.share or 0.0
            self.share = share + (agrees - share) / min(self.decisions, RECENT)

    def report(self, spec: Spec, stats: dict[str, Any]) -> None:
        if spec.mode == "apprentice":
            stats["agreement"] = self.share


class Dates(Aggregator):
    """When the model last started afresh, and when its log last grew."""

    created: int = 0
    modified: int = 0

    def add(self, entry: Entry, record: Record) -> None:
        self.modified = entry.time
        if entry.kind in (b"create", b"reset", b"load"):
            self.created = entry.time

    def report(self, spec: Spec, stats: dict[str, Any]) -> None:
        """Dates are no part of `stats`."""


class Evaluation(Aggregator):
    """Whether a bandit beats its baseline, since it was last reset or replaced."""

    standings: RunningVerdict = field(default_factory=RunningVerdict)

    def add(self, entry: Entry, record: Record) -> None:
        if isinstance(record, Closed) and record.slots:
            self.standings.add(entry, record)
        elif entry.kind in (b"reset", b"load"):
            self.standings = RunningVerdict(since=entry.time)

    def report_at(self, uptime: int, spec: Spec, stats: dict[str, Any]) -> None:
        if spec.task == "bandit":
            stats["evaluation"] = self.standings.report(spec.mode, uptime)


class Traffic(Aggregator):
    """Each action's share of a bandit's choices, and how its rewards arrive."""

    shares: Shares = field(default_factory=Shares)
    arrivals: Arrivals = field(default_factory=Arrivals)

    def add(self, entry: Entry, record: Record) -> None:
        if isinstance(record, Closed):
            self.arrivals.add(record)
            for slot in record.slots:
                if slot.seen:
                    self.shares.add(slot.pick.action)
        elif entry.kind in (b"reset", b"load"):
            self.shares = Shares()

    def report(self, spec: Spec, stats: dict[str, Any]) -> None:
        if spec.task == "bandit":
            stats["action_shares"] = self.shares.report()
            stats["join_rate"] = join_rate(stats)
            stats["reward_delays"] = self.arrivals.histogram()
            stats["hints"] += self.arrivals.hints(stats)


class UniqueFeatures(Aggregator):
    """Notices a feature that is a unique id."""

    identifiers: Identifiers = field(default_factory=Identifiers)

    def add(self, entry: Entry, record: Record) -> None:
        if entry.kind in (MADE, b"example") and self.identifiers.is_due():
            self.identifiers.read(body_of(entry.payload))

    def report(self, spec: Spec, stats: dict[str, Any]) -> None:
        stats["hints"] += self.identifiers.hints(spec.engine["features"]["text"])


AGGREGATORS: dict[str, type[Aggregator]] = {
    "evaluation": Evaluation,
    "clicks_only": ClicksOnly,
    "agreement": Agreement,
    "traffic": Traffic,
    "unique_features": UniqueFeatures,
    "dates": Dates,
}
