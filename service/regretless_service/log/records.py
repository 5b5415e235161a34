"""The stored formats of a model's record and of its log's entries. All are JSON.

They are permanent. A new field needs a default, and readers ignore fields that they do not know.
Whatever an earlier release would misread needs a new kind or a higher `FORMAT`: that release then
stops at the entry, and changes nothing.

| kind | head | payload |
|---|---|---|
| `create`, `spec`, `reset`, `load`, `label` | `Change` | |
| `example` | `Example` | the body of `/learn` |
| `decision` | `Decision`, and its `Closing` as the outcome | the body of `/predict` |
"""

import functools
import math
from typing import Any, TypeVar

import msgspec
from msgspec import UNSET, Raw, Struct, UnsetType

from regretless.inputs.label_change import Rename, Restore, Retire
from regretless.inputs.limits import LARGEST_NUMBER
from regretless_service.errors import DamagedError, NewerStateError
from regretless_service.log.specs import Reading, Rewards, Spec
from regretless_service.store.log import Entry
from regretless_service.store.operations import SignalKind

FORMAT = 1


class Versioned(Struct, kw_only=True):
    """A stored JSON object."""

    format: int = FORMAT


class Blob(Struct, frozen=True):
    """Bytes that are stored in chunks."""

    id: str
    chunks: int
    checksum: str
    """XXH3, 128 bits."""


class Snapshot(Struct, frozen=True):
    """A model as it was, kept under a name."""

    file: Blob
    spec: Spec
    time: int
    """Milliseconds since 1970."""
    model_version: int
    size: int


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
    readings: list[Reading]
    """The spec that created it, then the last one that changed it."""
    revision: int = 0
    snapshots: dict[str, Snapshot] = msgspec.field(default_factory=dict)
    notes: dict[str, dict[str, Any]] = msgspec.field(default_factory=dict)
    """Settings that an API keeps with the model, and that the loop does not read."""
    promotion: Promotion | None = None
    """What gave the model its weights, until they are reset or replaced."""


class Change(Versioned):
    """The model was created, given a new spec, reset or replaced by a file, or a label changed."""

    spec: Spec
    file: Blob | None = None
    label: Rename | Retire | Restore | None = None


class Example(Versioned):
    """The model was taught."""

    event_id: str | None = None
    weight: float | UnsetType = UNSET
    """For a label that was asked for, the weight to learn it with, in place of the body's."""


class Choice(Struct, omit_defaults=True, gc=False):
    """The action that a decision chose, or chose for one slot."""

    action: str
    probability: float
    baseline: str
    eligible: int
    slot: str | None = None
    distribution: dict[str, float] | None = None
    """A slot's. That of a plain decision is in its answer's `ranking`."""


class Decision(Versioned):
    """A decision, as it is stored before it is answered."""

    event_id: str
    time: int
    """Milliseconds since 1970. The entry's own time is when the decision closed."""
    mode: str
    model_version: int
    rewards: Rewards
    choices: list[Choice]
    """Empty for an active learner's query."""
    answer: Raw
    """As it was given, with its `ranking`."""
    shown_by: tuple[SignalKind, ...] = ()
    """If it was deferred, the signals that make a slot count."""
    preferred: str | None = None
    """For an apprentice, the action that scored best (in the first slot)."""
    uptime: int = 0
    """`time`, on the clock that windows run on."""


class Report(Struct, omit_defaults=True, gc=False):
    """A signal about a decision, or about one `slot` of it."""

    time: int
    reward: float | None = None
    reward_id: str | None = None
    kind: SignalKind = "reward"
    slot: str | None = None


class Closing(Struct, gc=False):
    """How a decision ended. The store writes it."""

    closed_by: str
    """`reward`, `window`, `cancel`, or `limit` for a decision with too many rewards."""
    signals: list[Report]


class ClosedSlot(Struct, gc=False):
    """What came of one slot of a slate, or of a plain decision."""

    id: str | None
    """None for a plain decision."""
    action: str
    probability: float
    """Given the actions of the earlier slots."""
    baseline: str
    """What the application would have chosen: its first eligible action."""
    eligible: int
    """The number of actions that could have been chosen."""
    seen: bool
    """False if it was cancelled, or deferred and never activated."""
    reward: float | None
    """What it teaches, the default included; None if it was not seen, or was dropped."""
    reports: list[Report]
    """The rewards that were reported, in order."""
    source: dict[str, float] | Raw
    """What `distribution` is read from."""

    @property
    def distribution(self) -> dict[str, float]:
        """The chance of each action. One that is absent had none."""
        if isinstance(self.source, dict):
            return self.source
        ranking = msgspec.json.decode(self.source)["ranking"]
        return {entry["id"]: entry["probability"] for entry in ranking}


class Closed(Struct, dict=True):
    """A decision with all that was reported about it. Read it through `slots`."""

    decision: Decision
    closing: Closing

    @functools.cached_property
    def slots(self) -> list[ClosedSlot]:
        """Each slot of a slate, in order, or the only one of a plain decision."""
        return [self._close(choice) for choice in self.decision.choices]

    def _close(self, choice: Choice) -> ClosedSlot:
        decision = self.decision
        signals = [signal for signal in self.closing.signals if signal.slot in (None, choice.slot)]
        kinds = {signal.kind for signal in signals}
        shown = not decision.shown_by or not kinds.isdisjoint(decision.shown_by)
        seen = shown and "cancel" not in kinds
        reports = [signal for signal in signals if signal.kind == "reward"]
        return ClosedSlot(
            choice.slot,
            choice.action,
            choice.probability,
            choice.baseline,
            choice.eligible,
            seen,
            _aggregate(reports, decision.rewards) if seen else None,
            reports,
            choice.distribution or decision.answer,
        )


def _aggregate(reports: list[Report], settings: Rewards) -> float | None:
    rewards = [report.reward for report in reports if report.reward is not None]
    if not rewards:
        return settings.default
    if settings.aggregate == "sum":
        return max(-LARGEST_NUMBER, min(math.fsum(rewards), LARGEST_NUMBER))
    return max(rewards) if settings.aggregate == "max" else rewards[0]


Record = Change | Example | Closed

V = TypeVar("V", bound=Versioned)
encode = msgspec.json.encode
_decode_closing = msgspec.json.Decoder(Closing).decode


def load(kind: type[V], data: bytes) -> V:
    """Decode a stored object, unless a later release wrote it."""
    try:
        try:
            value = msgspec.json.decode(data, type=kind)
        except msgspec.ValidationError:
            _refuse_newer(msgspec.json.decode(data, type=Versioned))
            raise
    except msgspec.DecodeError as error:
        raise DamagedError(f"a stored {kind.__name__} cannot be read: {error}") from None
    _refuse_newer(value)
    return value


def _refuse_newer(value: Versioned) -> None:
    if value.format > FORMAT:
        raise NewerStateError("a part of this model")


def record_of(entry: Entry) -> Record:
    """What an entry says."""
    match entry.kind:
        case b"decision":
            return Closed(load(Decision, entry.head), _decode_closing(entry.outcome))
        case b"example":
            return load(Example, entry.head)
        case b"create" | b"spec" | b"reset" | b"load" | b"label":
            return load(Change, entry.head)
    raise NewerStateError(f"entry {entry.sequence} of this model's log")


def lessons_of(record: Example | Closed, body: bytes) -> list[bytes]:
    """What an entry teaches, as bodies of `/learn`: one for each slot that has a reward."""
    if isinstance(record, Example):
        return [body if record.weight is UNSET else _spliced(body, {"weight": record.weight})]
    lessons = []
    for position, slot in enumerate(record.slots):
        if slot.reward is not None:
            label: dict[str, object] = {
                "action": slot.action,
                "probability": slot.probability,
                "reward": slot.reward,
            }
            if slot.id is not None:
                earlier = [other.action for other in record.slots[:position]]
                label |= {"slot": slot.id, "earlier": earlier}
            lessons.append(_spliced(body, label))
    return lessons


def _spliced(body: bytes, fields: dict[str, object]) -> bytes:
    """`body` with `fields` last, where they count."""
    return b"%b,%b" % (body[: body.rfind(b"}")], encode(fields)[1:])
