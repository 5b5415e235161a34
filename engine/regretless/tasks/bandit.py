"""The `bandit` task: choose one action, or one for each slot, and learn from its reward alone."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import xxhash

from regretless.errors import ExampleError
from regretless.features.batch import (
    CHOSEN,
    DRAW,
    PROBABILITY,
    ROWS,
    SLOT,
    SLOTS,
    TARGET,
    WEIGHT,
    Batch,
)
from regretless.inputs.limits import Limits
from regretless.inputs.requests import LearnRequest, Request, id_of
from regretless.layer import Demand
from regretless.native import Doubles, Integers, compiled, grown, scratch
from regretless.reductions.bandit.interface import Explorer, Feedback
from regretless.reductions.bandit.reward_scale import RewardScale
from regretless.reductions.bandit.slate import Slate
from regretless.structures.hashing import combine
from regretless.structures.random import uniform_of
from regretless.structures.sorting import argsort
from regretless.tasks.bandit_defaults import adjusted
from regretless.tasks.progress import Progress
from regretless.tasks.slots import SlotAnswer, check_slots, slot_ids
from regretless.tasks.task import Answer, Task, check_actions, check_ids


@compiled
def sample(probabilities: Doubles, draw: float) -> int:
    """The action that a uniform `draw` falls on. Rounding never picks one of probability 0."""
    chosen = 0
    for action in range(len(probabilities)):
        if probabilities[action] > 0.0 and draw >= 0.0:
            chosen, draw = action, draw - probabilities[action]
    return chosen


class Bandit(Task):
    """A decision's draw is a hash of the seed and the event id, so a retry decides alike."""

    name: ClassVar = "bandit"
    layers: ClassVar = ("explore", "reduction", "learner")
    defaults: ClassVar = {"explore": "ucb", "reduction": "dm", "learner": "bayesian"}
    asks: ClassVar = {
        "actions": True,
        "exclude": False,
        "slots": False,
        "slot": False,
        "earlier": False,
    }
    teaches: ClassVar = ("action", "probability", "reward")
    measure: ClassVar = "reward"

    base: Explorer
    seed: int
    scale: RewardScale
    exploration: Progress
    """Of 1 - the logged probability. Its mean is the chance that deciding again would differ."""
    feedback: Feedback = scratch()
    probabilities: Doubles = scratch()
    costs: Doubles = scratch()
    order: Integers = scratch()
    """With `probabilities` and `costs`, an entry for each row of the batch: who ranks there."""

    slate: Slate = scratch()
    work: Doubles = scratch()
    picks: Integers = scratch()
    baselines: Integers = scratch()
    """With `picks`, an action for each slot of the batch."""
    chances: Doubles = scratch()
    """For each slot of the batch in turn, the probability of each action; -1 if not eligible."""
    chances_used: int = scratch()

    @classmethod
    def prefer(cls, given: Mapping[str, Any]) -> Mapping[str, Any]:
        return adjusted(cls.defaults, given)

    def stats(self) -> dict[str, Any]:
        return super().stats() | self.exploration.report("exploration")

    def setup(self, demand: Demand) -> Demand:
        self.seed = demand.seed
        return demand

    def check(self, request: Request, limits: Limits) -> None:
        eligible = check_actions(request.actions or (), limits)
        if request.exclude:
            eligible.difference_update(
                check_ids("exclude", request.exclude, limits.actions, limits)
            )
            if not eligible:
                raise ExampleError("every action is excluded: leave at least one", "/exclude")
        if isinstance(request, LearnRequest) and str(request.action) not in eligible:
            detail = f"`{request.action}` must be one of `actions`, and not excluded"
            raise ExampleError(detail, "/action")
        check_slots(request, eligible, limits)

    def prepare(self, batch: Batch, requests: Sequence[Request]) -> None:
        batch.places[:-1, DRAW] = [
            xxhash.xxh3_64_intdigest((request.event_id or "").encode()) >> 1 for request in requests
        ]

    def run_item(self, batch: Batch, item: int, learning: bool, answering: bool) -> None:
        first, end = batch.places[item, ROWS] + 1, batch.places[item + 1, ROWS]
        if answering and end > len(self.order):
            self.order = grown(self.order, batch.rows.row_count)
            self.probabilities = grown(self.probabilities, batch.rows.row_count)
            self.costs = grown(self.costs, batch.rows.row_count)
        if item == 0:
            self.chances_used = 0
        origin, unit = self.scale.origin, self.scale.unit
        key = combine(self.seed, batch.places[item, DRAW])
        # Slots that cannot be filled never pass `check`. Unchecked, they count as absent.
        if batch.slot_count(item) == 0 or not self.slate.open(batch, item):
            chosen = self._run_single(batch, item, key, learning, answering)
        elif learning:
            chosen = self._learn_slot(batch, item, key, answering)
        else:
            chosen = self._fill_slots(batch, item, key)
        if answering:
            self._rank(chosen, self.costs[first:end], self.order[first:end])
            for row in range(first, end):
                self.costs[row] = unit * self.costs[row] - origin

    def _run_single(
        self, batch: Batch, item: int, key: int, learning: bool, answering: bool
    ) -> int:
        first, end = batch.places[item, ROWS] + 1, batch.places[item + 1, ROWS]
        eligible = first + self.example.action_count() if answering else first
        probabilities, costs = self.probabilities[first:eligible], self.costs[first:eligible]
        if answering and eligible < end:
            self.example.row_count = 1
            for row in range(eligible, end):
                self.example.share_row(batch.rows, row)
            self._score_only(self.probabilities[eligible:end], self.costs[eligible:end])
            batch.select(item, self.example)
        if learning:
            self._learn(batch, item, batch.places[item, CHOSEN], probabilities, costs)
        else:
            self.base.predict(self.example, 0, probabilities, costs)
        return sample(probabilities, uniform_of(key))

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
            self.base.predict(self.example, 0, probabilities, costs)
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

    def _learn(
        self, batch: Batch, item: int, action: int, probabilities: Doubles, costs: Doubles
    ) -> None:
        feedback, reward = self.feedback, batch.numbers[item, TARGET]
        feedback.action, feedback.weight = action, batch.numbers[item, WEIGHT]
        feedback.probability = batch.numbers[item, PROBABILITY]
        feedback.cost = -self.scale.admit(reward) if feedback.weight > 0.0 else 0.0
        self.base.learn(self.example, 0, feedback, probabilities, costs)
        self.progress.add(reward, feedback.weight)
        self.exploration.add(1.0 - feedback.probability, feedback.weight)

    def _score_only(self, probabilities: Doubles, costs: Doubles) -> None:
        """For actions that may not be chosen."""
        self.base.predict(self.example, 0, probabilities, costs)
        for action in range(len(probabilities)):
            probabilities[action] = 0.0

    def _rank(self, chosen: int, costs: Doubles, order: Integers) -> None:
        """The chosen action first, and the rest by cost."""
        argsort(costs, order)
        moving = chosen
        for place in range(len(order)):
            moving, order[place] = order[place], moving
            if moving == chosen:
                break

    def answers(self, batch: Batch, requests: Sequence[Request]) -> list[Answer]:
        size = batch.rows.row_count
        order, positions = self.order[:size].tolist(), batch.positions[:size].tolist()
        probabilities, costs = self.probabilities[:size].tolist(), self.costs[:size].tolist()
        answers: list[Answer] = []
        end = slots_read = chances_read = 0
        for request in requests:
            actions = request.actions or ()
            first, end = end + 1, end + 1 + len(actions)
            ranking = [
                {
                    "id": id_of(actions[positions[row := first + action]]),
                    "probability": probabilities[row],
                    "score": 0.0 - costs[row],
                }
                for action in order[first:end]
            ]
            top = ranking[0]
            answers.append(
                {"action": top["id"], "probability": top["probability"], "ranking": ranking}
            )
            if request.slots is not None:
                ids = slot_ids(request.slots)
                if self.chances_used:
                    names = [id_of(actions[position]) for position in positions[first:end]]
                    answers[-1]["slots"] = self._word_slots(ids, names, slots_read, chances_read)
                slots_read += len(ids)
                chances_read += len(ids) * len(actions)
        return answers

    def _word_slots(
        self, ids: list[str], names: list[str], first_slot: int, first_chance: int
    ) -> list[SlotAnswer]:
        picks = self.picks[first_slot : first_slot + len(ids)].tolist()
        baselines = self.baselines[first_slot : first_slot + len(ids)].tolist()
        table = self.chances[first_chance : first_chance + len(ids) * len(names)]
        slots = []
        for identity, pick, baseline, chances in zip(
            ids, picks, baselines, table.reshape(len(ids), -1).tolist()
        ):
            slot = SlotAnswer(id=identity, action=names[pick], probability=chances[pick])
            slot.baseline = names[baseline]
            slot.distribution = {name: each for name, each in zip(names, chances) if each >= 0.0}
            slots.append(slot)
        return slots
