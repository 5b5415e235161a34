"""Examples whose labels are not in their bodies: a log keeps a request and its outcome apart."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from regretless.features.batch import (
    CHOSEN,
    ELIGIBLE,
    PROBABILITY,
    ROWS,
    SLOT,
    SLOTS,
    TARGET,
    WEIGHT,
    Batch,
)
from regretless.features.json_scan import read_number
from regretless.native import Bytes, compiled
from regretless.structures.hashing import key_of

key_of_action = functools.lru_cache(maxsize=4096)(key_of)


class Observation(NamedTuple):
    """What came of a decision, or of the slot that follows those which showed `earlier`."""

    action: str
    probability: float
    reward: float
    earlier: Sequence[str] = ()


class TrainingExample(NamedTuple):
    """The body of a `/learn`, or that of a `/predict` with what was `observed`."""

    body: bytes
    observed: Observation | None = None
    weight: float | None = None
    """In place of the body's own."""


def add_labels(batch: Batch, examples: Sequence[TrainingExample]) -> None:
    """Make the batch of the examples' bodies what it would be if those had said it all."""
    places, ids = batch.places, batch.rows.ids
    cells: list[float] = []
    for item, (_, observed, weight) in enumerate(examples):
        if weight is not None:
            cells += (item, WEIGHT, weight)
        if observed is None:
            continue
        cells += (item, PROBABILITY, observed.probability, item, TARGET, observed.reward)
        place = places[item].tolist()
        eligible = ids[place[ROWS] + 1 : place[ROWS] + 1 + place[ELIGIBLE]].tolist()
        places[item, CHOSEN] = eligible.index(key_of_action(observed.action))
        if earlier := observed.earlier:
            places[item, SLOT] = len(earlier)
            batch.slots.shown[place[SLOTS] :][: len(earlier)] = list(map(key_of_action, earlier))
    _fill(batch, np.frombuffer(bytearray(msgspec.json.encode(cells)), np.uint8))


@compiled
def _fill(batch: Batch, cells: Bytes) -> None:
    """Set `numbers` from a JSON list of item, column and value in turn.

    The reader may round a number's seventeenth digit, and these must be rounded alike: a served
    model and one that learns its export are then equal to the bit.
    """
    at, end = 1, len(cells) - 1
    while at < end:
        item, at = read_number(cells, at, end)
        column, at = read_number(cells, at + 1, end)
        batch.numbers[int(item), int(column)], at = read_number(cells, at + 1, end)
        at += 1
