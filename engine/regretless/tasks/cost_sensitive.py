"""The `cost_sensitive` task: each label has a cost, and the cheapest is wanted.

The choices are the labels seen so far, or a request's `actions`, which may have features. A label
is an action with no features but its id, so the two forms teach one model.
"""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

from regretless.errors import ExampleError, pointer_to
from regretless.features.batch import ROWS, THRESHOLD, WEIGHT, Batch
from regretless.features.example import ACTION_ID, CATEGORY, CONTEXT, Example
from regretless.inputs.limits import Limits
from regretless.inputs.requests import LearnRequest, Request, id_of
from regretless.native import Doubles, Struct, grown, scratch
from regretless.reductions.cost_sensitive.interface import CostOracle
from regretless.structures.hashing import combine
from regretless.tasks.label_task import LabelTask
from regretless.tasks.task import Answer, check_actions, check_ids
from regretless.tasks.trivial import Tally, better_of


class BestSingle(Struct):
    """The cost of choosing one label wherever it has a cost, and at random elsewhere."""

    savings: Tally
    """Against choosing at random."""
    at_random: float
    total: float

    def report(self) -> dict[str, Any]:
        cost = (self.at_random - self.savings.largest(1)) / self.total if self.total else None
        return better_of("the cheapest single label", cost, None)


class CostSensitive(LabelTask):
    """Its progressive loss is the cost of the label that it would choose among those with one."""

    name: ClassVar = "cost_sensitive"
    defaults: ClassVar = {"reduction": "regression", "learner": "bayesian"}
    asks: ClassVar = {**LabelTask.asks, "actions": False}
    teaches: ClassVar = ("costs",)
    figures: ClassVar = (*LabelTask.figures, "trivial")

    base: CostOracle
    trivial: BestSingle
    choices: Example = scratch()
    predicted: Doubles = scratch()
    costs: Doubles = scratch()
    weights: Doubles = scratch()

    def check(self, request: Request, limits: Limits) -> None:
        super().check(request, limits)
        if request.actions and request.candidates is not None:
            raise ExampleError("give `actions` or `candidates`, not both", "/candidates")
        actions = check_actions(request.actions or (), limits)
        if isinstance(request, LearnRequest):
            labels = check_ids("costs", list(request.costs or ()), limits.actions, limits)
            if not labels or "" in labels:
                raise ExampleError("give at least one cost, each under a non-empty label", "/costs")
            if actions and (strays := set(labels) - actions):
                detail = "this cost is for none of the `actions`"
                raise ExampleError(detail, pointer_to("costs", min(strays)))

    def stats(self) -> dict[str, Any]:
        return super().stats() | self.trivial.report()

    def run_item(self, batch: Batch, item: int, learning: bool, answering: bool) -> None:
        if answering:
            self._predict(batch, item)
        if learning:
            self._learn(batch, item)

    def _start_choices(self) -> None:
        self.choices.clear()
        self.choices.add_from(self.example, CONTEXT)
        self.choices.end_row(0)

    def _add_choice(self, identity: int) -> None:
        self.choices.add(combine(ACTION_ID, identity), 1.0, ACTION_ID, CATEGORY)
        self.choices.end_row(identity)

    def _identity(self, key: int) -> int:
        """The key that a label had first, under which it learns, from that of any of its names."""
        label = self.labels.find(key)
        return key if label < 0 else self.labels.key(label)

    def _actions(self) -> Example:
        """The example, with each action that has a label's later name under its first."""
        example, choices = self.example, self.choices
        if len(self.labels.later_keys) == 0:
            return example
        self._start_choices()
        for action in range(example.action_count()):
            given, start = example.action_id(action), choices.size
            choices.add_from(example, action + 1)
            for i in range(start, choices.size):
                if choices.keys[i] == combine(ACTION_ID, given):
                    choices.keys[i] = combine(ACTION_ID, self._identity(given))
            choices.end_row(self._identity(given))
        return choices

    def _predict(self, batch: Batch, item: int) -> None:
        """Rank labels by their number, or actions by their place in the example."""
        labels, ranking, has_actions = self.labels, self.ranking, self.example.action_count() > 0
        if has_actions:
            example = self._actions()
            ranking.start(example.action_count(), self.asked(batch, item))
        else:
            self.start_ranking(batch, item, self.asked(batch, item))
            self._start_choices()
            example = self.choices
            for i in range(len(ranking.candidates) if ranking.is_restricted else labels.count):
                self._add_choice(labels.key(ranking.candidates[i] if ranking.is_restricted else i))
        count = example.action_count()
        self.predicted = grown(self.predicted, count)
        if count:
            self.base.predict(example, 0, self.predicted[:count])
        for i in range(count):
            if has_actions and labels.is_retired(labels.find(example.action_id(i))):
                continue
            ranking.offer(ranking.candidates[i] if ranking.is_restricted else i, -self.predicted[i])
        ranking.finish()
        self.keep_answer(batch, item, -batch.numbers[item, THRESHOLD], -math.inf, math.inf)

    def _learn(self, batch: Batch, item: int) -> None:
        labels, names, (name, end) = self.labels, batch.names, batch.labels(item)
        for each in range(name, end):
            labels.claim(batch, each)
        has_actions = self.example.action_count() > 0
        if has_actions:
            example = self._actions()
        else:
            self._start_choices()
            example = self.choices
            for each in range(name, end):
                self._add_choice(self._identity(names.keys[each]))
        count, weight = example.action_count(), batch.numbers[item, WEIGHT]
        self.predicted = grown(self.predicted, count)
        self.costs, self.weights = grown(self.costs, count), grown(self.weights, count)
        predicted, costs, weights = self.predicted[:count], self.costs[:count], self.weights[:count]
        is_taught = False
        for action in range(count):  # Actions and names are both sorted by key.
            costs[action], weights[action] = 0.0, 0.0
            if name < end and (
                not has_actions or names.keys[name] == self.example.action_id(action)
            ):
                if not labels.is_retired(labels.find(names.keys[name])):
                    costs[action], weights[action], is_taught = names.costs[name], weight, True
                name += 1
        weight *= is_taught
        self.base.learn(example, 0, costs, weights, predicted)
        best = 0
        for action in range(count):
            if weights[action] > 0.0 and (
                weights[best] == 0.0 or predicted[action] < predicted[best]
            ):
                best = action
        self.progress.add(costs[best], weight)
        self._tally(example, costs, weights)

    def _tally(self, example: Example, costs: Doubles, weights: Doubles) -> None:
        trivial, count, total, weight = self.trivial, 0, 0.0, 0.0
        for action in range(len(costs)):
            if weights[action] > 0.0:
                count, total, weight = count + 1, total + costs[action], weights[action]
        mean = total / max(count, 1)
        trivial.at_random += weight * mean
        trivial.total += weight
        for action in range(len(costs)):
            if weights[action] > 0.0:
                label = self.labels.find(example.action_id(action))
                trivial.savings.add(label, weight * (mean - costs[action]))

    def answers(self, batch: Batch, requests: Sequence[Request]) -> list[Answer]:
        answers, positions = [], batch.positions
        rows = batch.places[:, ROWS].tolist()
        for request, row, kept in zip(requests, rows, self.kept(len(requests))):
            if actions := request.actions:
                names = [id_of(actions[at]) for at in positions[row + 1 : row + 1 + len(actions)]]
            else:
                names = self.labels.names()
            labels = [{"id": names[label], "score": 0.0 - score} for label, score in kept]
            answers.append({"label": labels[0]["id"] if labels else None, "labels": labels})
        return answers
