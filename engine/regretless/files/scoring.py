"""Asking a model about the rows of files, without teaching it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from regretless.errors import RegretlessError
from regretless.files.examples import Checker, labelled, read_ahead
from regretless.files.formats import Paths, read_rows
from regretless.files.measures import DEPTHS, Measures
from regretless.files.rows import ReadOptions, Report, Rows
from regretless.pipeline import Pipeline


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
    chunks = read_rows(paths, pipeline.spec, options, report)
    for rows, batch in read_ahead(checker.to_predict(rows, settings or {}) for rows in chunks):
        yield rows, pipeline.predict(batch)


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
    chunks = read_rows(paths, pipeline.spec, options, report)
    measures = measure(pipeline, (checker.to_learn(rows).rows for rows in chunks), on_progress)
    require_rows(measures.rows, report)
    return measures


def measure(
    pipeline: Pipeline,
    chunks: Iterable[Rows],
    on_progress: Callable[[Measures], None] = lambda _: None,
) -> Measures:
    """The task's measures over rows that the model could learn from."""
    checker = Checker(pipeline, ReadOptions(), Report())
    settings = {"k": max(DEPTHS)} if pipeline.task_name == "multilabel" else {}
    measures = Measures(pipeline.spec)
    for rows, (_, batch) in read_ahead((r, checker.to_predict(r, settings)) for r in chunks):
        for body, answer in zip(rows.bodies, pipeline.predict(batch)):
            truth = labelled(body)
            assert truth is not None
            measures.add(truth, answer)
        on_progress(measures)
    return measures


def require_rows(count: int, report: Report) -> None:
    """Refuse to call it a success when no row could be used."""
    if not count:
        unlabelled = f": {report.unlabelled_rows:,} have no label" if report.unlabelled_rows else ""
        raise RegretlessError(f"there is no row to use{unlabelled}")
