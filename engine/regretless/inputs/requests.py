"""The JSON shape of an example, shared by the library, files and HTTP.

Features stay raw bytes here: compiled code reads them, with no Python object for each. Which
fields a task needs or refuses is the task's business (`regretless.tasks`).
"""

import re
from collections.abc import Iterable
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Raw, Struct

from regretless.errors import ExampleError, LimitError, MalformedError, SpecError, pointer_to
from regretless.inputs.limits import LARGEST_NUMBER, LARGEST_WEIGHT, Limits

Id = Annotated[str, Meta(min_length=1)] | int
EventId = Annotated[str, Meta(min_length=1)]
Number = Annotated[float, Meta(ge=-LARGEST_NUMBER, le=LARGEST_NUMBER)]
Probability = Annotated[float, Meta(gt=0, le=1)]
Weight = Annotated[float, Meta(ge=0, le=LARGEST_WEIGHT)]

PLAIN = "reward"
"""The outcome that a plain `reward` stands for."""

MOST_SLOTS = 100
NO_FEATURES = Raw(b"{}")


class Action(Struct, forbid_unknown_fields=True, gc=False):
    """An action with features of its own."""

    id: Id
    features: Raw = NO_FEATURES


class Slot(Struct, forbid_unknown_fields=True, gc=False):
    """A position that needs an action of its own."""

    id: Id
    features: Raw = NO_FEATURES
    exclude: list[Id] | None = None


SlotCount = Annotated[int, Meta(ge=1, le=MOST_SLOTS)]
SlotList = Annotated[list[Slot], Meta(min_length=1, max_length=MOST_SLOTS)]


class Request(Struct, forbid_unknown_fields=True, kw_only=True, gc=False):
    """What predicting and learning have in common. A field that is null is absent."""

    features: Raw = NO_FEATURES
    actions: Annotated[list[Id | Action], Meta(min_length=1)] | None = None
    exclude: list[Id] | None = None
    slots: SlotCount | SlotList | None = None
    candidates: list[Id] | None = None
    tokens: list[str | dict[str, Raw]] | None = None
    k: Annotated[int, Meta(ge=1, le=2**31)] | None = None
    threshold: Number | None = None
    event_id: EventId | None = None


class PredictRequest(Request, kw_only=True):
    """A question to a model."""


class LearnRequest(Request, kw_only=True):
    """An example with its label."""

    label: bool | int | float | str | None = None
    labels: list[Id] | None = None
    costs: dict[str, Number] | None = None
    action: Id | None = None
    slot: Id | None = None
    earlier: list[Id] | None = None
    probability: Probability | None = None
    reward: Number | None = None
    outcomes: dict[str, Number] | None = None
    increments: dict[str, Number] | None = None
    weight: Weight | None = None


def id_of(action: Id | Action) -> str:
    """The string that an action or label stands for."""
    return str(action.id if isinstance(action, Action) else action)


def ids_of(actions: Iterable[Id | Action]) -> list[str]:
    """`id_of` each, and quicker."""
    return [str(each.id if type(each) is Action else each) for each in actions]


T = TypeVar("T")


def decode(decoder: msgspec.json.Decoder[T], body: bytes | Raw) -> T:
    """Decode `body`, or raise an `ExampleError` that points at the culprit."""
    try:
        return decoder.decode(body)
    except msgspec.ValidationError as error:
        raise locate(str(error)) from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise MalformedError(str(error)) from None
    except RecursionError:
        raise LimitError(Limits().too_deep()) from None


def convert(value: Any, kind: Any, pointer: str) -> Any:
    """A part of a spec as a `kind`, or a `SpecError` that points at the culprit."""
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        located = locate(str(error))
        raise SpecError(located.detail, pointer + located.pointer) from None


def locate(message: str) -> ExampleError:
    """One of msgspec's messages, with its path as a pointer."""
    detail, _, place = message.partition(" - at `$")
    path = re.findall(r"\w+", place)
    if field := re.fullmatch(r"Object (?:contains unknown|missing required) field `(.*)`", detail):
        path.append(field[1])
    return ExampleError(detail, pointer_to(*path))
