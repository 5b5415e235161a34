"""The filter tree: a knockout tournament among the classes, with a classifier for each match.

A match learns which of its two sides holds the right class, but only from examples whose class won
every match below it. That filter makes a match compare the two winners that reach it, and not the
two halves of the bracket, whose total probabilities can mislead. Prediction goes from the final
down. The bracket is in order of arrival, so a linear match must separate arbitrary sets of classes.

Guarantee: consistent; the multiclass regret is at most ⌈log₂K⌉ times the mean binary regret.
Cost: O(log K) base calls to learn, and for each class in the answer.
Source: Beygelzimer, Langford and Ravikumar, Error-Correcting Tournaments (2009).
"""

from regretless.features.example import Example
from regretless.reductions.multiclass.bracket import child_of, next_match, root_of
from regretless.reductions.multiclass.routing import Routing
from regretless.reductions.ranking import Ranking, Truth


class FilterTree(Routing):
    def root(self, count: int) -> int:
        return root_of(count)

    def child(self, node: int, side: int, count: int) -> int:
        return child_of(node, side, count)

    def usual_side(self, node: int, label: int) -> int:
        return 1 if label >= node else 0

    def learn(self, example: Example, instance: int, truth: Truth, ranking: Ranking) -> None:
        self.rank(example, ranking)
        label = truth.labels[0]
        node = next_match(label, 0, truth.label_count)
        while node:
            side = self.usual_side(node, label)
            # The filter is the estimate from before the update, which has not seen this label.
            if (self.base.learn(example, node, 1.0 * side, truth.weight) > 0.5) != side:
                return
            node = next_match(label, node, truth.label_count)
