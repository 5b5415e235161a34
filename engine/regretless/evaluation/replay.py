"""What if: replay logged decisions through other specs, each predicting before it learns."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from regretless.assembly.pipeline import Batch, Pipeline
from regretless.errors import ExampleError, SpecError
from regretless.evaluation.betting import CONFIDENCE
from regretless.evaluation.estimators import PolicyValue, Rounds, verdict_on
from regretless.evaluation.logged import LoggedRow, Reordering
from regretless.features.vectors import MEMBER
from regretless.files.formats import Paths, read_rows
from regretless.files.log_facts import Facts, Place
from regretless.files.rows import FileError, ReadOptions, Report
from regretless.inputs.limits import UNLIMITED
from regretless.inputs.requests import PredictRequest, decode
from regretless.inputs.to_json import with_member
from regretless.tasks.bandit.outcome_spec import is_blended, outcomes_of
from regretless.tasks.task import Answer

BATCH, PACED_BATCH = 512, 16
"""The second is for outcomes and caps, whose prices move only between batches."""

LEAST_MEAN_WEIGHT = 0.5
"""Weights average 1 where the logs cover a policy."""

DETAILS = {
    "better": "It would have earned more than the logged policy did.",
    "worse": "It would have earned less than the logged policy did.",
    "too_early": "These decisions are too few to tell it from the logged policy.",
    "unsupported": "The logs cannot tell: they seldom or never try what it would choose.",
}

NONE_COUNTED = "No decision counts yet: one does once its reward window has ended."

_ROW = msgspec.json.Decoder(LoggedRow)


class _Lesson(NamedTuple):
    body: bytes
    row: LoggedRow


class Replay:
    """Trains a new model of each spec on rows of bandit feedback, and estimates what it would earn.

    A row that lacks its whole distribution is taken to have given each eligible action at least
    `least_probability`. With 0, the intervals assume nothing, and their upper ends are higher.
    """

    def __init__(self, specs: Sequence[Mapping[str, Any]], least_probability: float = 0.0) -> None:
        if not specs or any(spec.get("task") != "bandit" for spec in specs):
            raise SpecError("give one or more specs of the task `bandit`", "/task")
        self.pipelines = [Pipeline(spec, UNLIMITED) for spec in specs]
        self.learned = 0
        self._least = least_probability
        self._logged = PolicyValue()
        self._values = [PolicyValue.with_lead() for _ in specs]
        self._order: Reordering[_Lesson] = Reordering()
        self._ready: list[_Lesson] = []

    def add(self, body: bytes) -> bool:
        """Take a row, or raise `ExampleError`. False if it has no reward to learn from."""
        row = decode(_ROW, body)
        facts, teaches = row.log, row.reward is not None or row.action is not None
        if facts and facts.embeddings:
            body = with_member(body, MEMBER, msgspec.json.encode(facts.embeddings))
        is_open = bool(facts and facts.has_outcomes and row.actions)
        if not (teaches or is_open or (facts and facts.kind == "outcome" and facts.closed_by)):
            return False
        if teaches or is_open:
            self.pipelines[0].check(row if teaches else _question_in(row))
            self.pipelines[0].parse([body])
        if row.probability is not None and row.probability < self._least:
            raise ExampleError(f"it is below the least probability, {self._least}", "/probability")
        self._ready += self._order.push(row.log, _Lesson(body, row))
        if len(self._ready) >= BATCH:
            self._run()
        return teaches

    def add_files(
        self, paths: Paths, options: ReadOptions, report: Report, on_progress: Callable[[], None]
    ) -> None:
        """Take the rows of files in any format. Raises `FileError`."""
        options = dataclasses.replace(options, keep_log=True)
        for rows in read_rows(paths, self.pipelines[0].spec, options, report):
            for body, line in zip(rows.bodies, rows.lines):
                try:
                    report.unlabelled_rows += not self.add(body)
                except ExampleError as error:
                    report.reject(FileError(str(error), rows.file, line), options)
            on_progress()

    def finish(self) -> dict[str, Any]:
        """Learn the rows that were held back, and give the estimates."""
        self._ready += self._order.release(math.inf)
        self._run()
        return {
            "decisions": self._logged.count,
            "learned": self.learned,
            "confidence": CONFIDENCE,
            "reward_range": self._logged.value_game.reward_range,
            "logged": self._logged.value(),
            "candidates": list(map(_summary, self.pipelines, self._values)),
        }

    def _run(self) -> None:
        ready, self._ready = self._ready, []
        endings = {row.log.place: row.log for _, row in ready if row.log and row.log.outcomes}
        step = PACED_BATCH if any(is_blended(each.spec) for each in self.pipelines) else BATCH
        for start in range(0, len(ready), step):
            part = ready[start : start + step]
            if ended := [each for each in (_ended(lesson, endings) for lesson in part) if each]:
                self._score(ended, Pipeline.rehearse)
            if taught := [lesson for lesson in part if lesson.row.action is not None]:
                self._score(taught, Pipeline.learn)
                self.learned += len(taught)

    def _score(
        self, lessons: list[_Lesson], run: Callable[[Pipeline, Batch], list[Answer]]
    ) -> None:
        bodies, rows = zip(*lessons)
        counted = [
            row.is_evidence and (row.reward is not None or bool(row.outcomes)) for row in rows
        ]
        evidence = list(map(self._rewarded, itertools.compress(rows, counted)))
        self._logged.add(Rounds.as_logged(np.array([row.reward for row in evidence], float)))
        for pipeline, value in zip(self.pipelines, self._values):
            answers = run(pipeline, pipeline.parse(bodies, rows))
            value.add(self._rounds(evidence, itertools.compress(answers, counted)))

    def _rewarded(self, row: LoggedRow) -> LoggedRow:
        """Outcomes are worth what the first candidate says, so all are judged alike."""
        if row.reward is not None:
            return row
        known, values = outcomes_of(self.pipelines[0].spec), row.outcomes or {}
        reward = sum(each["worth"] * values.get(name, 0.0) for name, each in known.items())
        return msgspec.structs.replace(row, reward=reward)

    def _rounds(self, rows: list[LoggedRow], answers: Iterable[Answer]) -> Rounds:
        table = np.array(list(map(self._round, rows, answers)), float)
        return Rounds(*table.reshape(len(rows), len(Rounds._fields)).T)

    def _round(self, row: LoggedRow, answer: Answer) -> tuple[float, ...]:
        assert row.reward is not None
        assert row.probability is not None
        chances, taken = row.log and row.log.distribution, str(row.action)
        weight = ceiling = unsupported = expected = fitted = 0.0
        for entry in answer["ranking"]:
            share, is_taken = entry["probability"], entry["id"] == taken
            expected += share * entry["score"]
            if is_taken:
                weight, fitted = share / row.probability, entry["score"]
            chance = chances.get(entry["id"], 0.0) if chances else self._least
            if share:
                ceiling = max(ceiling, share / chance if chance > 0 else math.inf)
                is_known = chances or row.probability == 1.0
                unsupported += share if is_known and not is_taken and not chance else 0.0
        return row.reward, weight, ceiling, unsupported, expected, fitted


def _question_in(row: LoggedRow) -> PredictRequest:
    return PredictRequest(actions=row.actions, exclude=row.exclude, slots=row.slots)


def _ended(lesson: _Lesson, endings: Mapping[Place, Facts]) -> _Lesson | None:
    """A decision, with what its outcomes came to. Reordering has brought its rows together."""
    facts = lesson.row.log
    if not (facts and facts.has_outcomes and not facts.earlier and facts.place in endings):
        return None
    labels = {"action": facts.action, "probability": facts.probability}
    outcomes = endings[facts.place].outcomes
    row = msgspec.structs.replace(lesson.row, **labels, outcomes=outcomes, event_id=facts.event_id)
    return _Lesson(lesson.body, row)


def _summary(pipeline: Pipeline, value: PolicyValue) -> dict[str, Any]:
    gain = value.lead()
    verdict = verdict_on(gain, value.unsupported)
    if verdict == "too_early" and value.count and value.weights <= LEAST_MEAN_WEIGHT * value.count:
        verdict = "unsupported"
    return {
        "spec": pipeline.spec,
        "stack": pipeline.stack,
        "verdict": verdict,
        "detail": DETAILS[verdict] if value.count else NONE_COUNTED,
        **value.summary(),
        "ips": value.ips,
        "snips": value.snips,
        "doubly_robust": value.doubly_robust,
        "gain": gain,
    }
