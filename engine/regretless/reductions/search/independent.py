"""The unstructured baseline: each token is classified alone, blind to the other labels.

It sees the same words as `search`. Afterwards an `I-X` that continues nothing becomes `B-X`.

Guarantee: consistent for Hamming loss, given features that say all that matters of a sentence.
Cost: one base call for each token.
Source: Beygelzimer, Daumé, Langford and Mineiro, Learning Reductions that Really Work, §5.
"""

from regretless.features.example import Example
from regretless.native import Integers
from regretless.reductions.search.greedy import GreedyTagger
from regretless.reductions.search.interface import Tags


class Independent(GreedyTagger):
    def predict(self, sentence: Example, instance: int, tags: Tags, out: Integers) -> None:
        self.reserve(tags)
        previous = -1
        for position in range(len(out)):
            self.evaluate(sentence, position, tags, out[:0])
            out[position] = previous = tags.nearest(previous, self.best(tags, previous, False))

    def learn(
        self, sentence: Example, instance: int, tags: Tags, truth: Integers, weight: float
    ) -> None:
        self.reserve(tags)
        for position in range(len(truth)):
            for label in range(tags.count):
                self.costs[label] = 0.0 if label == truth[position] else 1.0
            self.teach(sentence, position, tags, truth[:0], weight)
