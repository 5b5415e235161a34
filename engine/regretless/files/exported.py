"""What the rows of an exported log need before a model learns from them, or is tested on them."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Raw

from regretless.files.log_facts import Facts, Place
from regretless.files.rows import Report, Rows
from regretless.files.source import Source
from regretless.tasks.bandit.outcome_spec import outcomes_of

_OF_A_LESSON = ("action", "probability", "slot", "earlier")

_facts = msgspec.json.Decoder(Facts).decode
_fields = msgspec.json.Decoder(dict[str, Raw]).decode


def _facts_in(log: Raw) -> Facts | None:
    """None for a user's own field of that name, which is ignored."""
    try:
        return _facts(log)
    except msgspec.ValidationError:
        return None


def count_if_unsettled(source: Source, fields: dict[str, Any]) -> None:
    """Of a row that has `log`."""
    log = _facts_in(fields["log"]) if b'"settled"' in bytes(fields["log"]) else None
    if log and log.settled is False:
        source.report.unsettled_rows += "reward" in fields or log.closed_by is not None


def note_unsettled(report: Report) -> None:
    if count := report.unsettled_rows:
        report.note(
            f"{count:,} decisions are not `settled`: they may be here only because their rewards "
            "came early, which flatters the figures. `evaluate` leaves them out"
        )


def keep_known_outcomes(source: Source, fields: dict[str, Any]) -> bool:
    """Whether the row had any that the spec does not name, as after one was removed from it."""
    given = {name: _fields(fields[name]) for name in ("outcomes", "increments") if name in fields}
    known = outcomes_of(source.spec)
    if source.options.without_labels or not (
        unknown := sorted({name for own in given.values() for name in own} - known.keys())
    ):
        return False
    if "outcomes" not in source.spec:
        example = msgspec.json.encode({"task": "bandit", "outcomes": {unknown[0]: {}}}).decode()
        raise source.error(
            "this is the log of a model with outcomes: name them in the spec, with their `worth`, "
            f"as in --spec '{example}'"
        )
    for name in unknown:
        source.note(f"the spec names no outcome {name!r}, so it is left out")
    for field, own in given.items():
        del fields[field]
        if kept := {name: value for name, value in own.items() if name in known}:
            fields[field] = kept
    for name in _OF_A_LESSON if fields.keys().isdisjoint(given) else ():
        fields.pop(name, None)
    return True


def whole_decisions(chunks: Iterable[Rows], known: Iterable[str], report: Report) -> Iterator[Rows]:
    """Rows without their `log`, where a decision with outcomes is one row, once it has closed.

    The rows that teach its outcomes offer only the action that was shown, which any model would
    choose. So a test needs the actions of its first row, and the outcomes of its last.
    """
    waiting: dict[Place, dict[str, Any]] = {}
    names = set(known)

    def whole(body: bytes) -> bytes | None:
        if b'"log"' not in body or "log" not in (fields := _fields(body)):
            return body
        if (log := _facts_in(fields.pop("log"))) is None:
            return msgspec.json.encode(fields)
        if log.has_outcomes and "actions" in fields and log.group != "holdout":
            lesson = {name: getattr(log, name) for name in _OF_A_LESSON}
            waiting[log.place] = fields | lesson
        elif log.kind == "outcome" and log.closed_by and (asked := waiting.pop(log.place, None)):
            values = {name: each for name, each in (log.outcomes or {}).items() if name in names}
            return msgspec.json.encode(asked | {"outcomes": values}) if values else None
        return None if log.has_outcomes or log.kind == "outcome" else msgspec.json.encode(fields)

    for rows in chunks:
        if not report.is_exported_log:
            yield rows
        elif kept := [
            (own, at) for body, at in zip(rows.bodies, rows.lines) if (own := whole(body))
        ]:
            yield Rows(rows.file, [body for body, _ in kept], [line for _, line in kept])
    if waiting:
        report.note(f"{len(waiting):,} decisions still wait for outcomes, and are left out")
