"""How each item has done on the pages that showed it, and which ones still deserve a try."""

import math

from regretless.native import Bytes, Floats, Struct, borrowing, grown
from regretless.structures.lists import Int32s

ARRIVALS, MOST_RISING = 2**16, 16

_PRIOR_HITS = 2.0
_MEMORY = 200.0
"""An item's record halves when it has had, or should have had, this many hits."""
_MEMORY_OF_ALL = 200_000.0
_FAIR_HITS, _LEAST_TRIES, _MOST_TRIES = 3.0, 25.0, 400.0
_FEW_LIKES, _EXTENSION = 2, 4.0


class Trials(Struct):
    """An item is *offered* when a page shows it, and *tried* once its reward is known."""

    offers: Floats
    tries: Floats
    hits: Floats
    all_tries: float
    all_hits: float
    is_new: Bytes
    """Whether it was listed after the first page."""
    has_begun: bool
    first_likes: Bytes
    """How many had liked it when it was first offered, up to 255."""
    rising: Int32s
    rising_count: int
    """The items with the best records, of those that began with hardly a like."""
    arrivals: Int32s
    """A ring of the items that were listed last."""
    arrived: int

    def reset(self, row: int) -> None:
        self.offers, self.is_new = grown(self.offers, row + 1), grown(self.is_new, row + 1)
        self.tries, self.hits = grown(self.tries, row + 1), grown(self.hits, row + 1)
        self.first_likes = grown(self.first_likes, row + 1)
        self.offers[row] = self.tries[row] = self.hits[row] = 0.0

    def clear_records(self) -> None:
        self.all_tries = self.all_hits = 0.0
        self.rising_count = 0
        for row in range(len(self.tries)):
            self.tries[row] = self.hits[row] = 0.0

    def arrive(self, row: int) -> None:
        self.arrivals = grown(self.arrivals, min(self.arrived + 1, ARRIVALS))
        self.arrivals[self.arrived % ARRIVALS], self.is_new[row] = row, self.has_begun
        self.arrived += 1

    def offer(self, row: int, likes: int) -> None:
        if self.offers[row] == 0.0:
            self.first_likes[row] = min(likes, 255)
        self.offers[row] += 1.0
        self.has_begun = True

    def observe(self, row: int, is_hit: bool) -> None:
        self.tries[row] += 1.0
        self.hits[row] += is_hit
        self.all_tries += 1.0
        self.all_hits += is_hit
        if max(self.hits[row], self.tries[row] * self.usual_rate()) > _MEMORY:
            self.tries[row], self.hits[row] = self.tries[row] / 2, self.hits[row] / 2
        if self.all_tries > _MEMORY_OF_ALL:
            self.all_tries, self.all_hits = self.all_tries / 2, self.all_hits / 2
        if is_hit and self.first_likes[row] <= _FEW_LIKES:
            self._raise(row)

    def _raise(self, row: int) -> None:
        self.rising, lowest = grown(self.rising, MOST_RISING), 0
        for place in range(self.rising_count):
            if self.rising[place] == row:
                return
            if self.promise(self.rising[place]) < self.promise(self.rising[lowest]):
                lowest = place
        if self.rising_count < MOST_RISING:
            self.rising[self.rising_count] = row
            self.rising_count += 1
        elif self.promise(row) > self.promise(self.rising[lowest]):
            self.rising[lowest] = row

    @borrowing
    def promise(self, row: int) -> float:
        """Its `lift`, and about one deviation of that."""
        return self.lift(row) + 1.0 / math.sqrt(self.hits[row] + _PRIOR_HITS)

    @borrowing
    def likes_at_first(self, row: int, likes: int) -> int:
        return self.first_likes[row] if self.offers[row] > 0.0 else min(likes, 255)

    @borrowing
    def usual_rate(self) -> float:
        return (self.all_hits + 1.0) / (self.all_tries + 10.0)

    @borrowing
    def lift(self, row: int) -> float:
        """The logarithm of its hits over those of a usual item, drawn towards 0 while few."""
        usual = self.tries[row] * self.usual_rate()
        return math.log((self.hits[row] + _PRIOR_HITS) / (usual + _PRIOR_HITS))

    @borrowing
    def hope(self, row: int, likes: int) -> float:
        """1 for an item never offered, more if it had hits, and 0 once it has had a fair start.

        That is as many offers as would bring a usual item three hits, or four times as many while
        it may yet prove better than usual. Its `likes` tell of hits whose pages are still open.
        """
        first = self.likes_at_first(row, likes)
        fair = min(max(_FAIR_HITS / self.usual_rate(), _LEAST_TRIES), _MOST_TRIES)
        is_promising = self.hits[row] > 0.0 and self.promise(row) > 0.0
        if first > _FEW_LIKES or self.offers[row] >= fair * (_EXTENSION if is_promising else 1.0):
            return 0.0
        hits = max(self.hits[row], min(likes - first, self.offers[row]))
        return (1.0 + 3.0 * hits) / (1.0 + 8.0 * self.offers[row] / fair)
