"""One-against-all by binary classification: each sub-model only says yes or no.

Classifier i learns 1[y = i] and says yes when its estimate exceeds ½. The answer is drawn evenly
from the classes that say yes, or from all if none does. The draw is a hash of the example, so the
same question gets the same answer. A score is the vote itself, 1 or 0.

Guarantee: a mean binary error ε gives a multiclass error of at most (K - 1)ε. It is inconsistent:
where no class has a probability above ½, the best classifiers all say no and the answer is a guess.
Cost: O(K), in one pass over the features.
Source: Beygelzimer, Daumé, Langford and Mineiro, Learning Reductions that Really Work, §2.1.
"""

import math

from regretless.features.example import CONTEXT, Example
from regretless.native import Doubles
from regretless.reductions.per_label import PerLabel
from regretless.reductions.ranking import Ranking
from regretless.structures.hashing import combine
from regretless.structures.random import uniform_of


class OneAgainstAllBinary(PerLabel):
    def decode(self, example: Example, scores: Doubles, ranking: Ranking) -> None:
        draw = 0
        for i in range(example.starts[CONTEXT], example.ends[CONTEXT]):
            fraction, _ = math.frexp(example.values[i])
            draw = combine(draw ^ example.keys[i], int(fraction * 2.0**53))
        for label in range(ranking.label_count):
            # Answers clip scores to [0, 1], so what lies beyond only breaks ties.
            luck = uniform_of(combine(draw, label))
            ranking.offer(label, 1.0 + luck if scores[label] > 0.5 else -luck)
