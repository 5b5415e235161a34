"""Notices a field whose values never repeat, such as a request's id or a timestamp.

Nothing can be learned from one. Of a value only 24 bits of a hash are kept, and only until the
field repeats or the streak is long enough.
"""

import re

import xxhash
from msgspec import Struct, field

STREAK, STREAK_AGAIN = 256, 600
"""Values without a repeat that make an id: at first, and in a field that has repeated before."""

EARLY = 64
"""A repeat within this many values is no accident of the hash."""

LARGE = 10**8
"""From here on, an integer that never repeats is more likely an id or a time than a quantity."""

SAME_TIME = 20
"""Samples in a row that may share a timestamp."""

_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d")
_ID_NAME = re.compile(r"(?:^|[._ -])(?:id|ID)$|[a-z](?:Id|ID)$")


class UniqueValues(Struct):
    """A smaller integer is an id if its name says so, or if it counts up as no quantity does."""

    marks: set[int] = field(default_factory=set)
    previous: int = -1
    same: int = 0
    needed: int = STREAK
    began: int = 0
    is_above: bool = False
    crossings: int = 0
    """Of the field's own mean, which a counter leaves behind."""
    since: int | None = None
    """Set while the field is held to be an id."""

    def add(self, name: str, value: object, is_above: bool, time: int) -> None:
        if type(value) is str:
            is_time = _TIME.match(value) is not None
            # Words can repeat though the whole does not, and some scripts have no spaces.
            could_be = is_time or (" " not in value and value.isascii())
        elif type(value) is int or type(value) is float:
            is_time = value >= LARGE
            could_be = is_time or type(value) is int
        else:
            could_be = is_time = False
        if not could_be:
            if self.marks or self.since is not None:
                self.marks, self.since = set(), None
            return
        mark = xxhash.xxh3_64_intdigest(str(value).encode()) >> 40
        self.same = self.same + 1 if mark == self.previous else 0
        if is_time and 0 < self.same <= SAME_TIME:
            return
        if mark in self.marks:
            if len(self.marks) < EARLY:
                self.since = None
            self.marks, self.needed = set(), STREAK_AGAIN
            return
        if not self.marks:
            self.began, self.crossings = time, 0
        self.marks.add(mark)
        self.previous = mark if is_time else -1
        self.crossings += is_above != self.is_above
        self.is_above = is_above
        if len(self.marks) >= (self.needed if self.since is None else EARLY):
            is_id = type(value) is str or (type(value) is int and is_time)
            if self.since is None and (is_id or self.crossings <= 8 or _ID_NAME.search(name)):
                self.since = self.began
            self.marks = set()
