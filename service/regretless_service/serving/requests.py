"""What the loop is asked: one item of a call, decoded, beside the bytes it was sent as."""

import os
import time
from typing import Annotated, Any, ClassVar, NamedTuple

import msgspec
import xxhash
from msgspec import Meta, Struct

from regretless.inputs.requests import EventId, Id, Number
from regretless.inputs.subject import LearnAbout, PredictAbout
from regretless_service.log.logged_json import values_of
from regretless_service.store.operations import SignalKind

Answer = dict[str, Any]

ENVELOPE = ("model", "min_model_version", "event_id")
"""Fields of a body that address a request, and are no part of what it asks."""


class PredictItem(PredictAbout, kw_only=True):
    """A question to a model."""

    defer: bool | None = None

    shown_by: ClassVar[tuple[SignalKind, ...]] = ("activate", "reward")
    """The signals that make a deferred decision count."""


class LearnItem(LearnAbout, kw_only=True):
    """An example with its label."""


class SignalItem(Struct, forbid_unknown_fields=True, kw_only=True, gc=False):
    """Something to report about a decision, or about one of its slots."""

    event_id: EventId
    slot: Id | None = None

    kind: ClassVar[SignalKind]


class RewardItem(SignalItem, kw_only=True):
    """What came of a decision."""

    reward: Number
    reward_id: Annotated[str, Meta(min_length=1)] | None = None

    kind: ClassVar[SignalKind] = "reward"


class ActivateItem(SignalItem, kw_only=True):
    """A deferred decision, or one of its slots, that was seen."""

    kind: ClassVar[SignalKind] = "activate"


class CancelItem(SignalItem, kw_only=True):
    """A decision, or one of its slots, that nobody saw."""

    kind: ClassVar[SignalKind] = "cancel"


class Sent(NamedTuple):
    """An item and its JSON. The JSON is what is stored and learned from."""

    body: bytes
    request: PredictItem | LearnItem


def mint_id() -> str:
    """An id that cannot be guessed. Ids sort by time, which keeps a store's index writes local."""
    return f"{time.time_ns() // 1_000_000:012x}{os.urandom(10).hex()}"


def fingerprint_of(body: bytes) -> bytes:
    """A quick hash that recognises a retry sent byte for byte."""
    return xxhash.xxh3_64_hexdigest(body).encode()


def same_request(body: bytes, other: bytes) -> bool:
    """Whether two bodies ask the same, whatever their key order, spacing and envelope."""
    try:
        return body == other or _essence(body) == _essence(other)
    except (ValueError, RecursionError):
        return False


def _essence(body: bytes) -> bytes:
    fields: dict[str, Any] = {"features": {}, "defer": False} | {
        name: value
        for name, value in values_of(body).items()
        if value is not None and name not in ENVELOPE
    }
    return msgspec.json.encode(_whole_numbers(fields), order="sorted")


def _whole_numbers(value: Any) -> Any:
    """`value` with 1 for 1.0. Python's own equality will not do, since it takes true for 1."""
    if isinstance(value, dict):
        return {key: _whole_numbers(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_whole_numbers(inner) for inner in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
