"""Feeds a holdout's comparison from the log, and stops a model that does worse."""

from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec import Raw, Struct, field

from regretless.inputs.requests import PLAIN
from regretless_service.log.changes import Change
from regretless_service.log.decisions import Closed, Decision, aggregate
from regretless_service.log.logged_json import subject_of
from regretless_service.log.outcomes import Report, Step
from regretless_service.log.records import Record
from regretless_service.log.spec_fields import Holdout
from regretless_service.log.specs import Spec
from regretless_service.stats.aggregator import Aggregator
from regretless_service.stats.hints.wording import hint
from regretless_service.stats.lift.checks import Checks
from regretless_service.stats.lift.comparison import Comparison
from regretless_service.stats.lift.findings import ALPHA, finding
from regretless_service.stats.lift.inference import Difference
from regretless_service.store.interface import Moment
from regretless_service.store.log import Entry, body_of

LONGEST_VALUE = 100
"""Characters of a segment's name."""
_RAREST_CHECK, _CAUTION = 1000, 400
"""A gap of g deviations takes about n·g² events to close. It is checked so many times in those."""

_decode_fields = msgspec.json.Decoder(dict[str, Raw]).decode


class Stop(Struct):
    outcome: str
    time: int


class Lift(Aggregator):
    """It counts what was reported, when it is logged, and no defaults."""

    holdout: Holdout | None = None
    is_paused: bool = False
    worths: dict[str, float] = field(default_factory=dict)
    signs: dict[str, float] = field(default_factory=dict)
    comparison: Comparison = field(default_factory=Comparison)
    checks: Checks = field(default_factory=Checks)
    stop: Stop | None = None
    events: int = 0
    next_check: int = 0

    def add(self, entry: Entry, record: Record) -> None:
        if type(record) is Change:
            self._changed(entry, record.spec)
        if self.holdout is None or self.stop:
            return
        if type(record) is Decision:
            self._decided(entry, record)
        elif type(record) is Closed:
            self._closed(entry, record)
        elif type(record) is Step and self._counts(record.waiting.group, record.waiting.time):
            gains = [(g.outcome, g.change, g.delay) for g in record.gains if not g.by_subject]
            self._earned(entry, record.waiting.group, record.event_id, gains)
        elif type(record) is Report and self._counts(record.group, entry.time):
            subject = subject_of(entry.payload) or ""
            self.comparison.meet(self.comparison.group(record.group or ""), subject, 0.0, list)
            gains = [(name, value, record.delay) for name, value in record.outcomes.items()]
            self._earned(entry, record.group, "", gains)
        if self.holdout.stop_if_worse and self.events >= self.next_check:
            self._check(self.holdout.stop_if_worse, entry.time)

    def _changed(self, entry: Entry, spec: Spec) -> None:
        old, new = self.holdout, spec.holdout
        is_paused = spec.mode == "apprentice"
        is_another = (old and old.share) != (new and new.share) or self.is_paused > is_paused
        if is_another or entry.kind in (b"reset", b"resume"):
            self.comparison, self.checks, self.events = Comparison(entry.time), Checks(), 0
            self.stop = None
        if self.stop and not (new and self.stop.outcome in new.stop_if_worse):
            self.stop = None
        self.holdout, self.is_paused, self.next_check = new, is_paused, 0
        self.comparison.segment_by(new.segments if new else ())
        self.worths = {name: each.worth for name, each in spec.outcomes.items()} or {PLAIN: 1.0}
        costs = {name for name, each in spec.outcomes.items() if each.budget and not each.worth}
        self.signs = {
            name: -1.0 if worth < 0 or name in costs else 1.0 for name, worth in self.worths.items()
        }

    def _counts(self, group: str | None, time: int) -> bool:
        return group is not None and time >= self.comparison.since and not self.is_paused

    def _decided(self, entry: Entry, decision: Decision) -> None:
        choice, comparison = decision.choice, self.comparison
        if choice is None or not self._counts(decision.group, decision.time):
            return
        subject = subject_of(entry.payload)
        self.checks.visits += subject is not None
        self.checks.anonymous += subject is None
        self.events += 1
        comparison.meet(
            comparison.group(decision.group or ""),
            decision.event_id if subject is None else subject,
            choice.scores[choice.ranking.index(choice.picks[0].baseline)],
            lambda: [_value_in(body_of(entry.payload), name) for name in comparison.fields],
        )

    def _closed(self, entry: Entry, closed: Closed) -> None:
        decision, gains = closed.decision, []
        for slot in closed.slots if self._counts(decision.group, decision.time) else ():
            if reports := [each for each in slot.reports if not each.by_subject]:
                value = aggregate(reports, decision.rewards) or 0.0
                gains.append((PLAIN, value, reports[0].time - decision.time))
        self._earned(entry, decision.group, decision.event_id, gains)

    def _earned(
        self,
        entry: Entry,
        group_name: str | None,
        event_id: str,
        gains: Iterable[tuple[str, float, int | None]],
    ) -> None:
        if not (gains and group_name):
            return
        comparison, subject = self.comparison, subject_of(entry.payload) or event_id
        group, comparison.last = comparison.group(group_name), entry.time
        self.checks.hear(group_name, entry.time)
        self.events += 1
        for outcome, amount, delay in gains:
            comparison.earn(group, subject, outcome, amount)
            if amount and delay is not None:
                comparison.note_delay(group, outcome, delay)

    def _check(self, outcomes: Iterable[str], time: int) -> None:
        gap = 3.0
        for name in outcomes:
            model, holdout = self.comparison.sums({name: 1.0})
            difference = Difference.of(model, holdout, ALPHA / len(self.worths))
            if difference and difference.scale:
                radius = difference.reach() * difference.deviation
                room = self.signs[name] * difference.estimate + radius
                room += self.comparison.doubt(difference, [name])
                if room < 0 and not self.stop:
                    self.stop = Stop(name, time)
                gap = min(gap, room / difference.deviation)
        self.next_check = self.events + 1 + min(int(self.events * gap**2 / _CAUTION), _RAREST_CHECK)

    def summary(self) -> dict[str, Any]:
        """All of `stats.lift` but its segments."""
        comparison, alpha = self.comparison, ALPHA / len(self.worths)
        outcomes = {
            name: finding(comparison, {name: 1.0}, alpha, sign) for name, sign in self.signs.items()
        }
        facts = {
            "since": comparison.since,
            "stopped": self.stop is not None,
            "confidence": 1 - ALPHA,
        }
        return finding(comparison, self.worths, ALPHA) | facts | {"outcomes": outcomes}

    def report(self, spec: Spec, stats: dict[str, Any], now: Moment) -> None:
        if self.holdout is None:
            return
        lift = stats["lift"] = self.summary() | {
            "segments": {name: {} for name in self.comparison.fields}
        }
        segments = list(self.comparison.segments())
        for name, value, segment in segments:
            alpha = ALPHA / len(segments)
            lift["segments"][name][value] = finding(
                self.comparison, self.worths, alpha, 1.0, segment
            )
        stats["hints"] += self.checks.hints(self.comparison, self.holdout.share)
        if self.stop:
            cause = (
                f"Everyone gets the baseline, as `{self.stop.outcome}` was worse than in the "
                "holdout"
            )
            remedy = (
                f"{lift['outcomes'][self.stop.outcome]['detail']} Mend the cause or roll back, "
                "then POST /models/{name}/holdout/resume."
            )
            stats["hints"].append(hint("stopped", cause, remedy, self.stop.time))


def _value_in(body: bytes, path: str) -> str | None:
    """A string, number or boolean among a request's features, as text. A dot enters an object."""
    value = bytes(_decode_fields(body).get("features", b"")) if body else b""
    rest = path
    while rest:
        fields = _decode_fields(value) if value.startswith(b"{") else {}
        name, _, rest = (rest, "", "") if rest in fields else rest.partition(".")
        value = bytes(fields.get(name, b""))
    if value[:1] in (b"", b"{", b"[", b"n"):
        return None
    text: str = msgspec.json.decode(value) if value.startswith(b'"') else value.decode()
    return text[:LONGEST_VALUE]
