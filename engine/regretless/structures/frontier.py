"""The queue of a best-first search of a tree."""

from regretless.native import Doubles, Integers, Struct, grown


class Frontier(Struct):
    """A binary heap of forks, each with its depth, from which the highest score comes first."""

    size: int
    scores: Doubles
    forks: Integers
    depths: Integers

    def push(self, score: float, fork: int, depth: int) -> None:
        at = self.size
        self.size += 1
        if at == len(self.scores):
            self.scores = grown(self.scores, at + 1)
            self.forks, self.depths = grown(self.forks, at + 1), grown(self.depths, at + 1)
        while at > 0 and self.scores[(at - 1) // 2] < score:
            self._move((at - 1) // 2, at)
            at = (at - 1) // 2
        self.scores[at], self.forks[at], self.depths[at] = score, fork, depth

    def pop(self) -> tuple[float, int, int]:
        best, scores = (self.scores[0], self.forks[0], self.depths[0]), self.scores
        self.size -= 1
        at, child, last = 0, 1, self.size
        while child < last:
            if child + 1 < last and scores[child + 1] > scores[child]:
                child += 1
            if scores[child] <= scores[last]:
                break
            self._move(child, at)
            at, child = child, 2 * child + 1
        self._move(last, at)
        return best

    def _move(self, source: int, target: int) -> None:
        self.scores[target] = self.scores[source]
        self.forks[target], self.depths[target] = self.forks[source], self.depths[source]
