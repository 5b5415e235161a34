"""The entries that edit a model's catalogue. What they say is in the payload, which can be erased.

| `edit` | payload |
|---|---|
| `items` | `ItemChanges` |
| `likes`, `retraction` | `Likes` |
| `erasure` | `Erasure` |

Saying the same again is harmless, so they have no event id.
"""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

import msgspec
from msgspec import Struct

from regretless.inputs.catalogue import Like
from regretless_service.log.versions import Versioned, encode, load
from regretless_service.store.log import Entry, body_of, digest_of, salted
from regretless_service.store.operations import Event, LogExamples

CATALOGUE = b"catalogue"
"""Their kind."""
ENTRY_BYTES = 2**18
"""A longer list takes several entries, since the store does nothing else while it takes one."""

Edit = Literal["items", "likes", "retraction", "erasure"]


class CatalogueEdit(Versioned):
    """The head of such an entry."""

    edit: Edit


class Likes(Struct, gc=False):
    """One with no time has that of its entry."""

    items: list[Like]


class Erasure(Struct, gc=False):
    """Those whose histories go."""

    subjects: list[str]


decode_likes = msgspec.json.Decoder(Likes).decode
decode_erasure = msgspec.json.Decoder(Erasure).decode


def operations_for(edit: Edit, field: str, values: Sequence[Any]) -> list[LogExamples]:
    """An operation for each entry that it takes to log a list, as one field of their payloads."""
    head = encode(CatalogueEdit(edit))
    payloads = map(salted, _bodies(field, values))
    return [
        LogExamples([Event(b"", b"", head, each, digest_of(each))], 0, CATALOGUE)
        for each in payloads
    ]


def _bodies(field: str, values: Sequence[Any]) -> Iterator[bytes]:
    body = encode({field: values})
    if len(body) > ENTRY_BYTES and len(values) > 1:
        step = max(len(values) // (len(body) // ENTRY_BYTES + 2), 1)
        for start in range(0, len(values), step):
            yield from _bodies(field, values[start : start + step])
    elif values:
        yield body


def subjects_in(entry: Entry) -> set[str]:
    """Those whom such an entry names, unless it is erased."""
    edit = load(CatalogueEdit, entry.head).edit
    if edit == "items" or not entry.payload:
        return set()
    if edit == "erasure":
        return set(decode_erasure(body_of(entry.payload)).subjects)
    named = {each.subject for each in decode_likes(body_of(entry.payload)).items}
    return {str(each) for each in named if each is not None}


def is_erasure(entry: Entry) -> bool:
    return entry.kind == CATALOGUE and load(CatalogueEdit, entry.head).edit == "erasure"
