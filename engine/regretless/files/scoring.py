"""Asking a model about the rows of files, without teaching it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from regretless.assembly.pipeline import Pipeline
from regretless.errors import RegretlessError
from regretless.files.examples import Checker, labelled, read_ahead
from regretless.files.exported import note_unsettled, whole_decisions
from regretless.files.figure_notes import note_measures
from regretless.files.formats import Paths, read_rows
from regretless.files.measures import DEPTHS, Measures, measures_for
from regretless.files.rows import ReadOptions, Report, Rows
from regretless.inputs.requests import LearnRequest, id_of
from regretless.tasks.bandit.outcome_spec import outcomes_of
from regretless.tasks.taught import Overlap

_ENOUGH_ALIKE = 20


def predict(
    pipeline: Pipeline,
    paths: Paths,
    settings: Mapping[str, Any] | None = None,
    options: ReadOptions | None = None,
    report: Report | None = None,
) -> Iterator[tuple[Rows, list[dict[str, Any]]]]:
    """Rows, each with its answer. `settings` are request fields, such as `k`."""
    options, report = options or ReadOptions(), report or Report()
    checker = Checker(pipeline, options, report)
    chunks = read_rows(paths, pipeline.spec, replace(options, without_labels=True), report)
    for rows, batch in read_ahead(checker.to_predict(rows, settings or {}) for rows in chunks):
        answers = pipeline.predict(batch)
        _note_if_all_alike(rows, answers, report)
        yield rows, answers


def evaluate(
    pipeline: Pipeline,
    paths: Paths,
    options: ReadOptions | None = None,
    report: Report | None = None,
    on_progress: Callable[[Measures], None] = lambda _: None,
) -> Measures:
    """The task's measures over the labelled rows of files."""
    options, report = options or ReadOptions(), report or Report()
    checker = Checker(pipeline, options, report)
    chunks: Iterator[Rows] = read_rows(
        paths, pipeline.spec, replace(options, keep_log=True), report
    )
    chunks = whole_decisions(chunks, outcomes_of(pipeline.spec), report)
    checked = (checker.to_learn(rows).rows for rows in chunks)
    measures = measure(pipeline, checked, report, on_progress)
    require_rows(measures.rows, report)
    note_unsettled(report)
    note_measures(measures, report)
    return measures


def measure(
    pipeline: Pipeline,
    chunks: Iterable[Rows],
    report: Report,
    on_progress: Callable[[Measures], None] = lambda _: None,
) -> Measures:
    """The task's measures over rows that the model could learn from."""
    checker = Checker(pipeline, ReadOptions(), Report())
    settings = {"k": max(DEPTHS)} if pipeline.task_name == "multilabel" else {}
    measures = measures_for(pipeline.spec)
    name_of, unknown = pipeline.labels and pipeline.labels.namer(), ""

    overlap = Overlap(pipeline.taught)

    def name(given: str) -> str:
        nonlocal unknown
        known = name_of and name_of(given)
        unknown = unknown or ("" if known else given)
        return known or given

    for rows, (_, batch) in read_ahead((r, checker.to_predict(r, settings)) for r in chunks):
        answers = pipeline.predict(batch)
        _note_if_all_alike(rows, answers, report)
        overlap.add(batch)
        for body, answer in zip(rows.bodies, answers):
            truth = labelled(body)
            assert truth is not None
            measures.add(_renamed(truth, name) if name_of else truth, answer)
        on_progress(measures)
    if share := overlap.share():
        report.note(
            f"about {share:.0%} of the rows were in the model's training data, which flatters "
            "the figures"
        )
    if unknown:
        report.note(f"the model never learned some of the labels, such as {unknown!r}")
    return measures


def _renamed(truth: LearnRequest, name: Callable[[str], str]) -> LearnRequest:
    """A row with the names that the model answers with, which renaming a label changes."""
    truth.label = None if truth.label is None else name(str(truth.label))
    truth.labels = truth.labels and [name(id_of(each)) for each in truth.labels]
    if truth.costs and truth.actions is None:
        truth.costs = {name(label): cost for label, cost in truth.costs.items()}
    return truth


def _note_if_all_alike(rows: Rows, answers: list[dict[str, Any]], report: Report) -> None:
    if all(each == answers[0] for each in answers) and len(set(rows.bodies)) >= _ENOUGH_ALIKE:
        report.note("every row gets the same answer: are its features named as in training?")


def require_rows(count: int, report: Report) -> None:
    """Refuse to call it a success when no row could be used."""
    if not count:
        unlabelled = f": {report.unlabelled_rows:,} have no label" if report.unlabelled_rows else ""
        raise RegretlessError(f"there is no row to use{unlabelled}")
