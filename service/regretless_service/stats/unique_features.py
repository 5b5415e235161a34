"""Finds features whose values never repeat, such as a request's id, from a sample of the log.

Nothing can be learned from one, and each value takes up weights. The sample is read in rounds. Of a
value only 24 bits of a hash are kept, and only until its field repeats or the round ends.
"""

import itertools
from collections.abc import Iterator
from typing import Any

import msgspec
import xxhash
from msgspec import Struct, field

ROUND = 256
"""Requests in a round. The first round reads every request, to warn early."""

STRIDE = 61
"""Later rounds read one in this many."""

MOST_FIELDS = 128
DEEPEST = 4
LONGEST_NAME = 100
LONGEST_BODY = 65_536

LARGE_INTEGER = 10**8
"""From here on, an integer that never repeats is more likely an id or a time than a quantity."""


class _Body(Struct):
    features: dict[str, Any] | None = None


_decode = msgspec.json.Decoder(_Body).decode


class Identifiers(Struct):
    """`suspects` are the fields that the last whole round found in most requests, never twice."""

    requests: int = 0
    sampled: int = 0
    seen: dict[str, list[int] | None] = field(default_factory=dict)
    """By field, the hashes of its values; None once one has repeated."""
    suspects: list[str] = field(default_factory=list)

    def is_due(self) -> bool:
        """Count a request, and say whether to `read` it."""
        self.requests += 1
        return self.requests <= ROUND or self.requests % STRIDE == 0

    def read(self, body: bytes) -> None:
        for name, value in itertools.islice(_fields_of(body), MOST_FIELDS):
            if name not in self.seen and len(self.seen) < MOST_FIELDS:
                self.seen[name] = []
            if (hashes := self.seen.get(name)) is not None:
                mark = xxhash.xxh3_64_intdigest(value.encode()) >> 40
                if mark in hashes:
                    self.seen[name] = None
                else:
                    hashes.append(mark)
        self.sampled += 1
        if self.sampled == ROUND:
            seen, self.seen, self.sampled = self.seen, {}, 0
            self.suspects = sorted(name for name in seen if len(seen[name] or ()) > ROUND // 2)

    def hints(self, texts: list[str]) -> list[dict[str, str]]:
        """`texts` are declared as text, whose parts can repeat though the whole does not."""
        names = [name for name in self.suspects if name not in texts]
        if not names:
            return []
        listed = ", ".join(f"`{name}`" for name in names[:5])
        more = f" and {len(names) - 5} more" if len(names) > 5 else ""
        detail = (
            f"No value of {listed}{more} came twice in a sample of {ROUND} requests. Nothing can "
            "be learned from a unique id or a timestamp: leave it out, or send something coarser."
        )
        return [{"code": "unique_feature", "detail": detail}]


def _fields_of(body: bytes) -> Iterator[tuple[str, str]]:
    if len(body) > LONGEST_BODY:
        return iter(())
    try:
        return _candidates(_decode(body).features or {}, "", DEEPEST)
    except (ValueError, RecursionError):  # erased, or more than Python's decoder takes
        return iter(())


def _candidates(features: dict[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, str]]:
    """The fields that could be ids. A string with spaces also gives its words, so it is none."""
    for key, value in features.items():
        kind = type(value)
        if (kind is str and " " not in value) or (kind is int and value >= LARGE_INTEGER):
            yield (prefix + key)[:LONGEST_NAME], str(value)
        elif kind is dict and depth > 1:
            yield from _candidates(value, f"{prefix}{key}.", depth - 1)
