"""Statistics added up from the log, so that every replica has the same, and checkpoints keep them.

To add some, subclass `Aggregator` and add a line to `AGGREGATORS`. Its fields are its stored
state. They need defaults, from which one that an older checkpoint lacks starts, and they keep their
stored names: a checkpoint with a name that is not known here is refused.
"""

from typing import Any

from msgspec import field

from regretless_service.log.decisions import Closed, Decision
from regretless_service.log.outcomes import Step
from regretless_service.log.records import Record
from regretless_service.log.specs import Spec
from regretless_service.stats.aggregator import Aggregator
from regretless_service.stats.hints.clicks_only import ClicksOnly
from regretless_service.stats.hints.fields import Fields
from regretless_service.stats.hints.rewards import RewardWatch
from regretless_service.stats.history import History
from regretless_service.stats.lift.lift import Lift
from regretless_service.stats.outcomes import Outcomes
from regretless_service.stats.spending import Spending
from regretless_service.stats.traffic import Arrivals, Shares, join_rate
from regretless_service.stats.verdict import RunningVerdict
from regretless_service.store.interface import Moment
from regretless_service.store.log import Entry

RECENT = 1000
"""Events that a moving average spans."""


class Agreement(Aggregator):
    """How often an apprentice's best-scored action was the baseline, in recent decisions."""

    decisions: int = 0
    share: float | None = None

    def add(self, entry: Entry, record: Record) -> None:
        if entry.kind in (b"reset", b"load"):
            self.decisions, self.share = 0, None
        elif isinstance(record, Decision) and record.mode == "apprentice":
            choice = record.choice
            agrees = choice is not None and choice.best == choice.picks[0].baseline
            self.decisions += 1
            share = self.share or 0.0
            self.share = share + (agrees - share) / min(self.decisions, RECENT)

    def report(self, spec: Spec, stats: dict[str, Any], now: Moment) -> None:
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

    def report(self, spec: Spec, stats: dict[str, Any], now: Moment) -> None:
        """Dates are no part of `stats`."""


class Evaluation(Aggregator):
    """Whether a bandit beats its baseline, since it was last reset or replaced."""

    standings: RunningVerdict = field(default_factory=RunningVerdict)

    def add(self, entry: Entry, record: Record) -> None:
        if isinstance(record, Closed) and record.slots:
            self.standings.add(entry, record)
        elif isinstance(record, Step) and record.waiting.closed_by:
            self.standings.add_step(entry, record)
        elif entry.kind in (b"reset", b"load"):
            self.standings = RunningVerdict(since=entry.time)

    def report(self, spec: Spec, stats: dict[str, Any], now: Moment) -> None:
        if spec.task == "bandit":
            stats["evaluation"] = self.standings.report(spec.mode, now.uptime)


class Traffic(Aggregator):
    """Each action's share of the decisions that a bandit made, and how its rewards arrive."""

    shares: Shares = field(default_factory=Shares)
    arrivals: Arrivals = field(default_factory=Arrivals)

    def add(self, entry: Entry, record: Record) -> None:
        if type(record) is Decision:
            for pick in record.picks:
                self.shares.add(pick.action)
        elif type(record) is Closed:
            self.arrivals.add(record)
            if record.decision.format == 1:  # It was not logged when it was made.
                for pick in record.decision.picks:
                    self.shares.add(pick.action)
        elif type(record) is Step:
            for gain in record.gains:
                if gain.delay is not None:
                    self.arrivals.add_delay(gain.delay)
        elif entry.kind in (b"reset", b"load"):
            self.shares = Shares()

    def report(self, spec: Spec, stats: dict[str, Any], now: Moment) -> None:
        if spec.task == "bandit":
            stats["action_shares"] = self.shares.report()
            stats["join_rate"] = join_rate(stats)
            stats["reward_delays"] = self.arrivals.histogram()


AGGREGATORS: dict[str, type[Aggregator]] = {
    "evaluation": Evaluation,
    "clicks_only": ClicksOnly,
    "agreement": Agreement,
    "traffic": Traffic,
    "rewards": RewardWatch,
    "fields": Fields,
    "dates": Dates,
    "outcomes": Outcomes,
    "spending": Spending,
    "lift": Lift,
    "history": History,
}

RETIRED = ("unique_features",)
"""Stored names whose state is dropped: a passing sample, which `fields` takes anew."""
