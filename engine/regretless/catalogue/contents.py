"""All that a catalogue stores, and each way to change it. None of them can fail."""

from regretless.catalogue.histories import Histories
from regretless.catalogue.items import Items
from regretless.catalogue.popularity import Popularity
from regretless.catalogue.trials import Trials
from regretless.native import Bytes, Integers, Struct, compiled, scratch
from regretless.structures.index import Index
from regretless.structures.lists import Lists

NOBODY = 0
"""In place of a subject's key."""
NO_TIME = -1

_MOST_CUES, _HITS_PER_CUE = 2**15, 192


@compiled
def _seconds(time: int) -> int:
    """Since 2038, which fits 32 bits."""
    return time // 1000 - 2**31


class Contents(Struct):
    """Items and subjects are given by their keys, and times in milliseconds since 1970."""

    items: Items
    histories: Histories
    popularity: Popularity
    trials: Trials
    cues: Index
    """A *cue* is a category or word of a context."""
    cued: Lists
    """By cue, the items that were last rewarded under it."""
    latest: int
    """The time of a like that has none."""

    most_unlisted: int = scratch()

    def __init__(self) -> None:
        super().__init__(cues=Index(_MOST_CUES))

    @compiled
    def put(
        self,
        keys: Integers,
        texts: Bytes,
        text_ends: Integers,
        attributes: Integers,
        ordinals: Integers,
        attribute_ends: Integers,
    ) -> None:
        """List items, or replace them. Both arrays of ends begin with a 0."""
        for i in range(len(keys)):
            row, first, end = self._claim(keys[i]), attribute_ends[i], attribute_ends[i + 1]
            if not self.items.is_listed(row):
                self.popularity.enter(row)
                self.trials.arrive(row)
            text = texts[text_ends[i] : text_ends[i + 1]]
            self.items.put(row, text, attributes[first:end], ordinals[first:end])

    @compiled
    def remove(self, keys: Integers) -> None:
        """Unlist items. Histories keep them, so one that comes back has lost nothing."""
        for key in keys:
            row = self.items.rows.find(key)
            if row >= 0 and self.items.is_listed(row):
                self.popularity.leave(row)
                self.items.put(row, self.items.texts.cells[:0], keys[:0], keys[:0])

    @compiled
    def like(self, subjects: Integers, keys: Integers, times: Integers) -> None:
        for i in range(len(keys)):
            self._like(subjects[i], self._claim(keys[i]), times[i])

    @compiled
    def show(self, subject: int, keys: Integers) -> None:
        for key in keys:
            row = self.items.rows.find(key)
            if row >= 0:
                self.trials.offer(row, self.popularity.likes[row])
                if subject != NOBODY:
                    own = self.histories.claim(subject)
                    self.histories.show(own, row)
                    self.histories.evict(own)

    @compiled
    def take_back(self, subject: int, keys: Integers) -> None:
        """Undo `show`, for items that nobody saw after all."""
        own, shown = self.histories.subjects.find(subject), self.histories.shown
        for key in keys:
            row = self.items.rows.find(key)
            if row >= 0:
                self.trials.offers[row] = max(self.trials.offers[row] - 1.0, 0.0)
                if own >= 0:
                    shown.delete(own, shown.find(own, row))

    @compiled
    def observe(self, subject: int, key: int, is_hit: bool, cues: Integers, time: int) -> None:
        """Take what came of showing an item in a context."""
        row = self.items.rows.find(key)
        if row < 0:
            return
        self.trials.observe(row, is_hit)
        if is_hit:
            self._like(subject, row, time)
            self.popularity.age()
            for cue in cues:
                place, is_new = self.cues.claim(cue)
                if is_new:
                    self.cued.resize(place, 0)
                self.cued.append(place, row, _HITS_PER_CUE)

    @compiled
    def retract(self, subject: int, key: int, time: int) -> None:
        """Undo a like of that time."""
        row, own = self.items.rows.find(key), self.histories.subjects.find(subject)
        if row >= 0 and (
            subject == NOBODY or (own >= 0 and self.histories.unlike(own, row, _seconds(time)))
        ):
            self.popularity.add(row, -1)

    @compiled
    def clear_records(self) -> None:
        self.trials.clear_records()
        for cue in range(self.cues.count):
            self.cued.resize(cue, 0)

    @compiled
    def knows(self, subject: int) -> bool:
        return self.histories.subjects.find(subject) >= 0

    @compiled
    def erase(self, subject: int) -> None:
        own = self.histories.subjects.find(subject)
        if own >= 0:
            for row in self.histories.likes.of(own):
                self.popularity.add(row, -1)
            self.histories.erase(own)

    @compiled
    def find(self, keys: Integers, rows: Integers) -> None:
        """Fill in the row of each item, or -1 if it is not listed."""
        for i in range(len(keys)):
            row = self.items.rows.find(keys[i])
            rows[i] = row if row >= 0 and self.items.is_listed(row) else -1

    def _like(self, subject: int, row: int, time: int) -> None:
        self.latest = max(self.latest, time)
        seconds = _seconds(self.latest if time == NO_TIME else time)
        is_news = True
        if subject != NOBODY:
            own = self.histories.claim(subject)
            is_news = self.histories.like(own, row, seconds)
            self.histories.evict(own)
        if is_news:
            self.popularity.add(row, 1)

    def _claim(self, key: int) -> int:
        rows = self.items.rows
        row = rows.find(key)
        if row < 0:
            if rows.size - self.items.count > self.most_unlisted:
                self._drop_unlisted()
            row = rows.add(key)
            self.popularity.reset(row)
            self.trials.reset(row)
        return row

    def _drop_unlisted(self) -> None:
        rows, is_listed = self.items.rows, self.popularity.places
        self.histories.keep_only(is_listed)
        for cue in range(self.cues.count):
            for place in range(self.cued.size(cue) - 1, -1, -1):
                if not is_listed[self.cued.of(cue)[place]]:
                    self.cued.delete(cue, place)
        for row in range(rows.end):
            if rows.keys[row] and not is_listed[row]:
                rows.remove(row)
