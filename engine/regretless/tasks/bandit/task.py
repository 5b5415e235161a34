"""The `bandit` task: choose one action, or one for each slot, and learn from its reward alone."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import xxhash

from regretless.errors import ExampleError, pointer_to
from regretless.features.batch import (
    DRAW,
    ELIGIBLE,
    ROWS,
    TARGET,
    WEIGHT,
    Batch,
)
from regretless.inputs.limits import Limits
from regretless.inputs.requests import PLAIN, LearnRequest, Request, ids_of
from regretless.layer import Demand, Layer
from regretless.native import (
    DoubleMatrix,
    Doubles,
    IntegerMatrix,
    Integers,
    compiled,
    grown,
    scratch,
)
from regretless.structures.hashing import combine
from regretless.structures.sorting import argsort
from regretless.tasks.bandit.catalogue_spec import settle_catalogue
from regretless.tasks.bandit.choice import Choice, Pick
from regretless.tasks.bandit.defaults import adjusted
from regretless.tasks.bandit.outcome_spec import outcomes_of, settle_outcomes
from regretless.tasks.bandit.reported import Ranges, check_name, check_outcomes, reported_in
from regretless.tasks.bandit.rewards import settle_rewards
from regretless.tasks.bandit.slates import Slates
from regretless.tasks.bandit.slot_checks import check_slots, slot_ids
from regretless.tasks.task import Answer, check_actions, check_ids


class Bandit(Slates):
    """A decision's draw is a hash of the seed and the event id, so a retry decides alike."""

    defaults: ClassVar = {"explore": "ucb", "reduction": "dm", "learner": "bayesian"}
    options: ClassVar = ("rewards", "outcomes", "max_share", "catalogue")
    asks: ClassVar = {
        "actions": True,
        "exclude": False,
        "slots": False,
        "slot": False,
        "earlier": False,
    }
    teaches: ClassVar = ("action", "probability", "reward")
    stand_ins: ClassVar = {"reward": ("outcomes", "increments")}
    measure: ClassVar = "reward"

    seed: int
    order: Integers = scratch()
    """For each row of the batch, the action that ranks there."""
    _ranges: Ranges

    @classmethod
    def prefer(cls, given: Mapping[str, Any]) -> Mapping[str, Any]:
        return adjusted(cls.defaults, given)

    @classmethod
    def settle(cls, given: Mapping[str, Any], spec: Mapping[str, Any]) -> Mapping[str, Any]:
        return (
            settle_outcomes(given, spec)
            | settle_rewards(given.get("rewards", {}))
            | settle_catalogue(given.get("catalogue"))
        )

    def tune(self, spec: Mapping[str, Any], learner: Layer) -> None:
        super().tune(spec, learner)
        self._ranges = {name: each["range"] for name, each in outcomes_of(spec).items()}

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
        if isinstance(request, LearnRequest):
            self._check_values(request)
        check_slots(request, eligible, limits)

    def _check_values(self, request: LearnRequest) -> None:
        if not (
            check_outcomes(request.reward, request.outcomes, self._ranges) or request.increments
        ):
            raise ExampleError("give the value of at least one outcome", "/outcomes")
        for name in request.increments or ():
            if type(self) is Bandit:
                raise ExampleError("only a model with `outcomes` takes these", "/increments")
            check_name(name, self._ranges, pointer_to("increments", name[:80]))

    def annotate(self, batch: Batch, bodies: Sequence[bytes]) -> None:
        """An example that was meant for other outcomes gets no weight."""
        for item, body in enumerate(bodies):
            if b'"outcomes"' in body or b'"increments"' in body:
                reported = reported_in(body)
                if PLAIN in (outcomes := reported.outcomes or {}):
                    batch.numbers[item, TARGET] = outcomes[PLAIN]
                elif outcomes or reported.increments:
                    batch.numbers[item, TARGET] = batch.numbers[item, WEIGHT] = 0.0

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
        self._begin_item(item, end - first)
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

    def _begin_item(self, item: int, actions: int) -> None:
        """For a subclass that notes more of each action."""

    def _rank(self, chosen: int, costs: Doubles, order: Integers) -> None:
        """The chosen action first, and the rest by cost."""
        argsort(costs, order)
        moving = chosen
        for place in range(len(order)):
            moving, order[place] = order[place], moving
            if moving == chosen:
                break

    def answers(self, batch: Batch, requests: Sequence[Request]) -> list[Answer]:
        return [choice.worded() for choice in self.choices(batch, requests)]

    def choices(self, batch: Batch, requests: Sequence[Request]) -> list[Choice]:
        """What the last `run` left in working memory."""
        places, numbers = self._ranked(batch)
        (positions, summaries), (probabilities, scores) = places.tolist(), numbers.tolist()
        choices = []
        end = slots_read = chances_read = 0
        for request in requests:
            offered = ids_of(request.actions or ())
            first, end = end + 1, end + 1 + len(offered)
            ranking = [offered[position] for position in positions[first:end]]
            eligible, baseline, best = positions[first - 1], summaries[first - 1], summaries[first]
            slots = [] if request.slots is None else slot_ids(request.slots)
            if slots and self.chances_used:
                actions = [offered[position] for position in batch.positions[first:end].tolist()]
                order = self.order[first:end].tolist()
                picks = self._slot_picks(slots, actions, order, (slots_read, chances_read))
                chances = enumerate(picks[0].chances or (), first)
                rows = [row for row, chance in chances if chance is not None]
                best = positions[max(rows, key=scores.__getitem__)]
            else:
                picks = [Pick(ranking[0], probabilities[first], offered[baseline], eligible)]
            choices.append(
                Choice(picks, ranking, probabilities[first:end], scores[first:end], offered[best])
            )
            slots_read += len(slots)
            chances_read += len(slots) * len(offered)
        return choices

    @compiled
    def _ranked(self, batch: Batch) -> tuple[IntegerMatrix, DoubleMatrix]:
        """Each item's actions in the order of its ranking, in the places of its rows.

        The numbers are their probabilities and scores. The first line of integers has their
        positions in the request, after the count of those eligible. The second begins with the
        positions of the baseline and of the best eligible one.
        """
        size = batch.rows.row_count
        places, numbers = np.zeros((2, size), np.int64), np.zeros((2, size), np.float64)
        for item in range(batch.count):
            first, eligible = batch.places[item, ROWS] + 1, batch.places[item, ELIGIBLE]
            baseline, best = batch.positions[first], -1
            for place in range(first, batch.places[item + 1, ROWS]):
                row = first + self.order[place]
                places[0, place] = batch.positions[row]
                numbers[0, place], numbers[1, place] = (
                    self.probabilities[row],
                    0.0 - self.costs[row],
                )
                if row < first + eligible:
                    baseline = min(baseline, batch.positions[row])
                    best = place if best < 0 or numbers[1, place] > numbers[1, best] else best
            places[0, first - 1], places[1, first - 1] = eligible, baseline
            places[1, first] = places[0, best]
        return places, numbers
