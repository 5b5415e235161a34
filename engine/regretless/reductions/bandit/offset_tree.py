"""The offset tree: a policy from logged bandit data, by binary classification.

The actions play a knock-out tournament. After action a of probability p cost c, each match that a
reaches learns, with the weight |c - offset|/p, that a should win if c is below the offset, and lose
otherwise. The offset is the mean cost so far, which keeps the weights small when rewards are rare.

The bracket is the binary trie of the keys of the actions on offer, and a match is named by its
prefix. So it means the same whichever actions come and go. It sees the context, its name, and the
difference between its two players' features, which gives a new action a start.

A tournament yields an order, not costs. For those, a further node regresses on the cost of the
champion, and each loser costs its margin more than the action that beat it. They are rough.

Guarantee: the policy's regret is at most K - 1 times the binary classifier's.
Cost: K predictions; O(log K) updates.
Source: Beygelzimer and Langford, The Offset Tree for Learning with Partial Labels (2009).
"""

from regretless.features.example import ACTION_ID, CATEGORY, CONTEXT, Example
from regretless.layer import Demand, Layer
from regretless.learners.interface import Regressor
from regretless.native import Doubles, Integers, grown, scratch
from regretless.reductions.bandit.interface import Feedback
from regretless.reductions.bandit.propensity import least_probability, propensity
from regretless.reductions.matches import ABOVE_ALL, add_difference, meeting_height
from regretless.structures.hashing import combine, key_of

_CHAMPION = key_of("champion")
_NOBODY = -1


class OffsetTree(Layer):
    least_probability: float = least_probability()

    base: Regressor
    learned: int
    offset: float
    spread: float
    """The mean of |c - offset|."""

    match: Example = scratch()
    outcome: Doubles = scratch()
    waiting: Integers = scratch()
    """A stack of the winners of finished parts of the bracket."""
    losers: Integers = scratch()
    winners: Integers = scratch()
    margins: Doubles = scratch()

    def setup(self, demand: Demand) -> Demand:
        self.offset = -0.5
        return demand

    def predict(self, example: Example, instance: int, out: Doubles) -> None:
        champion = self._play(example, instance, _NOBODY, 0.0, 0.0)
        self._stage(example, _CHAMPION, _NOBODY, _NOBODY)
        out[champion] = self._judge(instance)
        for match in range(len(out) - 2, -1, -1):
            # A margin is the gap in cost over the sum of both players' distances from the offset.
            gap = 2.0 * self.spread * self.margins[match]
            out[self.losers[match]] = out[self.winners[match]] + gap

    def learn(self, example: Example, instance: int, feedback: Feedback, out: Doubles) -> None:
        if len(out):
            self.predict(example, instance, out)
        if feedback.weight == 0.0:
            return
        count, advantage = example.action_count(), self.offset - feedback.cost
        probability = propensity(feedback, self.least_probability, count, self.learned)
        weight = feedback.weight / (probability * count)
        self.learned += 1
        self.offset -= advantage / (self.learned + 1)
        self.spread += (abs(advantage) - self.spread) / self.learned

        stake = weight * abs(advantage) / self.spread if self.spread > 0.0 else 0.0
        verdict = 1.0 if advantage > 0.0 else -1.0
        if self._play(example, instance, feedback.action, verdict, stake) == feedback.action:
            self._stage(example, _CHAMPION, _NOBODY, _NOBODY)
            self.base.learn_action(self.match, instance, 0, feedback.cost, weight)

    def _play(
        self, example: Example, instance: int, taught: int, verdict: float, stake: float
    ) -> int:
        """Hold the tournament, and give its champion. The matches of `taught` learn first."""
        count = example.action_count()
        self.waiting, self.margins = grown(self.waiting, count), grown(self.margins, count)
        self.losers, self.winners = grown(self.losers, count), grown(self.winners, count)
        self.match.clear()
        self.match.add_from(example, CONTEXT)
        self.match.end_row(0)
        depth = played = 0
        for action in range(count):
            # Actions are sorted by key, so a match is due once the next action lies outside it.
            key, right, due = example.action_id(action), action, ABOVE_ALL
            if action + 1 < count:
                due = meeting_height(key, example.action_id(action + 1))
            while depth > 0:
                left = self.waiting[depth - 1]
                bit = meeting_height(example.action_id(left), key)
                if bit > due:
                    break
                self._stage(example, combine(key >> bit >> 1, bit), left, right)
                if stake > 0.0 and (taught == left or taught == right):
                    target = verdict if taught == left else -verdict
                    self.base.learn_action(self.match, instance, 0, target, stake)
                lead = self._judge(instance)
                winner = left if lead >= 0.0 else right
                self.winners[played], self.losers[played] = winner, left + right - winner
                self.margins[played] = abs(lead)
                right, depth, played = winner, depth - 1, played + 1
            self.waiting[depth] = right
            depth += 1
        return self.waiting[0]

    def _stage(self, example: Example, name: int, left: int, right: int) -> None:
        """Give `match` one action: its name, and the features of `left` less those of `right`."""
        match = self.match
        match.row_count, match.size = 1, match.ends[CONTEXT]
        match.add(combine(ACTION_ID, name), 1.0, ACTION_ID, CATEGORY)
        if left != _NOBODY:
            add_difference(match, example, left, right, True)
        match.end_row(name)

    def _judge(self, instance: int) -> float:
        self.outcome = grown(self.outcome, 1)
        self.base.predict_actions(self.match, instance, self.outcome[:1])
        return self.outcome[0]
