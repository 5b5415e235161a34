"""How often each item was liked, with the listed items always in that order."""

from regretless.native import Struct, borrowing, grown
from regretless.structures.lists import Int32s

_LEAST_HALF_LIFE, _HALF_LIFE_PER_ITEM = 50_000, 5


class Popularity(Struct):
    """A change costs O(log items): the item swaps with the end of each run of ties that it passes.

    Counts halve as rewards come, so that yesterday's hits give way. A history that is loaded
    halves nothing, since its order means nothing.
    """

    likes: Int32s
    order: Int32s
    size: int
    places: Int32s
    """By row, 1 + its place in `order`; 0 if it is not listed."""
    rewards: int

    def reset(self, row: int) -> None:
        self.likes, self.places = grown(self.likes, row + 1), grown(self.places, row + 1)
        self.likes[row] = 0

    def enter(self, row: int) -> None:
        self.size += 1
        self.order = grown(self.order, self.size)
        self.order[self.size - 1], self.places[row] = row, self.size
        self._settle(row)

    def leave(self, row: int) -> None:
        likes, self.likes[row] = self.likes[row], -1
        self._settle(row)
        self.size -= 1
        self.likes[row], self.places[row] = likes, 0

    def add(self, row: int, change: int) -> None:
        self.likes[row] = max(self.likes[row] + change, 0)
        if self.places[row]:
            self._settle(row)

    def age(self) -> None:
        """Count a reward."""
        self.rewards += 1
        if self.rewards >= max(_LEAST_HALF_LIFE, _HALF_LIFE_PER_ITEM * self.size):
            self.rewards, likes = 0, self.likes
            for row in range(len(likes)):
                likes[row] = (likes[row] + 1) // 2

    @borrowing
    def _settle(self, row: int) -> None:
        likes, order, at = self.likes, self.order, self.places[row] - 1
        while at > 0 and likes[order[at - 1]] < likes[row]:
            at = self._swap(at, self._first_below(likes[order[at - 1]] + 1, 0, at))
        while at + 1 < self.size and likes[order[at + 1]] > likes[row]:
            at = self._swap(at, self._first_below(likes[order[at + 1]], at + 1, self.size) - 1)

    @borrowing
    def _first_below(self, count: int, low: int, high: int) -> int:
        while low < high:
            middle = (low + high) // 2
            if self.likes[self.order[middle]] < count:
                high = middle
            else:
                low = middle + 1
        return low

    @borrowing
    def _swap(self, at: int, to: int) -> int:
        order = self.order
        order[at], order[to] = order[to], order[at]
        self.places[order[at]], self.places[order[to]] = at + 1, to + 1
        return to
