"""What each kind of entry says, and what it teaches.

| kind | head | payload |
|---|---|---|
| `create`, `spec`, `reset`, `load`, `label`, `resume` | `Change` | |
| `example` | `Example` | the body of `/learn` |
| `made` | `Decision` | the body of `/predict` |
| `decision` | the same, with its `Closing` as the outcome | the same, stored once |
| `catalogue` | `CatalogueEdit` | items, likes, or subjects to erase |
| `opened` | `Decision` that has outcomes | the body of `/predict` |
| `outcome` | `Step` | that body, with only the actions shown |
| `report` | `Report` | the subject and the action |

A closing repeats its decision, so that it can be learned however long ago that was trimmed.
"""

import msgspec
from msgspec import UNSET, UnsetType

from regretless.host import Observation, TrainingExample
from regretless_service.errors import DamagedError, NewerStateError
from regretless_service.log.catalogue import CATALOGUE, CatalogueEdit
from regretless_service.log.changes import Change, Periods, covers
from regretless_service.log.decisions import Closed, Closing, Decision, close
from regretless_service.log.format_1 import migrate_decision
from regretless_service.log.outcomes import OPENED, REPORT, STEP, Report, Step
from regretless_service.log.versions import Versioned, load
from regretless_service.store.log import MADE, Entry, input_of

CHANGES = (b"create", b"spec", b"reset", b"load", b"label", b"resume")


class Example(Versioned):
    """The model was taught."""

    event_id: str | None = None
    weight: float | UnsetType = UNSET
    """For a label that was asked for, the weight to learn it with, in place of the body's."""


Record = Change | Example | Decision | Closed | Step | Report | CatalogueEdit

_decode_closing = msgspec.json.Decoder(Closing).decode


def load_decision(head: bytes) -> Decision:
    """A decision of any release."""
    try:
        return load(Decision, head)
    except DamagedError:
        return migrate_decision(head)


def record_of(entry: Entry) -> Record:
    """What an entry says."""
    if entry.kind in (MADE, OPENED):
        return load(Decision, entry.head)
    if entry.kind == STEP:
        return load(Step, entry.head)
    if entry.kind == REPORT:
        return load(Report, entry.head)
    if entry.kind == b"decision":
        return close(load_decision(entry.head), _decode_closing(entry.outcome))
    if entry.kind == b"example":
        return load(Example, entry.head)
    if entry.kind == CATALOGUE:
        return load(CatalogueEdit, entry.head)
    if entry.kind in CHANGES:
        return load(Change, entry.head)
    raise NewerStateError(f"entry {entry.sequence} of this model's log")


def time_of(entry: Entry, record: Record) -> int:
    """When the decision was made, or else when the entry was logged."""
    if isinstance(record, Step):
        return record.waiting.time
    if isinstance(record, Decision):
        return record.time
    return record.decision.time if isinstance(record, Closed) else entry.time


def is_held_out(record: Example | Closed | Step) -> bool:
    if isinstance(record, Example):
        return False
    return (record.decision if isinstance(record, Closed) else record.waiting).group == "holdout"


def examples_in(entry: Entry, record: Record, forgotten: Periods) -> list[TrainingExample]:
    """What an entry teaches: itself, or each slot that has a reward. If erased, nothing."""
    if not isinstance(record, Example | Closed | Step) or not entry.payload or is_held_out(record):
        return []
    if forgotten and covers(forgotten, time_of(entry, record)):
        return []
    body = input_of(entry.payload)
    if isinstance(record, Example):
        return [TrainingExample(body, weight=None if record.weight is UNSET else record.weight)]
    if isinstance(record, Step):
        return list(map(TrainingExample, record.bodies(body)))
    shown = [slot.pick.action for slot in record.slots]
    return [
        TrainingExample(
            body, Observation(action, slot.pick.probability, slot.reward, shown[:place])
        )
        for place, (action, slot) in enumerate(zip(shown, record.slots))
        if slot.reward is not None
    ]
