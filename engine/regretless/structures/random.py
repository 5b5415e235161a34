"""Random numbers whose whole state is one word, so that it is saved with the model."""

import math

import xxhash

from regretless.native import Struct, compiled
from regretless.structures.hashing import combine


def lot_of(event_id: str, seed: int = 0) -> float:
    """A number in [0, 1) that is always the same for an event."""
    return (xxhash.xxh3_64_intdigest(event_id.encode(), seed % 2**64) >> 11) / 2**53


@compiled
def uniform_of(key: int) -> float:
    """The number in [0, 1) that a well-mixed key stands for."""
    return ((key >> 11) & (2**53 - 1)) / 2.0**53


@compiled
def normal_of(key: int) -> float:
    """The standard normal number that a key stands for (Box and Muller)."""
    radius = math.sqrt(-2.0 * math.log(1.0 - uniform_of(combine(key, 1))))
    return radius * math.cos(2.0 * math.pi * uniform_of(combine(key, 2)))


class Random(Struct):
    """A counter-based generator. Only `learn` may draw from it."""

    seed: int
    drawn: int

    def key(self) -> int:
        self.drawn += 1
        return combine(self.seed, self.drawn)

    def uniform(self) -> float:
        return uniform_of(self.key())

    def normal(self) -> float:
        return normal_of(self.key())

    def below(self, bound: int) -> int:
        return int(self.uniform() * bound)
