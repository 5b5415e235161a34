"""The stored formats of a model's record and of its log's entries. All are JSON.

They are permanent. A new field needs a default, and readers ignore fields that they do not know.
Whatever an earlier release would misread needs a new kind or a higher `FORMAT`: that release then
stops at the entry, and changes nothing.

| kind | head | payload |
|---|---|---|
| `create`, `spec`, `reset`, `load` | `Change` | |
| `example` | `Example` | the body of `/learn` |
| `decision` | `Decision`, and its `Closing` as the outcome | the body of `/predict` |
"""

import math
from typing import TypeVar

import msgspec
from msgspec import Raw, Struct

from regretless.limits import LARGEST_NUMBER
from regretless_service.errors import DamagedError, NewerStateError
from regretless_service.loop.specs import Reading, Rewards, Spec
from regretless_service.store.log import Entry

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


class ModelRecord(Versioned):
    """What is known of a model without following its log."""

    spec: Spec
    readings: list[Reading]
    """The spec that created it, then the last one that changed it."""
    revision: int = 0
    snapshots: dict[str, Snapshot] = msgspec.field(default_factory=dict)


class Change(Versioned):
    """The model was created, given a new spec, reset, or replaced by a model file."""

    spec: Spec
    file: Blob | None = None


class Example(Versioned):
    """The model was taught."""

    event_id: str | None = None


class Choice(Struct, gc=False):
    """The action that a decision chose."""

    action: str
    probability: float
    baseline: str
    """What the application would have chosen: its first action that was not excluded."""


class Decision(Versioned):
    """A decision, as it is stored before it is answered."""

    event_id: str
    time: int
    """Milliseconds since 1970. The entry's own time is when the decision closed."""
    mode: str
    model_version: int
    rewards: Rewards
    choices: list[Choice]
    answer: Raw
    """The engine's answer, which has the whole distribution."""


class Report(Struct, omit_defaults=True, gc=False):
    """A signal about a decision: a reward."""

    time: int
    reward: float
    reward_id: str | None = None


class Closing(Struct, gc=False):
    """How a decision ended. The store writes it."""

    closed_by: str
    """`reward`, `window`, or `limit` for a decision with too many rewards."""
    signals: list[Report]


class Closed(Struct):
    """A decision with all that was reported about it."""

    decision: Decision
    closing: Closing

    @property
    def reward(self) -> float | None:
        """What it teaches, under the settings it was made with; None if it was dropped."""
        settings = self.decision.rewards
        rewards = [signal.reward for signal in self.closing.signals]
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
        case b"create" | b"spec" | b"reset" | b"load":
            return load(Change, entry.head)
    raise NewerStateError(f"entry {entry.sequence} of this model's log")


def lesson_of(record: Example | Closed, body: bytes) -> bytes | None:
    """The example that an entry teaches, as a body of `/learn`; None if it teaches nothing."""
    if isinstance(record, Example):
        return body
    if (reward := record.reward) is None:
        return None
    (choice,) = record.decision.choices
    label = encode({"action": choice.action, "probability": choice.probability, "reward": reward})
    return b"%b,%b" % (body[: body.rfind(b"}")], label[1:])
