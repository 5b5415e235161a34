"""A model's log as rows, to export or to replay."""

from collections.abc import Collection
from typing import Any

import msgspec
from msgspec import Raw

from regretless.errors import ExampleError
from regretless.host import Facts, dsjson_writer
from regretless.inputs.subject import LearnAbout
from regretless_service.admin.outcome_rows import opened_rows, report_row, step_rows
from regretless_service.admin.span import Span
from regretless_service.errors import LogTrimmedError
from regretless_service.log.catalogue import CatalogueEdit
from regretless_service.log.changes import Change, covers
from regretless_service.log.decisions import Closed, Decision
from regretless_service.log.logged_json import values_of, with_categories
from regretless_service.log.outcomes import Report, Step
from regretless_service.log.records import Example, is_held_out, record_of, time_of
from regretless_service.log.versions import encode
from regretless_service.store.interface import Store
from regretless_service.store.log import MADE, Entry, body_of, input_of

_decode_fields = msgspec.json.Decoder(dict[str, Raw]).decode


async def continued(store: Store, span: Span, after: int) -> Span:
    """The part of `span` that follows an export which ended at `after`, if the two join up.

    What is settled in it is judged as if the log began there. So each export is unbiased alone, and
    any number of them are together.
    """
    if after > span.last:
        raise ExampleError(
            f"`after` is past the log's last entry, {span.last}; was the model created anew?"
        )
    if 0 < after < span.first - 1:
        raise LogTrimmedError(
            f"entries {after + 1} to {span.first - 1} are no longer retained; continue after "
            f"{span.first - 1}, and export more often or raise --retention-bytes"
        )
    if not after or not (entries := (await store.read(span.key, after)).entries):
        return span
    return msgspec.structs.replace(span, since=entries[0].time)


def rows_of(entries: list[Entry], span: Span) -> list[bytes]:
    """A `LoggedRow`, as JSON, for each example, plain decision, slot, lesson and report."""
    return [encode(row) for entry in entries for row in _rows(entry, span)]


def as_jsonl(entries: list[Entry], span: Span) -> bytes:
    rows = (row for entry in entries for row in _with_candidates_once(entry, _rows(entry, span)))
    return b"".join(encode(row) + b"\n" for row in rows)


def _with_candidates_once(entry: Entry, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The `actions` that a catalogue gave a slate are in its first row alone."""
    if len(rows) > 1 and "actions" in rows[0] and rows[0]["log"].kind == "decision":
        sent = _decode_fields(body_of(entry.payload)).get("actions")
        for row in rows[1:] if sent != rows[0]["actions"] else ():
            del row["actions"]
            row["log"].actions_above = True
    return rows


class Dsjson:
    """Writes pages in order. A decision with outcomes comes when it closes, with their worth."""

    def __init__(self, categorical: Collection[str]) -> None:
        """VW takes every number for a magnitude, so `categorical` ones become strings."""
        self._categorical = categorical
        self._open: dict[tuple[str, str | None], bytes] = {}

    def __call__(self, entries: list[Entry], span: Span) -> bytes:
        rows = filter(None, map(self._rewarded, rows_of(entries, span)))
        events = (dsjson_writer.event_of(with_categories(row, self._categorical)) for row in rows)
        return b"".join(event + b"\n" for event in events)

    def _rewarded(self, body: bytes) -> dict[str, Any] | None:
        facts = (row := values_of(body))["log"]
        place = facts.get("event_id"), facts.get("slot")
        if facts.get("has_outcomes") and "actions" in row:
            self._open[place] = body
        elif facts["kind"] == "outcome" and "closed_by" in facts and place in self._open:
            row = values_of(self._open.pop(place))
            row |= {name: facts.get(name) for name in ("action", "probability", "slot", "reward")}
            row["earlier"] = row["log"].get("earlier")
        return row if row.get("reward") is not None else None


def _rows(entry: Entry, span: Span) -> list[dict[str, Any]]:
    if entry.kind == MADE or isinstance(record := record_of(entry), Change | CatalogueEdit):
        return []
    is_forgotten = covers(span.forgotten, time_of(entry, record))
    teaches = bool(entry.payload) and not is_forgotten
    sent = _decode_fields(input_of(entry.payload)) if teaches else {}
    fields: dict[str, Any] = {key: sent[key] for key in sent if key in LearnAbout.__struct_fields__}
    if isinstance(record, Example):
        facts = Facts(kind="example", sequence=entry.sequence, time=entry.time)
        facts.event_id = record.event_id
        if teaches and record.weight is not msgspec.UNSET:
            fields["weight"] = record.weight
        rows = [fields | {"log": facts}]
    elif isinstance(record, Report):
        rows = [report_row(entry, record)]
    else:
        fields.pop("event_id", None)
        if isinstance(record, Decision):
            own = opened_rows(entry, record, span)
        elif isinstance(record, Step):
            own = step_rows(entry, record, span, teaches and not is_held_out(record))
        else:
            own = _slots(entry, record, span, teaches and not is_held_out(record))
        rows = [fields | row for row in own]
    if "embeddings" in sent and span.task == "bandit" and rows:
        rows[0]["log"].embeddings = msgspec.json.decode(sent["embeddings"])
    for row in rows:
        row["log"].erased, row["log"].forgotten = not entry.payload, is_forgotten
    return rows


def _slots(entry: Entry, closed: Closed, span: Span, teaches: bool) -> list[dict[str, Any]]:
    decision, rows = closed.decision, []
    for position, slot in enumerate(closed.slots):
        assert decision.choice is not None
        pick = slot.pick
        row: dict[str, Any] = {}
        if pick.slot is None:
            row["event_id"] = decision.event_id
        if slot.reward is not None and teaches:
            row |= {"action": pick.action, "probability": pick.probability, "reward": slot.reward}
            if pick.slot is not None:
                earlier = [other.pick.action for other in closed.slots[:position]]
                row |= {"slot": pick.slot, "earlier": earlier}
        row["log"] = Facts(
            kind="decision",
            sequence=entry.sequence,
            time=decision.time,
            event_id=decision.event_id,
            mode=decision.mode,
            group=decision.group,
            model_version=decision.model_version,
            slot=pick.slot,
            action=pick.action,
            probability=pick.probability,
            baseline=pick.baseline,
            distribution=decision.choice.distribution_of(pick),
            seen=slot.seen,
            reward=slot.reward,
            rewards=[{"time": each.time, "reward": each.reward} for each in slot.reports],
            window_seconds=decision.rewards.window_seconds,
            closed_by=closed.closing.closed_by,
            settled=span.has_settled(decision),
        )
        rows.append(row)
    return rows
