"""What VW text and libsvm share: lines of a label followed by `name:value` features.

Features are transcoded by compiled code. Labels are read in Python, once for each distinct one.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from operator import add
from typing import Any, NamedTuple

import msgspec
import numpy as np

from regretless.files.rows import Rows
from regretless.files.source import Source
from regretless.files.sparse_scan import FAULT, GROWTH, SLOT_FIELDS, TANGLED, scan
from regretless.files.text import Block
from regretless.files.values import Memo, opening, shown


class Line(NamedTuple):
    """One line of an example that has several."""

    number: int
    head: bytes
    features: bytes


class Scanned(NamedTuple):
    """A block of lines, each split into its label and its features."""

    line: int
    heads: list[bytes]
    features: list[bytes]
    """As `sparse_scan.scan` writes them."""
    is_regular: bool
    """Whether no line is blank, faulty or tangled."""


def scanned(blocks: Iterable[Block], *, is_vw: bool) -> Iterator[Scanned]:
    heads = features = np.empty(0, np.uint8)
    for line, text in blocks:
        if len(heads) < len(text):
            heads = np.empty(2 * len(text), np.uint8)
            features = np.empty(GROWTH * len(heads) + 64, np.uint8)
        seen = np.zeros((2 * len(text), SLOT_FIELDS), np.int64)  # only the pages used cost anything
        head_size, size, irregular = scan(
            np.frombuffer(text, np.uint8), is_vw, heads, features, seen
        )
        yield Scanned(
            line,
            heads[: head_size - 1].tobytes().split(b"\n"),
            features[: size - 1].tobytes().split(b"\n"),
            not irregular,
        )


def checked(features: bytes) -> bytes:
    """A line's features, or a ValueError that says what is wrong with them."""
    if features[0] == TANGLED:
        members = json.loads(b"{" + features[1:-1], object_pairs_hook=_untangled)
        return msgspec.json.encode(members) + b"}"
    if features[0] != FAULT:
        return features
    word = features[1:].decode()
    if not word:
        raise ValueError("no '|' stands before the features")
    if word.startswith("qid:"):
        raise ValueError("query ids (qid:) for ranking are not supported")
    raise ValueError(f"cannot read {shown(word)}: expected name:value, with a finite number")


def _untangled(members: list[tuple[str, Any]], are_summed: bool = True) -> dict[str, Any]:
    """An object that keeps all that repeated names stood for. The scanner sums within one."""
    merged: dict[str, Any] = {}
    for name, value in members:
        earlier = merged.get(name)
        while earlier is not None and _kind(earlier) != _kind(value):
            name += ":"  # which no name in a file has
            earlier = merged.get(name)
        if isinstance(earlier, dict):
            value = _untangled([*earlier.items(), *value.items()], are_summed=False)
        elif earlier is not None and _kind(value) is str:
            value = [*_words(earlier), *_words(value)]
        elif earlier is not None and not are_summed:
            value += earlier
        merged[name] = value
    return merged


def _kind(value: object) -> type:
    return dict if isinstance(value, dict) else str if isinstance(value, str | list) else float


def _words(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def read_lines(
    source: Source, blocks: Iterator[Scanned], fields_of: Callable[[str], Mapping[str, Any]]
) -> Iterator[Rows]:
    """A row for each line. `fields_of` reads a label, and raises ValueError for a bad one."""
    openings: Memo[bytes, bytes] = Memo(lambda head: opening(fields_of(head.decode())), 1 << 17)

    def body_of(parts: tuple[bytes, bytes]) -> bytes | None:
        head, features = parts
        if not features:
            return None
        features = checked(features)
        return openings[head] + features

    for line, heads, features, is_regular in blocks:
        try:
            starts = list(map(openings.__getitem__, heads)) if is_regular else None
        except ValueError:
            starts = None
        if starts is None:
            yield from source.transcode(enumerate(zip(heads, features), line), body_of)
        else:
            bodies = list(map(add, starts, features))
            outlines = [start + b"{}}" for start in set(starts)]
            yield Rows(source.name, bodies, range(line, line + len(bodies)), outlines)
