"""Filling several slots in turn, and learning from one of them."""

from regretless.features.batch import (
    CHOSEN,
    SLOT,
    SLOTS,
    Batch,
)
from regretless.native import Doubles, Integers, grown, scratch
from regretless.reductions.bandit.slate import Slate
from regretless.structures.hashing import combine
from regretless.structures.random import uniform_of
from regretless.tasks.bandit.choice import Pick
from regretless.tasks.bandit.single import SingleAction, sample


class Slates(SingleAction):
    slate: Slate = scratch()
    work: Doubles = scratch()
    picks: Integers = scratch()
    baselines: Integers = scratch()
    """With `picks`, an action for each slot of the batch."""
    chances: Doubles = scratch()
    """For each slot of the batch in turn, the probability of each action; -1 if not eligible."""
    chances_used: int = scratch()

    def _fill_slots(self, batch: Batch, item: int, key: int) -> int:
        """Decide each slot in turn, and give the first one's action."""
        slate, first, slots = self.slate, batch.places[item, SLOTS], batch.slot_count(item)
        self.picks = grown(self.picks, first + slots)
        self.baselines = grown(self.baselines, first + slots)
        self.chances = grown(self.chances, self.chances_used + slots * slate.count)
        slate.find_baselines(batch, self.baselines[first:])
        for slot in range(slots):
            eligible = slate.offer(batch, slot)
            probabilities, costs = self._ask_slot(eligible, slot == 0)
            self._predict(probabilities, costs)
            self.picks[first + slot] = self._draw_slot(key, slot, probabilities, slot == 0)
            slate.matching.seat(slot, self.picks[first + slot])
            for place in range(slate.count):
                chance = probabilities[place] if place < eligible else -1.0
                self.chances[self.chances_used + slate.members[place]] = chance
            self.chances_used += slate.count
        return self.picks[first]

    def _learn_slot(self, batch: Batch, item: int, key: int, answering: bool) -> int:
        """Learn one slot, and give what it would have drawn after the earlier ones."""
        slate, slot = self.slate, batch.places[item, SLOT]
        if not slate.follow(batch, slot):
            return self._run_single(batch, item, key, True, answering)
        eligible, taken = slate.offer(batch, slot), -1
        for place in range(eligible):
            if slate.members[place] == batch.places[item, CHOSEN]:
                taken = place
        if taken < 0:
            return self._run_single(batch, item, key, True, answering)
        probabilities, costs = self._ask_slot(eligible, answering)
        size = eligible if answering else 0
        self._learn(batch, item, taken, probabilities[:size], costs[:size])
        return self._draw_slot(key, slot, probabilities[:size], answering)

    def _ask_slot(self, eligible: int, is_ranked: bool) -> tuple[Doubles, Doubles]:
        """Make `example` the slot on offer, and give room for its probabilities and costs."""
        count = self.slate.count
        self.work = grown(self.work, 2 * count)
        probabilities, costs = self.work[:count], self.work[count : 2 * count]
        if is_ranked and eligible < count:
            self.slate.select(eligible, count, self.example)
            self._score_only(probabilities[eligible:], costs[eligible:])
        self.slate.select(0, eligible, self.example)
        return probabilities[:eligible], costs[:eligible]

    def _draw_slot(self, key: int, slot: int, probabilities: Doubles, is_ranked: bool) -> int:
        slate = self.slate
        for place in range(slate.count if is_ranked else 0):
            row = slate.context_row + 1 + slate.members[place]
            self.probabilities[row] = self.work[place]
            self.costs[row] = self.work[slate.count + place]
        return slate.members[sample(probabilities, uniform_of(combine(key, slot)))]

    def _slot_picks(
        self, slots: list[str], actions: list[str], order: list[int], read: tuple[int, int]
    ) -> list[Pick]:
        """What `_fill_slots` left for one item, after so many slots and chances were `read`.

        Its `actions` are in the order of its rows, and `order` is their ranking.
        """
        picks = self.picks[read[0] :][: len(slots)].tolist()
        baselines = self.baselines[read[0] :][: len(slots)].tolist()
        table = self.chances[read[1] :][: len(slots) * len(actions)].reshape(len(slots), -1)
        filled = []
        for slot, pick, baseline, row in zip(slots, picks, baselines, table):
            chances = [each if each >= 0.0 else None for each in row[order].tolist()]
            eligible = len(chances) - chances.count(None)
            filled.append(
                Pick(actions[pick], float(row[pick]), actions[baseline], eligible, slot, chances)
            )
        return filled
