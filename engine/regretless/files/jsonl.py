"""JSON Lines: one `/learn` body on each line, or one row of a table."""

import contextlib
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from typing import Any

import msgspec

from regretless.files import table
from regretless.files.actions_above import ActionsAbove
from regretless.files.columns import Part, Table
from regretless.files.exported import count_if_unsettled, keep_known_outcomes
from regretless.files.rows import Rows
from regretless.files.source import Source
from regretless.files.text import BLOCK_BYTES
from regretless.files.values import as_text
from regretless.inputs.subject import LearnAbout

_FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_VALUES = msgspec.json.Decoder(dict[str, Any])
_OF_A_BODY = {*LearnAbout.__struct_fields__, "model", "log"}
_OF_VW = ("_label", "_multi", "_slots", "_tag", "_text")


def recognises(lines: list[str]) -> bool:
    first, second = lines[0].strip(), "".join(lines[1:2])
    return first.startswith(("{", "[{")) or first == "[" or second.startswith('{"')


def read(source: Source) -> Iterator[Rows]:
    _refuse_a_document(source)
    keys: set[str] = set()
    has_features = False
    for line in source.sample:
        with contextlib.suppress(ValueError):
            fields = _decoded(_FIELDS, line.encode())
            keys.update(fields)
            has_features |= bytes(fields.get("features", b""))[:1] == b"{"
    if has_features or (keys <= _OF_A_BODY and not source.options.columns):
        return bodies(source, source.lines())
    if any(key.startswith(_OF_VW) for key in keys):
        raise source.error(
            "this is the JSON of Vowpal Wabbit's --json, which is not read. Give its text format "
            'or DSJSON, or write each row as {"features": {…}, "label": …}'
        )
    return chain.from_iterable(table.examples(source, one) for one in tables(source))


def bodies(source: Source, lines: Iterable[tuple[int, bytes]]) -> Iterator[Rows]:
    """Rows from numbered `/learn` bodies, which may be those of an export."""
    above = ActionsAbove()
    return source.transcode(lines, lambda line: _body(source, line, above))


def _refuse_a_document(source: Source) -> None:
    first = next((line.strip() for line in source.sample if line.strip()), "")
    if first == "{" or first.startswith("["):
        raise source.error(
            "this is one JSON document, and JSON Lines has one object on each line; "
            "`jq -c '.[]'` converts a list, and `jq -c .` indented objects"
        )


def _decoded(decoder: msgspec.json.Decoder[dict[str, Any]], line: bytes) -> dict[str, Any]:
    try:
        return decoder.decode(line)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"not a JSON object: {error}") from None


def _body(source: Source, line: bytes, above: ActionsAbove) -> bytes | None:
    if not line.strip():
        return None
    fields = _decoded(_FIELDS, line)
    is_changed = False
    if "log" in fields:
        source.report.is_exported_log = True
        count_if_unsettled(source, fields)
        is_changed = above.restore(fields) | keep_known_outcomes(source, fields)
    is_changed |= not source.options.keep_log and fields.pop("log", None) is not None
    if fields.pop("model", None) is not None:
        source.note("the field `model` is ignored: every row goes to the same model")
        is_changed = True
    if source.task == "binary" and "label" in fields:
        label = msgspec.json.decode(fields["label"])
        if label is not None and (source.options.positive or not isinstance(label, bool)):
            fields["label"], is_changed = source.truth(as_text(label)), True
    return msgspec.json.encode(fields) if is_changed else line.strip()


def tables(source: Source) -> Iterator[Table]:
    """The objects as rows. A new table begins wherever rows bring names that are new."""
    _refuse_a_document(source)
    for header, group in groupby(_parts(source), lambda pair: pair[0]):
        parts = (part for _, part in group)
        first = next(parts)
        yield Table(header, first, chain([first], parts))


def _parts(source: Source) -> Iterator[tuple[list[str], Part]]:
    names: dict[str, Any] = {}
    lines: list[int] = []
    rows: list[dict[str, Any]] = []
    size = 0

    def part() -> tuple[list[str], Part]:
        return list(names), Part(lines, [[row.get(name) for row in rows] for name in names])

    for line, text in source.lines():
        if not text.strip():
            continue
        try:
            rows.append(_decoded(_VALUES, text))
        except ValueError as error:
            source.reject(error, line)
            continue
        lines.append(line)
        names |= rows[-1]
        if (size := size + len(text) + len(names)) >= BLOCK_BYTES:
            yield part()
            lines, rows, size = [], [], 0
    if rows:
        yield part()
