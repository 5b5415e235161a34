"""An error-correcting tournament: a filter tree in which a class is out only after m losses.

There are m = `errors` + 1 tiers, and a class in tier t has lost t matches. Each node of the bracket
takes one class of each tier from each side, and passes one of each tier up. Within a tier, the
entrants play a ladder: the left one, the right one, then the losers of the tier before. After the
root, the tiers' winners meet in a ladder of finals, where the class from tier t joins with the
weight m - t. The right class trains each match that it reaches, and goes on as its winner or its
loser. Prediction goes backwards from the last final, asking each match for its winner or its loser.

The paper draws all tiers at once for a known K, with depth O(m + log K). This draw is deeper, but
keeps what it has learned as classes arrive.

Guarantee: consistent; the right class loses only if the wrong matches weigh m or more.
Cost: O(m log K) base calls to learn, and for each class in the answer; O(m²K) sub-models.
Source: Beygelzimer, Langford and Ravikumar, Error-Correcting Tournaments (2009).
"""

from regretless.features.example import Example
from regretless.layer import parameter
from regretless.native import compiled
from regretless.reductions.multiclass.bracket import child_of, next_match, root_of
from regretless.reductions.multiclass.routing import Routing
from regretless.reductions.ranking import Ranking, Truth

_WINNER, _LOSER = range(2)
_LEFT, _RIGHT = range(2)


@compiled
def _entrants(node: int, tier: int, count: int) -> int:
    """Who is there in a tier. Bit 0 is the left, 1 the right, and r + 1 the loser of rung r above.

    Rung r is the match of entrant r against the best of those before it, if both exist.
    """
    left, present = node & -node, 0
    right = min(left, count - node)
    for each in range(tier + 1):
        rungs = present & (present - 1)
        present = (rungs << 1) | (1 if each < left else 0) | (2 if each < right else 0)
    return present


class Tournament(Routing):
    """A node of the graph is 2·match + `_WINNER` or `_LOSER`."""

    errors: int = parameter(1, "How many lost matches a class survives.", ge=0, le=4)

    def _match(self, node: int, tier: int, rung: int) -> int:
        """The number of a match. The final that tier t joins counts as its rung 0."""
        tiers = self.errors + 1
        return (node * tiers + tier) * (tiers + 1) + rung

    def _place(self, match: int) -> tuple[int, int, int]:
        tiers = self.errors + 1
        return match // (tiers + 1) // tiers, match // (tiers + 1) % tiers, match % (tiers + 1)

    def _best(self, node: int, tier: int, entrants: int, count: int) -> int:
        """Where the best of some entrants comes from, skipping byes."""
        while True:
            last = 0
            while entrants >> (last + 1):
                last += 1
            if entrants != 1 << last:
                return 2 * self._match(node, tier, last) + _WINNER
            if last > 1:
                return 2 * self._match(node, tier - 1, last - 1) + _LOSER
            node = child_of(node, last, count)
            if node < 0:
                return node
            entrants = _entrants(node, tier, count)

    def _champion(self, tier: int, count: int) -> int:
        """Where the best of the tiers from `tier` on comes from."""
        top = root_of(count)
        if tier < min(self.errors, count - 1):
            return 2 * self._match(top, tier, 0) + _WINNER
        return self._best(top, tier, _entrants(top, tier, count), count)

    def root(self, count: int) -> int:
        return self._champion(0, count) if count > 1 else ~0

    def child(self, node: int, side: int, count: int) -> int:
        at, tier, rung = self._place(node // 2)
        entrants = _entrants(at, tier, count)
        if rung:
            entrants &= 1 << rung if side else (1 << rung) - 1
        elif side:
            return self._champion(tier + 1, count)
        return self._best(at, tier, entrants, count)

    def usual_side(self, node: int, label: int) -> int:
        at, _, rung = self._place(node // 2)
        return 1 if rung and label >= at else 0

    def lean(self, example: Example, node: int) -> float:
        lean = self.base.predict(example, node // 2)
        # A tie goes to the left, so its loser is on the right.
        return lean if node % 2 == _WINNER else 1.0 - lean + 1e-12

    def learn(self, example: Example, instance: int, truth: Truth, ranking: Ranking) -> None:
        self.rank(example, ranking)
        label, count, tier = truth.labels[0], truth.label_count, 0
        node = next_match(label, 0, count)
        while node and tier <= self.errors:
            tier = self._climb(example, node, tier, truth)
            node = next_match(label, node, count)
        last = min(self.errors, count - 1)
        for final in range(min(tier, last - 1) if tier <= last else -1, -1, -1):
            match, weight = self._match(root_of(count), final, 0), self.errors + 1 - final
            side = _LEFT if final == tier else _RIGHT
            if self._train_match(example, match, side, weight * truth.weight) != side:
                return

    def _train_match(self, example: Example, match: int, side: int, weight: float) -> int:
        """Teach a match that `side` should win. Gives the side that won it before the lesson."""
        lean = self.base.learn(example, match, float(side), weight)
        return _RIGHT if lean > 0.5 else _LEFT

    def _climb(self, example: Example, node: int, tier: int, truth: Truth) -> int:
        """Take the right class through a node of the bracket, and give the tier that it ends in."""
        entrant = 1 if truth.labels[0] >= node else 0
        rung = entrant
        while tier <= self.errors and rung <= tier + 1:
            entrants = _entrants(node, tier, truth.label_count)
            is_played = (entrants & (entrants - 1)) >> rung & 1
            if is_played:
                side = _RIGHT if rung == entrant else _LEFT
                winner = self._train_match(
                    example, self._match(node, tier, rung), side, truth.weight
                )
                if winner != side:
                    tier, entrant = tier + 1, rung + 1
            rung += 1
        return tier
