"""Training on files: one pass, or several that are judged on held-out rows."""

import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice

from regretless.assembly.pipeline import Batch, Pipeline
from regretless.features.batch import TARGET
from regretless.files import figure_notes
from regretless.files.direct import Direct
from regretless.files.examples import Checker, Examples, read_ahead
from regretless.files.formats import Paths, read_rows
from regretless.files.measures import Measures
from regretless.files.order import Order
from regretless.files.rows import FileError, ReadOptions, Report, Rows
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
    is_shuffled: bool = False
    passes: int = 0
    """Passes finished."""
    share_of_pass: float | None = None
    """How much of the present pass is done; None while the files are being read."""
    best_pass: int = 0
    held_out: list[dict[str, float | None]] = field(default_factory=list)
    """The measures after each pass."""
    held_out_trivial: dict[str, float | None] | None = None


def train(
    pipeline: Pipeline,
    paths: Paths,
    *,
    passes: int = 1,
    holdout: float | None = None,
    shuffle: bool | None = None,
    seed: int = 0,
    options: ReadOptions | None = None,
    report: Report | None = None,
    on_progress: Callable[[Training], None] = lambda _: None,
) -> Training:
    """Teach a model the labelled rows of files.

    By default rows are shuffled, except in a single pass over a bandit's log or an exported one,
    whose order is time. With several passes, a share `holdout` of the rows (by default a tenth) is
    set aside, and the model of the best pass is kept. It then learns the held-out rows once, so
    that every row has taught it. A batch learner fits each pass afresh, so by default it holds
    nothing out, and it never learns what is held out.
    """
    if holdout is None:
        holdout = HOLDOUT if passes > 1 and not pipeline.is_batch else 0.0
    run = _Run(
        Training(pipeline),
        list(paths),
        options or ReadOptions(),
        report or Report(),
        random.Random(seed),
        on_progress,
    )
    if passes == 1 and not holdout:
        run.once(shuffle)
    else:
        run.several(passes, holdout, shuffle is not False)
    run.note()
    return run.training


@dataclass
class _Run:
    training: Training
    paths: Paths
    options: ReadOptions
    report: Report
    generator: random.Random
    on_progress: Callable[[Training], None]
    features: int = 0

    @property
    def _chance(self) -> random.Random | None:
        return self.generator if self.training.is_shuffled else None

    def once(self, shuffle: bool | None) -> None:
        training, pipeline = self.training, self.training.pipeline
        if direct := Direct.of(self.paths, pipeline, self.options, self.report):
            training.is_shuffled = shuffle is not False
            self._learn_directly(direct)
        else:
            chunks = self._examples()
            first = list(islice(chunks, 1))
            is_log = pipeline.task_name == "bandit" or self.report.is_exported_log
            training.is_shuffled = not is_log if shuffle is None else shuffle
            if training.is_shuffled:
                with Spool() as spool:
                    for chunk in chain(first, chunks):
                        spool.add(chunk.rows.bodies)
                    self._learn(spool)
            else:
                self._learn_in_order(chain(first, chunks))
        self._end_pass()
        training.best_pass = 1

    def several(self, passes: int, holdout: float, shuffle: bool) -> None:
        training = self.training
        training.is_shuffled = shuffle
        with Spool() as taught, Spool() as held_out, Spool() as whole:
            for chunk in self._examples():
                sides: tuple[list[bytes], list[bytes]] = [], []
                for body in chunk.rows.bodies:
                    sides[self.generator.random() < holdout].append(body)
                taught.add(sides[0])
                held_out.add(sides[1])
                if held_out.rows < FEWEST_HELD_OUT and holdout:
                    whole.add(chunk.rows.bodies)
            if holdout and held_out.rows < FEWEST_HELD_OUT:
                self.report.note(
                    "too few rows to hold some out: every pass is made, with no figure"
                )
                self._make_passes(whole, None, passes)
            else:
                training.held_out_rows = held_out.rows
                self._make_passes(taught, held_out if holdout else None, passes)

    def note(self) -> None:
        training, report = self.training, self.report
        figure_notes.note_training(training.pipeline, report, is_shuffled=training.is_shuffled)
        figure_notes.note_copies(training.pipeline, self.features / training.rows, report)

    def _examples(self) -> Iterator[Examples]:
        """Reading, parsing and learning each have a thread, and mostly run without the GIL."""
        pipeline, options, report = self.training.pipeline, self.options, self.report
        chunks = read_ahead(read_rows(self.paths, pipeline.spec, options, report))
        for chunk in read_ahead(map(Checker(pipeline, options, report).to_learn, chunks)):
            yield chunk
            self._count(chunk.batch)
        require_rows(self.training.rows, report)

    def _count(self, batch: Batch) -> None:
        self.training.rows += len(batch)
        self.features += batch.rows.size
        self.on_progress(self.training)

    def _learn_directly(self, direct: Direct) -> None:
        training = self.training
        try:
            for batch, share in direct.batches(self._chance, lambda: self.on_progress(training)):
                training.pipeline.train(batch)
                training.share_of_pass = share
                self._count(batch)
        except FileError:
            for _ in self._examples():  # This names the first bad row, with its line.
                pass
            raise
        require_rows(training.rows, self.report)

    def _learn_in_order(self, chunks: Iterable[Examples]) -> None:
        pipeline, rewards = self.training.pipeline, Order("bandit")
        for _, batch in chunks:
            pipeline.train(batch)
            if pipeline.task_name == "bandit" and not self.report.is_exported_log:
                rewards.add(batch.numbers[: len(batch), TARGET])
        if rewards.is_sorted:
            self.report.note("the log seems sorted by reward, not by time; see --shuffle")

    def _learn(self, spool: Spool) -> None:
        training, done = self.training, 0
        for batch in read_ahead(map(training.pipeline.parse, spool.bodies(self._chance))):
            training.pipeline.train(batch)
            done += len(batch)
            training.share_of_pass = done / spool.rows
            self.on_progress(training)

    def _end_pass(self) -> None:
        for note in self.training.pipeline.end_pass():
            self.report.note(note)
        self.training.passes, self.training.share_of_pass = self.training.passes + 1, 0.0

    def _make_passes(self, taught: Spool, held_out: Spool | None, passes: int) -> None:
        training, pipeline = self.training, self.training.pipeline
        best, best_merit, figures = None, -float("inf"), None
        while training.passes < passes and training.passes - training.best_pass < PATIENCE:
            self._learn(taught)
            self._end_pass()
            figures = figures or pipeline.copy_figures()
            if held_out is None:
                training.best_pass = training.passes
                continue
            measures = _measure(pipeline, held_out)
            training.held_out.append(measures.values())
            training.held_out_trivial = measures.trivial()
            if (merit := measures.merit()) >= best_merit:
                training.best_pass, best_merit, best = training.passes, merit, None
                if training.passes < passes:
                    best = pipeline.snapshot()
            self.on_progress(training)
        if best is not None and training.best_pass < training.passes:
            pipeline = training.pipeline = Pipeline.from_bytes(best.to_bytes(), max_bytes=2**62)
        if held_out is not None and not pipeline.is_batch:
            for bodies in held_out.bodies(self._chance):
                pipeline.train(pipeline.parse(bodies))
        pipeline.restore_figures(figures or {})


def _measure(pipeline: Pipeline, held_out: Spool) -> Measures:
    chunks = (Rows("held-out rows", rows, range(len(rows))) for rows in held_out.bodies(None))
    return measure(pipeline, chunks, Report())
