"""The text format of fastText: `__label__billing a line of text`. The feature is `text`."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from regretless.files.rows import Rows
from regretless.files.source import Source

_LABEL = re.compile(r"(?<!\S)__label__(\S+)")


def recognises(lines: list[str]) -> bool:
    return 2 * sum(bool(_LABEL.search(line)) for line in lines) > len(lines)


def read(source: Source) -> Iterator[Rows]:
    if source.task not in ("binary", "multiclass", "multilabel"):
        raise source.error(f"fastText's format has no labels for the task {source.task}")

    def body_of(raw: bytes) -> bytes | None:
        if not (line := raw.decode().strip()):
            return None
        labels = list(dict.fromkeys(_LABEL.findall(line)))
        row: dict[str, Any] = {"features": {"text": _LABEL.sub("", line).strip()}}
        if source.task == "multilabel":
            row["labels"] = labels
        elif len(labels) > 1:
            raise ValueError("the line has several labels, so its task is multilabel")
        elif labels:
            row["label"] = source.truth(labels[0]) if source.task == "binary" else labels[0]
        return msgspec.json.encode(row)

    return source.transcode(source.lines(), body_of)
