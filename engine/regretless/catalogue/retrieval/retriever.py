"""Chooses a request's candidates, and what the bandit is told of each.

1. Each source adds eligible items to a shortlist: the popular, the subject's `neighbours`, the
   `occasion`, the subject's `taste`, the newest arrivals, and a few at random.
2. Each item on it gets all the signals, and a `score` that blends them.
3. The candidates are the baseline, the best few by each signal, and then the best by `score`.
4. On a small share of pages, one little-tried item is put on *trial*, and the ranker shows it.

All that is random follows from the request's event id.
"""

import math

import numpy as np

from regretless.catalogue.contents import Contents
from regretless.catalogue.retrieval.columns import BARRED, LIKED, SHORTLISTED
from regretless.catalogue.retrieval.leaders import Leaders
from regretless.catalogue.retrieval.neighbours import RIDGE, Neighbours
from regretless.catalogue.retrieval.occasion import Occasion
from regretless.catalogue.retrieval.shortlist import Shortlist
from regretless.catalogue.retrieval.taste import Taste
from regretless.inputs import retrieval as signal
from regretless.native import (
    Bytes,
    DoubleMatrix,
    Floats,
    Integers,
    Struct,
    borrowing,
    compiled,
    grown,
)
from regretless.structures.lists import Int32s

SKIPS = ("none", "liked", "shown")
SHARE_OF_NEW, SHARE_OF_UNTRIED = 0.05, 0.01
"""The most slots that trials take: of items listed since the first page, and of any items."""

_WIDTH = len(signal.SIGNALS)
_LEAST_POPULAR = 96
_QUOTAS = (signal.RECALL, signal.POPULAR, signal.CONTEXT, signal.ALIKE, signal.LIFT)
"""Each has a sixteenth of the candidates for its own best."""


@borrowing
def _at(scores: Floats, width: int, column: int) -> float:
    return max(scores[column], 0.0) if column < width else 0.0


class Retriever(Struct):
    """Open the shortlist's sieve first. `chosen` then has places on the shortlist."""

    skip: int
    shortlist: Shortlist
    neighbours: Neighbours
    occasion: Occasion
    taste: Taste
    signals: DoubleMatrix
    """By place on the shortlist."""
    recency: Floats
    shown_width: int
    """By column, up to that width, how lately the subject saw it."""
    chosen: Integers
    count: int
    is_chosen: Bytes
    leaders: Leaders

    @compiled
    def retrieve(
        self,
        contents: Contents,
        subject: int,
        cues: Integers,
        excluded: Integers,
        baseline: Integers,
        required: Integers,
        wanted: int,
        slots: int,
        draw: int,
    ) -> None:
        """Find `wanted` candidates if so many are eligible, with those `required` that are listed.

        They are in the baseline's order: those that it names, and then the most popular.
        """
        shortlist, rows = self.shortlist, contents.items.rows
        own = contents.histories.subjects.find(subject)
        liked = contents.histories.likes.of(own) if own >= 0 else contents.histories.likes.cells[:0]
        self._open(contents, own, liked, excluded)
        shortlist.random.seed, shortlist.random.drawn = draw, 0
        for key in baseline:
            if rows.find(key) >= 0:
                shortlist.offer(contents, rows.find(key))
        leading = shortlist.size + (slots if wanted else 0)
        if wanted:
            shortlist.add_popular(contents, max(wanted, slots), max(wanted, _LEAST_POPULAR))
        leading = min(leading, shortlist.size)
        for key in required:
            row = rows.find(key)
            is_listed = row >= 0 and contents.items.is_listed(row)
            if is_listed and not shortlist.columns.has(row, SHORTLISTED):
                shortlist.add(row)
        self.neighbours.score(contents, own, liked, shortlist.columns)
        self.occasion.score(contents, cues, shortlist.columns)
        self.taste.learn(contents.items, liked)
        self._describe(contents, len(liked), self._add_sources(contents, liked, wanted))

        self.is_chosen, self.count = np.zeros(shortlist.size, np.uint8), 0
        for place in range(shortlist.size):
            if place < leading or wanted == 0:
                self._take(place)
            for key in required[: len(required) if wanted else 0]:
                if rows.keys[shortlist.rows[place]] == key:
                    self._take(place)
        if wanted:
            self._take_trial(contents, slots, wanted)
            self._take_rising(contents, min(1 + wanted // 32, wanted - self.count))
            for each in _QUOTAS:
                self._take_best(each, min(wanted // 16, wanted - self.count))
            self._take_best(signal.SCORE, wanted - self.count)
        self.chosen, self.count = grown(self.chosen, shortlist.size), 0
        for place in range(shortlist.size):
            self.chosen[self.count] = place
            self.count += self.is_chosen[place]

    def _open(self, contents: Contents, own: int, liked: Int32s, excluded: Integers) -> None:
        columns = self.shortlist.columns
        columns.clear(contents.items.rows.end)
        self.shortlist.size = 0
        shown = contents.histories.shown.of(own) if own >= 0 else liked
        self.recency, self.shown_width = grown(self.recency, len(shown)), len(shown)
        for place in range(len(shown)):
            columns.flag(shown[place], BARRED if self.skip == 2 else 0)
            self.recency[place] = 16.0 / (15.0 + len(shown) - place)
        for row in liked:
            columns.flag(row, LIKED | BARRED if self.skip else LIKED)
        for key in excluded:
            if contents.items.rows.find(key) >= 0:
                columns.flag(contents.items.rows.find(key), BARRED)

    def _add_sources(
        self, contents: Contents, liked: Int32s, wanted: int
    ) -> tuple[float, float, float]:
        """Gives the best precision, recall and context, which the others are measured against."""
        shortlist, neighbours, occasion = self.shortlist, self.neighbours, self.occasion
        size, most, width = shortlist.size, max(wanted, 1), neighbours.width
        best = (
            shortlist.add_best(contents, neighbours.precision[:width], most),
            shortlist.add_best(contents, neighbours.recall[:width], most),
            shortlist.add_best(contents, occasion.scores[: occasion.width], most),
        )
        if wanted == 0:  # The caller chose the candidates, so those only measured.
            shortlist.size = size
            return best
        shortlist.add_some(contents, liked)
        for token in self.taste.favourites.members[: self.taste.favourites.size]:
            shortlist.add_some(contents, contents.items.postings.of(token))
        for row in contents.trials.rising[: contents.trials.rising_count]:
            shortlist.offer(contents, row)
        shortlist.add_any(contents)
        shortlist.add_arrivals(contents)
        return best

    def _describe(self, contents: Contents, likes: int, best: tuple[float, float, float]) -> None:
        shortlist, neighbours, occasion = self.shortlist, self.neighbours, self.occasion
        popularity, width = contents.popularity, neighbours.width
        self.signals = np.zeros((shortlist.size, _WIDTH))
        most = math.log(4.0 + (popularity.likes[popularity.order[0]] if popularity.size else 0))
        # Scores that rest on a neighbour or two say little, even if they are the best there are.
        trust = best[0] / (best[0] + 2.0 / RIDGE)
        for place in range(shortlist.size):
            row, own = shortlist.rows[place], self.signals[place]
            column = shortlist.columns.of(row)
            is_liked = shortlist.columns.has(row, LIKED)
            # The neighbours were chosen for liking these, so their scores are no estimates.
            say = trust * (0.5 if is_liked else 1.0)
            precision = min(_at(neighbours.precision, width, column) / (best[0] + 1e-9), 1.0)
            own[signal.PRECISION] = say * precision
            recall = min(_at(neighbours.recall, width, column) / (best[1] + 1e-9), 1.0)
            own[signal.RECALL] = say * recall
            own[signal.POPULAR] = math.log(1.0 + popularity.likes[row]) / most
            context = _at(occasion.scores, occasion.width, column)
            own[signal.CONTEXT] = min(context / (best[2] + 0.05), 1.0)
            own[signal.ALIKE], own[signal.NEAR] = self.taste.judge(contents.items, row)
            own[signal.LIFT] = contents.trials.lift(row)
            own[signal.LIKED] = is_liked
            own[signal.SHOWN] = _at(self.recency, self.shown_width, column)
            own[signal.HISTORY] = math.log(1.0 + likes) / 5.0
            own[signal.UNPROVEN] = 1.0 / (
                1.0 + contents.trials.likes_at_first(row, popularity.likes[row])
            )
            own[signal.SCORE] = (
                0.6 * own[signal.PRECISION]
                + 0.1 * own[signal.RECALL]
                + 0.15 * own[signal.POPULAR]
                + 0.1 * own[signal.CONTEXT]
                + 0.2 * own[signal.ALIKE]
                + 0.05 * own[signal.NEAR]
                + 0.15 * own[signal.LIFT]
                - 0.1 * own[signal.SHOWN]
                - 0.1 * is_liked
            )

    def _take(self, place: int) -> None:
        self.count += not self.is_chosen[place]
        self.is_chosen[place] = 1

    def _take_best(self, by: int, most: int) -> None:
        leaders, offset = self.leaders, 100.0 if by == signal.SCORE else 0.0
        leaders.clear(max(most, 0))
        for place in range(self.shortlist.size):
            if not self.is_chosen[place]:
                leaders.add(self.signals[place, by] + offset, place)
        for place in leaders.members[: leaders.size]:
            self._take(place)

    def _take_rising(self, contents: Contents, most: int) -> None:
        """Those that began unknown and have done best, for the ranker to judge."""
        leaders, trials = self.leaders, contents.trials
        leaders.clear(max(most, 0))
        for place in range(self.shortlist.size):
            row = self.shortlist.rows[place]
            if not self.is_chosen[place] and trials.hits[row] and trials.first_likes[row] <= 2:
                leaders.add(trials.promise(row), place)
        for place in leaders.members[: leaders.size]:
            self._take(place)

    def _take_trial(self, contents: Contents, slots: int, wanted: int) -> None:
        """The most hopeful of the little tried, by youth and by likeness to the subject's taste.

        It is always a candidate if there is room, and on some pages it is on trial.
        """
        shortlist, trials = self.shortlist, contents.trials
        lot = shortlist.random.uniform() / slots
        is_for_new, leaders = SHARE_OF_UNTRIED <= lot < SHARE_OF_NEW, self.leaders
        leaders.clear(1)
        for place in range(shortlist.size):
            row, own = shortlist.rows[place], self.signals[place]
            is_fresh = own[signal.SHOWN] + own[signal.LIKED] == 0.0
            if is_fresh and (trials.is_new[row] or not is_for_new):
                hope = trials.hope(row, contents.popularity.likes[row])
                youth = (8.0 + (0 if hope > 1.0 else shortlist.ages[place])) ** -0.25
                leaders.add(hope * youth * (1.0 + 2.0 * own[signal.ALIKE]), place)
        if leaders.size and self.count < wanted:
            self._take(leaders.members[0])
            self.signals[leaders.members[0], signal.TRIAL] = lot < SHARE_OF_NEW
