"""Watches a sample of requests for fields that vanish, change type or unit, or never repeat."""

import math
from typing import Any

import msgspec
from msgspec import Raw, Struct, field

from regretless_service.log.changes import Change
from regretless_service.log.outcomes import OPENED
from regretless_service.log.records import Record
from regretless_service.log.specs import Spec
from regretless_service.stats.aggregator import Aggregator
from regretless_service.stats.hints.runs import Rarity, Rescaling, Size
from regretless_service.stats.hints.unique_values import STREAK, UniqueValues
from regretless_service.stats.hints.wording import DAY, hint, listed
from regretless_service.store.interface import Moment
from regretless_service.store.log import MADE, Entry, body_of

INTERVAL, STRIDE = 250, 41
"""A request is read after this many milliseconds or this many requests, whichever comes first."""

MOST_FIELDS = 128
DEEPEST = 4
LONGEST_NAME = 100
LONGEST_BODY = 65_536

RUN = 30
"""Samples that show a change, and that must come before it."""

UNIT = math.log(40)
"""Above the fall from the last day of a month to the first."""

MEMORY = 200
BLURRED = 16
"""A field's first numbers count by their order of magnitude, so that no mean gives one away."""

STALE = 50
"""Samples without a field after which it is dropped, unless it is missed."""

IN_ACTION = "actions[]."
KINDS = {int: "a number", float: "a number", str: "a string", bool: "a boolean", list: "a list"}


class _Body(Struct):
    features: dict[str, Any] | None = None
    actions: list[Raw] | None = None


_decode = msgspec.json.Decoder(_Body).decode


class Field(Struct):
    """What is usual for one field, and how it departs from that."""

    kind: str
    other_kind: str = ""
    missed: int = 0
    absent: Rarity = field(default_factory=Rarity)
    retyped: Rarity = field(default_factory=Rarity)
    size: Size = field(default_factory=Size)
    unit: Rescaling = field(default_factory=Rescaling)
    values: UniqueValues = field(default_factory=UniqueValues)

    def add(self, name: str, value: Any, time: int) -> None:
        self.missed, kind = 0, KINDS[type(value)]
        self.absent.add(False, time, RUN)
        self.retyped.add(kind != self.kind, time, RUN)
        if kind != self.kind:
            self.other_kind = kind
            if self.retyped.share > 0.9:
                self.kind, self.retyped = kind, Rarity()
        is_above = False
        if kind == "a number" and value:
            logarithm = math.log(abs(value))
            is_above = logarithm > self.size.mean
            self._add_size(logarithm, time)
        was_id = self.values.since is not None
        self.values.add(name, value, is_above, time)
        if was_id and self.values.since is None:  # it was made coarser, as the hint asked
            self.kind, self.retyped, self.size, self.unit = kind, Rarity(), Size(), Rescaling()

    def _add_size(self, logarithm: float, time: int) -> None:
        size, unit = self.size, self.unit
        if size.count >= RUN:
            logarithm = unit.judge(size, logarithm, time, UNIT, RUN)
        if unit.is_calm:
            size.add(round(logarithm) if size.count < BLURRED else logarithm, MEMORY)
        elif unit.is_new_normal:
            self.size, self.unit = Size(), Rescaling()

    def change(self) -> tuple[str, int] | None:
        """What happened to it, and when."""
        if self.values.since is not None:
            return None
        if self.absent.raised:
            return "vanished", self.absent.since
        if self.retyped.raised:
            return f"turned from {self.kind} into {self.other_kind}", self.retyped.since
        return (f"became {self.unit.change}", self.unit.since) if self.unit.raised else None


class Fields(Aggregator):
    """The first requests are all read, to warn early. Of its actions, a sample has one."""

    fields: dict[str, Field] = field(default_factory=dict)
    sampled: int = 0
    time: int = 0
    countdown: int = 0

    def add(self, entry: Entry, record: Record) -> None:
        kind = entry.kind
        if kind in (MADE, OPENED, b"example"):
            self.countdown -= 1
            if self.countdown <= 0 or entry.time - self.time >= INTERVAL:
                self._read(entry)
        elif type(record) is Change and kind in (b"reset", b"load") and not record.origin:
            # New weights are used to no unit and miss no field. An id is still an id.
            for name, each in self.fields.items():
                self.fields[name] = Field(each.other_kind or each.kind, values=each.values)

    def _read(self, entry: Entry) -> None:
        time, fields, size = entry.time, self.fields, len(entry.payload)
        self.time, self.sampled = time, self.sampled + 1
        # Odd, lest it keep step with two callers in turn; longer for what costs more to read.
        stride = max(STRIDE, 4 * len(fields), size // 100) | 1
        self.countdown = stride if self.sampled >= STREAK else 0
        values = _values_in(body_of(entry.payload), self.sampled) if size <= LONGEST_BODY else None
        if values is None:
            return
        for name in [name for name in fields if name not in values]:
            gone = fields[name]
            gone.missed += 1
            gone.absent.add(True, time, RUN)
            # To leave out an id is the remedy, and no change to warn of.
            is_id = gone.values.since is not None
            if gone.missed >= STALE and (is_id or not gone.absent.raised):
                del fields[name]
        for name, value in values.items():
            if name not in fields and len(fields) < MOST_FIELDS:
                fields[name] = Field(KINDS[type(value)])
            if name in fields:
                fields[name].add(name, value, time)

    def report(self, spec: Spec, stats: dict[str, Any], now: Moment) -> None:
        if now.time - self.time > DAY:
            return
        fields, texts = sorted(self.fields.items()), spec.engine["features"]["text"]
        ids = {
            name: each.values.since
            for name, each in fields
            if each.values.since is not None and name.removeprefix(IN_ACTION) not in texts
        }
        if ids:
            cause = f"No value of {listed([f'`{name}`' for name in ids])} has come twice"
            remedy = (
                "Nothing can be learned from a unique id or a timestamp: leave it out, or send "
                "something coarser."
            )
            stats["hints"].append(hint("unique_feature", cause, remedy, min(ids.values())))
        changes = {name: change for name, each in fields if (change := each.change())}
        if changes:
            cause = listed([f"`{name}` {what}" for name, (what, _) in changes.items()])
            remedy = (
                "What the model learned of it no longer fits: send it as before. If the change is "
                "meant, the model adapts, and this goes after a day."
            )
            since = min(since for _, since in changes.values())
            stats["hints"].append(hint("feature_change", f"The field {cause}", remedy, since))


def _values_in(body: bytes, turn: int) -> dict[str, Any] | None:
    values: dict[str, Any] = {}
    try:
        request = _decode(body)
        _flatten(request.features or {}, "", DEEPEST, values)
        if request.actions:
            action = msgspec.json.decode(request.actions[turn % len(request.actions)])
            if isinstance(action, dict) and isinstance(action.get("features"), dict):
                _flatten(action["features"], IN_ACTION, DEEPEST, values)
    except (ValueError, RecursionError):  # erased, or more than Python's decoder takes
        return None
    return values


def _flatten(features: dict[str, Any], prefix: str, depth: int, values: dict[str, Any]) -> None:
    for key, value in features.items():
        if len(values) >= MOST_FIELDS:
            return
        if type(value) is dict:
            if depth > 1:
                _flatten(value, f"{prefix}{key}.", depth - 1, values)
        elif value is not None and value != []:
            values[(prefix + key)[:LONGEST_NAME]] = value
