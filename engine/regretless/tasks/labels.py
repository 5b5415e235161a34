"""The labels that a model has met, numbered in order of arrival."""

from collections.abc import Callable

import numpy as np

from regretless.errors import LabelTakenError, UnknownLabelError
from regretless.features.batch import Batch
from regretless.native import Bytes, Integers, Struct, grown
from regretless.structures.hashing import key_of
from regretless.structures.index import Index

MOST_LABELS = 2_000_000


class Labels(Struct):
    """Past `MOST_LABELS`, a new label is skipped and counted.

    A label keeps its number and its first key for good, and answers to every name that it has had.
    Renaming and retiring run in Python alone, so they never wait for the compiler.
    """

    count: int
    skipped: int
    index: Index
    text: Bytes
    offsets: Integers
    """Label `i` is the UTF-8 text from `offsets[i]` to `offsets[i + 1]`."""
    later_keys: Integers
    later_labels: Integers
    """The keys of the names given by renaming, in rising order, and the label of each."""
    retired: Bytes
    """Not 0 for a label that is retired. It may end before the labels do."""

    def __init__(self) -> None:
        super().__init__(offsets=[0])
        self._names: list[str] = []

    def find(self, key: int) -> int:
        """The number of a label, or -1."""
        label, low, high = self.index.find(key), 0, len(self.later_keys)
        while label < 0 and low < high:
            middle = (low + high) // 2
            if self.later_keys[middle] == key:
                label = self.later_labels[middle]
            low, high = (middle + 1, high) if self.later_keys[middle] < key else (low, middle)
        return label

    def key(self, label: int) -> int:
        return self.index.keys[label]

    def is_retired(self, label: int) -> bool:
        return bool(0 <= label < len(self.retired) and self.retired[label] != 0)

    def claim(self, batch: Batch, name: int) -> int:
        """The number of one of a batch's names, which is added if it is new; -1 if it cannot be."""
        label = self.find(batch.names.keys[name])
        if label >= 0:
            return label
        if self.count == MOST_LABELS:
            self.skipped += 1
            return -1
        label, _ = self.index.claim(batch.names.keys[name])
        given = batch.text[batch.names.starts[name] : batch.names.ends[name]]
        start = self.offsets[label]
        self.text = grown(self.text, start + len(given))
        self.offsets = grown(self.offsets, label + 2)
        for i in range(len(given)):
            self.text[start + i] = given[i]
        self.offsets[label + 1] = start + len(given)
        self.count += 1
        return label

    def names(self) -> list[str]:
        """Every label's name, by number."""
        if len(self._names) < self.count:
            text, offsets = self.text.data, self.offsets[len(self._names) : self.count + 1].tolist()
            spans = zip(offsets, offsets[1:])  # noqa: RUF007
            self._names += [str(text[start:end], "utf-8", "replace") for start, end in spans]
        return self._names

    def number(self, name: str) -> int:
        """`find`, by name and from Python."""
        key = key_of(name)
        (first,) = np.nonzero(self.index.keys[: self.count] == key)
        return int(next(iter([*first, *self.later_labels[self.later_keys == key]]), -1))

    def namer(self) -> Callable[[str], str | None]:
        """From any name of a label to its present one, or None, until the labels change."""
        names = self.names()
        keys = [*self.index.keys[: self.count].tolist(), *self.later_keys.tolist()]
        by_key = dict(zip(keys, [*names, *(names[label] for label in self.later_labels)]))
        return lambda name: by_key.get(key_of(name))

    def check_change(self, name: str, new_name: str | None) -> None:
        """Raise unless there is such a label, and `new_name` is none of another label's names."""
        label = self.number(name)
        if label < 0:
            raise UnknownLabelError(f"the model has learned no label `{name}`", "/label")
        if new_name is not None and self.number(new_name) not in (-1, label):
            raise LabelTakenError(
                f"`{new_name}` is, or was, the name of another label: choose another name, "
                f"or retire `{name}` and send `{new_name}` in its place",
                "/to",
            )

    def rename(self, name: str, new_name: str) -> None:
        """Apply a change that `check_change` accepts."""
        label = self.number(name)
        if self.number(new_name) < 0:
            at = np.searchsorted(self.later_keys, key_of(new_name))
            self.later_keys = np.insert(self.later_keys, at, key_of(new_name))
            self.later_labels = np.insert(self.later_labels, at, label)
        spelled = np.frombuffer(new_name.encode(), np.uint8)
        start, end = self.offsets[label : label + 2]
        self.text = np.concatenate([self.text[:start], spelled, self.text[end:]])
        self.offsets[label + 1 : self.count + 1] += len(spelled) - (end - start)
        self.names()[label] = new_name

    def set_retired(self, name: str, is_retired: bool) -> None:
        """Apply a change that `check_change` accepts."""
        label = self.number(name)
        self.retired = np.pad(self.retired, (0, max(label + 1 - len(self.retired), 0)))
        self.retired[label] = is_retired
