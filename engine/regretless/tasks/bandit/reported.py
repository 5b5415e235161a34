"""The outcomes that a request reports, checked against those that a model has."""

from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.json import Decoder

from regretless.errors import ExampleError, pointer_to
from regretless.inputs.requests import PLAIN

Ranges = Mapping[str, Sequence[float] | None]
"""Each outcome of a model, with the range that is declared for it."""


class Reported(Struct, gc=False):
    """The fields of a body that the reader of features passes over."""

    outcomes: dict[str, float] | None = None
    increments: dict[str, float] | None = None


reported_in = Decoder(Reported).decode


def check_outcomes(
    reward: float | None, outcomes: Mapping[str, float] | None, ranges: Ranges
) -> Mapping[str, float]:
    """The values that a request gives in either way, by name, or an `ExampleError`."""
    if reward is not None and outcomes is not None:
        raise ExampleError("give either `reward` or `outcomes`", "/outcomes")
    values = (outcomes or {}) if reward is None else {PLAIN: reward}
    for name, value in values.items():
        pointer = "/reward" if outcomes is None else pointer_to("outcomes", name[:80])
        check_name(name, ranges, pointer)
        if (ends := ranges[name]) and not ends[0] <= value <= ends[1]:
            field = "rewards.range" if list(ranges) == [PLAIN] else f"outcomes.{name}.range"
            detail = f"{value:g} is outside the spec's `{field}`, {ends[0]:g} to {ends[1]:g}"
            raise ExampleError(detail, pointer)
    return values


def check_name(name: str, ranges: Ranges, pointer: str) -> None:
    if name not in ranges:
        known = ", ".join(f"`{each}`" for each in ranges)
        detail = f"the spec names no outcome `{name[:80]}`; send `outcomes` with {known}"
        raise ExampleError(detail, pointer)
