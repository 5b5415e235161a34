"""Learning to search: sequence labelling reduced to cost-sensitive classification.

A policy labels the tokens from left to right, and sees its own earlier labels. To learn, a
*roll-in* policy walks through the sentence. At each state every label is tried, a *roll-out* policy
goes on from there, and the Hamming loss of the result is that label's cost. Either policy is the
*reference* (the true label, as far as it is valid), the *learned* one, or a *mixture* that takes
the reference with probability β = mixture · 2^(-decisions/half_life), drawn for each decision of a
roll-in and once for all the roll-outs of a state.

                 roll-in     roll-out
    supervised   reference   reference
    default      learned     reference
    DAgger       mixed       reference
    Searn        mixed       mixed
    LOLS         learned     mixed

A learned roll-out hands over to the reference after `horizon` steps, so a sentence costs linear
time. The loss of a reference roll-out is known without running it: nothing, unless the next token
should continue a span that is not open.

Guarantee: with a learned roll-in, a cost-sensitive regret r at each of T decisions costs at most
T·r against the reference, where a reference roll-in can cost T²·r. With mixed roll-outs to the end
of the sentence, the bound is on a mixture of that regret and the regret to one-step deviations.
Cost: one base call for each token; labels × `horizon` more for each learned roll-out.
Source: Daumé, Langford and Marcu, Search-based Structured Prediction (2009); Ross, Gordon and
Bagnell, A Reduction of Imitation Learning and Structured Prediction to No-Regret Online Learning
(2011); Chang et al., Learning to Search Better than Your Teacher (2015).
"""

from regretless.features.example import Example
from regretless.layer import Demand, choice, parameter
from regretless.native import Integers, grown, scratch
from regretless.reductions.search.greedy import GreedyTagger
from regretless.reductions.search.interface import Tags, may_follow
from regretless.structures.random import Random

POLICIES = ("learned", "reference", "mixed")
LEARNED, REFERENCE, MIXED = range(3)


class Search(GreedyTagger):
    roll_in: int = choice(*POLICIES, meaning="Which policy leads to the states that are learned.")
    roll_out: int = choice(
        *POLICIES, meaning="Which policy goes on after a label is tried.", default="reference"
    )
    mixture: float = parameter(0.5, "The reference's share of a mixed policy.", ge=0, le=1)
    half_life: int = parameter(0, "The decisions in which that share halves; 0 is never.", ge=0)
    horizon: int = parameter(2, "The most steps of a learned roll-out.", ge=1, le=100)

    decisions: int
    random: Random
    path: Integers = scratch()

    def setup(self, demand: Demand) -> Demand:
        self.random.seed = demand.seed
        return demand

    def predict(self, sentence: Example, instance: int, tags: Tags, out: Integers) -> None:
        self.reserve(tags)
        previous = -1
        for position in range(len(out)):
            self.evaluate(sentence, position, tags, out)
            out[position] = previous = self.best(tags, previous, True)

    def learn(
        self, sentence: Example, instance: int, tags: Tags, truth: Integers, weight: float
    ) -> None:
        self.reserve(tags)
        self.path = grown(self.path, len(truth))
        path, previous = self.path, -1
        for position in range(len(truth)):
            steps = 0 if self._takes_reference(self.roll_out) else self.horizon
            self._find_costs(sentence, position, tags, truth, steps)
            self.teach(sentence, position, tags, path, weight)
            if self._takes_reference(self.roll_in):
                previous = tags.nearest(previous, truth[position])
            else:
                previous = self.best(tags, previous, True)
            path[position] = previous
            self.decisions += 1

    def _takes_reference(self, policy: int) -> bool:
        if policy != MIXED:
            return policy == REFERENCE
        halvings = self.decisions / self.half_life if self.half_life else 0.0
        return self.random.uniform() < self.mixture * 0.5**halvings

    def _find_costs(
        self, sentence: Example, position: int, tags: Tags, truth: Integers, steps: int
    ) -> None:
        """Each label's loss from `position` on: `steps` learned steps, and then the reference."""
        path, costs, heads, highest = self.path, self.costs, tags.heads, 0.0
        previous, end = (
            path[position - 1] if position else -1,
            min(position + 1 + steps, len(truth)),
        )
        for label in range(tags.count):
            if not may_follow(heads, previous, label):
                continue
            path[position], loss = label, 0 if label == truth[position] else 1
            for later in range(position + 1, end):
                self.evaluate(sentence, later, tags, path)
                path[later] = self.best(tags, path[later - 1], True)
                loss += path[later] != truth[later]
            loss += end < len(truth) and not may_follow(heads, path[end - 1], truth[end])
            costs[label], highest = loss, max(highest, loss)
        for label in range(tags.count):
            if not may_follow(heads, previous, label):
                costs[label] = highest
