"""The envelope of a log entry, and the hashes that let a follower tell that it is wrong.

An entry's `chain` covers the entry before it and everything in this one but the payload, for which
it covers a salted digest. A payload can therefore be erased, salt and all, and the chain holds.
"""

import hashlib
import os

import xxhash
from msgspec import Struct

SALT_BYTES = 16

MADE = b"made"
"""The kind of entry that only borrows its payload, from the open decision and then its closing.

So a request is stored once, and trimming this entry leaves it in place.
"""


class Entry(Struct, gc=False):
    """One step in a model's history. `log/records.py` says what the JSON in it means."""

    sequence: int
    """Dense, from 1."""
    time: int
    """Milliseconds since 1970, on the store's clock."""
    kind: bytes
    head: bytes
    """JSON, with its format version, as the worker wrote it."""
    outcome: bytes
    """JSON that the join added to a decision; otherwise empty."""
    digest: bytes
    """Of the payload; empty if the entry never had one."""
    chain: bytes = b""
    payload: bytes = b""
    """A salt, the request's body as it was sent and, if resolving changed that, a zero byte and
    the input that the engine read. Empty if there is none, or it is erased."""

    @property
    def size(self) -> int:
        """The bytes that trimming it gives back."""
        return len(self.head) + len(self.outcome) + (0 if self.kind == MADE else len(self.payload))


def salted(body: bytes, resolved: bytes = b"") -> bytes:
    """The payload that stores `body`, and the input that it was `resolved` into, if any."""
    return os.urandom(SALT_BYTES) + (b"%b\0%b" % (body, resolved) if resolved else body)


def body_of(payload: bytes) -> bytes:
    """The request's body in a payload, as it was sent. JSON has no zero byte."""
    return payload[SALT_BYTES:].partition(b"\0")[0]


def input_of(payload: bytes) -> bytes:
    """The request in a payload as the engine read it, and as it learns it."""
    return payload[SALT_BYTES:].rpartition(b"\0")[2]


def fingerprint_of(body: bytes) -> bytes:
    """A quick hash that recognises a retry sent byte for byte."""
    return xxhash.xxh3_64_hexdigest(body).encode()


def digest_of(payload: bytes) -> bytes:
    """128 bits of SHA-256, in hexadecimal."""
    return hashlib.sha256(payload).hexdigest()[:32].encode()


def chain_of(previous: bytes, entry: Entry) -> bytes:
    """The chained hash of `entry`. It is SHA-1 because that is the hash of Redis's Lua."""
    fields = (entry.sequence, entry.time, entry.kind, entry.digest, entry.head, entry.outcome)
    text = b"%b\n%d\n%d\n%b\n%b\n%b\n%b" % (previous, *fields)
    return hashlib.sha1(text, usedforsecurity=False).hexdigest().encode()
