"""What a model is asked: one item of a call, decoded, beside the bytes it was sent as."""

import os
import time
from typing import Annotated, Any, ClassVar, NamedTuple

from msgspec import Meta, Struct

from regretless.inputs.requests import EventId, Id, Number
from regretless.inputs.subject import LearnAbout, PredictAbout, Subject
from regretless_service.store.operations import SignalKind

Answer = dict[str, Any]
ModelName = Annotated[str, Meta(min_length=1)]


class PredictItem(PredictAbout, kw_only=True):
    """A question to a model."""

    defer: bool | None = None

    shown_by: ClassVar[tuple[SignalKind, ...]] = ("activate", "reward")
    """The signals that make a deferred decision count."""
    waits_for_window: ClassVar[bool] = False
    """Whether it is learned at its window's end, whatever the spec says."""


class LearnItem(LearnAbout, kw_only=True):
    """An example with its label."""


class SignalCall(Struct, forbid_unknown_fields=True, kw_only=True, gc=False):
    """Something to report about a decision, or about one of its slots."""

    model: ModelName | None = None
    event_id: EventId
    slot: Id | None = None

    kind: ClassVar[SignalKind]


class RewardCall(SignalCall, kw_only=True):
    """A `reward` or `outcomes`, for an `event_id` or for a `subject`'s latest decision."""

    event_id: EventId | None = None  # type: ignore[assignment]
    subject: Subject | None = None
    action: Id | None = None
    reward: Number | None = None
    outcomes: Annotated[dict[str, Number], Meta(min_length=1)] | None = None
    reward_id: Annotated[str, Meta(min_length=1)] | None = None

    kind: ClassVar[SignalKind] = "reward"


class ActivateCall(SignalCall, kw_only=True):
    """A deferred decision, or one of its slots, that was seen."""

    kind: ClassVar[SignalKind] = "activate"


class CancelCall(SignalCall, kw_only=True):
    """A decision, or one of its slots, that nobody saw."""

    kind: ClassVar[SignalKind] = "cancel"


class Sent(NamedTuple):
    """An item and its JSON. The JSON is what is stored and learned from."""

    body: bytes
    request: PredictItem | LearnItem
    """What `input` says."""
    resolved: bytes = b""
    """The body with what the server has added to it, if anything. It is stored beside `body`."""
    bare: bytes = b""
    """What was sent, if `body` has gained the features of an earlier request."""

    @property
    def input(self) -> bytes:
        """What the engine reads."""
        return self.resolved or self.body

    @property
    def subject(self) -> str | None:
        return None if self.request.subject is None else str(self.request.subject)


def mint_id() -> str:
    """An id that cannot be guessed. Ids sort by time, which keeps a store's index writes local."""
    return f"{time.time_ns() // 1_000_000:012x}{os.urandom(10).hex()}"
