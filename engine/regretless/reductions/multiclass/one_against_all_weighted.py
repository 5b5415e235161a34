"""Weighted one-against-all: binary classifiers that are readier to say yes.

When ties are broken at random, a lone false negative makes the answer wrong with probability
1 - 1/K, and a lone false positive with probability ½. So the right class learns with 2(1 - 1/K)
times the weight of each other class. Decoding is that of `oaa_binary`.

Guarantee: a weighted binary error ε gives a multiclass error of at most about Kε/2, half the bound
of `oaa_binary`. It is still inconsistent, where no class has a probability above about ⅓.
Cost: O(K), in one pass over the features.
Source: Beygelzimer, Langford and Zadrozny, Weighted One-Against-All (2005); Learning Reductions
that Really Work, §2.1.
"""

from regretless.native import Doubles
from regretless.reductions.multiclass.one_against_all_binary import OneAgainstAllBinary
from regretless.reductions.ranking import Truth


class OneAgainstAllWeighted(OneAgainstAllBinary):
    def encode(self, truth: Truth, targets: Doubles, weights: Doubles) -> None:
        truth.encode(1.0, targets, weights)
        weights[truth.labels[0]] *= 2.0 * (1.0 - 1.0 / max(truth.label_count, 2))
