"""The text format of libsvm and of the Extreme Classification Repository.

A line is `label index:value index:value`, or for several labels `3,7 index:value`. The
repository's files start with a line of counts: rows, features and labels.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from regretless.files.rows import Rows
from regretless.files.source import Source
from regretless.files.sparse import Scanned, read_lines, scanned
from regretless.files.values import shown

_TASKS = ("regression", "binary", "multiclass", "multilabel")
_COUNTS = re.compile(r"\s*(\d{1,18})\s+\d+\s+\d+\s*", re.ASCII)
_ROW = re.compile(r"[^:|]*?(?:^|\s)(?:\d+|qid):[-+.\d]+(?:[eE][-+]?\d+)?(?:\s[^|]*)?")


def recognises(lines: list[str]) -> bool:
    rows = [line[:200].rpartition(" ")[0] if len(line) > 200 else line for line in lines[:20]]
    fits = [bool(_ROW.fullmatch(row)) for row in rows if not row.startswith("#")]
    has_header = not any(fits[:1]) and any(map(str.isalpha, rows[0].partition("#")[0]))
    return any(fits) and 2 * sum(fits) >= len(fits) and not has_header


def read(source: Source) -> Iterator[Rows]:
    if source.task not in _TASKS:
        raise source.error(f"the libsvm format has no labels for the task {source.task}")
    first_line, counts = _counts(source)
    seen = 0

    def blocks() -> Iterator[Scanned]:
        nonlocal seen
        for block in scanned(source.blocks(), is_vw=False):
            if counts and 0 <= first_line - block.line < len(block.heads):
                after = first_line - block.line + 1
                block = Scanned(
                    first_line + 1, block.heads[after:], block.features[after:], block.is_regular
                )
            seen += len(block.features) - block.features.count(b"")
            yield block

    yield from read_lines(source, blocks(), lambda head: _label(head, source))
    if counts and int(counts[1]) != seen:
        source.note(f"the first line announces {int(counts[1]):,} rows, but there are {seen:,}")


def line_labels(source: Source) -> Callable[[str], dict[str, Any]] | None:
    """From the head of a line to its fields, unless the first line is no example."""
    is_plain = source.task in _TASKS and not _counts(source)[1]
    return partial(_label, source=source) if is_plain else None


def _counts(source: Source) -> tuple[int, re.Match[str] | None]:
    filled = ((number, text) for number, text in enumerate(source.sample, 1) if text.strip())
    line, text = next(filled, (0, ""))
    return line, _COUNTS.fullmatch(text)


def _label(head: str, source: Source) -> dict[str, Any]:
    words = [word.strip() for word in head.split(",")]
    if any(len(word.split()) > 1 for word in words):
        raise ValueError(f"{shown(head)} is not a label, and a feature needs index:value")
    if source.task == "multilabel":
        return {"labels": list(dict.fromkeys(filter(None, words)))}
    return {"label": source.label(head.strip())} if head.strip() else {}
