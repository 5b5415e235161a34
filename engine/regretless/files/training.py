"""Training on files: one pass as they stream by, or several shuffled passes."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from regretless.assembly.pipeline import Pipeline
from regretless.files.examples import Checker, Examples, read_ahead
from regretless.files.formats import Paths, read_rows
from regretless.files.measures import Measures
from regretless.files.rows import ReadOptions, Report, Rows
from regretless.files.scoring import measure, require_rows
from regretless.files.spool import Spool

HOLDOUT = 0.1
PATIENCE = 3
"""Training stops after this many passes in a row that are worse than the best."""
FEWEST_HELD_OUT = 50
"""A figure from fewer rows is noise, and does not choose the pass."""


@dataclass
class Training:
    """A run of training, as far as it has come."""

    pipeline: Pipeline
    """The model. It is another object than the one given if an earlier pass was the best."""
    rows: int = 0
    """Labelled rows read."""
    held_out_rows: int = 0
    passes: int = 0
    """Passes finished."""
    share_of_pass: float | None = None
    """How much of the present pass is done; None while the files are being read."""
    best_pass: int = 0
    held_out: list[dict[str, float]] = field(default_factory=list)
    """The measures after each pass."""


def train(
    pipeline: Pipeline,
    paths: Paths,
    *,
    passes: int = 1,
    holdout: float | None = None,
    seed: int = 0,
    options: ReadOptions | None = None,
    report: Report | None = None,
    on_progress: Callable[[Training], None] = lambda _: None,
) -> Training:
    """Teach a model the labelled rows of files.

    One pass with nothing held out takes the rows in the order of the files. Otherwise a share
    `holdout` of the rows (by default a tenth) is set aside, up to `passes` shuffled passes are
    made over the rest, and the model of the best pass is kept. It then learns the held-out rows
    once, so that every row has taught it. A batch learner fits each pass afresh, so by default
    it holds nothing out, and it never learns what is held out.
    """
    options, report = options or ReadOptions(), report or Report()
    if holdout is None:
        holdout = HOLDOUT if passes > 1 and not pipeline.is_batch else 0.0
    training = Training(pipeline)
    checker = Checker(pipeline, options, report)

    def examples() -> Iterator[Examples]:
        # Reading, parsing and learning each have a thread, and mostly run without the GIL.
        chunks = read_ahead(read_rows(paths, pipeline.spec, options, report))
        for chunk in read_ahead(map(checker.to_learn, chunks)):
            yield chunk
            training.rows += len(chunk.batch)
            on_progress(training)
        require_rows(training.rows, report)

    if passes == 1 and not holdout:
        for chunk in examples():
            pipeline.train(chunk.batch)
        _end_pass(pipeline, report)
        training.passes = training.best_pass = 1
        return training

    generator = random.Random(seed)
    with Spool() as taught, Spool() as held_out:
        for chunk in examples():
            sides: tuple[list[bytes], list[bytes]] = [], []
            for body in chunk.rows.bodies:
                sides[generator.random() < holdout].append(body)
            taught.add(sides[0])
            held_out.add(sides[1])
        if holdout and held_out.rows < FEWEST_HELD_OUT:
            report.note("too few rows to hold some out: every pass is made, with no figure")
            for bodies in held_out.shuffled(generator):
                taught.add(bodies)
            _make_passes(training, taught, None, passes, generator, report, on_progress)
        else:
            training.held_out_rows = held_out.rows
            judge = held_out if holdout else None
            _make_passes(training, taught, judge, passes, generator, report, on_progress)
            if not pipeline.is_batch:
                for bodies in held_out.shuffled(generator):
                    training.pipeline.train(training.pipeline.parse(bodies))
    return training


def _make_passes(
    training: Training,
    taught: Spool,
    held_out: Spool | None,
    passes: int,
    generator: random.Random,
    report: Report,
    on_progress: Callable[[Training], None],
) -> None:
    pipeline = training.pipeline
    best, best_merit = None, -float("inf")
    while training.passes < passes and training.passes - training.best_pass < PATIENCE:
        done = 0
        for batch in read_ahead(map(pipeline.parse, taught.shuffled(generator))):
            pipeline.train(batch)
            done += len(batch)
            training.share_of_pass = done / taught.rows
            on_progress(training)
        _end_pass(pipeline, report)
        training.passes, training.share_of_pass = training.passes + 1, 0.0
        if held_out is None:
            training.best_pass = training.passes
            continue
        measures = _measure(pipeline, held_out)
        training.held_out.append(measures.values())
        if (merit := measures.merit()) >= best_merit:
            training.best_pass, best_merit, best = training.passes, merit, None
            if training.passes < passes:
                best = pipeline.snapshot()
        on_progress(training)
    if best is not None and training.best_pass < training.passes:
        training.pipeline = Pipeline.from_bytes(best.to_bytes(), max_bytes=2**62)


def _end_pass(pipeline: Pipeline, report: Report) -> None:
    for note in pipeline.end_pass():
        report.note(note)


def _measure(pipeline: Pipeline, held_out: Spool) -> Measures:
    batches = held_out.shuffled(random.Random(0))
    chunks = (Rows("held-out rows", rows, range(len(rows))) for rows in batches)
    return measure(pipeline, chunks, Report())
