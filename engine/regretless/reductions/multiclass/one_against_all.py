"""One-against-all by regression: sub-model i regresses on 1[y = i], and the highest estimate wins.

Guarantee: consistent; a mean squared-loss regret r over K classes costs at most √(2Kr).
Cost: O(K), in one pass over the features.
Source: Beygelzimer, Daumé, Langford and Mineiro, Learning Reductions that Really Work, §2.2.
"""

from regretless.reductions.per_label import PerLabel


class OneAgainstAll(PerLabel):
    """`PerLabel` as it stands."""
