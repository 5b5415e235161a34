"""The steps that made a young model's blocks, which take far less room than the blocks do.

A block's covariance is 147 kB of numbers that do not compress, from its first example on. An
example's steps are a few dozen numbers. Once the journal is full it is closed for good, and the
blocks themselves are stored. What each step means is part of the stored format.
"""

from regretless.native import Doubles, Integers, Struct, grown
from regretless.native.arrays import resized

CLEAR, SET_PRIOR, CHANGE_PRIOR, WIDEN, FORGET, INPUT, ERROR, OBSERVE = range(8)
"""Each is the method of `Blocks` of that name, but `INPUT` and `ERROR`: arguments of `OBSERVE`."""
BYTES_PER_STEP = 24


class Journal(Struct):
    capacity: int
    is_closed: bool
    size: int
    codes: Integers
    """A byte for the kind of step and one for a coordinate, then the block."""
    values: Doubles

    def write(self, kind: int, block: int, coordinate: int, value: float) -> None:
        if self.is_closed:
            return
        if self.size == self.capacity:
            self.is_closed, self.size = True, 0
            self.codes, self.values = resized(self.codes, 0), resized(self.values, 0)
            return
        at, self.size = self.size, self.size + 1
        self.codes, self.values = grown(self.codes, self.size), grown(self.values, self.size)
        self.codes[at], self.values[at] = kind | coordinate << 8 | block << 16, value

    def read(self, step: int) -> tuple[int, int, int, float]:
        """The arguments that `write` had."""
        code = self.codes[step]
        return code & 255, code >> 16, code >> 8 & 255, self.values[step]
