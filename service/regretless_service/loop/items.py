"""What the loop is asked: one item of a call, decoded, beside the bytes it was sent as."""

import os
import time
from typing import Annotated, Any, NamedTuple

import msgspec
import xxhash
from msgspec import Meta, Struct

from regretless.requests import EventId, LearnRequest, Number, PredictRequest

Answer = dict[str, Any]

ENVELOPE = ("model", "min_model_version", "event_id")
"""Fields of a body that address a request, and are no part of what it asks."""


class PredictItem(PredictRequest, kw_only=True):
    """A question to a model."""


class LearnItem(LearnRequest, kw_only=True):
    """An example with its label."""


class RewardItem(Struct, forbid_unknown_fields=True, kw_only=True, gc=False):
    """What came of a decision."""

    event_id: EventId
    reward: Number
    reward_id: Annotated[str, Meta(min_length=1)] | None = None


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
    except (msgspec.DecodeError, RecursionError):
        return False


def _essence(body: bytes) -> bytes:
    fields: dict[str, Any] = {"features": {}} | {
        name: value
        for name, value in msgspec.json.decode(body).items()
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
