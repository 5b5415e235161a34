"""What each subject liked and was shown, and who liked each item."""

from regretless.native import Bytes, Struct, grown, scratch
from regretless.structures.lists import Int32s, Lists
from regretless.structures.rows import Rows

MOST_FANS = 192


class Histories(Struct):
    """Past a limit, a subject who has long been idle is dropped whole (the clock algorithm)."""

    subjects: Rows
    likes: Lists
    times: Lists
    """By subject: items, oldest first, and when each was liked, in seconds since 2038."""
    shown: Lists
    """By subject: items, by when they were last shown."""
    fans: Lists
    """By item: the subjects whose likes of it arrived last."""
    is_active: Bytes
    hand: int
    evicted: int

    most_subjects: int = scratch()
    most_in_all: int = scratch()
    longest: int = scratch()

    def claim(self, key: int) -> int:
        """The row of a subject who is about to like or see something."""
        subject = self.subjects.find(key)
        if subject < 0:
            subject = self.subjects.add(key)
            self.is_active = grown(self.is_active, subject + 1)
        self.is_active[subject] = 1
        return subject

    def like(self, subject: int, item: int, time: int) -> bool:
        """Whether that is news. Liking an item again only makes it more recent."""
        known = self.likes.find(subject, item)
        if known >= 0:
            if self.times.of(subject)[known] >= time:
                return False
            self._drop(subject, known)
        times = self.times.of(subject)
        place = len(times)
        while place > 0 and times[place - 1] > time:
            place -= 1
        if known < 0 and len(times) >= self.longest and place == 0:
            return False
        self.likes.insert(subject, place, item)
        self.times.insert(subject, place, time)
        self.fans.append(item, subject, MOST_FANS)
        while self.likes.size(subject) > self.longest:
            self._drop(subject, 0)
        return known < 0

    def unlike(self, subject: int, item: int, time: int) -> bool:
        """Whether it had that like, as of that time."""
        place = self.likes.find(subject, item)
        if place < 0 or self.times.of(subject)[place] != time:
            return False
        self._drop(subject, place)
        return True

    def show(self, subject: int, item: int) -> None:
        self.shown.delete(subject, self.shown.find(subject, item))
        self.shown.append(subject, item, self.longest)

    def evict(self, spared: int) -> None:
        """Get back within the limits."""
        while self.subjects.size > 1 and (
            self.subjects.size > self.most_subjects
            or max(self.likes.total, self.shown.total) > self.most_in_all
        ):
            subject = self.hand = (self.hand + 1) % self.subjects.end
            if self.is_active[subject]:
                self.is_active[subject] = 0
            elif subject != spared and self.subjects.keys[subject]:
                self.erase(subject)
                self.evicted += 1

    def erase(self, subject: int) -> None:
        for place in range(self.likes.size(subject) - 1, -1, -1):
            self._drop(subject, place)
        self.shown.resize(subject, 0)
        self.is_active[subject] = 0
        self.subjects.remove(subject)

    def keep_only(self, is_kept: Int32s) -> None:
        """Drop every mention of the items whose entry is 0."""
        for subject in range(self.subjects.end):
            for place in range(self.likes.size(subject) - 1, -1, -1):
                if not is_kept[self.likes.of(subject)[place]]:
                    self._drop(subject, place)
            for place in range(self.shown.size(subject) - 1, -1, -1):
                if not is_kept[self.shown.of(subject)[place]]:
                    self.shown.delete(subject, place)

    def _drop(self, subject: int, place: int) -> None:
        item = self.likes.of(subject)[place]
        self.fans.delete(item, self.fans.find(item, subject))
        self.likes.delete(subject, place)
        self.times.delete(subject, place)
