"""Tells a retry from a different request under a used event id.

The store compares only fingerprints of the bytes. Where they differ it hands back the request that
it has, and the slower comparison by meaning happens here, so a first attempt never pays for it.
"""

import contextlib
from typing import Any

import msgspec
import xxhash

from regretless_service.errors import EventConflictError
from regretless_service.log.logged_json import values_of
from regretless_service.store.log import body_of
from regretless_service.store.operations import Event

ENVELOPE = ("model", "min_model_version", "event_id")
"""Fields of a body that address a request, and are no part of what it asks."""


LONGEST_COMPARED = 2**20
"""Bytes. A longer request is a retry only if it is the same byte for byte."""


def adopt(event: Event, position: int, fingerprint: bytes, payload: bytes) -> None:
    """Give `event` the fingerprint of the earlier request under its id, if it asks the same."""
    if not same_request(body_of(event.payload), body_of(payload)):
        detail = f"{event.id.decode()!r} was used for a different request; send a new id"
        raise EventConflictError(detail, "/event_id", item=position)
    event.fingerprint = fingerprint


def same_request(body: bytes, other: bytes) -> bool:
    """Whether two bodies ask the same, whatever their key order, spacing and envelope."""
    if body == other or max(len(body), len(other)) > LONGEST_COMPARED:
        return body == other
    try:
        return _essence(body) == _essence(other)
    except (ValueError, RecursionError):
        return False


def meaning_of(body: bytes) -> bytes:
    """A hash that bodies share if they are the `same_request`."""
    with contextlib.suppress(ValueError, RecursionError):
        body = body if len(body) > LONGEST_COMPARED else _essence(body)
    return xxhash.xxh3_64_digest(body)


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
