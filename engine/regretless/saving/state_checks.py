"""Checks that a model file's state fits together, since native code checks no bounds.

They cover the kinds of all fields, and the tables that every model keeps: indexes, weights and
labels. They do not cover the links within a tree, so they catch a faulty writer, and are no
defence against a file that was made to do harm.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from regretless.learners.stripes import HEAD, Stripes
from regretless.native import Struct
from regretless.native.state import stored_fields, write_state
from regretless.saving.derived import derive
from regretless.structures.index import MOST_ROWS, ROW_BITS, Index
from regretless.tasks.labels import Labels


def restore(task: Struct, state: Mapping[str, Any]) -> None:
    """`write_state` and `derive`, or a `ValueError` that names what does not fit."""
    fields = list(stored_fields(task))
    for name, _, field in fields:
        if name not in state:
            continue
        value = state[name]
        if field.is_array:
            fits = isinstance(value, np.ndarray) and value.dtype == field.dtype
        else:
            fits = type(value) is field.annotation
        if not fits:
            raise ValueError(f"`{name}` is of the wrong kind")
    write_state(task, dict(state))
    derive(task, state)
    for place, holder in {name.rpartition(".")[0]: each for name, each, _ in fields}.items():
        if not _is_sound(holder):
            raise ValueError(f"the parts of `{place}` do not fit each other")


def _is_sound(holder: Struct) -> bool:
    if isinstance(holder, Index):
        return _is_sound_index(holder)
    if isinstance(holder, Stripes):
        needed = holder.index.count * (HEAD + 2 * holder.width)
        return holder.width >= 1 and needed <= len(holder.table)
    if isinstance(holder, Labels):
        return _are_sound_labels(holder)
    return True


def _is_sound_index(index: Index) -> bool:
    size, count = len(index.slots), index.count
    rows = index.slots[index.slots != 0] & (2**ROW_BITS - 1)
    return (
        0 <= count <= min(index.capacity, MOST_ROWS, len(index.keys), len(index.credits))
        and 0 <= index.hand < max(count, 1)
        and size > count
        and size & (size - 1) == 0
        and len(rows) == count
        and bool(np.all((rows >= 1) & (rows <= count)))
    )


def _are_sound_labels(labels: Labels) -> bool:
    count, later = labels.count, labels.later_labels
    offsets = labels.offsets[: count + 1]
    return (
        0 <= count == labels.index.count == len(offsets) - 1
        and bool(np.all(np.diff(offsets, prepend=0, append=len(labels.text)) >= 0))
        and len(later) == len(labels.later_keys)
        and bool(np.all((later >= 0) & (later < count)))
    )
