"""The cost-sensitive filter tree: a knockout among the actions, by weighted classification.

The winners a and b of two halves of the bracket meet in a match, whose classifier learns which of
them cost less, with the importance weight |c(a) - c(b)|. It thus spends its effort where a wrong
choice is dear. The bracket is the binary trie of the actions' hashed ids, so a match keeps its
meaning as actions come and go. A classifier sees the context crossed with the match's name and
with the difference of the two actions' features.

A tournament orders actions without pricing them, so a regressor of each cost runs beside it. It
settles matches that know nothing yet, and gives the predicted costs; that of a loser is raised, if
need be, to just above that of the action that beat it.

Guarantee: consistent; the regret is at most the sum of the matches' weighted binary regrets.
Cost: two base calls for each action. Matches learn only from examples with two costs or more.
Source: Beygelzimer, Langford and Ravikumar, Error-Correcting Tournaments (2009).
"""

from dataclasses import replace
from typing import ClassVar

from regretless.features.example import CATEGORY, CONTEXT, Example
from regretless.layer import Demand, Layer
from regretless.learners.interface import Regressor
from regretless.native import Doubles, Integers, grown, scratch
from regretless.reductions.matches import ABOVE_ALL, add_difference, meeting_height
from regretless.structures.hashing import combine, key_of

_MATCH = key_of("filter tree match")


class CostFilterTree(Layer):
    """Of an instance's two sub-models, the first regresses on costs and the second plays."""

    defaults: ClassVar = {"learner": "linear"}

    base: Regressor
    match: Example = scratch()
    waiting: Integers = scratch()
    """The winners of the finished parts of the bracket, from left to right."""
    losers: Integers = scratch()
    winners: Integers = scratch()
    """Those of each match, in the order played."""
    lean: Doubles = scratch()

    def setup(self, demand: Demand) -> Demand:
        return replace(demand.times(2), probabilities=False)

    def predict(self, example: Example, instance: int, out: Doubles) -> None:
        self.base.predict_actions(example, 2 * instance, out)
        for played in range(self._play_all(example, instance, out, out[:0]) - 1, -1, -1):
            least, loser = out[self.winners[played]], self.losers[played]
            out[loser] = max(out[loser], least + 1e-9 * max(abs(least), 1e-9))

    def learn(
        self, example: Example, instance: int, costs: Doubles, weights: Doubles, out: Doubles
    ) -> None:
        if len(out):
            self.predict(example, instance, out)
        self._play_all(example, instance, costs, weights)
        for action in range(len(costs)):
            if weights[action] > 0.0:
                self.base.learn_action(
                    example, 2 * instance, action, costs[action], weights[action]
                )

    def _play_all(self, example: Example, instance: int, costs: Doubles, weights: Doubles) -> int:
        """Play the bracket and count its matches. Given `weights`, those that have one learn."""
        count = len(costs)
        self.waiting, self.lean = grown(self.waiting, count), grown(self.lean, 1)
        self.winners, self.losers = grown(self.winners, count), grown(self.losers, count)
        waiting, size, played = self.waiting, 0, 0
        for action in range(count + 1):
            if action < len(weights) and weights[action] == 0.0:
                continue
            while size > 1:
                left, right = waiting[size - 2], waiting[size - 1]
                identity, ahead = example.action_id(right), ABOVE_ALL
                if action < count:
                    ahead = meeting_height(identity, example.action_id(action))
                if meeting_height(example.action_id(left), identity) > ahead:
                    break
                winner = self._play(example, instance, left, right, costs, weights)
                self.winners[played], self.losers[played] = winner, left + right - winner
                waiting[size - 2], size, played = winner, size - 1, played + 1
            if action < count:
                waiting[size], size = action, size + 1
        return played

    def _play(
        self,
        example: Example,
        instance: int,
        left: int,
        right: int,
        costs: Doubles,
        weights: Doubles,
    ) -> int:
        """The winner of one match. Its classifier's target is 1 for the right, -1 for the left."""
        self._describe(example, left, right)
        saving = costs[left] - costs[right]
        if len(weights):
            weight = abs(saving) * min(weights[left], weights[right])
            target = 1.0 if saving > 0.0 else -1.0
            self.lean[0] = self.base.learn_action(self.match, 2 * instance + 1, 0, target, weight)
        else:
            self.base.predict_actions(self.match, 2 * instance + 1, self.lean[:1])
        return right if (self.lean[0] if self.lean[0] != 0.0 else saving) > 0.0 else left

    def _describe(self, example: Example, left: int, right: int) -> None:
        """Make `match` the context with one action: the match's name, and right minus left."""
        match, identity = self.match, example.action_id(right)
        height = meeting_height(example.action_id(left), identity)
        name = combine(_MATCH + height, identity >> height)
        match.clear()
        match.add_from(example, CONTEXT)
        match.end_row(0)
        match.add(name, 1.0, _MATCH, CATEGORY)
        add_difference(match, example, right, left, False)
        match.end_row(name)
