"""64-bit keys. Stored models depend on every bit here: see `regretless.features.HASHING`."""

import numpy as np

from regretless.native import Bytes, borrowing, compiled

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
EMPTY_TEXT = -0x340D631B7BDDDCDB
"""Where FNV-1a starts: its offset basis, as a signed number."""


@compiled
def mix(key: int) -> int:
    """Scramble a key, one to one (the finaliser of SplitMix64)."""
    bits = np.uint64(key)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits ^ (bits >> np.uint64(31)))  # type: ignore[return-value]


@compiled
def combine(first: int, second: int) -> int:
    """The key of an ordered pair of keys or small numbers."""
    return mix(np.int64((np.uint64(first) + GOLDEN) * GOLDEN + np.uint64(second)))  # type: ignore[arg-type]


@compiled
def extend(state: int, unit: int) -> int:
    """One step of FNV-1a."""
    return np.int64(np.uint64(state ^ unit) * np.uint64(0x100000001B3))  # type: ignore[return-value]


@borrowing
def hash_text(state: int, text: Bytes, start: int, end: int) -> int:
    """Continue FNV-1a from `state` over some bytes of `text`."""
    for position in range(start, end):
        state = extend(state, text[position])
    return state


def key_of(name: str) -> int:
    """The key of a name, as the reader of requests computes it."""
    state = EMPTY_TEXT
    for unit in name.encode(errors="surrogatepass"):
        state = (state ^ unit) * 0x100000001B3 % 2**64
    return (state + 2**63) % 2**64 - 2**63
