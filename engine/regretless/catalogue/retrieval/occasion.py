"""The part of the multilabel model that reads the context: what was rewarded on such occasions.

Each cue of the context, such as a country, a page or a word of a query, keeps the items that were
last rewarded under it. An item's share of those estimates P(item | cue). Its score is the
Euclidean length of its shares, so that one telling cue outweighs many that tell nothing. One cue
is in every context, and so follows what is rising.
"""

import math

from regretless.catalogue.contents import Contents
from regretless.catalogue.retrieval.columns import Columns
from regretless.native import Floats, Integers, Struct, grown

_PRIOR_HITS = 8.0


class Occasion(Struct):
    scores: Floats
    width: int
    """It has a score for each column below this."""
    shares: Floats

    def score(self, contents: Contents, cues: Integers, columns: Columns) -> None:
        for column in range(self.width):
            self.scores[column] = 0.0
        self.width = 0
        for cue in cues:
            place = contents.cues.find(cue)
            if place < 0:
                continue
            hits = contents.cued.of(place)
            scores = self.scores = grown(self.scores, columns.count + len(hits))
            shares = self.shares = grown(self.shares, len(scores))
            for row in hits:
                shares[columns.of(row)] += 1.0 / (len(hits) + _PRIOR_HITS)
            for row in hits:
                column = columns.of(row)
                scores[column] += shares[column] ** 2
                shares[column] = 0.0
            self.width = columns.count
        for column in range(self.width):
            self.scores[column] = math.sqrt(self.scores[column])
