"""How each item has done on the pages that showed it, and which ones still deserve a try."""

import math

from regretless.native import Bytes, Floats, Struct, borrowing, grown
from regretless.structures.lists import Int32s

ARRIVALS = 2**16

_PRIOR_HITS = 2.0
_MEMORY = 200.0
"""An item's record halves when it has had, or should have had, this many hits."""
_MEMORY_OF_ALL = 200_000.0
_FAIR_HITS, _LEAST_TRIES, _MOST_TRIES = 3.0, 25.0, 400.0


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
    arrivals: Int32s
    """A ring of the items that were listed last."""
    arrived: int

    def reset(self, row: int) -> None:
        self.offers, self.is_new = grown(self.offers, row + 1), grown(self.is_new, row + 1)
        self.tries, self.hits = grown(self.tries, row + 1), grown(self.hits, row + 1)
        self.offers[row] = self.tries[row] = self.hits[row] = 0.0

    def clear_records(self) -> None:
        self.all_tries = self.all_hits = 0.0
        for row in range(len(self.tries)):
            self.tries[row] = self.hits[row] = 0.0

    def arrive(self, row: int) -> None:
        self.arrivals = grown(self.arrivals, min(self.arrived + 1, ARRIVALS))
        self.arrivals[self.arrived % ARRIVALS], self.is_new[row] = row, self.has_begun
        self.arrived += 1

    def offer(self, row: int) -> None:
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

    @borrowing
    def usual_rate(self) -> float:
        return (self.all_hits + 1.0) / (self.all_tries + 10.0)

    @borrowing
    def lift(self, row: int) -> float:
        """The logarithm of its hits over those of a usual item, drawn towards 0 while few."""
        usual = self.tries[row] * self.usual_rate()
        return math.log((self.hits[row] + _PRIOR_HITS) / (usual + _PRIOR_HITS))

    @borrowing
    def hope(self, row: int) -> float:
        """1 for an item never offered, more if it had hits, and 0 once it has had a fair start.

        That is as many offers as would bring a usual item three hits.
        """
        fair = min(max(_FAIR_HITS / self.usual_rate(), _LEAST_TRIES), _MOST_TRIES)
        if self.offers[row] >= fair:
            return 0.0
        return (1.0 + 3.0 * self.hits[row]) / (1.0 + 8.0 * self.offers[row] / fair)
