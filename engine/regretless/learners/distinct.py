"""The features of an example's actions, each once however many actions have it."""

from regretless.features.example import Example
from regretless.native import Doubles, Integers, Struct, borrowing, grown

_RECENT = 1024


class Distinct(Struct):
    """A repeat is found by its key's low bits. One that is missed costs time, and nothing else."""

    size: int
    keys: Integers
    totals: Doubles
    """For the owner to fill, one for each key."""
    numbers: Integers
    """For each feature of each action in turn, its place in `keys`."""
    recent: Integers

    def _reserve(self, count: int) -> None:
        self.keys, self.totals = grown(self.keys, count), grown(self.totals, count)
        self.numbers, self.recent = grown(self.numbers, count), grown(self.recent, _RECENT)

    @borrowing
    def collect(self, example: Example) -> None:
        count = size = seen = 0
        for row in range(1, example.row_count):
            count += example.ends[row] - example.starts[row]
        if count > len(self.keys):
            self._reserve(count)
        keys, numbers, recent = self.keys, self.numbers, self.recent
        for row in range(1, example.row_count):
            for key in example.keys[example.starts[row] : example.ends[row]]:
                number = recent[key & (_RECENT - 1)]
                if number >= size or keys[number] != key:
                    recent[key & (_RECENT - 1)] = number = size
                    keys[size], size = key, size + 1
                numbers[seen], seen = number, seen + 1
        self.size = size
