"""An exported log as Parquet: flat, typed columns to query, and three of JSON that hold each row.

`features`, `request` and `log` together are the row of JSON Lines, so reading needs no other
column, and a field that is added to rows later is kept though it has no column of its own.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw

from regretless.errors import RegretlessError
from regretless.files.arrow import arrow
from regretless.files.values import as_text

FORMAT = 1
WHOLE = ("features", "request", "log")
MOST_FEATURE_COLUMNS = 200

_KEY = b"regretless.log"
_OF_THE_LOG = {
    "sequence": "int64",
    "kind": "string",
    "event_id": "string",
    "mode": "string",
    "group": "string",
    "model_version": "int64",
    "slot": "string",
    "action": "string",
    "probability": "double",
    "baseline": "string",
    "reward": "double",
    "seen": "bool",
    "window_seconds": "double",
    "closed_by": "string",
    "settled": "bool",
    "erased": "bool",
    "forgotten": "bool",
}
_SPREAD = ("outcomes", "costs", "features")
_LABELS = {"binary": "bool", "regression": "double", "multiclass": "string"}
_MOST_NAMES = 50 * MOST_FEATURE_COLUMNS
_BATCH_ROWS, _GROUP_BYTES = 256, 1 << 24
_LARGEST_EXACT = 2**53

_fields = msgspec.json.Decoder(dict[str, Raw]).decode
_encode = msgspec.json.encode


class Period(NamedTuple):
    """The times between which a log has every entry."""

    since: int
    until: int


class About(msgspec.Struct):
    """What a file says of itself."""

    format: int
    task: str
    period: Period | None = None
    """Of a part of an archive. What is settled in it depends on the parts that it is read with."""
    downtime: int = 0
    """The time less the store's uptime, on which windows run, when the part was written."""


def write(rows: Callable[[], Iterable[bytes]], file: Any, about: About) -> None:
    """Write the rows of JSON that `rows` gives. It is called twice, first to find the columns."""
    pa = arrow()
    found = _columns_in(rows())
    kinds = {"time": "", **_OF_THE_LOG, "subject": "string", "weight": "double"}
    kinds |= {"label": _LABELS[about.task]} if about.task in _LABELS else {}
    types = {name: kind and pa.type_for_alias(kind) for name, kind in kinds.items()}
    types["time"] = pa.timestamp("ms", "UTC")
    if about.task in ("multilabel", "sequence"):
        types["labels"] = pa.list_(pa.string())
    if about.period:
        del types["settled"]
    types |= {name: pa.type_for_alias(kind) for name, kind in found.items()}
    schema = pa.schema(types | dict.fromkeys(WHOLE, pa.json_()), {_KEY: _encode(about)})
    texts = {name for name, kind in types.items() if kind == pa.string()}

    def column(name: str, flat: list[dict[str, Any]]) -> list[Any]:
        cells = [row.get(name) for row in flat]
        if name in texts:
            return [cell if cell is None or type(cell) is str else as_text(cell) for cell in cells]
        return cells

    with pa.parquet.ParquetWriter(file, schema, compression="zstd") as writer:
        unread, group = map(_flat, rows()), []
        while flat := list(islice(unread, _BATCH_ROWS)):
            group.append(pa.record_batch([column(name, flat) for name in schema.names], schema))
            if len(group) * group[-1].nbytes >= _GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(group))
                group = []
        writer.write_table(pa.Table.from_batches(group, schema))


def _flat(row: bytes) -> dict[str, Any]:
    fields = _fields(row)
    spread = _spread(fields)
    features, log = fields.pop("features", None), fields.pop("log")
    named = ("action", "probability", "reward", "subject", "weight", "label", "labels", "group")
    flat = {"erased": False, "forgotten": False}
    flat |= {name: _value(fields[name]) for name in named if name in fields}
    flat |= _value(log)
    if isinstance(labels := flat.get("labels"), list):
        flat["labels"] = list(map(str, labels))
    whole = {
        "features": features and bytes(features),
        "request": _encode(fields),
        "log": bytes(log),
    }
    return flat | spread | whole


def _value(text: Raw) -> Any:
    """The engine takes a number of any size as a category, where a decoder would refuse it."""
    try:
        return msgspec.json.decode(text)
    except msgspec.ValidationError:
        return json.loads(bytes(text), parse_int=str, parse_float=str)


def _spread(fields: Mapping[str, Raw]) -> dict[str, Any]:
    """The scalars among a row's outcomes, costs and features, each under its column's name.

    An outcome is counted in one row: the last of its decision, or its own if it has no decision.
    """
    cells: dict[str, Any] = {}

    def add(name: str, value: Any) -> None:
        if isinstance(value, dict):
            for inner, each in value.items():
                add(f"{name}_{inner.lower()}", each)
        elif value is not None and not isinstance(value, list):
            cells.setdefault(name, value)

    log = _value(fields["log"]) if b'"outcome' in bytes(fields["log"]) else {}
    if log.get("kind") != "report" or log.get("event_id") is None:
        add("outcomes", log.get("outcomes"))
    for name in ("costs", "features") if log.get("kind") == "outcome" else _SPREAD:
        if name in fields:
            add(name, _value(fields[name]))
    return cells


def _columns_in(rows: Iterable[bytes]) -> dict[str, str]:
    """The type of each column of `_spread`, for every outcome and the commonest of the others."""
    counts: Counter[str] = Counter()
    kinds: defaultdict[str, set[type]] = defaultdict(set)
    for row in rows:
        for name, value in _spread(_fields(row)).items():
            if name in counts or len(counts) < _MOST_NAMES or name.startswith("outcomes"):
                counts[name] += 1
                is_code = type(value) is int and abs(value) > _LARGEST_EXACT
                kinds[name].add(str if is_code else type(value))
    outcomes = sorted(name for name in counts if name.startswith("outcomes"))
    others = [name for name, _ in counts.most_common() if name not in outcomes]
    return dict.fromkeys(outcomes, "double") | {
        name: "bool"
        if kinds[name] == {bool}
        else "double"
        if kinds[name] <= {int, float}
        else "string"
        for name in sorted(others[:MOST_FEATURE_COLUMNS])
    }


def is_log(file: Any) -> bool:
    """Whether an open `ParquetFile` has the columns that hold the rows."""
    schema = file.schema_arrow
    is_text = [name in schema.names and _holds_text(schema.field(name).type) for name in WHOLE]
    return all(is_text)


def _holds_text(kind: Any) -> bool:
    return str(getattr(kind, "storage_type", kind)) in ("string", "large_string", "string_view")


def about(file: Any) -> About | None:
    """None if another program wrote the file, as from a query."""
    if (stored := (file.schema_arrow.metadata or {}).get(_KEY)) is None:
        return None
    if (version := json.loads(stored)["format"]) > FORMAT:
        raise RegretlessError(f"this log has format {version}, of a later release: upgrade")
    return msgspec.json.decode(stored, type=About)


def read(
    file: Any, period: Period | None = None, *, to_the_present: bool = False
) -> Iterator[list[bytes]]:
    """The rows as JSON. With a `period`, a decision is settled if its whole window lies in that.

    If that reaches `to_the_present`, so does a window that had ended when the file was written.
    """
    for batch in file.iter_batches(_BATCH_ROWS, columns=WHOLE, use_threads=False):
        rows = []
        for features, request, log in zip(*(batch[name].to_pylist() for name in WHOLE)):
            row = _fields(request or "") | ({"features": Raw(features)} if features else {})
            facts = msgspec.json.decode(log or "", type=dict)
            if period and "settled" in facts:
                end = facts["time"] + 1000 * facts.get("window_seconds", 0)
                has_ended = end < period.until or (to_the_present and facts["settled"])
                facts["settled"] = period.since <= facts["time"] and has_ended
            rows.append(_encode(row | {"log": facts}))
        yield rows


def erased(row: bytes, subjects: frozenset[str]) -> bytes:
    """The row, or if it is one of these subjects', what an export has of it once it is erased."""
    fields = _fields(row)
    if (subject := _value(fields.get("subject", Raw(b"null")))) is None:
        return row
    if str(subject) not in subjects:
        return row
    return _encode({"log": _value(fields["log"]) | {"erased": True}})
