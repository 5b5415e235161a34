"""What is stored about a model itself: its record, and the entries that change it."""

from typing import Any, Literal

import msgspec
from msgspec import Struct

from regretless.inputs.label_change import AnyChange
from regretless_service.log.specs import Spec, SubmittedSpec
from regretless_service.log.versions import Versioned
from regretless_service.store.blobs import Blob


class Period(Struct, frozen=True):
    """A time whose decisions and examples are not learned from. Both ends belong to it."""

    start: int
    end: int
    asked_end: int = 0
    """What the call said, which may have lain in the future. A retry says the same."""
    count: int = 0
    """How many of them had been learned when it was forgotten."""
    snapshot: str = ""
    """The one that undoes that."""


Periods = tuple[Period, ...]


def covers(periods: Periods, time: int) -> bool:
    """Whether one of the periods has that time."""
    return any(period.start <= time <= period.end for period in periods)


class Origin(Struct, frozen=True):
    """How far into a model's own log the weights of a file go."""

    kind: Literal["snapshot", "promotion", "forgetting"]
    sequence: int
    """Of the last entry that they have. 0 if format 1 did not say."""
    time: int
    """No entry that they have is later."""
    forgotten: Periods
    first: int = 1
    """The entry from which a promoted candidate learned."""

    def omits_just(self, periods: Periods) -> bool:
        """Whether they are what they would be, had these been the forgotten periods all along."""
        theirs, wanted = (
            {(each.start, each.end) for each in given if each.start <= self.time}
            for given in (self.forgotten, periods)
        )
        return theirs == wanted


class Snapshot(Struct, frozen=True):
    """A model as it was, kept under a name."""

    file: Blob
    spec: Spec
    time: int
    """Milliseconds since 1970."""
    model_version: int
    size: int
    sequence: int = 0
    forgotten: Periods = ()

    @property
    def origin(self) -> Origin:
        return Origin("snapshot", self.sequence, self.time, self.forgotten)


class Promotion(Struct, frozen=True):
    """A what-if's candidate that took a model's place, and the snapshot that undoes that."""

    evaluation: str
    candidate: int
    snapshot: str

    def repeats(self, other: "Promotion | None") -> bool:
        """Whether `other` promoted the same candidate."""
        same = self.evaluation, self.candidate
        return other is not None and (other.evaluation, other.candidate) == same


class ModelRecord(Versioned):
    """What is known of a model without following its log."""

    spec: Spec
    readings: list[SubmittedSpec]
    """The spec that created it, then the last one that changed it."""
    revision: int = 0
    snapshots: dict[str, Snapshot] = msgspec.field(default_factory=dict)
    notes: dict[str, dict[str, Any]] = msgspec.field(default_factory=dict)
    """Settings that an API keeps with the model, and that the service does not read."""
    promotion: Promotion | None = None
    """What gave the model its weights, until they are reset or replaced."""
    forgotten: Periods = ()
    had_catalogue: bool = False
    """Whether an earlier spec had one. What it stored is kept, so erasure must look there."""


class Change(Versioned):
    """The model was created, given a new spec, reset or replaced by a file, or a label changed."""

    spec: Spec
    file: Blob | None = None
    label: AnyChange | None = None
    origin: Origin | None = None
    """That of `file`, unless it was uploaded."""
    forgotten: Periods = ()
    """Like `spec`, all that hold from here on."""
