"""The `bandit` task: choose one action, and learn from its reward alone."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import xxhash

from regretless.errors import ExampleError
from regretless.features.batch import CHOSEN, DRAW, PROBABILITY, ROWS, TARGET, WEIGHT, Batch
from regretless.layer import Demand
from regretless.limits import Limits
from regretless.native import Doubles, Integers, compiled, grown, scratch
from regretless.reductions.bandit.interface import Explorer, Feedback
from regretless.reductions.bandit.reward_scale import RewardScale
from regretless.requests import LearnRequest, Request, id_of
from regretless.structures.hashing import combine
from regretless.structures.random import uniform_of
from regretless.structures.sorting import argsort
from regretless.tasks.bandit_defaults import adjusted
from regretless.tasks.progress import Progress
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
    slots: ClassVar = ("explore", "reduction", "learner")
    defaults: ClassVar = {"explore": "ucb", "reduction": "mtr", "learner": "linear"}
    asks: ClassVar = {"actions": True, "exclude": False}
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
        eligible = first + self.example.action_count() if answering else first
        probabilities, costs = self.probabilities[first:eligible], self.costs[first:eligible]
        if answering and eligible < end:
            self._score_excluded(batch, item, eligible, end)
        origin, unit = self.scale.origin, self.scale.unit
        if learning:
            self._learn(batch, item, batch.places[item, CHOSEN], probabilities, costs)
        else:
            self.base.predict(self.example, 0, probabilities, costs)
        if answering:
            draw = uniform_of(combine(self.seed, batch.places[item, DRAW]))
            self._rank(sample(probabilities, draw), self.costs[first:end], self.order[first:end])
            for row in range(first, end):
                self.costs[row] = unit * self.costs[row] - origin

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

    def _score_excluded(self, batch: Batch, item: int, first: int, end: int) -> None:
        example, probabilities = self.example, self.probabilities[first:end]
        example.row_count = 1
        for row in range(first, end):
            example.share_row(batch.rows, row)
        self.base.predict(example, 0, probabilities, self.costs[first:end])
        for action in range(len(probabilities)):
            probabilities[action] = 0.0
        batch.select(item, example)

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
        answers, end = [], 0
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
        return answers
