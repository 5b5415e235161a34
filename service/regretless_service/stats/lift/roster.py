"""Which subjects a group has had, in bounded memory.

It keeps every subject's fingerprint until it is full. Then it keeps only those in the lower half of
their range, and so on. A new subject that it keeps stands for all that it would pass over, so the
weights add up to the number of subjects, without bias.

Source: Flajolet, On Adaptive Sampling (1990); Cohen, All-Distances Sketches, Revisited (2014).
"""

import bisect

import numpy as np
from msgspec import Struct, field

MOST_SUBJECTS = 2**18
FINGERPRINT_BITS, NOTE_BITS = 40, 24

_MERGED_AT = 2048


class Roster(Struct):
    """Each fingerprint has a note, which is set when it is added."""

    halvings: int = 0
    recent: dict[int, int] = field(default_factory=dict)
    earlier: bytes = b""
    """Sorted 64-bit words: a fingerprint, then its note."""

    def weight_of(self, fingerprint: int) -> int:
        """How many subjects this one stands for, or 0 if it is passed over."""
        return 0 if fingerprint >> (FINGERPRINT_BITS - self.halvings) else 1 << self.halvings

    def note_of(self, fingerprint: int) -> int | None:
        if (note := self.recent.get(fingerprint)) is not None:
            return note
        words = memoryview(self.earlier).cast("Q")
        place = bisect.bisect_left(words, fingerprint << NOTE_BITS)
        if place < len(words) and words[place] >> NOTE_BITS == fingerprint:
            return words[place] & ((1 << NOTE_BITS) - 1)
        return None

    def add(self, fingerprint: int, note: int) -> None:
        """It must be new, and have a weight."""
        self.recent[fingerprint] = note
        if len(self.recent) < _MERGED_AT:
            return
        new = np.array(
            sorted(key << NOTE_BITS | own for key, own in self.recent.items()), np.uint64
        )
        words = np.frombuffer(self.earlier, np.uint64)
        words = np.insert(words, words.searchsorted(new), new)
        if len(words) > MOST_SUBJECTS:
            self.halvings += 1
            words = words[: words.searchsorted(np.uint64(1 << (64 - self.halvings)))]
        self.earlier, self.recent = words.tobytes(), {}

    def clear_notes(self) -> None:
        words = (
            np.frombuffer(self.earlier, np.uint64) >> np.uint64(NOTE_BITS) << np.uint64(NOTE_BITS)
        )
        self.earlier, self.recent = words.tobytes(), dict.fromkeys(self.recent, 0)
