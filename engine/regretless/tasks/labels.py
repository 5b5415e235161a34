"""The labels that a model has met, numbered in order of arrival."""

from regretless.features.batch import Batch
from regretless.native import Bytes, Integers, Struct, grown
from regretless.structures.index import Index

MOST_LABELS = 2_000_000


class Labels(Struct):
    """Past `MOST_LABELS`, a new label is skipped and counted."""

    count: int
    skipped: int
    index: Index
    text: Bytes
    offsets: Integers
    """Label `i` is the UTF-8 text from `offsets[i]` to `offsets[i + 1]`."""

    def __init__(self) -> None:
        super().__init__(offsets=[0])
        self._names: list[str] = []

    def find(self, key: int) -> int:
        """The number of a label, or -1."""
        return self.index.find(key)

    def key(self, label: int) -> int:
        return self.index.keys[label]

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
