"""The few hundred eligible items that are worth scoring in full, from each source in turn."""

import math

from regretless.catalogue.contents import Contents
from regretless.catalogue.retrieval.columns import BARRED, LIKED, SHORTLISTED, Columns
from regretless.catalogue.retrieval.leaders import Leaders
from regretless.catalogue.retrieval.sieve import Sieve
from regretless.catalogue.trials import ARRIVALS
from regretless.native import Floats, Integers, Struct, borrowing, grown
from regretless.structures.lists import Int32s
from regretless.structures.random import Random

_NEWEST, _DRAWN = 4, 8
"""Of the items that have a token."""
_ARRIVALS_DRAWN, _ANY_DRAWN = 40, 12
_FEW_POSTINGS = 2048
"""With a filter that has no more than these, its matches are listed straight away."""


class Shortlist(Struct):
    size: int
    rows: Integers
    ages: Integers
    """How many items have arrived since, if the arrivals were its source; else `ARRIVALS`."""
    columns: Columns
    sieve: Sieve
    leaders: Leaders
    random: Random

    @borrowing
    def admits(self, contents: Contents, row: int) -> bool:
        """Whether an item is eligible, and not on the list yet."""
        is_out = self.columns.has(row, BARRED | SHORTLISTED)
        return not is_out and self.sieve.passes(contents.items, row)

    def add(self, row: int) -> None:
        if self.size == len(self.rows):
            self.rows, self.ages = grown(self.rows, self.size + 1), grown(self.ages, self.size + 1)
        self.rows[self.size], self.ages[self.size] = row, ARRIVALS
        self.size += 1
        self.columns.flag(row, SHORTLISTED)

    def offer(self, contents: Contents, row: int) -> None:
        if self.admits(contents, row):
            self.add(row)

    def add_popular(self, contents: Contents, least: int, most: int) -> None:
        """The most popular, in order. There are fewer than `least` only if no others are left.

        It walks down the catalogue while that promises to cost less than listing what passes.
        """
        popularity, sieve, first = contents.popularity, self.sieve, self.size
        steps = popularity.size
        if sieve.needed:
            is_few = sieve.match_count >= 0 or sieve.postings <= _FEW_POSTINGS
            steps = 0 if is_few else min(steps, _FEW_POSTINGS + sieve.postings // 16)
        for place in range(steps):
            found = self.size - first
            if found == most or (found >= least and place >= _FEW_POSTINGS // 2):
                return
            self.offer(contents, popularity.order[place])
        if steps == popularity.size or self.size - first >= least:
            return
        if sieve.match_count < 0:
            sieve.list_matches(contents.items)
        self.leaders.clear(most - (self.size - first))
        for row in sieve.matches[: sieve.match_count]:
            standing = 1.0 / popularity.places[row]
            if standing > self.leaders.bar and not self.columns.has(row, BARRED | SHORTLISTED):
                self.leaders.add(standing, row)
        for row in self.leaders.members[: self.leaders.size]:
            self.add(row)

    def add_best(self, contents: Contents, scores: Floats, most: int) -> float:
        """By the scores of the first columns. It gives the best of an item that was not liked."""
        columns, leaders, best = self.columns, self.leaders, 0.0
        leaders.clear(most)
        for column in range(len(scores)):
            row, flags = columns.rows[column], columns.flags[column]
            is_in_reach = scores[column] > leaders.bar and not flags & (BARRED | LIKED)
            if is_in_reach and self.sieve.passes(contents.items, row):
                leaders.add(scores[column], row)
                best = max(best, scores[column])
        for row in leaders.members[: leaders.size]:
            if not columns.has(row, SHORTLISTED):
                self.add(row)
        return best

    def add_some(self, contents: Contents, rows: Int32s) -> None:
        """The last few of these, and a few more at random."""
        for i in range(min(len(rows), _NEWEST + _DRAWN)):
            is_drawn = i >= _NEWEST and len(rows) > _NEWEST + _DRAWN
            self.offer(contents, rows[self.random.below(len(rows)) if is_drawn else -1 - i])

    def add_arrivals(self, contents: Contents) -> None:
        """Each doubling of age is as likely as the next, so the newest are nearly always there."""
        trials = contents.trials
        span = math.log(1.0 + min(trials.arrived, ARRIVALS))
        for i in range(_ARRIVALS_DRAWN if trials.arrived else 0):
            age = int(math.exp(span * (i + self.random.uniform()) / _ARRIVALS_DRAWN)) - 1
            age = min(age, trials.arrived - 1)
            row = trials.arrivals[(trials.arrived - 1 - age) % ARRIVALS]
            self.offer(contents, row)
            if self.columns.has(row, SHORTLISTED) and trials.hope(
                row, contents.popularity.likes[row]
            ):
                for place in range(self.size):
                    if self.rows[place] == row:
                        self.ages[place] = age

    def add_any(self, contents: Contents) -> None:
        """So that every eligible item has a chance."""
        rows = contents.popularity.order[: contents.popularity.size]
        if self.sieve.match_count >= 0:
            rows = self.sieve.matches[: self.sieve.match_count]
            self.add_some(contents, rows)
        for _ in range(_ANY_DRAWN if len(rows) else 0):
            self.offer(contents, rows[self.random.below(len(rows))])
