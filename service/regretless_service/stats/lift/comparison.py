"""What the subjects of each group have earned, in all and by segment, in bounded memory."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import xxhash
from msgspec import Struct, field

from regretless_service.stats.lift.inference import Difference, Floats, Sums
from regretless_service.stats.lift.roster import FINGERPRINT_BITS, Roster

BUCKETS, SEGMENT_BUCKETS = 4096, 128
_VALUE_BITS = 6
MOST_VALUES = 2**_VALUE_BITS - 1
"""Of one field, as they come. A subject with another is in none of that field's segments."""

SUBJECTS, COVARIATE = "#subjects", "#covariate"
_UNEQUAL_DELAYS = 4.0
"""Standard errors."""


class Table(Struct):
    """For each outcome, and for two names that none can have, a sum for each bucket."""

    size: int
    columns: dict[str, bytearray] = field(default_factory=dict)

    def add(self, name: str, bucket: int, amount: float) -> None:
        if name not in self.columns:
            self.columns[name] = bytearray(8 * self.size)
        memoryview(self.columns[name]).cast("d")[bucket % self.size] += amount

    def sums(self, worths: Mapping[str, float]) -> Sums:
        values = np.zeros(self.size)
        for name, worth in worths.items():
            values += worth * self._column(name)
        return Sums(self._column(SUBJECTS), self._column(COVARIATE), values)

    def _column(self, name: str) -> Floats:
        return np.frombuffer(self.columns.get(name) or bytes(8 * self.size))


class Lateness(Struct):
    """The delays of one outcome's reports, in milliseconds."""

    count: int = 0
    total: float = 0.0
    squares: float = 0.0


class Group(Struct):
    roster: Roster = field(default_factory=Roster)
    overall: Table = field(default_factory=lambda: Table(BUCKETS))
    segments: dict[int, Table] = field(default_factory=dict)
    """By a note that has just one field's value."""
    lateness: dict[str, Lateness] = field(default_factory=dict)
    subjects: int = 0
    squared_weights: int = 0


class Comparison(Struct):
    """A subject is in the segments of its first decision, which the model cannot have moved."""

    since: int = 0
    last: int = 0
    """The time of its last report."""
    model: Group = field(default_factory=Group)
    holdout: Group = field(default_factory=Group)
    fields: list[str] = field(default_factory=list)
    values: list[dict[str, int]] = field(default_factory=list)
    """For each of `fields`, the number of each value, from 1."""

    def group(self, name: str) -> Group:
        return self.holdout if name == "holdout" else self.model

    def segment_by(self, fields: Sequence[str]) -> None:
        """Other fields start all segments afresh, with the subjects who come from now on."""
        if list(fields) != self.fields:
            self.fields, self.values = list(fields), [{} for _ in fields]
            for group in (self.model, self.holdout):
                group.segments = {}
                group.roster.clear_notes()

    def meet(
        self, group: Group, subject: str, covariate: float, values: Callable[[], list[str | None]]
    ) -> None:
        """Count a subject if it is new. `values` are those of its `fields`."""
        bucket, fingerprint = _hash(subject)
        weight = group.roster.weight_of(fingerprint)
        if not weight or group.roster.note_of(fingerprint) is not None:
            return
        note = self._note(values()) if self.fields else 0
        group.roster.add(fingerprint, note)
        group.subjects += weight
        group.squared_weights += weight**2
        for table in (group.overall, *_tables(group, note)):
            table.add(SUBJECTS, bucket, weight)
            table.add(COVARIATE, bucket, weight * covariate)

    def earn(self, group: Group, subject: str, outcome: str, amount: float) -> None:
        """A segment has only the subjects that the roster keeps, by their weights."""
        bucket, fingerprint = _hash(subject)
        group.overall.add(outcome, bucket, amount)
        if self.fields and (note := group.roster.note_of(fingerprint)):
            for table in _tables(group, note):
                table.add(outcome, bucket, group.roster.weight_of(fingerprint) * amount)

    def note_delay(self, group: Group, outcome: str, delay: int) -> None:
        own = group.lateness.setdefault(outcome, Lateness())
        own.count, own.total, own.squares = own.count + 1, own.total + delay, own.squares + delay**2

    def sums(self, worths: Mapping[str, float], segment: int = 0) -> list[Sums]:
        """The model's, then the holdout's."""
        return [
            (group.segments.get(segment, Table(1)) if segment else group.overall).sums(worths)
            for group in (self.model, self.holdout)
        ]

    def segments(self) -> Iterator[tuple[str, str, int]]:
        """Each one's field and value, and what `sums` knows it by."""
        for place, (name, values) in enumerate(zip(self.fields, self.values)):
            for value, number in values.items():
                yield name, value, number << place * _VALUE_BITS

    def doubt(self, difference: Difference, outcomes: Sequence[str]) -> float:
        """How much of a difference may only be that one group reports sooner.

        Under steady traffic for a time T, a mean delay of d leaves d/T of the reports to come.
        That is doubled, as the delays seen so far are the shorter ones.
        """
        gap = 0.0
        for outcome in outcomes:
            own = [group.lateness.get(outcome) for group in (self.model, self.holdout)]
            if own[0] and own[1]:
                count = own[0].count + own[1].count
                mean = (own[0].total + own[1].total) / count
                variance = max((own[0].squares + own[1].squares) / count - mean**2, 0.0)
                apart = abs(own[0].total / own[0].count - own[1].total / own[1].count)
                error = math.sqrt(variance * (1 / own[0].count + 1 / own[1].count))
                gap = max(gap, apart if apart > _UNEQUAL_DELAYS * error else 0.0)
        size = max(abs(difference.model), abs(difference.holdout))
        return size * min(2.0 * gap / max(self.last - self.since, 1), 1.0)

    def _note(self, values: list[str | None]) -> int:
        note = 0
        for place, (value, known) in enumerate(zip(values, self.values)):
            if value is not None and value not in known and len(known) < MOST_VALUES:
                known[value] = len(known) + 1
            note |= (0 if value is None else known.get(value, 0)) << place * _VALUE_BITS
        return note


def _hash(subject: str) -> tuple[int, int]:
    """A bucket and a fingerprint, which are independent. Checkpoints depend on them."""
    digest = xxhash.xxh3_64_intdigest(subject.encode())
    return digest % BUCKETS, digest >> (64 - FINGERPRINT_BITS)


def _tables(group: Group, note: int) -> Iterator[Table]:
    mask = MOST_VALUES
    while note:
        if segment := note & mask:
            if segment not in group.segments:
                group.segments[segment] = Table(SEGMENT_BUCKETS)
            yield group.segments[segment]
        note, mask = note & ~mask, mask << _VALUE_BITS
