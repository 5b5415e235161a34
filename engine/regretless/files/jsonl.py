"""JSON Lines: one `/learn` body on each line."""

from collections.abc import Iterator

import msgspec

from regretless.files.rows import Rows
from regretless.files.source import Source

_FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw])


def recognises(lines: list[str]) -> bool:
    first, second = lines[0].strip(), "".join(lines[1:2])
    return first.startswith(("{", "[{")) or first == "[" or second.startswith('{"')


def read(source: Source) -> Iterator[Rows]:
    first = next((line.strip() for line in source.sample if line.strip()), "")
    if first == "{" or first.startswith("["):
        raise source.error(
            "this is one JSON document, and JSON Lines has one object on each line; "
            "`jq -c '.[]'` converts a list, and `jq -c .` indented objects"
        )

    def body_of(line: bytes) -> bytes | None:
        try:
            fields = _FIELDS.decode(line) if line.strip() else None
        except (msgspec.DecodeError, RecursionError) as error:
            raise ValueError(f"not a JSON object: {error}") from None
        if fields is None:
            return None
        is_exported = not source.options.keep_log and fields.pop("log", None) is not None
        if fields.pop("model", None) is None:
            return msgspec.json.encode(fields) if is_exported else line.strip()
        source.note("the field `model` is ignored: every row goes to the same model")
        return msgspec.json.encode(fields)

    return source.transcode(source.lines(), body_of)
