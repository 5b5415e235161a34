"""A slate as one ordinary decision for each slot, made in order.

A slot's example is the context joined by the slot's id, position and features, with the actions
that are still eligible. All slots share one model, which so learns both what appeals everywhere
and what each position does to it. The idea is the conditional contextual bandit of Vowpal Wabbit.
"""

from regretless.features.batch import ELIGIBLE, ROWS, SLOTS, Batch
from regretless.features.example import Example
from regretless.native import Integers, Struct, grown
from regretless.reductions.bandit.slot_matching import NOBODY, SlotMatching


class Slate(Struct):
    """The slots of one item. Actions are numbered by their rows, excluded ones included."""

    matching: SlotMatching
    first_slot: int
    """Where the item's slots start among the batch's."""
    context_row: int
    count: int
    page: Example
    """A row for each action, then one for the context of the slot on offer."""
    members: Integers
    """The actions that are eligible for the slot on offer, then the others."""

    def open(self, batch: Batch, item: int) -> bool:
        """Take up an item. False if its slots cannot be filled."""
        slots, matching, page = batch.slots, self.matching, self.page
        self.first_slot, self.context_row = batch.places[item, SLOTS], batch.places[item, ROWS]
        self.count = batch.places[item + 1, ROWS] - self.context_row - 1
        self.members = grown(self.members, self.count)
        page.clear()
        for row in range(self.context_row + 1, self.context_row + 1 + self.count):
            page.add_from(batch.rows, row)
            page.end_row(batch.rows.ids[row])
        matching.clear(batch.slot_count(item), batch.places[item, ELIGIBLE])
        for slot in range(matching.slots):
            at = self.first_slot + slot
            for i in range(slots.barred_ends[at - 1] if at else 0, slots.barred_ends[at]):
                action = self.find(slots.barred.keys[i])
                if action != NOBODY:
                    matching.bar(slot, action)
        return matching.reserve()

    def find(self, key: int) -> int:
        """The action with this id, unless it is absent or excluded from every slot."""
        ids, low, high = self.page.ids, 0, self.matching.actions
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if ids[middle] < key else (low, middle)
        return low if low < self.matching.actions and ids[low] == key else NOBODY

    def find_baselines(self, batch: Batch, out: Integers) -> None:
        """Fill each slot with its first eligible action in the request's order; then start over."""
        matching, positions = self.matching, batch.positions[self.context_row + 1 :]
        for slot in range(matching.slots):
            matching.offer(slot)
            best = NOBODY
            for action in range(matching.actions):
                is_sooner = best == NOBODY or positions[action] < positions[best]
                if is_sooner and matching.is_eligible(slot, action):
                    best = action
            matching.seat(slot, best)
            out[slot] = best
        matching.reserve()

    def follow(self, batch: Batch, until: int) -> bool:
        """Fill the slots before `until` as they were shown. False if they cannot have been."""
        for slot in range(until):
            self.matching.offer(slot)
            action = self.find(batch.slots.shown[self.first_slot + slot])
            if action == NOBODY or not self.matching.is_eligible(slot, action):
                return False
            self.matching.seat(slot, action)
        return True

    def offer(self, batch: Batch, slot: int) -> int:
        """Prepare `members` and the context for a slot. Gives the number of eligible actions."""
        matching, size = self.matching, 0
        matching.offer(slot)
        for action in range(matching.actions):
            if matching.is_eligible(slot, action):
                self.members[size] = action
                size += 1
        eligible = size
        for action in range(self.count):
            if action >= matching.actions or not matching.is_eligible(slot, action):
                self.members[size] = action
                size += 1
        self._join(batch.rows, batch.slots.rows, self.first_slot + slot)
        return eligible

    def select(self, start: int, end: int, example: Example) -> None:
        """Make `example` the slot's context with a range of `members`."""
        example.share(self.page)
        example.share_row(self.page, self.count)
        for place in range(start, end):
            example.share_row(self.page, self.members[place])

    def _join(self, rows: Example, slots: Example, slot: int) -> None:
        """Merge the context's features with a slot's, so that their keys stay sorted."""
        page = self.page
        page.row_count, page.size = self.count, page.ends[self.count - 1]
        i, context_end = rows.starts[self.context_row], rows.ends[self.context_row]
        j, slot_end = slots.starts[slot], slots.ends[slot]
        while i < context_end or j < slot_end:
            if j == slot_end or (i < context_end and rows.keys[i] < slots.keys[j]):
                page.add(rows.keys[i], rows.values[i], rows.groups[i], rows.kinds[i])
                i += 1
            else:
                page.add(slots.keys[j], slots.values[j], slots.groups[j], slots.kinds[j])
                j += 1
        page.end_row(0)
